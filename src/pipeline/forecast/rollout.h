#pragma once

// Recursive forecasting: runs a model that predicts one step over several steps, by feeding each
// prediction back as a lag. A forecast starts from an origin, which is the last step that is known.

#include <numeric>
#include <optional>
#include <span>
#include <vector>

#include "features/temporal/timeline.h"
#include "pipeline/forecast/bounds.h"
#include "pipeline/forecast/forecaster.h"

namespace lamella {

// The candidate forecasts of one target at one step, and what is needed to combine them.
struct Candidates {
  using Blend = Forecaster::Blend;

  // A difference that is too small to matter, in units of the volatility.
  static constexpr double kRounding = 0.01;

  Blend values;                      // the four forecasts, in the order of a blend's weights
  double volatility;                 // the typical change between steps before the origin
  double scale;                      // the series' running scale, or 1 if the model uses none
  std::optional<double> fallback;    // a naive forecast that replaces the blend after a level shift
  std::optional<std::size_t> spike;  // the step of the latest spike that the forecast ignores
  std::optional<double> spike_value;  // set if the origin itself is a spike, which may yet last
  ForecastBounds bounds;
  bool bounded;  // whether the bounds apply to the forecast, as they always do to what is fed back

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

// The seasonal naive forecast `steps` ahead, with a period of `lag`. It repeats the last value if
// the history is shorter than that.
double NaiveForecast(std::span<const double> history, std::size_t steps, std::size_t lag);

// Returns, for each origin, steps x targets candidates.
std::vector<std::vector<Candidates>> RollOut(const Forecaster& model, const Timeline& timeline,
                                             std::span<const Timeline::Step> last_steps,
                                             std::size_t steps, ThreadPool& pool,
                                             EncodingWarnings& warnings);

}  // namespace lamella
