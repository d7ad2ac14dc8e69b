#pragma once

// The geometry that convolution and pooling share: a rectangular kernel that slides over the
// positions of a feature map, as a blueprint's keys `size`, `stride` and `padded` describe it.

#include <cstddef>
#include <utility>
#include <vector>

#include "base/strings.h"
#include "lamella/base/map_shape.h"
#include "lamella/net/blueprint.h"
#include "net/graph/blueprint_checks.h"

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

// Returns the horizontal and the vertical axis of the plan's kernel. A single size serves both axes
// of an image. Throws UsageError if the kernel does not fit the map.
inline std::pair<KernelAxis, KernelAxis> KernelAxes(const LayerPlan& plan, const MapShape& map) {
  if (map.positions() == 1) {
    FailAt(plan, "{} has no positions to slide over; give it a shape in columns(...) or join(...)",
           Quoted(plan.from[0]));
  }
  const auto stride = plan.stride.empty() ? std::vector<std::size_t>{1} : plan.stride;
  const KernelAxis across{plan.size[0], stride[0], plan.padded};
  const KernelAxis down{plan.size.size() > 1 || map.height > 1 ? plan.size.back() : 1,
                        stride.back(), plan.padded};
  if (!plan.padded && (across.size > map.width || down.size > map.height)) {
    FailAt(plan, "its size of {}x{} does not fit the {}x{} positions of {}", across.size, down.size,
           map.width, map.height, Quoted(plan.from[0]));
  }
  return {across, down};
}

}  // namespace lamella::net
