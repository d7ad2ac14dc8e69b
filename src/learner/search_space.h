#pragma once

#include <string>
#include <vector>

#include "lamella/base/options.h"

namespace lamella {

// An option that a search varies. Its range is relative to the value that the defaults gave it on
// the data at hand, so it suits any table. It is left alone where that value is "auto" or 0, or is
// none of the choices.
struct SearchDimension {
  std::string option;
  // Each number in the value is multiplied by one factor between these, drawn evenly in its
  // logarithm.
  double low = 1;
  double high = 1;
  double first = 1;                  // the factor to try before any is drawn
  double effort = 0;                 // a fit's time grows as about this power of the factor
  std::vector<std::string> choices;  // in place of all that, with the likeliest first
};

struct SearchSpace {
  std::vector<SearchDimension> dimensions;  // the likeliest to gain first
  std::string path;            // an option along whose rising values fits can share their work
  Settings for_probabilities;  // that give its classes some, where they have none
  double rows_exponent = 1;    // the time of a fit grows as about this power of the rows
};

}  // namespace lamella
