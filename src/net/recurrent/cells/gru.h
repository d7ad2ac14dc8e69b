#pragma once

// The gated recurrent unit (GRU), as in PyTorch's nn.GRU. Its state is its hidden values.
// kernels/gates.h has the equations.

#include "net/recurrent/cell.h"

namespace lamella::net {

CellType GruType();

}  // namespace lamella::net
