#pragma once

// Online learners, which update their weights a row at a time and so need not hold all the rows. An
// OnlineLearner starts an OnlineFit, and the pipeline pushes chunks of rows into that fit, whether
// they come from memory, a file or a pipe.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/archive.h"
#include "learner/learner.h"

namespace lamella {

// One update of the weights of a model with a single target, as --trace records it.
struct Update {
  std::optional<std::size_t> row;   // the loaded row that caused it; none at the end of an epoch
  std::span<const double> weights;  // after the update
};

// What an online fit is started with.
struct OnlineSetup {
  static constexpr std::size_t kRowsInSample = 4096;  // a larger sample is of no use

  const Examples& sample;  // rows that resemble those to come
  // The number of rows in an epoch. It is unknown for a single pass over a stream.
  std::optional<std::size_t> rows;
  // A weight for each class, or empty. The fit applies these itself: the weights of the rows that
  // it is given do not include them.
  std::span<const double> class_weights;
  const Predictor* from = nullptr;           // an earlier model of this learner, to continue from
  std::function<void(const Update&)> trace;  // called after each update, if it is set
  bool scaled = false;                       // whether the inputs have been scaled to about 1
};

// A fit in progress. Any thread may call it, but only one at a time.
class OnlineFit {
 public:
  virtual ~OnlineFit() = default;

  // The number of epochs that are planned.
  [[nodiscard]] virtual int epochs() const = 0;
  // The same as Predictor::HasProbabilities.
  [[nodiscard]] virtual bool HasProbabilities() const = 0;

  // Makes a chunk of rows available to Learn(). The examples must outlive the next Load(), or the
  // fit.
  virtual void Load(const Examples& examples) = 0;

  // Learns from the loaded rows with these indices, in order. Unless `predictions` is empty, it
  // receives the outputs for each row from just before that row was learned, for progressive
  // validation.
  virtual void Learn(std::span<const std::uint32_t> rows, std::span<float> predictions) = 0;

  // Ends an epoch. Returns a reason to stop if another epoch would gain nothing.
  virtual std::optional<StopReason> EndEpoch() = 0;

  // Saves or loads the state. Call it only between epochs.
  virtual void Serialize(Archive& archive) = 0;

  // Returns whether the weights have blown up, judging by some of the loaded rows.
  [[nodiscard]] virtual bool HasDiverged() = 0;

  // Returns the model so far, with no predictor if the fit has diverged. The caller fills the
  // report.
  virtual FittedPredictor Snapshot() = 0;

  // Returns a name for each of Update::weights.
  [[nodiscard]] virtual std::vector<std::string> WeightNames(
      const InputNamer& name_of, std::span<const std::string> classes) const = 0;
};

// The pipeline drives every online fit, so each online learner can be checkpointed and traced.
class OnlineLearner : public Learner, public Resumable, public Traceable {
 public:
  // Whether the rows must come in the order of the file, unshuffled.
  [[nodiscard]] virtual bool keeps_order() const = 0;
  // Whether the options ask for more than one epoch.
  [[nodiscard]] virtual bool repeats() const = 0;

  // The fit keeps a reference to this learner, and to nothing in `setup`.
  [[nodiscard]] virtual std::unique_ptr<OnlineFit> Start(const OnlineSetup& setup) const = 0;
};

}  // namespace lamella
