#pragma once

#include <string>
#include <vector>

#include "pipeline/model_parts.h"
#include "pipeline/usable_rows.h"

namespace lamella {

// Gathers predictions and outcomes, from one table or from the chunks of a file, and scores them.
class Scorer {
 public:
  explicit Scorer(const ModelParts& model);

  // Adds the rows that have a target and a weight above zero. `weight` may be empty.
  void Add(const Table& table, const std::string& weight, Team& team);
  void Add(const Table& table, Rows rows, Team& team);
  // Rows that all have a target, with their predictions.
  void Add(const Table& table, const Rows& rows, std::span<const TargetPredictions> predicted);

  // Gives the model's targets their errors and, for an aim, their thresholds.
  void Calibrate(std::optional<Aim> aim, std::vector<TargetInfo>& targets) const;

  // Throws Error if there is nothing to score. `source` is where the rows came from.
  [[nodiscard]] Evaluation Finish(const Source& source) const;

 private:
  const ModelParts& model_;
  std::vector<TargetPredictions> predicted_;
  std::vector<std::vector<double>> actual_;
  std::vector<double> weights_;
  LeftOut left_out_;
  Surprises surprises_;
  std::string unknown_class_;  // an example, for a message
};

// Scores the rest of a file that ModelParts::OpenLabelled opened.
Evaluation ScoreAll(const ModelParts& model, Reader& reader, const std::string& weight, Team& team);

// Whether the model does better than the baseline, in some way, on every target.
bool BeatsBaseline(const Evaluation& evaluation);

}  // namespace lamella
