#pragma once

#include <string>

#include "ir/program.h"

namespace lamella::onnx {

// The bytes of the file. Throws Error if they would pass the format's 2 GB.
std::string Write(const ops::Program& program);

}  // namespace lamella::onnx
