#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <span>

namespace lamella {

struct WeightedValue {
  double value;
  double weight;
};

// z = (x - centre) / scale.
struct Scaler {
  static constexpr double kTail = 3;
  static constexpr std::size_t kSampleSize = 1 << 16;  // enough values to fix a centre and a spread
  double centre = 0;
  double scale = 1;
  // Beyond +-3, z grows only as its logarithm. An outlier then keeps its rank but cannot swamp the
  // other inputs, and the bulk of the values stays exactly linear.
  bool compress_tails = false;
  double gain = 1;  // multiplies the result

  // NaN for a value that is not finite.
  [[nodiscard]] float operator()(double x) const {
    constexpr double kLargest = std::numeric_limits<float>::max();
    if (!std::isfinite(x)) return std::numeric_limits<float>::quiet_NaN();
    const double z = (x - centre) / scale;
    if (std::abs(z) <= kTail) return static_cast<float>(gain * z);
    const double size = std::min(std::abs(z), kLargest);
    return static_cast<float>(
        gain * std::copysign(compress_tails ? kTail + std::log1p(size - kTail) : size, z));
  }

  // dz / dx where it gave z.
  [[nodiscard]] double DerivativeAt(double z) const {
    const double beyond = std::max(std::abs(z / gain) - kTail, 0.0);
    return std::isnan(z) ? z : gain / scale * (compress_tails ? std::exp(-beyond) : 1);
  }

  // One that keeps zero at zero, and brings typical values near 1.
  [[nodiscard]] Scaler Uncentred() const { return {0, std::hypot(centre, scale)}; }

  [[nodiscard]] double Inverse(double z) const {
    const double size = std::abs(z / gain);
    return centre +
           scale * std::copysign(
                       compress_tails && size > kTail ? kTail + std::expm1(size - kTail) : size, z);
  }
};

// Each needs at least one value. A spread of zero gives a scale of 1.

// By the mean and the standard deviation.
Scaler StandardScaler(std::span<const WeightedValue> values);

// The same, unless outliers make the deviation over three times the typical distance from the
// median; then by those two. It overwrites the values.
Scaler ResistantScaler(std::span<WeightedValue> values);

// By the median and the quartiles, with tame tails; it matches StandardScaler on a normal
// distribution. If many values lie in the tails, the gain keeps the column from swamping the
// others. It reorders the values.
Scaler RobustScaler(std::span<WeightedValue> values);

}  // namespace lamella
