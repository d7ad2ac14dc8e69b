#pragma once

// Turns the Blend that a search chose into a model. FinalFits fits each of the blend's trials again
// within the time that is left, and averages the resulting models.

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "selection/blend.h"

namespace lamella {

class FinalFits {
 public:
  // Keeps references to the first three. With `threshold_for`, the model's decision threshold is
  // tuned on the study's out-of-fold predictions.
  FinalFits(const Study& study, const Blend& blend, const CostModel& costs,
            std::optional<Aim> threshold_for)
      : study_(study), blend_(blend), costs_(costs), threshold_for_(threshold_for) {}

  // Fits on the study's rows alone, so that the rows that the search never saw can score the
  // result. Ensembles have their smallest size.
  Model FitForValidation();

  // Fits on all of `data`. With `fills_time`, ensembles get as many members as there is time for.
  // Notes and warnings go to the study's RunContext.
  Model FitAll(const Dataset& data, bool fills_time);

  // False if a solver did not finish in FitAll, and its fit for validation was used instead.
  [[nodiscard]] bool complete() const { return complete_; }

 private:
  // What one fit may spend.
  struct Budget {
    double seconds;
    std::optional<std::size_t> members;
  };

  // `part` is an index into the blend's parts.
  [[nodiscard]] const TrialState& TrialOf(std::size_t part) const;
  [[nodiscard]] bool IsResizable(std::size_t part) const;
  [[nodiscard]] double ExpectedSeconds(std::size_t part) const;
  [[nodiscard]] Budget BudgetOfNext(std::span<const std::size_t> parts, bool fills_time) const;
  [[nodiscard]] Trained Fit(std::size_t part, const Dataset& data, const Budget& budget,
                            const Control& control) const;
  [[nodiscard]] Model Average(const std::vector<std::optional<Model>>& models) const;

  const Study& study_;
  const Blend& blend_;
  const CostModel& costs_;
  std::optional<Aim> threshold_for_;
  std::vector<std::optional<Model>> validated_;  // each part's fit for validation, if there was one
  double slowdown_ = 1;  // how much longer than estimated the ensembles have taken so far
  bool complete_ = true;
};

}  // namespace lamella
