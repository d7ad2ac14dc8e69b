#pragma once

// onnx::Write translates an export program (ir/program.h) into an ONNX model that predicts a batch
// of rows.

#include <string>

#include "ir/program.h"

namespace lamella::onnx {

// Returns the bytes of the file. Throws Error if they would exceed the format's limit of 2 GB.
std::string Write(const ops::Program& program);

}  // namespace lamella::onnx
