#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "data/readers/image/images.h"
#include "features/rows.h"
#include "features/scaler.h"
#include "lamella/data/table.h"

namespace lamella {

// The cells are the paths of images, from the table's folder. Each is read when it is encoded, so a
// table holds no pixels.
struct ImageEncoder {
  static constexpr std::size_t kLongestSide = 2048;

  MapShape shape;  // that each is stretched to
  Scaler scaler;   // of all its values, which are from 0 to 1

  // `size` is the width and perhaps the height, or empty. What is not given follows a sample of the
  // rows.
  static ImageEncoder Fit(const Table& table, const TextColumn& paths, const Rows& rows,
                          std::span<const std::size_t> size, std::optional<bool> colour,
                          bool scale);

  // Writes shape.size() inputs. A gap gives gaps. Throws Error if the image cannot be read.
  void Encode(const Table& table, const TextColumn& paths, std::size_t row, float* out) const;
};

// Whether nearly all of these rows' cells are named as images, and some are there.
bool HoldsImages(const Table& table, const TextColumn& paths, const Rows& rows);

// Each new pixel is a mean of the old ones near it, under a tent that is as wide as two pixels of
// the coarser of the two. Grey from colour is Rec. 601's luma.
std::vector<float> Resized(const Image& image, const MapShape& shape);

}  // namespace lamella
