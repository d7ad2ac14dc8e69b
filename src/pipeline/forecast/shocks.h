#pragma once

// Detects two kinds of shock near the end of a time series, which a model was not trained for. A
// spike is a brief outlier, which a forecast should ignore. A level shift is a lasting change,
// after which a naive forecast does better than the model.

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

namespace lamella {

// Returns the mean absolute change between the recent steps. A longer stretch counts a little too,
// so that a calm spell does not give an interval of zero width.
double Volatility(std::span<const double> values);

struct Spike {
  std::size_t at;      // the step
  double replacement;  // the value that the forecast uses instead
};

// Returns the values that lie far outside the series' usual range, unless the model expected them
// or they come every season. It searches only the last values of `actual`, for which `predicted`
// has the model's one-step predictions. NaN is a missing value.
std::vector<Spike> FindSpikes(std::span<const double> actual, std::span<const double> predicted,
                              std::size_t season);

// Detects a level shift: the model misses each of the last values by far, while a naive forecast
// misses only the first. Returns the lag that the better naive forecast repeats, which is 1 or
// `season`, or nothing if there is no shift. `errors` are the model's errors on the last of
// `values`, and an error under `tolerance` is never far.
std::optional<std::size_t> LagAfterShift(std::span<const double> values,
                                         std::span<const double> errors, double tolerance,
                                         std::size_t season);

}  // namespace lamella
