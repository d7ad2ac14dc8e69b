#pragma once

// Reads the two halves of a single model from the contents of a model file, which
// SingleModel::Save writes and docs/model-file.md describes. Both functions throw Error, or
// nlohmann's exception, if the contents are invalid.

#include <memory>

#include "pipeline/model/io/safetensors.h"
#include "pipeline/model/preprocessor.h"

namespace lamella {

Preprocessor LoadPreprocessor(Safetensors& file);

// Also tells the preprocessor whether the learner takes a precomputed kernel. `kernel` is used only
// if the model was trained with a custom kernel function.
std::unique_ptr<const Predictor> LoadPredictor(const Safetensors& file, Preprocessor& preprocessor,
                                               const KernelFunction& kernel);

}  // namespace lamella
