#pragma once

// BodyOf translates an export program (ir/program.h) into the body of a C99 function that predicts
// one row.

#include <cstddef>
#include <span>
#include <string>

#include "formats/c/c_text.h"
#include "ir/program.h"

namespace lamella::c99 {

// The generated statements, and what they need from the rest of the source file.
struct Body {
  std::string text;
  std::size_t stack_bytes = 0;  // the size of its local arrays
  bool finds_words = false;     // whether it calls find_word(words, count, word)
};

// `inputs` and `outputs` hold a C expression for each of the program's inputs and outputs. A class
// is written as its index, and constant tables are added to `arrays`. Throws Interrupted if
// cancelled.
Body BodyOf(const ops::Program& program, std::span<const std::string> inputs,
            std::span<const std::string> outputs, Arrays& arrays, const ThreadPool& pool);

}  // namespace lamella::c99
