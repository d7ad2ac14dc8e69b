#pragma once

// One decoder for each image format that needs a library. DecodeImage chooses among them.

#include <cstddef>
#include <string_view>

#include "data/readers/image/images.h"

namespace lamella {

// Throws Error if the image is empty or has too many pixels.
MapShape CheckedShape(std::size_t width, std::size_t height, std::size_t channels);

Image DecodePng(std::string_view bytes);
Image DecodeJpeg(std::string_view bytes, std::size_t least_side);

}  // namespace lamella
