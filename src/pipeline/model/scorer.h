#pragma once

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

  // Stores the error quantiles of each regression target in `targets` and, if there is an aim, the
  // best decision threshold of each binary target.
  void Calibrate(std::optional<Aim> aim, std::vector<TargetInfo>& targets) const;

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
  LeftOut left_out_;
  EncodingWarnings encoding_warnings_;

 private:
  const ModelSchema& schema_;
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

// Some of the rows that a Scorer is given, to probe the model with. One that remembers needs them
// in their whole table.
class ScoredSample {
 public:
  explicit ScoredSample(const ModelImpl& model) : whole_(model.IsStateful()) {}

  void Add(const Table& table, const Rows& rows);
  [[nodiscard]] std::pair<Table, Rows> Take(const std::string& weight);

 private:
  bool whole_;
  Reservoir reservoir_;
  std::pair<Table, Rows> kept_;
};

// Gives a model that was fitted again the errors and thresholds that Scorer::Calibrate gave the
// first.
void CopyCalibration(std::span<const TargetInfo> from, std::span<TargetInfo> to);

// Whether the model does better than the baseline, in some way, on every target.
bool BeatsBaseline(const Evaluation& evaluation);

}  // namespace lamella
