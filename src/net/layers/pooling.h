#pragma once

// The pooling layers, `max_pool(...)` and `mean_pool(...)` in a blueprint. They cut a feature map
// into patches that do not overlap, and keep the maximum or the mean of each channel in each patch.

#include "net/layers/registry.h"

namespace lamella::net {

LayerType MaxPoolType();
LayerType MeanPoolType();

}  // namespace lamella::net
