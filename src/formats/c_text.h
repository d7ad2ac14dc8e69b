#pragma once

// Names, strings and numbers as C99 spells them. Whatever the data holds stays text.

#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "formats/storage.h"

namespace lamella::c99 {

// In small letters, and neither a keyword nor a macro of C or C++. It is added to those `taken`,
// none of which it was.
std::string IdentifierFor(std::string_view name, std::set<std::string>& taken);

// An expression of ASCII alone, which is as safe within a comment.
std::string Literal(std::string_view text);

std::string Literal(double number, Storage storage);

// With the braces, in lines.
std::string Initializer(const std::vector<std::string>& items);

// The constant arrays of a source file.
class Arrays {
 public:
  // Each returns the name of a new one.
  std::string Add(const std::vector<double>& numbers, Storage storage);
  std::string Add(const std::vector<std::string>& words);
  template <class T>
  std::string Add(const std::vector<T>& numbers) {
    return Add({numbers.begin(), numbers.end()}, StorageFor(numbers));
  }

  std::string Take() { return std::exchange(text_, {}); }     // those that are new
  [[nodiscard]] std::size_t bytes() const { return bytes_; }  // with pointers of 8

 private:
  std::string text_;
  std::size_t count_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace lamella::c99
