#pragma once

// The gamma memory cell. Each input x feeds a chain of leaky integrators, called taps, which make
// up the state c. One time step with the activation function f computes
//
//     h = f(W x + U c + b)    c_k' = (1 - mu) c_k + mu c_(k-1), where c_0 = x
//
// Each input has its own mu, which is the sigmoid of a learned parameter.

#include "net/recurrent/cell.h"

namespace lamella::net {

CellType GammaType();

}  // namespace lamella::net
