// The heads that predict a whole distribution, and are trained by its likelihood or by the quantile
// loss. Each loss is shifted so that it is never negative, as the rules for stopping require.

#include <array>
#include <numeric>
#include <vector>

#include "base/append.h"
#include "base/distributions.h"
#include "learner/regression_loss.h"
#include "net/heads/head.h"

namespace lamella::net {
namespace {

using ops::Value;

float Softplus(float x) { return std::max(x, 0.0F) + std::log1p(std::exp(-std::abs(x))); }
Value Softplus(Value x) {
  const Value positive = Max(x, 0.0);
  return positive + Log(Exp(0.0 - Abs(x)) + 1.0);
}
float SoftplusDerivative(float x) { return 1 / (1 + std::exp(-x)); }

// A normal density on a target with few distinct values would collapse into spikes, so its standard
// deviation is kept above half of the typical gap between those values.
float MinDeviation(const Examples& training, std::size_t target) {
  constexpr std::size_t kMostRows = 1 << 14;
  constexpr double kLeast = 1e-3;  // of the target's spread
  std::vector<float> values = Mapped(training.inputs.SampleOfRows(kMostRows), [&](std::size_t row) {
    return training.TargetsOf(row)[target];
  });
  SortUnique(values);
  std::adjacent_difference(values.begin(), values.end(), values.begin());
  values[0] = values.size() > 1 ? values[1] : 0;
  std::ranges::nth_element(values, values.begin() + std::ssize(values) / 2);
  return std::max(values[values.size() / 2] / 2,
                  static_cast<float>(kLeast * training.spreads[target]));
}

// The units are the mean, and the standard deviation before a softplus.
//
// The likelihood lets a net excuse a poor mean with a large deviation. So each row's gradient is
// weighted by its deviation, held constant: the beta-NLL of Seitzer and others (2022), at 1/2.
class NormalHead final : public Head {
 public:
  using Head::Head;

  void FitToTargets(const Examples& training, double /*label_smoothing*/) override {
    min_deviation = MinDeviation(training, target);
  }

  // L = log s + z^2 / 2, with z = (y - m) / s.
  void AddLossAndGradient(const Batch& batch) const override {
    ForEachRow(batch, [&](const HeadRow<float>& logits, std::size_t row, float factor) {
      const float deviation = min_deviation + Softplus(logits[1]);
      const float z = (batch.examples.TargetsOf(row)[target] - logits[0]) / deviation;
      logits[0] = -factor * z;
      logits[1] = factor * (1 - z * z) * SoftplusDerivative(logits[1]);
      return std::log(deviation / min_deviation) + z * z / 2;
    });
  }

  float* Predict(const HeadRow<const float>& logits, float* out) const override {
    *out++ = logits[0];
    *out++ = min_deviation + Softplus(logits[1]);
    return out;
  }

  [[nodiscard]] Value LowerPrediction(Value logits) const override {
    return ops::Concat({logits[0], Softplus(logits[1]) + double{min_deviation}});
  }

  // A small deviation is about exp(logit), so a temperature raises it to a power. That corrects
  // deviations that have shrunk to the training errors, which would otherwise stop training early.
  [[nodiscard]] bool HasTemperature(std::size_t unit) const override { return unit == 1; }

  [[nodiscard]] Direction DirectionOf(std::size_t unit) const override {
    return unit == 0 ? Direction::kUp : Direction::kAny;
  }
};

// Bishop's mixture density net. Each component has three units: the logit of its weight, its mean,
// and its standard deviation before a softplus. The means start at quantiles of a standard normal.
// As in NormalHead, the gradient is weighted, here by the mean of the deviations.
class MixtureHead final : public Head {
 public:
  explicit MixtureHead(const HeadConfig& config) : Head(config), starts_(units / 3) {
    for (std::size_t k = 0; k < starts_.size(); ++k) {
      starts_[k] = NormalQuantile((static_cast<double>(k) + 0.5) / static_cast<double>(count()));
    }
  }

  void FitToTargets(const Examples& training, double /*label_smoothing*/) override {
    min_deviation = MinDeviation(training, target);
  }

  // L = -log sum w N(y; m, s). With the responsibilities r and z = (y - m) / s, the derivatives are
  // w - r for a weight's logit, -r z / s for a mean, and r (1 - z^2) / s for a deviation.
  void AddLossAndGradient(const Batch& batch) const override {
    ForEachRow(batch, [&](const HeadRow<float>& logits, std::size_t row, float factor) {
      const float y = batch.examples.TargetsOf(row)[target];
      Components weights = WeightLogits(logits);
      Components responsibilities = weights;
      Components deviations = weights;
      for (std::size_t k = 0; k < count(); ++k) {
        deviations[k] = DeviationOf(logits, k);
        const float z = (y - MeanOf(logits, k)) / deviations[k];
        responsibilities[k] -= std::log(deviations[k] / min_deviation) + z * z / 2;
      }
      const float row_loss =
          Softmax(weights, weights) - Softmax(responsibilities, responsibilities);
      float deviation = 0;
      for (std::size_t k = 0; k < count(); ++k) deviation += weights[k] * deviations[k];
      factor *= deviation;
      for (std::size_t k = 0; k < count(); ++k) {
        const float z = (y - MeanOf(logits, k)) / deviations[k];
        const float pull = factor * responsibilities[k] / deviations[k];
        logits[3 * k] = factor * (weights[k] - responsibilities[k]);
        logits[3 * k + 1] = -pull * z;
        logits[3 * k + 2] = pull * (1 - z * z) * SoftplusDerivative(logits[3 * k + 2]);
      }
      return row_loss;
    });
  }

  float* Predict(const HeadRow<const float>& logits, float* out) const override {
    Components weights = WeightLogits(logits);
    Softmax(weights, weights);
    float& mean = *out++ = 0;
    for (std::size_t k = 0; k < count(); ++k) {
      mean += weights[k] * MeanOf(logits, k);
      *out++ = weights[k];
      *out++ = MeanOf(logits, k);
      *out++ = DeviationOf(logits, k);
    }
    return out;
  }

  [[nodiscard]] Value LowerPrediction(Value logits) const override {
    Value weights = Strided(logits, 0, 3);
    weights = Exp(weights - ReduceMax(weights));
    weights = weights / Sum(weights);
    const Value means = Strided(logits, 1, 3) + starts_;
    const Value deviations = Softplus(Strided(logits, 2, 3)) + double{min_deviation};
    return ops::Concat({Sum(weights * means), ops::Interleave({weights, means, deviations})});
  }

  [[nodiscard]] bool HasTemperature(std::size_t unit) const override { return unit % 3 == 2; }

  // The mixture's mean is monotone if its components' means are, and their weights stay fixed.
  [[nodiscard]] Direction DirectionOf(std::size_t unit) const override {
    return std::array{Direction::kConstant, Direction::kUp, Direction::kAny}.at(unit % 3);
  }

 private:
  // One number for each component.
  struct Components {
    std::array<float, RegressionSpec::kMaxComponents> values;
    std::size_t size;

    float& operator[](std::size_t k) { return values[k]; }
  };

  [[nodiscard]] std::size_t count() const { return starts_.size(); }

  template <class Logits>
  [[nodiscard]] Components WeightLogits(const Logits& logits) const {
    Components own{{}, count()};
    for (std::size_t k = 0; k < count(); ++k) own[k] = logits[3 * k];
    return own;
  }
  template <class Logits>
  [[nodiscard]] float MeanOf(const Logits& logits, std::size_t k) const {
    return logits[3 * k + 1] + static_cast<float>(starts_[k]);
  }
  template <class Logits>
  [[nodiscard]] float DeviationOf(const Logits& logits, std::size_t k) const {
    return min_deviation + Softplus(logits[3 * k + 2]);
  }

  std::vector<double> starts_;
};

// Predicts the quantiles at kQuantileLevels. The first unit is the mean, and each other unit is the
// gap between two neighbouring quantiles before a softplus, so the quantiles cannot cross. They are
// placed so that the distribution which interpolates them has that mean.
class QuantileHead final : public Head {
 public:
  static constexpr std::size_t kLevels = kQuantileLevels.size();

  // The quantile function is linear in the normal score z between levels. So a gap from z = a to b
  // adds E[clamp((Z - a) / (b - a), 0, 1)] of itself to the mean.
  explicit QuantileHead(const HeadConfig& config) : Head(config) {
    const auto mean_excess = [](double z) { return NormalDensity(z) - z * NormalCdf(-z); };
    for (std::size_t j = 1; j < kLevels; ++j) {
      const double low = NormalQuantile(kQuantileLevels[j - 1]);
      const double high = NormalQuantile(kQuantileLevels[j]);
      widths_[j] = static_cast<float>(high - low);
      shares_[j] = static_cast<float>((mean_excess(low) - mean_excess(high)) / (high - low));
    }
  }

  // L is the mean over the levels p of max(p e, (p - 1) e), where e = y - quantile.
  void AddLossAndGradient(const Batch& batch) const override {
    ForEachRow(batch, [&](const HeadRow<float>& logits, std::size_t row, float factor) {
      std::array<float, kLevels> above = QuantilesOf(logits);
      float row_loss = 0;
      float total = 0;  // becomes above[j]: the sum of dL/d(quantile) from level j upwards
      for (std::size_t j = kLevels; j-- > 0;) {
        const float error = batch.examples.TargetsOf(row)[target] - above[j];
        const float slope = (static_cast<float>(kQuantileLevels[j]) - (error < 0 ? 1.0F : 0.0F)) /
                            static_cast<float>(kLevels);
        row_loss += slope * error;
        above[j] = total -= slope;
      }
      logits[0] = factor * total;
      for (std::size_t j = 1; j < kLevels; ++j) {
        logits[j] =
            factor * (above[j] - shares_[j] * total) * widths_[j] * SoftplusDerivative(logits[j]);
      }
      return row_loss;
    });
  }

  float* Predict(const HeadRow<const float>& logits, float* out) const override {
    *out = logits[0];
    return std::ranges::copy(QuantilesOf(logits), out + 1).out;
  }

  [[nodiscard]] Value LowerPrediction(Value logits) const override {
    std::vector<double> effects;  // of each gap on each quantile
    for (std::size_t gap = 1; gap < kLevels; ++gap) {
      for (std::size_t j = 0; j < kLevels; ++j) {
        effects.push_back(widths_[gap] * ((j >= gap ? 1.0 : 0.0) - shares_[gap]));
      }
    }
    const Value mean = logits[0];
    const Value gaps = Softplus(logits.Slice(1, kLevels - 1));
    return ops::Concat({mean, mean + MatMul(gaps, std::move(effects), kLevels, logits.type)});
  }

  [[nodiscard]] Direction DirectionOf(std::size_t unit) const override {
    return unit == 0 ? Direction::kUp : Direction::kAny;
  }

 private:
  template <class Logits>
  [[nodiscard]] std::array<float, kLevels> QuantilesOf(const Logits& logits) const {
    std::array<float, kLevels> quantiles{};
    float lowest = logits[0];
    for (std::size_t j = 1; j < kLevels; ++j) {
      const float gap = widths_[j] * Softplus(logits[j]);
      quantiles[j] = quantiles[j - 1] + gap;
      lowest -= shares_[j] * gap;
    }
    for (float& quantile : quantiles) quantile += lowest;
    return quantiles;
  }

  // For the gap below each level: its width in normal scores, and its share in the mean.
  std::array<float, kLevels> widths_{};
  std::array<float, kLevels> shares_{};
};

// The units are the logarithms of the mean and of the dispersion.
class NegativeBinomialHead final : public Head {
 public:
  using Head::Head;

  void FitToTargets(const Examples& training, double /*label_smoothing*/) override {
    offset = LogOfMeanRate(training, target);
  }

  // With the mean m and r = 1 / dispersion, dL/d(log m) = r (m - y) / (r + m), and
  // dL/d(log dispersion) = r (digamma(y + r) - digamma(r) - log(1 + m / r) + (m - y) / (r + m)).
  void AddLossAndGradient(const Batch& batch) const override {
    ForEachRow(batch, [&](const HeadRow<float>& logits, std::size_t row, float factor) {
      const Examples& examples = batch.examples;
      const double y = std::round(examples.TargetsOf(row)[target] * examples.units[target]);
      const double mean = examples.units[target] *
                          MeanFromLog(offset + logits[0] + examples.inputs.LogExposure(row));
      const double dispersion = DispersionOf(logits[1]);
      const double r = 1 / dispersion;
      const double excess = (mean - y) / (r + mean);
      const double slope = r * (Digamma(y + r) - Digamma(r) - std::log1p(mean / r) + excess);
      // Beyond its limits the dispersion is only ever drawn back.
      const bool outwards = slope > 0 ? logits[1] < kMinLogit : logits[1] > kMaxLogit;
      logits[0] = factor * static_cast<float>(r * excess);
      logits[1] = outwards ? 0 : factor * static_cast<float>(slope);
      return static_cast<float>(-CountLogProbability(y, mean, dispersion));
    });
  }

  float* Predict(const HeadRow<const float>& logits, float* out) const override {
    *out++ = static_cast<float>(MeanFromLog(offset + logits[0]));
    *out++ = static_cast<float>(DispersionOf(logits[1]));
    return out;
  }

  [[nodiscard]] Value LowerPrediction(Value logits) const override {
    return ops::Concat({MeanFromLog(logits[0] + double{offset}),
                        Exp(Clamp(logits[1], kMinLogit, kMaxLogit) + kStart)});
  }

  [[nodiscard]] Derivatives DerivativesAt(float logit) const override {
    const auto mean = static_cast<float>(MeanFromLog(offset + logit));
    return {mean, mean};
  }

  [[nodiscard]] Direction DirectionOf(std::size_t unit) const override {
    return unit == 0 ? Direction::kUp : Direction::kAny;
  }

 private:
  // The dispersion starts near 1/3, and stays between about 1e-6 and 100.
  static constexpr double kStart = -1;
  static constexpr double kMinLogit = -13;
  static constexpr double kMaxLogit = 5.6;

  static double DispersionOf(double logit) {
    return std::exp(std::clamp(logit, kMinLogit, kMaxLogit) + kStart);
  }
};

}  // namespace

std::unique_ptr<Head> MakeDistributionHead(HeadConfig config, const RegressionSpec& spec) {
  using enum DistributionFamily;
  config.units = spec.family == kMixture     ? 3 * spec.components
                 : spec.family == kQuantiles ? QuantileHead::kLevels
                                             : 2;
  if (spec.family == kNormal) return std::make_unique<NormalHead>(config);
  if (spec.family == kMixture) return std::make_unique<MixtureHead>(config);
  if (spec.family == kQuantiles) return std::make_unique<QuantileHead>(config);
  return std::make_unique<NegativeBinomialHead>(config);
}

}  // namespace lamella::net
