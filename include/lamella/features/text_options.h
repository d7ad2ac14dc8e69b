#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "lamella/base/options.h"

namespace lamella {

// How columns of text become inputs.
struct TextOptions {
  std::int64_t word_ngrams = 2;
  std::int64_t shortest_char_ngram = 0;  // 0 for none
  std::int64_t longest_char_ngram = 0;
  std::optional<std::int64_t> vocabulary;
  std::int64_t hash = 0;
  bool idf = true;

  std::vector<Option> Declare();
};

}  // namespace lamella
