#pragma once

// Names, strings and numbers as C99 spells them. Whatever the data holds stays text.

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/parallel/thread_pool.h"
#include "formats/storage.h"

namespace lamella::c99 {

// The identifiers of one scope.
class Identifiers {
 public:
  // A new one for this name: in small letters, and neither a keyword nor a macro of C or C++.
  std::string Add(std::string_view name);

 private:
  std::set<std::string> taken_;
  std::map<std::string, int> repeats_;  // of each word that has needed a number
};

// An expression of ASCII alone, which is as safe within a comment.
std::string Literal(std::string_view text);

std::string Literal(double number, Storage storage);

// With the braces, in lines.
std::string Initializer(const std::vector<std::string>& items);

// The constant arrays of a source file.
class Arrays {
 public:
  // Keeps a reference to the team. Adding throws Interrupted if its caller cancels.
  explicit Arrays(const ThreadPool& pool) : pool_(pool) {}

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
  const ThreadPool& pool_;
  std::string text_;
  std::size_t count_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace lamella::c99
