#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace lamella {

// One input of an exported model, for some rows: rows x width cells. They are numbers or seconds,
// a matrix, words, or token ids with -1 after the last of each row.
struct ExportInput {
  std::string name;
  std::size_t width = 1;
  std::variant<std::vector<double>, std::vector<float>, std::vector<std::string>,
               std::vector<std::int64_t>>
      cells;
};

}  // namespace lamella
