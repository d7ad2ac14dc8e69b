#pragma once

// An OnlineRun drives one fit of an online learner. The learner only updates its weights from the
// rows that it is given; this class adds the epochs, the stopping rules, the progress reports, the
// checkpoints, the trace and the progressive scores. It behaves the same whether the rows are all
// in memory (RunOnLoaded) or arrive as chunks (Load, Learn and Poll for each, and then EndEpoch).
//
// A progressive, or prequential, score rates the prediction for each row of the first epoch, made
// just before the learner trained on that row.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "base/random.h"
#include "base/stopwatch.h"
#include "learner/metrics.h"
#include "learner/online.h"
#include "pipeline/train/online/trace.h"
#include "pipeline/train/trainer.h"

namespace lamella {

// Any thread may call it, but only one at a time.
class OnlineRun {
 public:
  // Keeps references to the first three. `sample` has rows like those to come, and `rows` is the
  // length of an epoch, if that is known.
  OnlineRun(const TrainPlan& plan, const Control& control, const Preprocessing& preprocessing,
            const Examples& sample, std::optional<std::size_t> rows, const FitRequest& request);

  // `examples` are the encoded `rows` of the table. All three must last until the next call.
  void Load(const Examples& examples, const Table& table, const Rows& rows);
  // Trains on the loaded examples with these indices, in order.
  void Learn(std::span<const std::uint32_t> order);

  // Both report progress, and return a reason to stop if there is one. They call the Control, so
  // they are for the thread that called the library.
  std::optional<StopReason> Poll();
  std::optional<StopReason> EndEpoch();

  // Restores any state that the checkpoint has, and saves to it after each later epoch. Returns a
  // reason if the restored run had already ended.
  std::optional<StopReason> Resume(Checkpoint& checkpoint);

  // The generator that shuffles the current epoch, or nothing if the rows keep their order.
  [[nodiscard]] std::optional<Random> Shuffle() const;

  // Runs all the remaining epochs over the loaded rows.
  StopReason RunOnLoaded();

  // The number of rows that the first epoch has had so far.
  [[nodiscard]] std::size_t rows() const { return rows_seen_; }

  // Both return the current predictor. Learning may go on after Snapshot; Finish closes the trace.
  FittedPredictor Snapshot(StopReason stop);
  FittedPredictor Finish(StopReason stop);

  // Returns the progressive scores, and adds a note if the order of the rows inflates them.
  Evaluation Progressive(Diagnostics& diagnostics) const;

 private:
  struct ClassTallies {
    RunningClassScores tally;
    RunningAuc sample;
  };
  struct NumberTallies {
    RunningRegressionScores model;
    RunningRegressionScores baseline;
  };

  void Serialize(Archive& archive);
  [[nodiscard]] std::optional<StopReason> Ending() const;
  void Tally(std::span<const std::uint32_t> order);
  [[nodiscard]] double PersistenceErrorByChance() const;

  const Stopwatch clock_;
  const OnlineLearner& learner_;
  const Preprocessor& encoders_;
  const Control& control_;
  std::uint64_t seed_;
  std::optional<double> seconds_;
  std::optional<std::size_t> rows_in_epoch_;
  std::optional<Trace> trace_;
  std::unique_ptr<OnlineFit> fit_;

  Checkpoint* checkpoint_ = nullptr;
  std::optional<StopReason> settled_;  // why the learner would gain nothing from another epoch

  const Examples* examples_ = nullptr;
  const Table* table_ = nullptr;
  const Rows* rows_ = nullptr;
  bool divergence_checked_ = false;  // on the loaded rows, in this epoch

  std::vector<float> predictions_;  // for the rows just learned, in the first epoch
  std::vector<std::variant<ClassTallies, NumberTallies>> tallies_;  // for each target
  // The persistence error is the total loss of predicting that each row repeats the first target of
  // the row before. If it is far below chance, the file is sorted or is a time series.
  float last_target_ = 0;
  double persistence_error_ = 0;
  std::size_t rows_seen_ = 0;
  std::size_t steps_ = 0;  // rows learned, over all epochs
  FitReport report_;
  Progress progress_;
};

}  // namespace lamella
