#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "lamella/pipeline/model.h"
#include "pipeline/model/lowered_model.h"

namespace lamella::c99 {

inline constexpr std::string_view kOpening = "/* A model from Lamella";  // of every header

struct Files {
  std::string header;
  std::string source;
  std::size_t flash_bytes;
  std::size_t stack_bytes;
};

// `program` is the model's. The prefix must be an identifier. Throws Interrupted if cancelled.
Files Write(const Model& model, const ops::Program& program, const std::string& prefix,
            const std::string& header_name, const ThreadPool& pool);

}  // namespace lamella::c99
