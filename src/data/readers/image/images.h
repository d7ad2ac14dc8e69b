#pragma once

// Decodes PNG, JPEG, PGM and PPM files into an Image of floats, resizes such images, and encodes
// PNG for the HTML report.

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

// Stretches an image to `shape` by antialiased bilinear interpolation: each new pixel is a mean of
// the old ones near it, under a triangle filter that is as wide as two pixels of the coarser image.
// Colour becomes grey by Rec. 601's luma.
std::vector<float> Resized(const Image& image, const MapShape& shape);

// The rest are the parts of DecodeImage. ReadImage prefixes their errors with "cannot read the
// image X: ".

// Throws Error if the image is empty or has too many pixels.
MapShape CheckedShape(std::size_t width, std::size_t height, std::size_t channels);

Image DecodePng(std::string_view bytes);
// May decode at a reduced size, as ReadImage describes.
Image DecodeJpeg(std::string_view bytes, std::size_t least_side);

// A camera stores a photo as its sensor was held, and records in an Exif tag how to rotate or
// mirror it. OrientationOf returns that tag, from 1 to 8, or 1 (upright) if there is no valid one.
int OrientationOf(std::string_view exif);
Image Upright(Image image, int orientation);

}  // namespace lamella
