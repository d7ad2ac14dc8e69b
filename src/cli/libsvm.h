#pragma once

// svm-train, svm-predict and svm-scale, with LIBSVM's flags.

#include <span>
#include <string>
#include <string_view>

#include "lamella/lamella.h"

namespace lamella::cli {

struct LibsvmProgram {
  const char* name;
  const char* purpose;
  void (*run)(std::span<const std::string> words, Control control);
};

std::span<const LibsvmProgram> LibsvmPrograms();

}  // namespace lamella::cli
