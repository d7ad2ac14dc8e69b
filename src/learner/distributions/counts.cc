// The Poisson and negative binomial distributions. Their functions add up probabilities from the
// least likely count upwards. Small counts are taken one by one, and so are exact. Large ones are
// taken in runs of neighbours, each at the probability of its middle, which bounds the work.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/distributions.h"
#include "learner/distributions/family.h"

namespace lamella {
namespace {

using ops::Value;

// A run is at most this fraction of its first count, and of the distribution's spread.
constexpr double kRunFraction = 1.0 / 128;
constexpr double kDeviations = 8;    // how far from the mean the sums reach
constexpr double kTailLengths = 25;  // and how much further up the exponential tail
constexpr double kLeastMean = 1e-30;
constexpr std::size_t kMostRuns = 20'000;

// Stirling's series, after the recurrence has moved the argument to 6 or more.
Value LowerLogGamma(Value x) {
  Value product = x;
  for (const double shift : {1, 2, 3, 4, 5}) product = product * (x + shift);
  const Value z = x + 6.0;
  const Value inverse_square = 1.0 / (z * z);
  const Value series = ((inverse_square / 1260.0 - 1.0 / 360) * inverse_square + 1.0 / 12) / z;
  const Value logarithm = Log(z);
  const Value sum = (z - 0.5) * logarithm - z + series + std::log(2 * std::numbers::pi) / 2;
  return sum - Log(product);
}

Value LowerCountLogProbability(Value count, Value mean, Value dispersion) {
  Value sum = count * Log(mean);
  sum = sum - LowerLogGamma(count + 1.0);
  if (dispersion.width == 0) return sum - mean;
  const Value r = 1.0 / dispersion;
  sum = sum + LowerLogGamma(count + r);
  sum = sum - LowerLogGamma(r);
  sum = sum - count * Log(r + mean);
  return sum - r * Log(mean / r + 1.0);
}

class Counts final : public FamilyFunctions {
 public:
  [[nodiscard]] std::function<double(Row)> Quantile(double level) const override {
    return [level](Row row) {
      const Run run = ForEachRun(row, [&](const Run& own) { return own.below + own.mass < level; });
      const double inside = std::floor(run.size * (level - run.below) / std::max(run.mass, 1e-300));
      return run.first + std::clamp(inside, 0.0, run.size - 1);
    };
  }

  // The CRPS is the sum over the counts k of (F(k) - [k >= y])^2.
  [[nodiscard]] std::function<double(Row, double)> Crps() const override {
    return [](Row row, double actual) {
      double sum = -1;
      const Run last = ForEachRun(row, [&](const Run& run) {
        if (sum < 0) sum = std::max(run.first - actual, 0.0);
        const double cdf = run.below + run.mass * (run.size + 1) / (2 * run.size);
        const double under = std::clamp(actual - run.first, 0.0, run.size);
        sum += under * cdf * cdf + (run.size - under) * (1 - cdf) * (1 - cdf);
        return true;
      });
      return sum + std::max(actual - last.first - last.size, 0.0);
    };
  }

  [[nodiscard]] double Exceedance(Row row, double value) const override {
    double above = 0;
    double total = 0;
    ForEachRun(row, [&](const Run& run) {
      above += run.mass *
               std::clamp((run.first + run.size - 1 - std::floor(value)) / run.size, 0.0, 1.0);
      total += run.mass;
      return true;
    });
    return above / total;
  }

  [[nodiscard]] double LogLikelihood(Row row, double actual) const override {
    if (actual < 0 || actual != std::floor(actual)) return kLogOfImpossible;
    return CountLogProbability(actual, std::max(row[0], kLeastMean), DispersionOf(row));
  }

  // The loop's variable is a run's first count, and the probability below it.
  [[nodiscard]] Value LowerQuantile(Value row, double level) const override {
    const Value mean = Max(row[0], kLeastMean);
    const Value dispersion = row.Slice(1, row.width - 1);
    const Value tail = dispersion.width > 0 ? mean * dispersion : mean * 0.0;
    const Value deviation = Sqrt((tail + 1.0) * mean);
    const Value spread = deviation + tail;
    const Value reach = deviation * kDeviations;
    const Value end = (tail + 1.0) * kTailLengths + reach + mean;
    const auto run_from = [&](Value first) {
      const Value size = Floor(Min(first, spread) * kRunFraction) + 1.0;
      const Value middle = (size - 1.0) * 0.5 + first;
      return ops::Concat({size, Exp(LowerCountLogProbability(middle, mean, dispersion)) * size});
    };
    const Value start = ops::Concat({Floor(Max(mean - reach, 0.0)), Gather(mean, {-1})});
    const Value found = Loop(start, kMostRuns, [&](Value now) {
      const Value next = now + run_from(now[0]);
      const Value short_of_level = Less(next[1], level);
      const Value again = short_of_level * Less(next[0], end);
      return std::pair{Select(Repeat(again, 2), next, now), again};
    });
    const Value first = found[0];
    const Value run = run_from(first);
    const Value size = run[0];
    const Value wanted = (level - found[1]) * size;
    const Value inside = Max(Floor(wanted / Max(run[1], 1e-300)), 0.0);
    return first + Min(inside, size - 1.0);
  }

 private:
  struct Run {
    double first;
    double size;
    double below;  // the probability of a count under `first`
    double mass;
  };

  static double DispersionOf(Row row) { return row.size() > 1 ? row[1] : 0; }

  // Visits the runs in order, until `visit` returns false or they end. Returns the last one.
  template <class Visit>
  static Run ForEachRun(Row row, const Visit& visit) {
    const double mean = std::max(row[0], kLeastMean);
    const double dispersion = DispersionOf(row);
    const double tail = mean * dispersion;
    const double deviation = std::sqrt((tail + 1) * mean);
    const double end = (tail + 1) * kTailLengths + kDeviations * deviation + mean;
    Run run{std::floor(std::max(mean - kDeviations * deviation, 0.0))};
    for (std::size_t i = 0;; ++i) {
      const double count = run.first;
      const double size = std::floor(std::min(count, deviation + tail) * kRunFraction) + 1;
      // Between single counts, the probability follows from the one before by a ratio.
      run.mass =
          size == 1 && run.size == 1
              ? run.mass * (mean + tail * (count - 1)) / (count * (1 + tail))
              : size * std::exp(CountLogProbability(count + (size - 1) / 2, mean, dispersion));
      run.size = size;
      if (!visit(run) || count + size >= end || i == kMostRuns) return run;
      run.first += size;
      run.below += run.mass;
    }
  }
};

}  // namespace

std::unique_ptr<const FamilyFunctions> MakeCounts(const DistributionModel& /*model*/) {
  return std::make_unique<Counts>();
}

}  // namespace lamella
