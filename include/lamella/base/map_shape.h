#pragma once

// MapShape is the shape of a feature map: an image, a sequence, or the output of a convolution.

#include <cstddef>
#include <string>

namespace lamella {

// Values are stored channels-last (HWC): row by row, with the channels of a position adjacent. A
// sequence has a height of 1, and a plain vector has a single position.
struct MapShape {
  std::size_t width = 1;
  std::size_t height = 1;
  std::size_t channels = 1;

  [[nodiscard]] std::size_t positions() const { return width * height; }
  [[nodiscard]] std::size_t size() const { return positions() * channels; }
  bool operator==(const MapShape&) const = default;

  // Returns the shape as text, such as "28x28x1", "7x26" or "100".
  [[nodiscard]] std::string Text() const {
    return (positions() > 1 ? std::to_string(width) + "x" : "") +
           (height > 1 ? std::to_string(height) + "x" : "") + std::to_string(channels);
  }
};

}  // namespace lamella
