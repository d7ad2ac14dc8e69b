#pragma once

#include "base/tensors.h"

namespace lamella::net {

// Rounds the weights into each unit, and each column of an embedding's tables, to whole 127ths of
// their largest. Returns whether the tensors were of a net.
bool RoundToBytes(Tensors& tensors);

}  // namespace lamella::net
