#pragma once

// Finds what a model was not trained for at the end of a series: spikes and level shifts.

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

namespace lamella {

// The mean size of the last changes. A longer stretch counts a little, so that a calm one gives no
// interval of zero width.
double Unrest(std::span<const double> values);

struct Spike {
  std::size_t at;
  double replacement;
};

// The values that are far outside the range which the series usually keeps to,
// unless the model expected them or they come every season. It looks only at the last values, for
// which `predicted` has the model's one-step predictions. NaN is a missing value.
std::vector<Spike> FindSpikes(std::span<const double> actual, std::span<const double> predicted,
                              std::size_t season);

// After a level shift that it has never seen, a model misses every value by far, while a naive
// forecast misses only the first. Returns the lag that the better naive forecast repeats in that
// case. `errors` are the model's on the last of the `values`, and none under `tolerance` is far.
std::optional<std::size_t> LagAfterShift(std::span<const double> values,
                                         std::span<const double> errors, double tolerance,
                                         std::size_t season);

}  // namespace lamella
