#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "formats/c/c_text.h"
#include "ir/program.h"

namespace lamella::c99 {

// The statements that run a program for one row.
struct Body {
  std::string text;
  std::size_t stack_bytes = 0;  // of its arrays
  bool finds_words = false;     // whether it calls find_word(words, count, word)
};

// It reads and writes C expressions, one for each of the program's inputs and outputs. A class is
// written as its place. Throws Interrupted if cancelled.
Body BodyOf(const ops::Program& program, std::span<const std::string> inputs,
            std::span<const std::string> outputs, Arrays& arrays, const ThreadPool& pool);

}  // namespace lamella::c99
