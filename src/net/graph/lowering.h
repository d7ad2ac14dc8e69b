#pragma once

// The export of an ensemble of nets. "Lowering" writes a forward pass as operations of an
// ops::Program, from which ONNX and C are generated. Each layer lowers itself.

#include <span>

#include "ir/program.h"
#include "net/ensemble_group.h"

namespace lamella::net {

// Returns the mean of all the members' logits.
ops::Value ExpressSums(std::span<const EnsembleGroup> groups, const ops::Row& row);

}  // namespace lamella::net
