#include "net/train/temperature.h"

#include <algorithm>
#include <cmath>
#include <cstddef>

namespace lamella::net {
namespace {

// The weight of a weak prior at a factor of 1. Without it, validation rows that are all classified
// correctly would drive the factor to infinity.
constexpr double kPriorWeight = 4;
constexpr std::size_t kMaxLogits = 1 << 17;  // larger validation sets are subsampled

// The first and second derivatives of a loss with respect to the factor.
struct LossDerivatives {
  double first = 0;
  double second = 0;
};

// For one row, the first derivative is the mean of the logits under the softmax, less the label's
// logit. The second is their variance.
LossDerivatives RowDerivatives(std::span<const float> logits, std::size_t label, float factor) {
  const float top = std::ranges::max(logits);
  double total = 0;
  double mean = 0;
  double square = 0;
  for (const float logit : logits) {
    const double weight = logit == top ? 1 : std::exp(factor * (logit - top));
    total += weight;
    mean += weight * (logit - top);
    square += weight * (logit - top) * (logit - top);
  }
  mean /= total;
  return {mean + top - logits[label], square / total - mean * mean};
}

// Minimises the loss, which is convex in the factor, by Newton's method with bounded steps.
template <class DerivativesAt>
float BestFactor(const DerivativesAt& derivatives_at) {
  double factor = 1;
  for (int iteration = 0; iteration < 12; ++iteration) {
    const auto [first, second] = derivatives_at(static_cast<float>(factor));
    const double step =
        -(first + kPriorWeight * (1 - 1 / factor)) / (second + kPriorWeight / factor / factor);
    if (!std::isfinite(step)) return 1;
    factor += std::clamp(step, -factor / 2, factor);
    if (std::abs(step) < 0.03 * factor) break;
  }
  return static_cast<float>(factor);
}

}  // namespace

InverseTemperatures FitInverseTemperatures(const Outputs& outputs, std::span<const float> logits,
                                           const Examples& examples,
                                           std::span<const std::uint32_t> rows) {
  const std::size_t stride = 1 + std::min(logits.size() / kMaxLogits, rows.size() / 2000);
  InverseTemperatures factors;
  for (std::size_t target = 0; factors.size() < outputs.Units(); ++target) {
    const Head& head = outputs.head(target);
    const auto derivatives_at = [&](float factor) {
      LossDerivatives total;
      for (std::size_t r = 0; r < rows.size(); r += stride) {
        const auto [first, second] =
            RowDerivatives(logits.subspan(r * outputs.Units() + head.first_unit, head.units),
                           examples.LabelOf(rows[r], target), factor);
        total.first += examples.RelativeWeight(rows[r]) * first;
        total.second += examples.RelativeWeight(rows[r]) * second;
      }
      return total;
    };
    factors.insert(factors.end(), head.units,
                   head.IsSoftmaxCrossEntropy() ? BestFactor(derivatives_at) : 1);
  }
  return factors;
}

}  // namespace lamella::net
