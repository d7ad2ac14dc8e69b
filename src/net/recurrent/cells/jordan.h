#pragma once

// The Jordan cell, whose state c is a leaky sum of the whole net's past outputs. One time step with
// the input x and the activation function f computes
//
//     h = f(W x + U c + b)    c' = decay c + outputs(h)

#include "net/recurrent/cell.h"

namespace lamella::net {

CellType JordanType();

}  // namespace lamella::net
