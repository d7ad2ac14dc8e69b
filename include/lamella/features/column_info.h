#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace lamella {

enum class ColumnKind {
  // Inputs.
  kNumber,
  kCategory,
  kDate,
  kSymbols,
  kText,
  kDense,
  kSparse,
  // Set aside, because of what they hold.
  kId,
  kConstant,
  kEmpty,
  // Given another role by an option.
  kTarget,
  kWeight,
  kGroup,
  kIgnored,
};

// The kind as one word, such as "category".
std::string_view Name(ColumnKind kind);

constexpr bool IsInput(ColumnKind kind) { return kind <= ColumnKind::kSparse; }

// How a column is treated.
struct ColumnInfo {
  std::string name;
  ColumnKind kind = ColumnKind::kIgnored;
  std::size_t gaps = 0;
  std::string detail;  // for a person, such as "3 levels"
};

}  // namespace lamella
