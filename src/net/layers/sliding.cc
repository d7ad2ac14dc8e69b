#include "net/layers/sliding.h"

#include <vector>

#include "base/strings.h"
#include "net/graph/blueprint_checks.h"

namespace lamella::net {

void CheckSliding(const LayerPlan& plan) {
  if (plan.from.size() != 1) FailAt(plan, "it takes only one source; join several first");
  if (plan.size.empty()) FailAt(plan, "it needs a size");
}

std::pair<KernelAxis, KernelAxis> KernelAxes(const LayerPlan& plan, const MapShape& map) {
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
