#pragma once

// FinalFits turns the Blend that a search chose into a model. It fits each of the blend's trials
// again within the time that is left, and averages the resulting models.

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "selection/blend.h"

namespace lamella {

class FinalFits {
 public:
  // Keeps references to the first two. With `threshold_for`, the model's decision threshold is
  // tuned on the study's out-of-fold predictions.
  FinalFits(const Study& study, const Blend& blend, const CostModel& costs,
            std::optional<Aim> threshold_for);

  // Fits on the study's rows alone, so that the rows that the search never saw can score the
  // result. Each ensemble is fitted with its fewest members.
  Model FitForValidation();

  // Fits on all of `data`. With `fills_time`, ensembles get as many members as there is time for.
  // Notes and warnings go to the study's RunContext.
  Model FitAll(const Dataset& data, bool fills_time);

  // False if a solver did not finish in FitAll, and its fit for validation was used instead.
  [[nodiscard]] bool complete() const { return complete_; }

 private:
  // One trial of the blend, with its fits.
  struct Part {
    TrainOptions options;
    double share;
    bool resizable;  // whether it is an ensemble, whose size can follow the time
    double seconds;  // estimated, for one member of an ensemble; zero if the trial never ran
    std::optional<Model> model;  // first the fit for validation, and then the final one
  };

  // What one fit may spend.
  struct Budget {
    double seconds;
    std::optional<std::size_t> members;
  };

  [[nodiscard]] Budget BudgetOfNext(std::span<Part* const> parts, bool fills_time) const;
  [[nodiscard]] Model Average() const;

  const Study& study_;
  const Blend& blend_;
  std::optional<Aim> threshold_for_;
  std::vector<Part> parts_;
  bool complete_ = true;
};

}  // namespace lamella
