#pragma once

// Evaluates predictions against the true targets. Rows are added in any number of batches, such as
// the chunks of a file, and the metrics are computed at the end, beside those of a baseline.

#include <functional>
#include <string>
#include <vector>

#include "data/reservoir.h"
#include "learner/metrics.h"
#include "pipeline/model/model_impl.h"
#include "pipeline/model/predictions.h"
#include "pipeline/model/usable_rows.h"

namespace lamella {

// Accumulates given predictions with the true targets of their rows, and computes the metrics. It
// needs no model, so it can score predictions that were pooled from the folds of cross-validation.
class PredictionScorer {
 public:
  // Keeps a reference to the schema.
  explicit PredictionScorer(const ModelSchema& schema);

  // Every row must have all its targets.
  void Record(const Table& table, const Rows& rows, std::span<const TargetPredictions> predicted);

  // Stores the calibration of each regression target in `targets` and, if there is an aim, the
  // best decision threshold of each binary target.
  void Calibrate(std::optional<Aim> aim, std::vector<TargetInfo>& targets);

  // Computes the metrics of rows that came from `source`. Throws Error if there are none.
  [[nodiscard]] Evaluation Finish(const Source& source) const;

  [[nodiscard]] const TargetPredictions& predicted(std::size_t target) const {
    return predicted_[target];
  }
  [[nodiscard]] GroundTruth actual(std::size_t target) const { return {actual_[target], weights_}; }

  // The baseline of a regression target: one naive prediction for each row, or the training mean.
  [[nodiscard]] std::span<const double> baseline(std::size_t target) const {
    return naive_[target].empty() ? schema_.targets[target].baseline : naive_[target];
  }

 protected:
  std::vector<std::vector<double>> naive_;
  SkippedRows skipped_;
  EncodingWarnings encoding_warnings_;
  const ModelSchema& schema_;

 private:
  [[nodiscard]] Compared<RegressionScores> RegressionScoresOf(std::size_t target) const;

  Predicted predicted_;
  std::vector<std::vector<double>> actual_;
  std::vector<double> weights_;
  std::string unknown_class_;  // an example of a label that the model lacks, for a message
};

// Predicts rows with a model and scores them. The rows may come in any number of prepared tables.
class Scorer : public PredictionScorer {
 public:
  using Observer =
      std::function<void(const Table&, const Rows&, std::span<const TargetPredictions>)>;

  // Keeps a reference to the model. The observer, if any, is shown every row that is added.
  explicit Scorer(const ModelImpl& model, Observer observer = {});

  // Adds the rows that have their targets and a positive weight. `weight` may be empty.
  void Add(const Table& table, const std::string& weight, ThreadPool& pool);
  // Adds those of `rows` that have their targets.
  void Add(const Table& table, Rows rows, ThreadPool& pool);
  // Adds rows that all have their targets, and have been predicted already.
  void Add(const Table& table, const Rows& rows, std::span<const TargetPredictions> predicted);

  // Adds a file from OpenLabelled, chunk by chunk. The model's rows must be independent.
  void AddAll(Reader& reader, const std::string& weight, ThreadPool& pool);

 private:
  const ModelImpl& model_;
  Observer observer_;
};

// Keeps a random sample of the rows that a Scorer is given, for permutation importance and the
// report's charts. A stateful model needs each row's history, so for it the whole table is kept.
class EvaluationSample {
 public:
  explicit EvaluationSample(const ModelImpl& model) : whole_(model.IsStateful()) {}

  void Add(const Table& table, const Rows& rows);
  // Moves out the kept table, and returns it with its scored rows, weighted by the column `weight`.
  [[nodiscard]] std::pair<Table, Rows> Take(const std::string& weight);

 private:
  bool whole_;
  Reservoir reservoir_;
  std::pair<Table, Rows> kept_;
};

// Copies the distributions and thresholds that Calibrate gave one model to a refit of that model.
void CopyCalibration(std::span<const TargetInfo> from, std::span<TargetInfo> to);

// Whether, on every target, the model beats the baseline by at least one metric.
bool BeatsBaseline(const Evaluation& evaluation);

}  // namespace lamella
