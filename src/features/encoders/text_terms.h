#pragma once

// From text to the terms that stand for it.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace lamella {

struct TermShape {
  std::size_t words = 2;     // the longest run of words that is a term; 0 for none
  std::size_t shortest = 0;  // runs of characters within a word; 0 for none
  std::size_t longest = 0;
};

inline constexpr std::size_t kLongestTerm = 8;

// Whether a script is written without spaces between words.
bool IsUnspaced(char32_t character);

// Letter case and Unicode form make no difference. A word is a run of letters, marks and digits. A
// symbol is a word by itself, and so is each character of a script without spaces, so that runs of
// words serve there as runs of characters. A word with digits also gives its pattern, such as #99.
class TermSplitter {
 public:
  explicit TermSplitter(TermShape shape) : shape_(shape) {}

  // Words are joined by spaces, and characters are in brackets, with a space for a word's edge.
  void Split(std::string_view text, const std::function<void(std::string_view)>& take);

 private:
  void FindWords(std::string_view text);
  void TakeCharacters(std::string_view word, const std::function<void(std::string_view)>& take);

  TermShape shape_;
  std::string line_;                 // the words, with a space before and after each
  std::vector<std::size_t> starts_;  // of each word, and of where the next would be
  std::string term_;
};

// Hashes a term or a category. Saved models depend on it, so it is the same on every machine and in
// every release.
std::uint32_t StableHash(std::string_view text);

}  // namespace lamella
