#pragma once

// Options holds the settings of the pnn learner. The help text in Declare() describes each.

#include <cstdint>
#include <optional>
#include <vector>

#include "lamella/base/options.h"

namespace lamella::pnn {

struct Options {
  std::optional<double> sigma;
  double sigma_penalty = 1;
  std::int64_t centres = 10'000;
  double tolerance = 1e-4;

  std::vector<Option> Declare();
};

}  // namespace lamella::pnn
