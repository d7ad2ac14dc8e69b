#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lamella/base/map_shape.h"
#include "lamella/data/read.h"

namespace lamella {

// Grey, or red, green and blue, from 0 to 1.
struct Image {
  MapShape shape;
  std::vector<float> values;
};

// By its first bytes.
bool LooksLikeImage(std::string_view bytes);

// A PNG, JPEG, PGM or PPM file, upright, and on white where it is transparent. A JPEG may come out
// smaller than it is, but with no side below `least_side`, unless that is 0. Throws Error, with the
// name, unless the file is whole and sound.
Image ReadImage(const std::filesystem::path& path, std::size_t least_side = 0);
Image DecodeImage(std::string_view bytes, std::size_t least_side = 0);

// The bytes of a PNG file, from values of 0 to 255.
std::string EncodePng(const MapShape& shape, std::span<const std::uint8_t> values);

}  // namespace lamella
