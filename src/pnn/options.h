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
  std::optional<std::int64_t> centres;
  double tolerance = 1e-4;

  std::vector<Option> Declare();

  [[nodiscard]] std::int64_t MostCentres() const { return centres.value_or(10'000); }
};

}  // namespace lamella::pnn
