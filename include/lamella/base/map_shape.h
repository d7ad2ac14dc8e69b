#pragma once

#include <cstddef>
#include <string>

namespace lamella {

// How values are laid out over the positions of an image or a sequence: line by line, with the
// channels of a position together. A sequence has one line, and a plain list one position.
struct MapShape {
  std::size_t width = 1;
  std::size_t height = 1;
  std::size_t channels = 1;

  [[nodiscard]] std::size_t positions() const { return width * height; }
  [[nodiscard]] std::size_t size() const { return positions() * channels; }
  bool operator==(const MapShape&) const = default;

  // Such as "28x28x1", "7x26" or "100".
  [[nodiscard]] std::string Text() const {
    return (positions() > 1 ? std::to_string(width) + "x" : "") +
           (height > 1 ? std::to_string(height) + "x" : "") + std::to_string(channels);
  }
};

}  // namespace lamella
