#pragma once

// The hyperparameters of a learner that `tune` searches. Each learner declares its own SearchSpace,
// so the search needs no knowledge of any learner.

#include <string>
#include <vector>

#include "lamella/base/options.h"

namespace lamella {

// One option to vary, over either a numeric range or a list of choices. A range is relative to the
// value that the option's default took on the data at hand, so it suits any table. The search
// leaves the option alone if that value is "auto" or 0, or is none of the choices.
struct SearchDimension {
  std::string option;
  // Every number in the value is multiplied by one factor, drawn log-uniformly from [low, high].
  double low = 1;
  double high = 1;
  double first = 1;                  // the factor to try before any is drawn
  double effort = 0;                 // the time of a fit grows as about this power of the factor
  std::vector<std::string> choices;  // values to try in place of a range, the most promising first
};

struct SearchSpace {
  std::vector<SearchDimension> dimensions;  // the most promising first
  // For a WarmStartable learner: an option, such as an SVM's cost, for which a fit can start from
  // the fit with the next lower value.
  std::string path;
  // Settings that make the learner give class probabilities, if by default it gives only scores.
  Settings for_probabilities;
  double rows_exponent = 1;  // the time of a fit grows as about this power of the number of rows
};

}  // namespace lamella
