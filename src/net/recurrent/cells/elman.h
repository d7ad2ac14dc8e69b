#pragma once

// The Elman cell, or simple RNN. Its state is its hidden values h, and one time step with the input
// x computes h' = f(W x + U h + b), where f is the activation function.

#include "net/recurrent/cell.h"

namespace lamella::net {

CellType ElmanType();

}  // namespace lamella::net
