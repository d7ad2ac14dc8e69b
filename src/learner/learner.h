#pragma once

#include <any>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/diagnostics.h"
#include "base/parallel/thread_pool.h"
#include "base/tensors.h"
#include "features/examples.h"
#include "ir/program.h"
#include "lamella/base/options.h"
#include "lamella/learner/fact.h"
#include "lamella/learner/fit_report.h"
#include "lamella/learner/layer_info.h"
#include "learner/checkpoint.h"
#include "learner/search_space.h"

namespace lamella {

// An input as a person knows it, such as "age" or "colour=red".
using InputNamer = std::function<std::string(std::size_t input)>;

// A fitted function from encoded rows to outputs. It is immutable, and knows nothing of training.
class Predictor {
 public:
  virtual ~Predictor() = default;

  // Returns rows x OutputWidth(). A row gets the same outputs alone as in any batch.
  [[nodiscard]] virtual std::vector<float> Predict(const Inputs& inputs,
                                                   ThreadPool& pool) const = 0;

  // The values that the first target's class follows from: one for each unit of a linear model or
  // boundary of an SVM, row by row. Throws UsageError if it has none.
  [[nodiscard]] virtual std::vector<double> Decide(const Inputs& /*inputs*/,
                                                   ThreadPool& /*pool*/) const {
    Fail<UsageError>("this model has probabilities, but no decision values");
  }

  // The slope of a target's output along each of the inputs' numbers, row by row. Requires a
  // quantity.
  [[nodiscard]] virtual std::vector<float> Slopes(const Inputs& /*inputs*/, std::size_t /*target*/,
                                                  ThreadPool& /*pool*/) const {
    Fail<UsageError>("only a net gives slopes");
  }

  // The floats that a recurrent net carries from one step to the next. They start as zeros.
  [[nodiscard]] virtual std::size_t MemoryWidth() const { return 0; }
  // Those after each row.
  [[nodiscard]] virtual std::vector<float> Remember(const Inputs& /*inputs*/,
                                                    ThreadPool& /*pool*/) const {
    return {};
  }
  // As Predict, with each row as one step from its own memory, which it brings up to date.
  [[nodiscard]] virtual std::vector<float> Step(const Inputs& inputs, std::span<float> /*memories*/,
                                                ThreadPool& pool) const {
    return Predict(inputs, pool);
  }

  // Of a net, or the first of an ensemble: the input, and then the others in order.
  [[nodiscard]] virtual std::vector<LayerInfo> Layers() const { return {}; }
  // What the units of one of those others give, row by row.
  [[nodiscard]] virtual std::vector<float> Activations(const Inputs& /*inputs*/,
                                                       std::size_t /*layer*/,
                                                       ThreadPool& /*pool*/) const {
    Fail<UsageError>("only a net has layers");
  }

  // If not, each class gets a score of any size, and the highest wins.
  [[nodiscard]] virtual bool HasProbabilities() const { return true; }

  [[nodiscard]] virtual std::vector<Fact> Facts(std::size_t /*target*/,
                                                const InputNamer& /*name_of*/) const {
    return {};
  }

  // The training rows that it keeps, if any. Their flags and levels are among their sparse inputs.
  [[nodiscard]] virtual const Inputs* SupportVectors() const { return nullptr; }

  // What Predict does, as operations that give floats. A recurrent net takes one step from `state`,
  // which has StateWidth() elements or, for zeros, none; it replaces one that has.
  [[nodiscard]] virtual ops::Value Lower(const ops::Row& row, ops::Value& state) const = 0;
  [[nodiscard]] virtual std::size_t StateWidth() const { return 0; }

  // One line for a person.
  [[nodiscard]] virtual std::string Describe() const = 0;

  // What Learner::Restore needs, besides the settings.
  [[nodiscard]] virtual Tensors Save() const = 0;
};

// Of a net, an ensemble or a linear model.
inline constexpr std::size_t kMostWeights = 1'000'000'000;

inline constexpr std::uint8_t kNoFold = UINT8_MAX;

// Where a table of a run's progress goes: first the names of its columns, and then each epoch.
struct Tracing {
  InputNamer name_of;
  std::function<void(std::span<const std::string> names)> begin;
  std::function<void(int epoch, std::span<const double> values)> add;
};

// What a fit may use. The thread count has no effect on the result.
struct FitContext {
  std::uint64_t seed;
  std::optional<double> seconds;  // the time that is left
  ThreadPool& pool;
  // Deals the training rows into that many folds, as a split would.
  std::function<std::vector<std::uint8_t>(std::size_t count)> folds;
  bool by_folds = false;  // whether those are to be its held-out rows. Some may then have kNoFold
  Checkpoint* checkpoint = nullptr;    // only if the learner resumes
  std::optional<std::size_t> members;  // if Needs::sizes_itself: about so many
  // What a fit leaves for the next, which has the same Examples, and differs only in
  // SearchSpace::path.
  std::any* warm_start = nullptr;
  const Tracing* tracing = nullptr;       // only if the learner traces
  std::span<const double> class_weights;  // which the rows' weights already include, or none
};

// What a learner asks of the pipeline.
struct Needs {
  bool held_out_rows = false;  // to choose when to stop. Otherwise its last fit has all the rows
  bool folds = false;          // by default, it would hold out each row from one of its members
  bool resumes = false;        // it can go on from a checkpoint
  bool remembers = false;      // a row's answer depends on the steps that lead up to it
  bool traces = false;         // by epoch
  bool slopes = false;         // it can learn from those of its targets
  bool fixed_inputs = false;   // its options count on each, even one that never varies
  bool given_weights = false;  // which are in the data's own units, so nothing is scaled
  bool sizes_itself = false;   // it is an ensemble, and the options leave its size open
  bool convex = false;         // it reaches the same optimum from any start
  bool probabilities = true;   // its classes get them
  bool target = true;
  bool classes = false;        // it cannot learn a quantity
  bool binary_inputs = false;  // it takes any input above zero for 1, so numbers must be binned
  bool kernel_matrix = false;  // the inputs are each row's kernel values with the training rows
  bool linear = false;  // it is linear or polynomial in its inputs, so their scaling must be affine
  bool through_origin = false;  // it has no bias, and centring the inputs would bring one back
  bool distances = false;       // even an input that never varied in training sets a new row apart
  bool resists_outliers = false;     // its loss does, and so must the scale of a quantity
  std::size_t most_terms = 250'000;  // of a column of text, by default
  std::size_t most_levels = 1000;    // of a category: the heaviest
};

// Of a fit by folds: the training rows that a member held out, in order, and its outputs for them.
struct OutOfFold {
  std::vector<std::uint32_t> rows;
  std::vector<float> outputs;
  bool learned = true;  // by the other members, if there are any
};

struct Fitted {
  std::unique_ptr<const Predictor> predictor;  // null if the run never had a sound one
  Settings settings;                           // with each "auto" replaced by what was used
  FitReport report;
  OutOfFold out_of_fold;
  LossCurves curves;
  std::vector<std::uint32_t> support;  // the training row of each vector that the predictor keeps
};

// An option that the others leave no part for.
class Inapplicable : public UsageError {
 public:
  Inapplicable(std::string_view option, const Message& where)
      : UsageError(MakeMessage("--{} does not apply {}", option, where), "inapplicable-option"),
        option_(option) {}

  [[nodiscard]] std::string_view option() const { return option_; }

 private:
  std::string_view option_;  // a literal
};

// A way to fit a predictor, with its options.
class Learner {
 public:
  virtual ~Learner() = default;

  virtual std::vector<Option> Declare() = 0;

  // Throws UsageError if options are at odds with one another. It needs no data, so a wrong call
  // fails before any is read.
  virtual void CheckOptions() const {}

  [[nodiscard]] virtual Needs needs() const = 0;

  [[nodiscard]] virtual SearchSpace Space() const = 0;

  // Rebuilds a predictor that was fitted with this learner's settings. Throws Error unless the
  // tensors are sound and fit the shapes.
  [[nodiscard]] virtual std::unique_ptr<const Predictor> Restore(const InputShape& inputs,
                                                                 const TargetShape& targets,
                                                                 const Tensors& tensors) const = 0;
};

// One that takes all its rows at once. The others are in online.h.
class BatchLearner : public Learner {
 public:
  // `validation` is null unless the learner needs held-out rows, and there are some.
  [[nodiscard]] virtual Fitted Fit(const Examples& training, const Examples* validation,
                                   const FitContext& context) const = 0;
};

}  // namespace lamella
