#pragma once

// A camera stores a photo as its sensor was held, and records in an Exif tag how to rotate or
// mirror it. These functions read that tag and apply it.

#include <string_view>

#include "data/readers/image/images.h"

namespace lamella {

// Returns the Exif orientation, from 1 to 8. It is 1, which means upright, if there is no valid
// tag.
int OrientationOf(std::string_view exif);

Image Upright(Image image, int orientation);

}  // namespace lamella
