#pragma once

// The decoders of the image formats that need a library. DecodeImage (images.h) chooses among them.
// Each throws an Error whose message continues "cannot read the image X: ".

#include <cstddef>
#include <string_view>

#include "data/readers/image/images.h"

namespace lamella {

// Throws Error if the image is empty or has too many pixels.
MapShape CheckedShape(std::size_t width, std::size_t height, std::size_t channels);

Image DecodePng(std::string_view bytes);
// May decode at a reduced size, as ReadImage describes.
Image DecodeJpeg(std::string_view bytes, std::size_t least_side);

}  // namespace lamella
