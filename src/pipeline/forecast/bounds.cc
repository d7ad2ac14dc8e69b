#include "pipeline/forecast/bounds.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace lamella {
namespace {

constexpr std::size_t kLongestBoundingHistory = 10'000;
constexpr double kTrendAllowance = 4;  // so that growth can compound

// Returns the lower and upper quartiles of the recent slopes between values that are `lag` steps
// apart. A trend moves both away from zero, but noise, an outlier or a single level shift does not.
std::pair<double, double> SlopeQuartiles(std::span<const double> values, std::size_t lag) {
  constexpr std::size_t kSamples = 16;
  const std::size_t window = std::min(values.size() - lag, std::max(4 * lag, kSamples));
  const std::size_t stride = std::max<std::size_t>(window / kSamples, 1);
  std::vector<double> slopes;
  for (std::size_t back = 0; back < window; back += stride) {
    const std::size_t at = values.size() - 1 - back;
    slopes.push_back((values[at] - values[at - lag]) / static_cast<double>(lag));
  }
  std::ranges::sort(slopes);
  const std::size_t quarter = slopes.size() / 4;
  return {slopes[quarter], slopes[slopes.size() - 1 - quarter]};
}

}  // namespace

ForecastBounds::ForecastBounds(std::span<const double> history, std::size_t season)
    : season_(season) {
  history = history.last(std::min(history.size(), kLongestBoundingHistory));
  while (!history.empty() && std::isnan(history.front())) history = history.subspan(1);
  if (history.empty()) return;
  const auto [lowest, highest] = std::ranges::minmax(history);
  lowest_ = lowest;
  highest_ = highest;
  // Lags of whole seasons cancel the seasonal pattern. Short lags show a new trend, and long lags a
  // slow one.
  for (std::size_t lag = 2 * season <= history.size() ? season : 1; 2 * lag <= history.size();
       lag *= 2) {
    const auto [lower, upper] = SlopeQuartiles(history, lag);
    rise_ = std::max(rise_, kTrendAllowance * lower);
    fall_ = std::max(fall_, -kTrendAllowance * upper);
  }
}

// The last seasonal peak may lie a whole season before the origin.
double ForecastBounds::Clamp(double value, std::size_t steps) const {
  const auto elapsed = static_cast<double>(steps + season_);
  return std::clamp(value, lowest_ - fall_ * elapsed, highest_ + rise_ * elapsed);
}

}  // namespace lamella
