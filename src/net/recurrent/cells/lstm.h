#pragma once

// The long short-term memory (LSTM), as in PyTorch's nn.LSTM, but with one bias vector in place of
// PyTorch's sum of two. Its state is the cell state c followed by the hidden values h.
// kernels/gates.h has the equations.

#include "net/recurrent/cell.h"

namespace lamella::net {

CellType LstmType();

}  // namespace lamella::net
