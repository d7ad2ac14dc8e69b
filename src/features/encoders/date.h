#pragma once

// The encoder of a column of dates or times of day. The timestamp is encoded as a number, and its
// month, weekday and hour are one-hot encoded if the training rows cover those cycles.

#include "features/encoders/registry.h"

namespace lamella {

extern const EncoderType kDateType;

}  // namespace lamella
