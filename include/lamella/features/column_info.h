#pragma once

// These types describe how a model treats its data. A ColumnInfo gives the kind or the role of one
// column of the table, and an InputInfo names one of the numbers that a learner sees once the
// columns are encoded.

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace lamella {

enum class ColumnKind {
  // Columns that are encoded as inputs.
  kNumber,
  kCategory,
  kDate,
  // Fixed-length strings, such as DNA.
  kSymbols,
  kText,
  kImage,
  kDense,   // a fixed number of values in each cell, such as the rows of a NumPy array
  kSparse,  // a sparse vector in each cell, such as the rows of a LIBSVM file
  // The predicted mean is proportional to it. It is encoded, but is no part of the input vector.
  kExposure,
  // Columns that are set aside because of what they hold, or by feature selection.
  kId,
  kConstant,
  kEmpty,
  kUnselected,
  // Columns that an option gave another role.
  kTarget,
  kWeight,
  kGroup,  // rows with equal values stay on one side of any split
  // The derivative of a target with respect to an input.
  kSlope,
  kTime,
  kSequence,
  kPast,  // a column of a series, of which only earlier values are inputs
  kIgnored,
};

// Returns the kind as one word, such as "category".
std::string_view Name(ColumnKind kind);

// Whether new rows are expected to have such a column, even if the model does not use it.
constexpr bool IsFeature(ColumnKind kind) {
  using enum ColumnKind;
  return kind != kTarget && kind != kWeight && kind != kGroup && kind != kSlope;
}

// Whether the kind is a role that an option gives, such as kTarget or kIgnored.
constexpr bool HasRole(ColumnKind kind) {
  using enum ColumnKind;
  return !IsFeature(kind) || kind == kTime || kind == kSequence || kind == kPast ||
         kind == kIgnored;
}

// Whether the model encodes such a column and learns from it.
constexpr bool IsInput(ColumnKind kind) {
  using enum ColumnKind;
  return !HasRole(kind) && kind != kId && kind != kConstant && kind != kEmpty &&
         kind != kUnselected;
}

// How one column is treated.
struct ColumnInfo {
  std::string name;
  ColumnKind kind = ColumnKind::kIgnored;
  // How many training rows had a missing value.
  std::size_t gaps = 0;
  std::string detail;  // a summary for a person, such as "3 levels"
  // How many columns this one takes up in a Matrix that is passed to Model::Predict. That is more
  // than one only for a dense or sparse column.
  std::size_t width = 1;
  // For a sparse column: its lowest index (0 or 1), and whether new rows may have indices beyond
  // `width`, because that was only inferred from the highest index in training.
  std::size_t first_index = 1;
  bool open_ended = false;
};

// One element of the vector that a learner sees for a row.
struct InputInfo {
  std::string name;  // such as "age", "colour=red" or "review: not good"
  std::string column;
  // Set if the input is (x - centre) / scale for one raw value x, apart from any compression of
  // outliers. It is then the position of x in a dense or sparse cell, from 0, and is 0 for any
  // other column. False and true count as 0 and 1.
  std::optional<std::size_t> place;
  double centre = 0;
  double scale = 1;
};

}  // namespace lamella
