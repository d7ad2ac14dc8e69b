#pragma once

// A Learner is a training algorithm with its options, like an unfitted scikit-learn estimator. It
// sees only encoded rows, and returns a Predictor. LearnerTraits tell the pipeline how to prepare
// the rows, and the classes at the end of this file are optional capabilities that a learner may
// also inherit (see learner/capabilities.h).

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/diagnostics.h"
#include "base/parallel/thread_pool.h"
#include "base/tensors.h"
#include "features/encoding_spec.h"
#include "features/examples.h"
#include "lamella/base/options.h"
#include "lamella/learner/fit_report.h"
#include "learner/capabilities.h"
#include "learner/checkpoint.h"
#include "learner/predictor.h"
#include "learner/search_space.h"

namespace lamella {

// The most weights that a net, an ensemble or a linear model may have.
inline constexpr std::size_t kMaxWeights = 1'000'000'000;

// The fold of a row that must never be held out.
inline constexpr std::uint8_t kNoFold = UINT8_MAX;

// The targets that a learner can learn.
enum class AcceptedTargets {
  kAny,
  kClasses,
  kNumbers,  // so even a few distinct whole numbers are a regression target
  kNone,     // it is unsupervised, and tells inliers from outliers
};

// How a learner uses validation rows while it trains.
enum class ValidationUse {
  kUnused,   // so its final fit gets all the rows
  kHoldout,  // it stops early by the loss on a validation set
  kFolds,    // as kHoldout, but by default each member of its ensemble holds out a different fold
  kLeaveOneOut,  // as kUnused, but it predicts each training row from the others, as OutOfFold
};

// What the pipeline must know about a learner, given its options, before any data is read.
struct LearnerTraits {
  EncodingSpec encoding;
  AcceptedTargets targets = AcceptedTargets::kAny;
  ValidationUse validation = ValidationUse::kUnused;
  bool probabilities = true;  // its classes get probabilities, and not just scores
  bool convex = false;        // it reaches the same optimum every time, so restarts are useless
  bool resizable = false;     // it is an ensemble whose size FitContext::members may set

  [[nodiscard]] bool IsSupervised() const { return targets != AcceptedTargets::kNone; }
  [[nodiscard]] bool UsesValidation() const {
    return validation == ValidationUse::kHoldout || validation == ValidationUse::kFolds;
  }
  [[nodiscard]] bool TakesKernelMatrix() const {
    return encoding.numbers == NumberEncoding::kKernelMatrix;
  }
};

// Receives the table that --trace writes: first the names of its columns, then a row per epoch.
struct TraceSink {
  InputNamer name_of;
  std::function<void(std::span<const std::string> names)> begin;
  std::function<void(int epoch, std::span<const double> values)> add;
};

// What one fit leaves for the next to start from. Only the learner that made it knows its contents.
class WarmStart {
 public:
  virtual ~WarmStart() = default;
};

// What a fit may use besides its rows. The number of threads has no effect on the result.
struct FitContext {
  std::uint64_t seed;
  std::optional<double> seconds;  // the time that is left, if there is a limit
  ThreadPool& pool;
  // Returns a fold in [0, count) for each training row, stratified and grouped as a split would be.
  std::function<std::vector<std::uint8_t>(std::size_t count)> folds;
  // Whether to validate on those folds, in place of a validation set. Rows may then have kNoFold.
  bool by_folds = false;
  Checkpoint* checkpoint = nullptr;    // given only to a Resumable learner
  std::optional<std::size_t> members;  // about how many members a resizable ensemble should have
  WarmStart* warm_start = nullptr;     // given only to the WarmStartable learner that made it
  const TraceSink* trace = nullptr;    // given only to a Traceable learner
  // A number for each training row's --group, or empty. Rows of a group are held out together.
  std::span<const std::uint32_t> groups;
};

// The predictions for training rows, each made by the members that did not train on that row.
struct OutOfFold {
  std::vector<std::uint32_t> rows;  // in ascending order
  std::vector<float> outputs;       // rows x OutputWidth()
  bool learned = true;  // false if the only member held them out, so none trained on them
};

// The result of a fit.
struct FittedPredictor {
  std::unique_ptr<const Predictor> predictor;  // null if the fit never reached usable weights
  Settings settings;  // the options, with each "auto" replaced by the value that was used
  FitReport report;
  OutOfFold out_of_fold;  // empty unless the fit validated on folds, or by leave-one-out
  LossCurves curves;
  std::vector<std::uint32_t> support;  // the training row of each support vector
};

// The error for an option that has no effect, given the other options.
class InapplicableOption : public UsageError {
 public:
  // `option` must be a string literal.
  InapplicableOption(std::string_view option, const Message& where)
      : UsageError(MakeMessage("--{} does not apply {}", option, where), "inapplicable-option"),
        option_(option) {}

  [[nodiscard]] std::string_view option() const { return option_; }

 private:
  std::string_view option_;
};

// What all learners share. A concrete learner derives from BatchLearner or from OnlineLearner.
class Learner : public HasCapabilities {
 public:
  // Binds the learner's options to its fields.
  virtual std::vector<Option> Declare() = 0;

  // Throws UsageError if options conflict. It needs no data, so a wrong call fails before any data
  // is read.
  virtual void CheckOptions() const {}

  [[nodiscard]] virtual LearnerTraits traits() const = 0;

  // Returns the hyperparameters that `tune` should vary.
  [[nodiscard]] virtual SearchSpace Space() const = 0;

  // Rebuilds a predictor that was fitted with this learner's settings. Throws Error unless the
  // tensors are valid and match the shapes.
  [[nodiscard]] virtual std::unique_ptr<const Predictor> Restore(const InputShape& inputs,
                                                                 const OutputSpecs& targets,
                                                                 const Tensors& tensors) const = 0;
};

// A learner that takes all its rows at once. See learner/online.h for those that take a stream.
class BatchLearner : public Learner {
 public:
  // `validation` is null unless the learner uses validation rows, and some were set aside.
  [[nodiscard]] virtual FittedPredictor Fit(const Examples& training, const Examples* validation,
                                            const FitContext& context) const = 0;
};

// A learner that saves its state to a Checkpoint between epochs, and can resume from one.
struct Resumable {
  static constexpr const char* kRefusal =
      "--checkpoint and --resume are for the nets and the online learners, which go by epochs";
};

// A learner that can record its weights as it trains.
struct Traceable {
  static constexpr const char* kRefusal = "--trace is for the nets and the online learners";
};

// A learner that reads the steps that lead up to each row (Inputs::steps). Its predictors are
// Stateful.
struct SequenceLearner {
  static constexpr const char* kRefusal =
      "it takes a recurrent net to label sequences; give --learner gru, or --time to forecast them";
};

// A learner that can also fit known derivatives of its targets (Examples::target_gradients).
struct GradientSupervised {
  static constexpr const char* kRefusal = "--slopes is for a feed-forward net with a target";
};

// A learner that can keep its predictions monotone in some inputs (Examples::monotone).
struct MonotoneConstrained {
  static constexpr const char* kRefusal =
      "--monotone is for mlp, backprop, linear-svm, logistic and lms";
};

// A learner whose fits can share work, if they have the same Examples and differ only in the option
// that SearchSpace::path names.
class WarmStartable {
 public:
  virtual ~WarmStartable() = default;

  // Returns an empty warm start, for FitContext::warm_start of each such fit in turn.
  [[nodiscard]] virtual std::unique_ptr<WarmStart> NewWarmStart() const = 0;
};

}  // namespace lamella
