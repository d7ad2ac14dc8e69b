#pragma once

// Reads a SingleModel's Preprocessor and Predictor from the contents of a model file, which
// SingleModel::Save writes and docs/model-file.md describes. Loading throws Error, or nlohmann's
// exception, if the contents are invalid.

#include <algorithm>
#include <memory>
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/strings.h"
#include "pipeline/model/io/safetensors.h"
#include "pipeline/model/preprocessor.h"

namespace lamella {

Preprocessor LoadPreprocessor(Safetensors& file);

// Also tells the preprocessor whether the learner takes a precomputed kernel. `kernel` is used only
// if the model was trained with a custom kernel function.
std::unique_ptr<const Predictor> LoadPredictor(const Safetensors& file, Preprocessor& preprocessor,
                                               const KernelFunction& kernel);

// The rest are parts that the files of ensembles and forecasters have too.

nlohmann::json PutClock(const Clock& clock);
Clock GetClock(const nlohmann::json& json);

// Returns the enumerator whose place among `names` is that of `word`.
template <class Enum, class Names, class Projection = std::identity>
Enum Among(const Names& names, const nlohmann::json& word, Projection projection = {}) {
  const auto found = std::ranges::find(names, word.get<std::string>(), projection);
  if (found == names.end()) {
    Fail("it has the unknown word {}", Quoted(word.get<std::string>()));
  }
  return static_cast<Enum>(found - names.begin());
}

}  // namespace lamella
