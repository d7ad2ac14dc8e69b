#pragma once

// A Scaler standardises a number as z = (x - centre) / scale, and may compress the tails of z.
// Numeric inputs and regression targets go through one. The functions below fit a scaler to
// weighted values.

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

struct Scaler {
  // The size of z at which compression begins.
  static constexpr double kTail = 3;
  static constexpr std::size_t kSampleSize = 1 << 16;  // enough values to fix a centre and a spread
  double centre = 0;
  double scale = 1;
  // If this is set, z grows only logarithmically beyond +-kTail. An outlier then keeps its rank but
  // cannot swamp the other inputs, and the bulk of the values stays exactly linear.
  bool compress_tails = false;
  double gain = 1;  // multiplies the result

  // Scales a value. One that is not finite gives NaN.
  [[nodiscard]] float operator()(double x) const {
    constexpr double kLargest = std::numeric_limits<float>::max();
    if (!std::isfinite(x)) return std::numeric_limits<float>::quiet_NaN();
    const double z = (x - centre) / scale;
    if (std::abs(z) <= kTail) return static_cast<float>(gain * z);
    const double size = std::min(std::abs(z), kLargest);
    return static_cast<float>(
        gain * std::copysign(compress_tails ? kTail + std::log1p(size - kTail) : size, z));
  }

  // The derivative dz/dx at the point where the output is z.
  [[nodiscard]] double DerivativeAt(double z) const {
    const double beyond = std::max(std::abs(z / gain) - kTail, 0.0);
    return std::isnan(z) ? z : gain / scale * (compress_tails ? std::exp(-beyond) : 1);
  }

  // Returns a scaler that maps zero to zero, and typical values to about 1.
  [[nodiscard]] Scaler Uncentred() const { return {0, std::hypot(centre, scale)}; }

  [[nodiscard]] double Inverse(double z) const {
    const double size = std::abs(z / gain);
    return centre +
           scale * std::copysign(
                       compress_tails && size > kTail ? kTail + std::expm1(size - kTail) : size, z);
  }
};

double TotalWeight(std::span<const WeightedValue> values);

// Each of these needs at least one value. A spread of zero gives a scale of 1.

// Centres on the mean, and scales by the standard deviation.
Scaler StandardScaler(std::span<const WeightedValue> values);

// Works like StandardScaler, unless outliers push the standard deviation above three times the
// median distance from the median. It then centres on the median and scales by that limit. It
// overwrites the values.
Scaler ResistantScaler(std::span<WeightedValue> values);

// Centres on the median, scales by the interquartile range and compresses the tails. On a normal
// distribution it agrees with StandardScaler. If many values lie in the tails, a gain below 1 keeps
// the column from swamping the others. It reorders the values.
Scaler RobustScaler(std::span<WeightedValue> values);

}  // namespace lamella
