#pragma once

// Saves and loads, as JSON, how a model orders its rows in time: its SequenceEncoder, and the Clock
// that sequences and time series share. Loading throws Error, or nlohmann's exception, if the JSON
// is invalid.

#include <algorithm>
#include <memory>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "base/fail.h"
#include "base/strings.h"
#include "features/temporal/sequence_encoder.h"

namespace lamella {

nlohmann::json PutClock(const Clock& clock);
Clock GetClock(const nlohmann::json& json);

std::string PutSequences(const SequenceEncoder& encoder);
std::shared_ptr<const SequenceEncoder> GetSequences(std::string_view text);

// Returns the enumerator whose place among `names` is that of `word`.
template <class Enum, class Names, class Projection = std::identity>
Enum Among(const Names& names, const nlohmann::json& word, Projection projection = {}) {
  const auto found = std::ranges::find(names, word.get<std::string>(), projection);
  if (found == names.end()) {
    Fail("its series has the unknown word {}", Quoted(word.get<std::string>()));
  }
  return static_cast<Enum>(found - names.begin());
}

}  // namespace lamella
