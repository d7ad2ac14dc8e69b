#pragma once

// The step of a gated recurrent unit, once its two products are known. With the state h:
//
//     r = sigmoid(x W_r + h U_r)    z = sigmoid(x W_z + h U_z)    m = h U_n
//     n = tanh(x W_n + r m)         h' = (1 - z) n + z h
//
// Each product has a bias. Every part takes as many whole panels as h does.

#include "kernels/panels.h"

namespace lamella::kernels {

// `gates` has four parts, and comes with x W for n, r and z. `recalled` is h U for r, z and n.
// Leaves n, r, z and m in `gates`.
void OpenGates(ConstView state, ConstView recalled, View gates, View next);

// `errors` are dE / dh'. Replaces those four by their deltas, so that the first three parts go with
// W and the last three with U. Leaves in `errors` what reaches h without passing U.
void BackThroughGates(ConstView state, View gates, View errors);

}  // namespace lamella::kernels
