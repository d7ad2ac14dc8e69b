#pragma once

// These types choose the trials that make up the final model of a search. A Blend is a weighted
// average of trials, and the CostModel estimates how long it will take to fit those trials on all
// the rows.

#include <cstddef>
#include <vector>

#include "selection/study.h"

namespace lamella {

struct Blend {
  struct Part {
    std::size_t trial;  // an index into Study::trials
    double share;       // its weight. The shares add up to 1
  };

  std::vector<Part> parts;  // the largest share first; empty if no trial has run
  std::size_t folds = 0;    // the number of folds on which the trials were compared
  Predicted predicted;      // the averaged predictions for those folds
  double loss = 0;
};

// Estimates the duration of full fits from the measured duration of their folds.
class CostModel {
 public:
  // A blend gains little beyond this many ensemble members, counted over all its parts.
  static constexpr double kEnoughMembers = 32;

  // The final fits have `rows` rows. If the study has fewer, the rest are validation rows, and the
  // blend is first fitted on the study's rows so that it can be scored.
  CostModel(const Study& study, std::size_t rows) : study_(study), rows_(rows) {}

  // The seconds of one final fit on all the threads. For a resizable ensemble, of one member.
  [[nodiscard]] double FinalFit(const TrialState& trial) const;

  // The seconds of all the fits that follow the search, with `members` members in all.
  [[nodiscard]] double Total(const Blend& blend, double members) const;

 private:
  [[nodiscard]] double OneWorker(const TrialState& trial, std::size_t rows) const;

  const Study& study_;
  std::size_t rows_;
};

// Chooses among the trials that have run the first `folds` folds. With one family the result is the
// best trial. With several it is Caruana's greedy ensemble selection, which passes over any trial
// that would make the remaining fits take longer than `seconds`.
Blend BlendOf(const Study& study, std::size_t folds, const CostModel& costs, double seconds);

}  // namespace lamella
