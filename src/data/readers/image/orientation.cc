#include "data/readers/image/orientation.h"

#include <cstdint>
#include <utility>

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

}  // namespace lamella
