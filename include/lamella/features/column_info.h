#pragma once

#include <cstddef>
#include <optional>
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
  kImage,
  kDense,
  kSparse,
  // Set aside, because of what they hold.
  kId,
  kConstant,
  kEmpty,
  kUnselected,
  // Given another role by an option.
  kTarget,
  kWeight,
  kGroup,
  kSlope,
  kTime,
  kSequence,
  kPast,  // of a series: only its earlier values are inputs
  kIgnored,
};

// The kind as one word, such as "category".
std::string_view Name(ColumnKind kind);

// Whether the model encodes such a column and learns from it.
constexpr bool IsInput(ColumnKind kind) {
  using enum ColumnKind;
  return kind == kNumber || kind == kCategory || kind == kDate || kind == kSymbols ||
         kind == kText || kind == kImage || kind == kDense || kind == kSparse;
}

// Whether new rows are expected to have such a column, even if the model does not use it.
constexpr bool IsFeature(ColumnKind kind) {
  using enum ColumnKind;
  return kind != kTarget && kind != kWeight && kind != kGroup && kind != kSlope;
}

// Whether an option gave the column a role, rather than its cells making it an input or not.
constexpr bool HasRole(ColumnKind kind) {
  using enum ColumnKind;
  return !IsInput(kind) && kind != kId && kind != kConstant && kind != kEmpty &&
         kind != kUnselected;
}

// How a column is treated.
struct ColumnInfo {
  std::string name;
  ColumnKind kind = ColumnKind::kIgnored;
  std::size_t gaps = 0;
  std::string detail;  // for a person, such as "3 levels"
  // In a model: the columns of a matrix that it stands for. Only dense and sparse ones have more.
  std::size_t width = 1;
  // Of a sparse one: the index of the first of those, and whether training just saw no more.
  std::size_t first_index = 1;
  bool open_ended = false;
};

// One of the numbers that a learner sees of a row.
struct InputInfo {
  std::string name;  // such as "age", "colour=red" or "review: not good"
  std::string column;
  // If it is (x - centre) / scale for a value x, but for outliers: which of that column's values.
  // False and true count as 0 and 1.
  std::optional<std::size_t> place;
  double centre = 0;
  double scale = 1;
};

}  // namespace lamella
