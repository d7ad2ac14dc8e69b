#pragma once

// A camera stores a photo as its sensor lay, and notes in an Exif tag how to turn it.

#include <string_view>

#include "data/readers/image/images.h"

namespace lamella {

// From 1 to 8, as Exif counts them. It is 1, upright, if the Exif data has no valid tag.
int OrientationOf(std::string_view exif);

Image Upright(Image image, int orientation);

}  // namespace lamella
