#pragma once

// Post-training quantization of a net's weights, which lets an export store each in one byte. It
// works on the tensors of a model file, so it covers every kind of layer that has a weight tensor.

#include "base/tensors.h"

namespace lamella::net {

// Rounds each unit's weights, and each column of the embedding tables, to whole multiples of 1/127
// of their largest magnitude. The values stay floats. Returns false if the tensors are not a net's.
bool QuantizeToInt8(Tensors& tensors);

}  // namespace lamella::net
