#pragma once

// Reads --monotone, and finds the encoded inputs that it constrains.

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "pipeline/model/preprocessor.h"

namespace lamella {

// One item of --monotone.
struct MonotoneColumn {
  std::string name;
  std::int8_t sign;  // +1 for up, and -1 for down

  // Throws UsageError unless each item is COLUMN=up or COLUMN=down.
  static std::vector<MonotoneColumn> Parse(std::span<const std::string> items);
  // Returns the constraints that a model was trained under.
  static std::vector<MonotoneColumn> Of(const ModelInfo& model);
};

// Returns Examples::monotone for the items of --monotone. Throws an error if a column is absent or
// has no order, or if a target has more than two classes.
std::vector<std::int8_t> MonotoneSigns(std::span<const std::string> items,
                                       const Preprocessor& encoders, const Table& table);

}  // namespace lamella
