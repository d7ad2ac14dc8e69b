#pragma once

// An SVM as named tensors. docs/model-file.md describes them.

#include <span>

#include "base/tensors.h"
#include "features/examples.h"
#include "svm/predictor.h"

namespace lamella::svm {

Tensors TensorsOf(std::span<const Head> heads, const Inputs& vectors);

// Fills in the heads, and returns their support vectors. Each machine must have its formulation,
// its kernel, and room for its support counts and sigmoids. Throws Error unless all is sound.
Inputs ReadTensors(const Tensors& tensors, const InputShape& inputs, std::span<Head> heads);

}  // namespace lamella::svm
