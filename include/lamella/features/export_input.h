#pragma once

// An ExportInput holds a table's rows in the form that one input of an exported ONNX or C model
// takes. ExportInputsFor (lamella/formats/export.h) makes them.

#include <cstddef>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace lamella {

// The cells are a row-major array of rows x width. They are numbers or timestamps in seconds
// (double), a matrix (float), words (string), or token ids padded with -1 (int64).
struct ExportInput {
  std::string name;
  std::size_t width = 1;
  std::variant<std::vector<double>, std::vector<float>, std::vector<std::string>,
               std::vector<std::int64_t>>
      cells;
};

}  // namespace lamella
