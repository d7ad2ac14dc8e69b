#pragma once

// c99::Write exports a model as a C99 header and source file that need only libm. The source
// includes a self-test.

#include <cstddef>
#include <string>
#include <string_view>

#include "lamella/pipeline/model.h"
#include "pipeline/model/lowered_model.h"

namespace lamella::c99 {

// Every generated header starts with this text, which marks it as safe to overwrite.
inline constexpr std::string_view kOpening = "/* A model from Lamella";

// The text of the two files, with upper estimates of the memory that the compiled code needs.
struct Files {
  std::string header;
  std::string source;
  std::size_t flash_bytes;
  std::size_t stack_bytes;
};

// `program` is the model's export program, and `prefix` must be a C identifier. Throws Interrupted
// if cancelled.
Files Write(const Model& model, const ops::Program& program, const std::string& prefix,
            const std::string& header_name, const ThreadPool& pool);

}  // namespace lamella::c99
