// Mixtures of normal distributions, of which a normal distribution is the case of one component.

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>
#include <utility>

#include "base/distributions.h"
#include "learner/distributions/calibration.h"
#include "learner/distributions/family.h"
#include "learner/distributions/lowered_normal.h"

namespace lamella {
namespace {

using ops::Value;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr std::size_t kMostSteps = 80;

// Returns E|X| for a normal X.
double MeanAbsolute(double mean, double deviation) {
  const double z = mean / deviation;
  return 2 * deviation * NormalDensity(z) + mean * std::erf(z / std::numbers::sqrt2);
}

class NormalMixture final : public FamilyFunctions {
 public:
  explicit NormalMixture(const DistributionModel& model) : model_(model) {}

  // A quantile lies among those of the components. Newton's method finds it, and bisects whenever
  // it would leave the bracket or fail to halve its step.
  [[nodiscard]] std::function<double(Row)> Quantile(double level) const override {
    return [this, level, z = NormalQuantile(level)](Row row) {
      double low = kInfinity;
      double high = -kInfinity;
      ForEachComponent(row, [&](double /*weight*/, double mean, double deviation) {
        low = std::min(low, mean + z * deviation);
        high = std::max(high, mean + z * deviation);
      });
      const double tolerance = 1e-11 * (high - low);
      double x = std::midpoint(low, high);
      double step = high - low;
      for (std::size_t i = 0; i < kMostSteps && std::abs(step) > tolerance; ++i) {
        const double excess = Tail(row, x, 1) - level;
        (excess < 0 ? low : high) = x;
        const double newton = -excess / std::exp(LogDensity(row, x));
        const bool helps =
            x + newton >= low && x + newton <= high && 2 * std::abs(newton) < std::abs(step);
        step = helps ? newton : std::midpoint(low, high) - x;
        x += step;
      }
      return model_.support.Clamp(x);
    };
  }

  // The CRPS is E|X - y| - E|X - X'| / 2. It is also the integral of (F(x) - [x >= y])^2, of which
  // censoring removes the parts beyond the support.
  [[nodiscard]] std::function<double(Row, double)> Crps() const override {
    return [this](Row row, double actual) {
      const double y = model_.support.Clamp(actual);
      double sum = std::abs(actual - y);
      std::size_t done = 0;
      ForEachComponent(row, [&](double weight, double mean, double deviation) {
        sum += weight *
               (MeanAbsolute(mean - y, deviation) - weight * deviation * std::numbers::inv_sqrtpi);
        const auto subtract_pair = [&](double other_weight, double other_mean, double other) {
          sum -=
              weight * other_weight * MeanAbsolute(mean - other_mean, std::hypot(deviation, other));
        };
        ForEachComponent(row.first(1 + 3 * done++), subtract_pair);
      });
      return sum - SquaredTailBeyond(row, model_.support.low, 1) -
             SquaredTailBeyond(row, model_.support.high, -1);
    };
  }

  [[nodiscard]] double Exceedance(Row row, double value) const override {
    if (value < model_.support.low) return 1;
    return value >= model_.support.high ? 0 : std::min(Tail(row, value, -1), 1.0);
  }

  [[nodiscard]] double LogLikelihood(Row row, double actual) const override {
    const auto [low, high] = model_.support;
    if (actual > low && actual < high) return LogDensity(row, actual);
    if (actual < low || actual > high) return kLogOfImpossible;
    return std::max(std::log(Tail(row, actual, actual == low ? 1 : -1)), kLogOfImpossible);
  }

  [[nodiscard]] Value LowerQuantile(Value row, double level) const override {
    const bool single = row.width == 2;
    const Value means = single ? row[0] : Strided(row, 2, 3);
    const auto [addend, factor] = DeviationMap();
    const Value deviations = (single ? row[1] : Strided(row, 3, 3)) * factor + addend;
    const Value own = means + deviations * NormalQuantile(level);
    if (own.width == 1) return LowerClamp(model_.support, own);

    const Value weights = Strided(row, 1, 3);
    const Value bracket = ops::Concat({0.0 - ReduceMax(0.0 - own), ReduceMax(own)});
    return LowerClamp(model_.support, LowerBisection(bracket, [&](Value x) {
                        return Less(Sum(weights * LowerNormalCdf((x - means) / deviations)), level);
                      }));
  }

 private:
  // Returns the b and a with which calibration turns a standard deviation s into a s + b.
  [[nodiscard]] std::pair<double, double> DeviationMap() const {
    if (!model_.calibration) return {0, 1};
    return {model_.calibration->weights[0], model_.calibration->weights[1]};
  }

  // Calls visit(weight, mean, calibrated standard deviation).
  template <class Visit>
  void ForEachComponent(Row row, const Visit& visit) const {
    const auto [addend, factor] = DeviationMap();
    if (row.size() == 2) return visit(1.0, row[0], addend + factor * row[1]);
    for (std::size_t k = 1; k < row.size(); k += 3) {
      visit(row[k], row[k + 1], addend + factor * row[k + 2]);
    }
  }

  // Returns the probability below x if `side` is 1, and above x if it is -1, before censoring.
  [[nodiscard]] double Tail(Row row, double x, double side) const {
    double sum = 0;
    ForEachComponent(row, [&](double weight, double mean, double deviation) {
      sum += weight * NormalCdf(side * (x - mean) / deviation);
    });
    return sum;
  }

  // The sum is kept relative to its greatest exponent, so that a distant x cannot give log(0).
  [[nodiscard]] double LogDensity(Row row, double x) const {
    double greatest = -kInfinity;
    double sum = 0;
    ForEachComponent(row, [&](double weight, double mean, double deviation) {
      const double z = std::clamp((x - mean) / deviation, -1e100, 1e100);
      if (weight == 0) return;
      const double exponent = -z * z / 2;
      if (exponent > greatest) sum *= std::exp(std::exchange(greatest, exponent) - exponent);
      sum += weight / deviation * std::exp(exponent - greatest);
    });
    return greatest + std::log(sum * NormalDensity(0));
  }

  // Integrates the square of Tail() outwards from an end of the support. The steps grow, since one
  // component may be narrow and another wide.
  [[nodiscard]] double SquaredTailBeyond(Row row, double end, double side) const {
    constexpr int kSteps = 48;
    constexpr double kNegligible = 1e-3;
    if (!std::isfinite(end) || Tail(row, end, side) < kNegligible) return 0;
    double reach = 0;
    ForEachComponent(row, [&](double /*weight*/, double mean, double deviation) {
      reach = std::max(reach, side * (end - mean) + 4 * deviation);
    });
    double sum = 0;
    // This is the midpoint rule in t, at the distance reach t^2.
    for (int step = 0; step < kSteps; ++step) {
      const double t = (step + 0.5) / kSteps;
      sum += std::pow(Tail(row, end - side * reach * t * t, side), 2) * 2 * reach * t / kSteps;
    }
    return sum;
  }

  const DistributionModel& model_;
};

}  // namespace

std::unique_ptr<const FamilyFunctions> MakeNormalMixture(const DistributionModel& model) {
  return std::make_unique<NormalMixture>(model);
}

}  // namespace lamella
