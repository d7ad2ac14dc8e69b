#pragma once

// The geometry that convolution and pooling share: a rectangular kernel that slides over the
// positions of a feature map, as a blueprint's keys `size`, `stride` and `padded` describe it.

#include <cstddef>
#include <utility>

#include "lamella/base/map_shape.h"
#include "lamella/net/blueprint.h"

namespace lamella::net {

// How a kernel moves along one axis.
struct KernelAxis {
  std::size_t size = 1;
  std::size_t stride = 1;
  bool padded = false;  // with zeros, so that the kernel can be centred on each position

  // Requires that the kernel fits within `length`, or is padded.
  [[nodiscard]] std::size_t OutputLength(std::size_t length) const {
    return (length - (padded ? 1 : size)) / stride + 1;
  }
  [[nodiscard]] std::size_t Padding() const { return padded ? (size - 1) / 2 : 0; }
};

// Throws UsageError unless the plan has one source and a size.
void CheckSliding(const LayerPlan& plan);

// Returns the horizontal and the vertical axis of the plan's kernel. A single size serves both axes
// of an image. Throws UsageError if the kernel does not fit the map.
std::pair<KernelAxis, KernelAxis> KernelAxes(const LayerPlan& plan, const MapShape& map);

}  // namespace lamella::net
