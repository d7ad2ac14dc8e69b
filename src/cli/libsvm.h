#pragma once

// Replacements for LIBSVM's programs svm-train, svm-predict and svm-scale. They take LIBSVM's own
// flags, so they parse their arguments without CLI11.

#include <span>
#include <string>

#include "lamella/lamella.h"

namespace lamella::cli {

struct LibsvmProgram {
  const char* name;
  const char* purpose;                                               // one line for the help
  void (*run)(std::span<const std::string> words, Control control);  // `words` follow the name
};

std::span<const LibsvmProgram> LibsvmPrograms();

}  // namespace lamella::cli
