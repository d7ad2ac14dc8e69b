#include "pipeline/forecast/shocks.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <iterator>
#include <utility>

#include "base/value_range.h"

namespace lamella {
namespace {

constexpr std::size_t kStepsOfShift = 3;  // fewer values cannot be told from outliers

// Returns the range from the third least value to the third greatest. It is empty if there are too
// few values to tell.
ValueRange UsualRange(std::span<const double> actual) {
  constexpr std::size_t kFewestValues = 12;
  constexpr std::size_t kMostValues = 10'000;
  std::vector<double> values;
  std::ranges::copy_if(actual.last(std::min(actual.size(), kMostValues)),
                       std::back_inserter(values), [](double value) { return !std::isnan(value); });
  if (values.size() < kFewestValues) return {};
  std::array<double, kStepsOfShift> least{};
  std::array<double, kStepsOfShift> greatest{};
  std::ranges::partial_sort_copy(values, least);
  std::ranges::partial_sort_copy(values, greatest, std::greater());
  return {least.back(), greatest.back()};
}

// Returns the range that spikes are judged against. An outage of several steps is a spike too, once
// it is over. So the recent values are left out if they departed from the earlier range only once
// or twice, and have come back.
ValueRange RangeWithoutSpikes(std::span<const double> actual, std::size_t recent) {
  const ValueRange earlier = UsualRange(actual.first(actual.size() - recent));
  std::size_t departures = 0;
  bool away = false;
  for (const double value : actual.last(recent)) {
    if (std::isnan(value)) continue;
    const bool was_away = std::exchange(away, earlier.Widened().Excludes(value));
    if (away && !was_away) ++departures;
  }
  return earlier.empty() || away || departures >= kStepsOfShift ? UsualRange(actual) : earlier;
}

double ValueAt(std::size_t at, std::span<const double> actual, std::span<const Spike> spikes) {
  const auto spike = std::ranges::find(spikes, at, &Spike::at);
  return spike != spikes.end() ? spike->replacement : actual[at];
}

}  // namespace

double Volatility(std::span<const double> values) {
  const auto mean_change = [&](std::size_t steps) {
    double sum = 0;
    double count = 0;
    for (std::size_t i = values.size() - std::min(steps, values.size() - 1); i < values.size();
         ++i) {
      const double change = std::abs(values[i] - values[i - 1]);
      if (std::isnan(change)) continue;
      sum += change;
      ++count;
    }
    return sum / std::max(count, 1.0);
  };
  return mean_change(48) + 0.1 * mean_change(2000);
}

std::vector<Spike> FindSpikes(std::span<const double> actual, std::span<const double> predicted,
                              std::size_t season) {
  const ValueRange usual = RangeWithoutSpikes(actual, predicted.size());
  const auto is_far = [&, allowed = usual.Widened()](std::size_t at) {
    return at < actual.size() && allowed.Excludes(actual[at]);
  };
  const auto comes_again = [&](std::size_t at) {
    return is_far(at) && !is_far(at + season / 2) && is_far(at + season);
  };
  std::vector<Spike> spikes;
  for (std::size_t i = 0; i < predicted.size(); ++i) {
    const std::size_t at = actual.size() - predicted.size() + i;
    if (!is_far(at)) continue;
    if (!spikes.empty() && spikes.back().at + 1 == at) {  // a spike spoils the next prediction
      const double earlier = at >= season ? ValueAt(at - season, actual, spikes) : NAN;
      spikes.push_back({at, std::isnan(earlier) ? spikes.back().replacement : earlier});
      continue;
    }
    const bool seasonal =
        season > 1 && (comes_again(at) || (at >= season && comes_again(at - season)));
    const double nearest_usual = std::clamp(predicted[i], usual.low, usual.high);
    const bool expected =
        std::abs(predicted[i] - actual[at]) < std::abs(predicted[i] - nearest_usual);
    if (!seasonal && !expected) spikes.push_back({at, nearest_usual});
  }
  return spikes;
}

std::optional<std::size_t> LagAfterShift(std::span<const double> values,
                                         std::span<const double> errors, double tolerance,
                                         std::size_t season) {
  constexpr double kFarError = 4;  // in units of the volatility
  if (errors.size() < kStepsOfShift) return std::nullopt;
  const double far = std::max(kFarError * Volatility(values), tolerance);
  double least_error = HUGE_VAL;
  for (const double error : errors.last(kStepsOfShift)) {
    if (!(std::abs(error) > far)) return std::nullopt;
    least_error = std::min(least_error, std::abs(error));
  }
  const auto error_of_repeating = [&](std::size_t lag) {
    if (values.size() < lag + kStepsOfShift) return HUGE_VAL;
    double largest = 0;
    for (std::size_t at = values.size() + 1 - kStepsOfShift; at < values.size(); ++at) {
      const double error = std::abs(values[at] - values[at - lag]);
      if (std::isnan(error)) return HUGE_VAL;
      largest = std::max(largest, error);
    }
    return largest;
  };
  const std::size_t lag = error_of_repeating(season) < error_of_repeating(1) ? season : 1;
  return 2 * error_of_repeating(lag) > least_error ? std::nullopt : std::optional(lag);
}

}  // namespace lamella
