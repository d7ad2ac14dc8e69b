#pragma once

// The encoder of a column of fixed-length strings, such as DNA sequences. Each position in the
// string is one-hot encoded over the column's alphabet, and a convolution can slide along them.

#include "features/encoders/registry.h"

namespace lamella {

extern const EncoderType kSymbolsType;

}  // namespace lamella
