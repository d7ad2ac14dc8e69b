#pragma once

// Decodes PNG, JPEG, PGM and PPM files into an Image of floats, and encodes PNG for the HTML
// report.

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lamella/base/map_shape.h"
#include "lamella/data/read.h"

namespace lamella {

// Pixels row by row, each either grey or red, green and blue. The values run from 0 to 1.
struct Image {
  MapShape shape;
  std::vector<float> values;
};

// Whether a file's first bytes are those of an image format that can be decoded.
bool LooksLikeImage(std::string_view bytes);

// Reads an image, turns it upright by its Exif tag, and blends any transparency onto white. If
// `least_side` is not 0, a JPEG may be decoded at a reduced size, with no side below that. Throws
// an Error that names the file if it is damaged or cut short.
Image ReadImage(const std::filesystem::path& path, std::size_t least_side = 0);
// Does the same for a file's bytes.
Image DecodeImage(std::string_view bytes, std::size_t least_side = 0);

// Returns the bytes of a PNG file, given values from 0 to 255.
std::string EncodePng(const MapShape& shape, std::span<const std::uint8_t> values);

}  // namespace lamella
