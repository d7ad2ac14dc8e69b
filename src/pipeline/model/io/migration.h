#pragma once

// Brings the contents of a model file from an earlier format version to the current one, so that
// the code that loads a model knows only the current one.

#include "pipeline/model/io/safetensors.h"

namespace lamella {

// Rewrites a single model, or one member of an ensemble, from format 1 to format 2.
void MigrateFromFormat1(Safetensors& model);

}  // namespace lamella
