#pragma once

// Infers the values that a regression target can take, so that no interval goes beyond them.

#include "features/target_encoder.h"
#include "lamella/learner/distributions.h"

namespace lamella {

// A target that is never negative stays so. The least and the greatest value are bounds if many
// rows lie exactly on them, as with ratings or a capped price, and proportions stay below 1.
Support SupportOf(const TargetValues& values, const Rows& rows);

// Keeps only a bound at zero, for a target whose later values may outgrow those seen so far.
inline Support WithOnlyZeroBound(const Support& support) {
  return support.low >= 0 ? Support{.low = 0} : Support();
}

}  // namespace lamella
