#include "lamella/features/text_options.h"

#include <fmt/core.h>

#include "base/bind.h"
#include "base/strings.h"
#include "features/encoders/text_terms.h"

namespace lamella {
namespace {

constexpr double kMostInputs = 1 << 26;

Option BindCharacters(TextOptions& options) {
  const auto set = [&options](std::string_view text) {
    options.shortest_char_ngram = options.longest_char_ngram = 0;
    if (text == "none") return;
    const std::vector<std::string> sizes = SplitList(text);
    if (sizes.empty() || sizes.size() > 2) {
      FailChoice("char-ngrams", text, "none, a length, or two such as 3,5");
    }
    options.shortest_char_ngram =
        ParseWhole("char-ngrams", sizes.front(), Between(1, kLongestTerm));
    options.longest_char_ngram =
        ParseWhole("char-ngrams", sizes.back(),
                   Between(static_cast<double>(options.shortest_char_ngram), kLongestTerm));
  };
  const auto get = [&options] {
    return options.longest_char_ngram == 0
               ? "none"
               : fmt::format("{},{}", options.shortest_char_ngram, options.longest_char_ngram);
  };
  return {"char-ngrams",
          "FROM,TO|none",
          "Lengths of the character n-grams to use as terms. They are taken within each word.",
          set,
          get,
          {ValueKind::kWholePair}};
}

}  // namespace

std::vector<Option> TextOptions::Declare() {
  return {
      BindNumber("word-ngrams", word_ngrams, Between(0, kLongestTerm),
                 "The longest word n-gram to use as a term. 2 gives words and pairs of words."),
      BindCharacters(*this),
      BindNumber("vocabulary", vocabulary, Between(1, kMostInputs),
                 "The largest vocabulary of a text column. The most frequent terms are kept. Auto "
                 "is 20,000 for a net, and otherwise 250,000."),
      BindNumber("hash", hash, Between(0, kMostInputs),
                 "Hash a text column's terms into this many inputs. No vocabulary is then kept. 0 "
                 "turns hashing off."),
      BindYesOrNo("idf", idf,
                  "Whether to weight terms by IDF. The inverse document frequency makes rare terms "
                  "count for more."),
  };
}

}  // namespace lamella
