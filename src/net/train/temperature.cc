#include "net/train/temperature.h"

#include <algorithm>
#include <cmath>

namespace lamella::net {
namespace {

// A weak pull towards 1 keeps rows that are all right from asking for certainty.
constexpr double kPull = 4;
constexpr std::size_t kMostSums = 1 << 17;

struct Derivatives {
  double slope;
  double curvature;
};

// Of one row's loss by the factor: the softmax's mean of the sums less the label's, and their
// variance.
Derivatives Differentiate(std::span<const float> sums, std::size_t label, float factor) {
  const float top = std::ranges::max(sums);
  double total = 0;
  double mean = 0;
  double square = 0;
  for (const float sum : sums) {
    const double share = sum == top ? 1 : std::exp(factor * (sum - top));
    total += share;
    mean += share * (sum - top);
    square += share * (sum - top) * (sum - top);
  }
  mean /= total;
  return {mean + top - sums[label], square / total - mean * mean};
}

// Newton's method on a convex loss.
template <class OfRows>
float Minimise(const OfRows& derivatives) {
  double factor = 1;
  for (int round = 0; round < 12; ++round) {
    const auto [slope, curvature] = derivatives(static_cast<float>(factor));
    const double move = -(slope + kPull * (1 - 1 / factor)) / (curvature + kPull / factor / factor);
    if (!std::isfinite(move)) return 1;
    factor += std::clamp(move, -factor / 2, factor);
    if (std::abs(move) < 0.03 * factor) break;
  }
  return static_cast<float>(factor);
}

}  // namespace

Sharpness FitSharpness(const Outputs& outputs, std::span<const float> sums,
                       const Examples& examples, std::span<const std::uint32_t> rows) {
  const std::size_t units = outputs.Units();
  const std::size_t stride = 1 + std::min(sums.size() / kMostSums, rows.size() / 2000);
  Sharpness sharpness;
  for (std::size_t target = 0; target < outputs.heads().size(); ++target) {
    const Head& head = outputs.heads()[target];
    const auto of_rows = [&](float factor) {
      Derivatives total{};
      for (std::size_t r = 0; r < rows.size(); r += stride) {
        const auto [slope, curvature] =
            Differentiate(sums.subspan(r * units + sharpness.size(), head.classes),
                          static_cast<std::size_t>(examples.TargetsOf(rows[r])[target]), factor);
        total.slope += examples.RelativeWeight(rows[r]) * slope;
        total.curvature += examples.RelativeWeight(rows[r]) * curvature;
      }
      return total;
    };
    sharpness.insert(sharpness.end(), head.Units(), head.IsLogistic() ? Minimise(of_rows) : 1);
  }
  return sharpness;
}

}  // namespace lamella::net
