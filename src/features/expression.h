#pragma once

// Encoding, as operations.

#include "features/input_encoder.h"
#include "features/raw_columns.h"
#include "ir/program.h"

namespace lamella {

ops::Row Lower(const InputEncoder& encoder, const RawColumns& columns);

// The inverse of a target's scaler, in double.
ops::Value LowerInverse(const Scaler& scaler, ops::Value z);

// As StepIn, and -1 for a gap.
ops::Value LowerStepIn(Cycle cycle, ops::Value seconds);

// What Recent keeps, as the start of a program's state.
std::size_t StateWidthOf(const SeriesEncoder& rule);

// Derives the rule's columns from the state, and returns the state with the row's own values added.
ops::Value ExpressStep(const SeriesEncoder& rule, ops::Value state, RawColumns& columns);

}  // namespace lamella
