#pragma once

// An offset is a known part of a row's score, such as the logarithm of its exposure. For every
// regression loss it can be moved into the row's target and weight, so no solver has to know of it:
//
//     loss(y, f + o) = loss(y - o, f)                      for a loss of the error y - f
//     loss(y, f + o) = k^(2 - p) loss(y / k, f)            for a Tweedie deviance, with k = exp(o)

#include <cstddef>

#include "features/examples.h"

namespace lamella::linear {

// What gives a row the same loss without its offset.
struct Absorbed {
  double target;
  double factor;  // of the row's weight
};

// Absorbs an offset of the row's log exposure plus `shift`.
Absorbed AbsorbOffset(const Examples& examples, std::size_t row, std::size_t target,
                      double shift = 0);

// Returns the best score for a model without inputs: under a log link the logarithm of the mean
// rate, and otherwise the median, which is the best for the absolute loss.
double ConstantScore(const Examples& examples, std::size_t target);

}  // namespace lamella::linear
