#pragma once

// The encoder of a column of image paths, which are relative to the table's folder. An image is
// read when its row is encoded, so a table holds no pixels. Every image is resized to one shape,
// and its values, which run from 0 to 1, are standardised by one scaler.

#include <cstddef>

#include "features/encoders/registry.h"

namespace lamella {

extern const EncoderType kImageType;

// The most pixels across or down that images can be resized to.
inline constexpr std::size_t kLongestImageSide = 2048;

}  // namespace lamella
