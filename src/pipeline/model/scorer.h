#pragma once

#include <functional>
#include <string>
#include <vector>

#include "data/reservoir.h"
#include "learner/metrics.h"
#include "pipeline/model/model_parts.h"
#include "pipeline/model/predictions.h"
#include "pipeline/train/usable_rows.h"

namespace lamella {

// Gathers predictions and outcomes, from one table or from the chunks of a file, and scores them.
class Scorer {
 public:
  using Observer =
      std::function<void(const Table&, const Rows&, std::span<const TargetPredictions>)>;

  // The observer, if there is one, sees all that is added.
  explicit Scorer(const ModelParts& model, Observer observer = {});

  // Adds the rows that have a target and a weight above zero. `weight` may be empty.
  void Add(const Table& table, const std::string& weight, ThreadPool& pool);
  void Add(const Table& table, Rows rows, ThreadPool& pool);
  // Rows that all have a target, with their predictions.
  void Add(const Table& table, const Rows& rows, std::span<const TargetPredictions> predicted);

  void AddAll(Reader& reader, const std::string& weight,
              ThreadPool& pool);  // that OpenLabelled opened

  // Gives the model's targets their errors and, for an aim, their thresholds.
  void Calibrate(std::optional<Aim> aim, std::vector<TargetInfo>& targets) const;

  // Throws Error if there is nothing to score. `source` is where the rows came from.
  [[nodiscard]] Evaluation Finish(const Source& source) const;

  [[nodiscard]] const TargetPredictions& predicted(std::size_t target) const {
    return predicted_[target];
  }
  [[nodiscard]] GroundTruth actual(std::size_t target) const { return {actual_[target], weights_}; }
  // The guesses for a quantity: its mean in training or, for each row of a series, its last value.
  [[nodiscard]] std::span<const double> baseline(std::size_t target) const {
    return model_.series ? naive_[target] : model_.targets[target].baseline;
  }

 private:
  const ModelParts& model_;
  Observer observer_;
  Predicted predicted_;
  std::vector<std::vector<double>> actual_;
  std::vector<std::vector<double>> naive_;
  std::vector<double> weights_;
  LeftOut left_out_;
  EncodingWarnings encoding_warnings_;
  std::string unknown_class_;  // an example, for a message
};

// Some of the rows that a Scorer is given, to probe the model with. One that remembers needs them
// in their whole table.
class ScoredSample {
 public:
  explicit ScoredSample(const ModelParts& model) : whole_(model.Remembers()) {}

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
