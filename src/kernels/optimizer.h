#pragma once

// These kernels are the SGD and Adam updates. Each makes one fused pass over a block of parameters,
// and applies the L2 penalty, the update rule, weight decay, the constraints and the moving
// average.

#include <cstddef>

namespace lamella::kernels {

// A contiguous block of parameters, with their gradient and optimizer state. All arrays are
// aligned, and `size` is a multiple of 16.
struct ParameterBlock {
  std::size_t size = 0;
  const float* gradient = nullptr;
  float* weights = nullptr;
  float* first = nullptr;        // SGD's velocity (null without momentum), or Adam's first moment
  float* second = nullptr;       // Adam's second moment
  float* average = nullptr;      // the moving average of the weights, or null
  const float* mask = nullptr;   // 0 for a pruned weight and 1 for the others, or null
  const float* signs = nullptr;  // the sign that each weight must have, with 0 for any, or null
};

// The hyperparameters of one step. With g = gradient + penalty w, each rule finds a move, and then:
//
//     w = mask (shrink w + move);    average += averaging (w - average)
//
// `rate` is the learning rate, and `shrink` applies decoupled weight decay. A weight that gets the
// wrong sign is set to zero before it is averaged.
struct OptimizerStep {
  float rate = 0;
  float penalty = 0;
  float shrink = 1;
  float averaging = 0;
  float beta1 = 0;  // SGD: the momentum
  float beta2 = 0;
  float epsilon = 0;
  bool nesterov = false;
};

// Uses move = beta1 move - rate g. With Nesterov momentum, the weights move by what the same
// formula would give next.
void SgdStep(const OptimizerStep& step, const ParameterBlock& block);

// The caller folds Adam's bias corrections into `rate` and `epsilon`:
//
//     m = beta1 m + (1 - beta1) g;    v = beta2 v + (1 - beta2) g^2
//     move = -rate m / (sqrt(v) + epsilon)
void AdamStep(const OptimizerStep& step, const ParameterBlock& block);

}  // namespace lamella::kernels
