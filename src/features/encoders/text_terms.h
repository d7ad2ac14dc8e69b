#pragma once

// TermSplitter is the tokenizer for free text. It splits a cell into terms, which are n-grams of
// words and of characters, for TextEncoder to count.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace lamella {

// Which n-grams are terms.
struct TermShape {
  std::size_t words = 2;     // the longest word n-gram; 0 for none
  std::size_t shortest = 0;  // the lengths of character n-grams within a word; 0 for none
  std::size_t longest = 0;
};

// The largest n of any n-gram.
inline constexpr std::size_t kLongestTerm = 8;

// Whether a script is written without spaces between words.
bool IsUnspaced(char32_t character);

// Splits text into terms, ignoring letter case and Unicode form. A word is a run of letters, marks
// and digits. A symbol is a word by itself, and so is each character of a script without spaces, so
// that word n-grams serve there as character n-grams. A word with digits also yields its pattern,
// in which every digit is 9: "42" yields "#99".
class TermSplitter {
 public:
  explicit TermSplitter(TermShape shape) : shape_(shape) {}

  // Calls take(term) for each term. A word n-gram is joined by spaces. A character n-gram is in
  // square brackets, with a space for the edge of the word.
  void Split(std::string_view text, const std::function<void(std::string_view)>& take);

 private:
  void FindWords(std::string_view text);
  void TakeCharacters(std::string_view word, const std::function<void(std::string_view)>& take);

  TermShape shape_;
  std::string line_;                 // the words, with a space before and after each
  std::vector<std::size_t> starts_;  // each word's offset in line_, and then the end
  std::string term_;
};

// Hashes a term or a category. Saved models depend on it, so it is the same on every machine and in
// every release.
std::uint32_t StableHash(std::string_view text);

}  // namespace lamella
