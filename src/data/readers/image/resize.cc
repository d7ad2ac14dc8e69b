#include "data/readers/image/resize.h"

#include <algorithm>
#include <cmath>
#include <span>

namespace lamella {
namespace {

// Resizes the middle axis of an array of outer x `from` x `inner` values to the length `to`.
std::vector<float> Stretched(std::span<const float> in, std::size_t from, std::size_t to,
                             std::size_t inner) {
  const std::size_t outer = in.size() / from / inner;
  const double step = static_cast<double>(from) / static_cast<double>(to);
  const double reach = std::max(step, 1.0);
  std::vector<float> out(outer * to * inner);
  std::vector<double> filter;
  for (std::size_t i = 0; i < to; ++i) {
    const double middle = (static_cast<double>(i) + 0.5) * step - 0.5;
    const auto first = static_cast<std::size_t>(std::max(std::floor(middle - reach) + 1, 0.0));
    double total = 0;
    filter.clear();
    for (std::size_t j = first; j < from && static_cast<double>(j) < middle + reach; ++j) {
      total += filter.emplace_back(1 - std::abs(static_cast<double>(j) - middle) / reach);
    }
    for (std::size_t o = 0; o < outer; ++o) {
      float* totals = &out[(o * to + i) * inner];
      for (std::size_t j = 0; j < filter.size(); ++j) {
        const float* values = &in[(o * from + first + j) * inner];
        const auto weight = static_cast<float>(filter[j] / total);
        for (std::size_t k = 0; k < inner; ++k) totals[k] += weight * values[k];
      }
    }
  }
  return out;
}

}  // namespace

std::vector<float> Resized(const Image& image, const MapShape& shape) {
  const auto [width, height, channels] = image.shape;
  const std::vector<float> values =
      Stretched(Stretched(image.values, height, shape.height, width * channels), width, shape.width,
                channels);
  std::vector<float> out(shape.size());
  for (std::size_t i = 0; i < out.size(); ++i) {
    const float* pixel = &values[i / shape.channels * channels];
    out[i] = channels > shape.channels
                 ? pixel[1] + 0.299F * (pixel[0] - pixel[1]) + 0.114F * (pixel[2] - pixel[1])
                 : pixel[i % channels];
  }
  return out;
}

}  // namespace lamella
