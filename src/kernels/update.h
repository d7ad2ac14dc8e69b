#pragma once

// Optimizer steps. Each is one pass that applies the penalty, the rule, the decay and the average.

#include <cstddef>

namespace lamella::kernels {

// A stretch of parameters with everything that goes with them. All arrays are aligned, and `size`
// is a whole number of panels' lines.
struct Stretch {
  std::size_t size = 0;
  const float* gradient = nullptr;
  float* weights = nullptr;
  float* first = nullptr;       // SGD: the last move, or null without momentum. Adam: the mean
  float* second = nullptr;      // Adam: the mean square
  float* average = nullptr;     // null if no average is kept
  const float* mask = nullptr;  // null if it is all ones
};

// With g = gradient + penalty w, every rule finds a move and then does
//     w = mask (shrink w + move);    average += averaging (w - average)
struct Step {
  float rate = 0;
  float penalty = 0;
  float shrink = 1;
  float averaging = 0;
  float beta1 = 0;  // SGD: the momentum
  float beta2 = 0;
  float epsilon = 0;
  bool nesterov = false;
};

// move = beta1 move - rate g. With Nesterov's momentum, the weights move by what the same rule
// would give next.
void SgdStep(const Step& step, const Stretch& stretch);

// m = beta1 m + (1 - beta1) g;   v = beta2 v + (1 - beta2) g^2;   move = -rate m / (sqrt v +
// epsilon) The caller folds the bias corrections into `rate` and `epsilon`.
void AdamStep(const Step& step, const Stretch& stretch);

}  // namespace lamella::kernels
