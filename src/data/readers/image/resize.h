#pragma once

// Resizes a decoded image.

#include <vector>

#include "data/readers/image/images.h"

namespace lamella {

// Stretches an image to `shape` by antialiased bilinear interpolation: each new pixel is a mean of
// the old ones near it, under a triangle filter that is as wide as two pixels of the coarser image.
// Colour becomes grey by Rec. 601's luma.
std::vector<float> Resized(const Image& image, const MapShape& shape);

}  // namespace lamella
