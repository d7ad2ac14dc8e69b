#pragma once

// These helpers spell identifiers, strings, numbers and constant arrays in C99. They escape
// everything, so that no column name or category can become code.

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/parallel/thread_pool.h"
#include "formats/storage.h"

namespace lamella::c99 {

// Makes distinct identifiers within one scope.
class Identifiers {
 public:
  // Returns a new lower-case identifier based on `name`, which is no keyword or macro of C or C++.
  std::string Add(std::string_view name);

 private:
  std::set<std::string> taken_;
  std::map<std::string, int> repeats_;  // the last suffix given to each repeated word
};

// Returns a string literal in pure ASCII, which is also safe inside a comment.
std::string Literal(std::string_view text);

// Returns a numeric literal of the given type.
std::string Literal(double number, Storage storage);

// Returns a brace-enclosed initialiser list, wrapped into lines.
std::string Initializer(const std::vector<std::string>& items);

// Collects the definitions of a source file's constant arrays.
class Arrays {
 public:
  // Keeps a reference to `pool`. Add throws Interrupted if the pool's caller cancels.
  explicit Arrays(const ThreadPool& pool) : pool_(pool) {}

  // Each defines a new array and returns its name.
  std::string Add(const std::vector<double>& numbers, Storage storage);
  std::string Add(const std::vector<std::string>& words);
  template <class T>
  std::string Add(const std::vector<T>& numbers) {
    return Add({numbers.begin(), numbers.end()}, StorageFor(numbers));
  }

  // Returns the definitions added since the last call.
  std::string Take() { return std::exchange(text_, {}); }
  // Returns the total size of all the arrays, assuming 8-byte pointers.
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  const ThreadPool& pool_;
  std::string text_;
  std::size_t count_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace lamella::c99
