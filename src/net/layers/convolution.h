#pragma once

// The convolution layer, `window(...)` in a blueprint: one or two dimensions, with a stride and
// optional zero padding. It copies each patch of its input into a row of a matrix (im2col), and
// multiplies that matrix by the weights as a dense layer would.

#include "net/layers/registry.h"

namespace lamella::net {

LayerType ConvolutionType();

}  // namespace lamella::net
