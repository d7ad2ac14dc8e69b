#pragma once

// A Study is the state of a hyperparameter search. A trial is one learner with one choice of
// settings. The Study holds all trials, fits them on shared folds, and keeps their out-of-fold
// predictions. The policies in search.h decide which trial runs next on which fold.

#include <cstddef>
#include <exception>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "pipeline/train/trainer.h"
#include "selection/families.h"

namespace lamella {

// The failure of a trial that took longer than one fit is allowed.
inline constexpr const char* kTooSlow = "too slow";

// The outcome of one trial on one fold.
struct FoldResult {
  Predicted predicted;  // for the fold's validation rows
  double loss = 0;
  double seconds = 0;
  std::size_t members = 1;  // the size of the ensemble that was fitted
  bool truncated = false;   // whether a time limit shortened the fit
};

// A trial while the search runs. The public Trial is its summary.
struct TrialState {
  std::size_t family = 0;  // an index into Study::families
  Settings settings;       // the options that the search chose, on top of the family's own
  std::vector<std::optional<FoldResult>> results;  // for each fold; empty until it has been run
  Message failure;                                 // why the trial cannot go on, if it cannot

  [[nodiscard]] bool failed() const { return !failure.empty(); }
  // The number of consecutive folds, from the first, that have a result.
  [[nodiscard]] std::size_t folds_done() const;
  // The mean loss over the first `folds` folds.
  [[nodiscard]] double Loss(std::size_t folds) const;
  [[nodiscard]] double Seconds() const;
};

// Trials that one worker runs in turn on one fold. They differ only in the option that
// SearchSpace::path names, and are in its ascending order. They can therefore share the encoded
// rows, and each can warm-start from the one before.
struct TrialBatch {
  std::vector<std::size_t> trials;  // indices into Study::trials
  std::size_t fold = 0;
};

// While any batch is running, a caller must hold `mutex` to use the public fields below it, or any
// method that reads the trials.
class Study {
 public:
  // Keeps references to `context`, which must have a time limit, and to `data`.
  Study(RunContext& context, const Dataset& data, std::vector<Family> searched,
        const TuneOptions& options);

  [[nodiscard]] RunContext& context() const { return context_; }
  [[nodiscard]] const Dataset& data() const { return data_; }
  [[nodiscard]] std::size_t folds() const { return splits_.size(); }
  [[nodiscard]] const Split& split(std::size_t fold) const { return splits_[fold]; }
  [[nodiscard]] const SelectionMetric& metric(std::size_t fold) const { return metrics_[fold]; }
  [[nodiscard]] const std::string& method() const { return method_; }  // the folds, in words
  [[nodiscard]] std::size_t workers() const { return workers_; }       // how many fits run at once
  [[nodiscard]] bool all_have_probabilities() const { return probabilities_; }
  [[nodiscard]] const TrainPlan& PlanOf(const TrialState& trial) const {
    return families[trial.family].plan;
  }

  // The validation rows of the first `folds` folds in turn, and a trial's predictions for them.
  [[nodiscard]] Rows RowsOf(std::size_t folds) const;
  [[nodiscard]] static Predicted PredictionsOf(const TrialState& trial, std::size_t folds);
  [[nodiscard]] SelectionMetric MetricFor(const Rows& rows) const;

  // The family's options with the trial's settings applied.
  [[nodiscard]] TrainOptions OptionsOf(const TrialState& trial) const;

  // Adds a trial unless the same one exists, and returns its index.
  std::size_t Add(std::size_t family, const Settings& settings);
  [[nodiscard]] bool Has(std::size_t family, const Settings& settings) const;

  // The trials that have not failed and have results on the first `folds` folds, best first.
  [[nodiscard]] std::vector<std::size_t> Ranking(std::size_t folds) const;

  [[nodiscard]] std::vector<TrialBatch> BatchesOf(std::vector<std::size_t> chosen,
                                                  std::size_t fold) const;

  // Fits and scores a batch. It takes the mutex itself. A solver that needs over `most_seconds` for
  // one fit fails as kTooSlow, while a net shortens its schedule and is kept. A fit that is cut off
  // at `deadline`, a time on the context's clock, is discarded without counting as a failure.
  void Run(const TrialBatch& batch, double most_seconds, double deadline, const Control& control);

  // The progress of the whole run at a named stage, or during the search. The second takes the
  // mutex itself.
  [[nodiscard]] Progress ProgressAt(std::string stage) const;
  Progress SearchProgress();

  const std::vector<Family> families;
  std::mutex mutex;
  std::vector<TrialState> trials;
  // For each family, its default settings with every "auto" resolved. Empty until a fit shows them.
  std::vector<Settings> defaults;
  std::optional<Model> best;  // the best fit on the first fold, in case of an interruption
  std::exception_ptr first_error;
  std::function<void()> on_update = [] {};  // called under the mutex when a trial changes

 private:
  void Record(std::size_t index, std::size_t fold, const FitResult& fit, FoldResult result);
  void MarkFailed(std::span<const std::size_t> indices, const Message& failure);

  RunContext& context_;
  const Dataset& data_;
  std::vector<TargetEncoder> targets_;  // with the class frequencies of all the searched rows
  std::optional<Metric> metric_;
  bool probabilities_ = true;
  std::vector<double> class_weights_;
  std::vector<Split> splits_;
  std::vector<SelectionMetric> metrics_;
  std::string method_;
  std::size_t workers_;
  std::map<std::pair<std::size_t, Settings>, std::size_t> indices_;  // by family and settings
  double best_loss_ = 0;
};

}  // namespace lamella
