#include "net/heads/temperature.h"

#include <algorithm>
#include <cmath>

namespace lamella::net {
namespace {

// The weight of a weak prior at a factor of 1. Without it, validation rows that are all classified
// correctly would drive the factor to infinity.
constexpr double kPriorWeight = 4;

// The first and second derivatives of a loss with respect to the factor.
struct FactorDerivatives {
  double first = 0;
  double second = 0;
};

// For one row, the first derivative is the mean of the logits under the softmax, less the label's
// logit. The second is their variance.
FactorDerivatives RowDerivatives(std::span<const float> logits, std::size_t label, float factor) {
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

FactorDerivatives SoftmaxDerivatives(const HeadSample& sample, float factor) {
  const Head& head = sample.head;
  FactorDerivatives total;
  for (std::size_t r = 0; const std::uint32_t row : sample.rows) {
    const auto [first, second] =
        RowDerivatives(sample.logits[r++].subspan(head.first_unit, head.units),
                       sample.examples.LabelOf(row, head.target), factor);
    total.first += sample.examples.RelativeWeight(row) * first;
    total.second += sample.examples.RelativeWeight(row) * second;
  }
  return total;
}

double LossAt(const HeadSample& sample, float factor) {
  kernels::Panels matrix(sample.rows.size(), sample.logits[0].size());
  const kernels::View logits = matrix.view();
  for (std::size_t r = 0; r < logits.rows; ++r) {
    for (std::size_t k = 0; k < logits.cols; ++k) logits(r, k) = sample.logits[r][k];
    for (const std::size_t k : sample.scaled_units) logits(r, k) *= factor;
  }
  std::vector<float> losses(logits.rows);
  sample.head.AddLossAndGradient({logits, sample.examples, sample.rows, 1, losses});
  double total = 0;
  for (std::size_t r = 0; r < logits.rows; ++r) {
    total += sample.examples.RelativeWeight(sample.rows[r]) * losses[r];
  }
  return total;
}

// A mixture's loss need not be convex, so its curvature is kept from being negative.
FactorDerivatives CentralDifferences(const HeadSample& sample, float factor) {
  const float step = factor / 16;
  const double below = LossAt(sample, factor - step);
  const double above = LossAt(sample, factor + step);
  return {(above - below) / (2 * step),
          std::max(above + below - 2 * LossAt(sample, factor), 0.0) / (step * step)};
}

}  // namespace

// Newton's method with bounded steps.
float BestInverseTemperature(const HeadSample& sample) {
  const auto derivatives_at =
      sample.head.IsSoftmaxCrossEntropy() ? SoftmaxDerivatives : CentralDifferences;
  double factor = 1;
  for (int iteration = 0; iteration < 12; ++iteration) {
    const auto [first, second] = derivatives_at(sample, static_cast<float>(factor));
    const double step =
        -(first + kPriorWeight * (1 - 1 / factor)) / (second + kPriorWeight / factor / factor);
    if (!std::isfinite(step)) return 1;
    factor += std::clamp(step, -factor / 2, factor);
    if (std::abs(step) < 0.03 * factor) break;
  }
  return static_cast<float>(factor);
}

}  // namespace lamella::net
