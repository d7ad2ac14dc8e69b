#pragma once

// TextOptions controls how a column of free text is turned into TF-IDF features: which n-grams
// count as terms, and how many terms are kept. docs/options.md describes each field.

#include <cstdint>
#include <optional>
#include <vector>

#include "lamella/base/options.h"

namespace lamella {

struct TextOptions {
  std::int64_t word_ngrams = 2;
  std::int64_t shortest_char_ngram = 0;  // 0 for no character n-grams
  std::int64_t longest_char_ngram = 0;
  std::optional<std::int64_t> vocabulary;
  std::int64_t hash = 0;
  bool idf = true;

  std::vector<Option> Declare();
};

}  // namespace lamella
