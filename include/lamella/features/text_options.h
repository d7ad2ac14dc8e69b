#pragma once

// TextOptions controls how a column of free text is turned into TF-IDF features: which n-grams
// count as terms, and how many terms are kept.

#include <cstdint>
#include <optional>
#include <vector>

#include "lamella/base/options.h"

namespace lamella {

struct TextOptions {
  std::int64_t word_ngrams = 2;  // the longest word n-gram; 2 gives words and pairs of words
  std::int64_t shortest_char_ngram = 0;  // 0 for no character n-grams
  std::int64_t longest_char_ngram = 0;
  // How many of the most frequent terms to keep. The default is 20,000 for a net, and otherwise
  // 250,000.
  std::optional<std::int64_t> vocabulary;
  std::int64_t hash = 0;  // if not 0, terms are hashed into this many inputs, with no vocabulary
  bool idf = true;        // whether to weight terms by inverse document frequency

  std::vector<Option> Declare();  // binds the fields to command-line options
};

}  // namespace lamella
