#pragma once

// The element-wise part of one time step of a gated recurrent cell, forward and backward. The
// caller does the matrix products. Each row is one sequence. A `gates` matrix is made of several
// blocks side by side, each as wide as the hidden state rounded up to a multiple of 16. A View is a
// matrix of floats stored in panels of 16 columns (kernels/panels.h).

#include "kernels/panels.h"

namespace lamella::kernels {

// A gated recurrent unit, as in PyTorch, where each product includes a bias:
//
//     r = sigmoid(x W_r + h U_r)    z = sigmoid(x W_z + h U_z)    m = h U_n
//     n = tanh(x W_n + r m)         h' = (1 - z) n + z h
//
// `gates` has four blocks, of which the first three hold x W for n, r and z on entry. `recurrent`
// holds h U for r, z and n. Writes h' to `next_hidden`, and leaves n, r, z and m in `gates`.
void GruForward(ConstView hidden, ConstView recurrent, View gates, View next_hidden);

// Given dLoss/dh' in `hidden_gradient`, replaces n, r, z and m by the gradients of their
// pre-activations, so that the first three blocks go with W and the last three with U. Leaves in
// `hidden_gradient` the part of dLoss/dh that does not pass through U.
void GruBackward(ConstView hidden, View gates, View hidden_gradient);

// A long short-term memory, as in PyTorch, with the cell state c:
//
//     i, f, o = sigmoid(a_i, a_f, a_o)    g = tanh(a_g)
//     c' = f c + i g                      h' = o tanh(c')
//
// `gates` has five blocks, of which the first four hold the pre-activations a_i, a_f, a_g and a_o
// on entry. Writes c' and h', and leaves i, f, g, o and tanh(c') in `gates`.
void LstmForward(ConstView cell, View gates, View next_cell, View next_hidden);

// Given dLoss/dh' in `hidden_gradient` and dLoss/dc' in `cell_gradient`, replaces i, f, g and o by
// the gradients of their pre-activations, and `cell_gradient` by dLoss/dc.
void LstmBackward(ConstView cell, View gates, ConstView hidden_gradient, View cell_gradient);

}  // namespace lamella::kernels
