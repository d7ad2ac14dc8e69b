#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "pipeline/column_plan.h"
#include "pipeline/model_parts.h"
#include "pipeline/split.h"

namespace lamella {

// Makes one model from some rows of a table: first its encoders, and then its predictor.
class Fitting {
 public:
  // What all the fits of a run share. It must outlive them.
  struct Job {
    const TrainOptions& options;
    const Learner& learner;
    const Table& table;
    const ColumnPlan& plan;
    std::vector<TargetEncoder> targets;  // chosen, but not yet fitted
    std::vector<TargetValues> values;
    Team& team;

    [[nodiscard]] Strata strata() const;  // the classes of the first target
    [[nodiscard]] std::shared_ptr<const TextColumn> groups() const;  // null if there are none
  };

  // Fits the encoders.
  Fitting(const Job& job, Rows rows);

  // Fits the predictor. Throws Diverged, or Interrupted if it was cancelled before it had one.
  void Learn(const Table& held_out, const Rows& validation, std::optional<double> seconds);

  [[nodiscard]] const std::shared_ptr<ModelParts>& model() const { return model_; }
  [[nodiscard]] const FitReport& report() const { return report_; }
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }

 private:
  void FitTargets();
  void FitInputs();

  const Job& job_;
  Rows rows_;
  std::shared_ptr<ModelParts> model_ = std::make_shared<ModelParts>();
  std::vector<double> class_weights_;
  FitReport report_;
  std::vector<std::string> notes_;
};

}  // namespace lamella
