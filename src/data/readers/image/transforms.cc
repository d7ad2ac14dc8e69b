// Rotates, mirrors and resizes decoded images.

#include <algorithm>
#include <cmath>
#include <utility>

#include "data/readers/image/images.h"

namespace lamella {
namespace {

// Reads an unsigned integer of `size` bytes, or returns 0 if it lies beyond the end.
std::size_t NumberAt(std::string_view bytes, std::size_t at, std::size_t size, bool big_endian) {
  std::size_t number = 0;
  for (std::size_t i = 0; i < size && at + size <= bytes.size(); ++i) {
    number = number << 8 | static_cast<std::uint8_t>(bytes[at + (big_endian ? i : size - 1 - i)]);
  }
  return number;
}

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

// Exif data is a TIFF header that points to a list of tags of 12 bytes each.
int OrientationOf(std::string_view exif) {
  constexpr std::size_t kOrientationTag = 0x0112;
  const auto number = [&](std::size_t at, std::size_t size) {
    return NumberAt(exif, at, size, exif.starts_with("MM"));
  };
  const std::size_t list = number(4, 4);
  for (std::size_t i = 0; i < number(list, 2); ++i) {
    const std::size_t value = number(list + 2 + 12 * i + 8, 2);
    if (number(list + 2 + 12 * i, 2) == kOrientationTag && value >= 1 && value <= 8) {
      return static_cast<int>(value);
    }
  }
  return 1;
}

Image Upright(Image image, int orientation) {
  if (orientation == 1) return image;
  const auto [width, height, channels] = image.shape;
  const bool swaps = orientation >= 5;
  const bool flips_x = orientation == 2 || orientation == 3 || orientation >= 7;
  const bool flips_y = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  Image turned{swaps ? MapShape{height, width, channels} : image.shape};
  turned.values.reserve(image.values.size());
  for (std::size_t at = 0; at < image.shape.positions(); ++at) {
    std::size_t x = at % turned.shape.width;
    std::size_t y = at / turned.shape.width;
    if (swaps) std::swap(x, y);
    const float* pixel =
        &image.values[((flips_y ? height - 1 - y : y) * width + (flips_x ? width - 1 - x : x)) *
                      channels];
    turned.values.insert(turned.values.end(), pixel, pixel + channels);
  }
  return turned;
}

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
