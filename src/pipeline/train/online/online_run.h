#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "base/random.h"
#include "base/stopwatch.h"
#include "lamella/pipeline/train.h"
#include "learner/metrics.h"
#include "learner/online.h"
#include "pipeline/train/job.h"
#include "pipeline/train/online/trace.h"

namespace lamella {

// An online fit, with its epochs, its progress, its trace and its progressive scores. One thread at
// a time may call it.
class OnlineRun {
 public:
  // Keeps references to the first two. The next three are as in OnlineSetup.
  OnlineRun(const Job& job, const Preprocessor& model, const Examples& sample,
            std::optional<std::size_t> rows, std::span<const double> class_weights,
            std::uint64_t seed, std::optional<double> seconds);

  // All three must last as OnlineFit::Load asks.
  void Load(const Examples& examples, const Table& table, const Rows& rows);
  void Learn(std::span<const std::uint32_t> order);

  // These give a reason to stop, if there is one, and are for the caller's thread.
  std::optional<StopReason> Poll();
  std::optional<StopReason> EndEpoch();

  // Goes on from the checkpoint, and offers it each epoch. Returns a reason if the run had ended.
  std::optional<StopReason> Resume(Checkpoint& checkpoint);

  // For this epoch, unless the rows keep their order.
  [[nodiscard]] std::optional<Random> Shuffle() const;

  // All the epochs over the loaded rows.
  StopReason RunOnLoaded();

  // The rows of the first epoch so far.
  [[nodiscard]] std::size_t rows() const { return rows_seen_; }

  // It can go on learning after the first, but the second closes the trace.
  FittedPredictor Snapshot(StopReason stop);
  FittedPredictor Finish(StopReason stop);

  // Of what the model said of each of those rows, just before it learned from it. It adds a note if
  // that flatters the model.
  Evaluation Progressive(std::vector<std::string>& notes) const;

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
  [[nodiscard]] double ErrorOfRepeatingByChance() const;

  const Stopwatch clock_;
  const OnlineLearner& learner_;
  const Preprocessor& model_;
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
  bool judged_ = false;  // whether the loaded rows have been asked about divergence

  std::vector<float> forecasts_;
  std::vector<std::variant<ClassTallies, NumberTallies>> tallies_;
  // Of the first target: the last row's, and the squared errors of guessing that for the next.
  float last_target_ = 0;
  double errors_of_repeating_ = 0;
  std::size_t rows_seen_ = 0;
  std::size_t steps_ = 0;
  FitReport report_;
  Progress progress_;
};

}  // namespace lamella
