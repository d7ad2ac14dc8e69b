#pragma once

// These functions save trained SVMs as the named tensors of a model file, and load them back.
// docs/model-file.md describes the tensors.

#include <span>

#include "base/tensors.h"
#include "features/examples.h"
#include "svm/predictor.h"

namespace lamella::svm {

Tensors TensorsOf(std::span<const Head> heads, const Inputs& vectors);

// Fills in the heads and returns their shared support vectors. Each head's model must already have
// its formulation, its kernel, and the right sizes of support_counts and sigmoids. Throws Error if
// the tensors are inconsistent.
Inputs ReadTensors(const Tensors& tensors, const InputShape& inputs, std::span<Head> heads);

}  // namespace lamella::svm
