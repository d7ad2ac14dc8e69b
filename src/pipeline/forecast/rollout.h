#pragma once

// Runs a model that predicts one step over several, by feeding each prediction back as a lag.

#include <numeric>
#include <optional>
#include <span>
#include <vector>

#include "features/temporal/timeline.h"
#include "pipeline/forecast/forecast_bounds.h"
#include "pipeline/forecast/forecaster.h"

namespace lamella {

// The forecasts of one target at one step, in the order of a blend.
struct Guesses {
  using Blend = Forecaster::Blend;

  static constexpr double kRounding =
      0.01;  // a difference too small to matter, in units of the unrest

  Blend values;
  double unrest;                     // the size of the changes that led up to the origin
  double size;                       // of the series, if that is relative; otherwise 1
  std::optional<double> fallback;    // replaces the blend after a level shift
  std::optional<std::size_t> spike;  // the step of the latest one that was passed over
  std::optional<double> rival;       // the last value, if that is a spike, since it may yet last
  ForecastBounds bounds;
  bool bounded;  // whether those apply to the forecast itself, as they always do to its feedback

  [[nodiscard]] double Blended(const Blend& blend) const {
    return std::inner_product(values.begin(), values.end(), blend.begin(), 0.0);
  }

  [[nodiscard]] double Bounded(double value, std::size_t steps) const {
    return bounded ? bounds.Clamp(value, steps) : value;
  }

  [[nodiscard]] double Forecast(const Blend& blend, std::size_t steps) const {
    return Bounded(fallback.value_or(Blended(blend)), steps);
  }
};

// Repeats the value of `lag` steps before, or the last one if the history does not reach so far.
double NaiveForecast(std::span<const double> known, std::size_t steps, std::size_t lag);

// For each origin, which is the last step that is known: steps x targets.
std::vector<std::vector<Guesses>> GuessFrom(const Forecaster& model, const Timeline& timeline,
                                            std::span<const Timeline::Step> last_steps,
                                            std::size_t steps, ThreadPool& pool,
                                            EncodingWarnings& warnings);

}  // namespace lamella
