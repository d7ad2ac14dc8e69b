#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "base/team.h"
#include "features/examples.h"
#include "features/rows.h"
#include "features/scaler.h"
#include "features/surprises.h"
#include "lamella/data/table.h"
#include "lamella/features/column_info.h"

namespace lamella {

// A category has inputs for at most this many levels: the heaviest.
inline constexpr std::size_t kMostLevels = 1000;

// A gap becomes the scaler's centre.
struct NumberRule {
  Scaler scaler;
  bool flag_gaps = false;  // with an input of their own, if training had any
};

struct CategoryRule {
  std::vector<std::string> levels;
  std::uint32_t gap_level = kNoLevel;  // for a spelling of "missing" that is not itself a level
};

// One scaler for all the values, since they share a unit.
struct DenseRule {
  std::size_t width = 0;
  Scaler scaler;
};

// An input for each index that training saw. Values are only multiplied, so zeros stay zeros.
struct SparseRule {
  std::vector<std::uint32_t> indices;  // ascending
  std::vector<float> factors;
};

struct InputRule {
  std::string column;
  std::variant<NumberRule, CategoryRule, DenseRule, SparseRule> rule;
};

// Fits the rule for a column whose kind is an input.
InputRule FitInputRule(const Table& table, const Column& column, const ColumnInfo& info,
                       const Rows& rows, bool scale);

// Turns the columns of a table, found by name, into a learner's inputs.
struct InputEncoder {
  std::vector<InputRule> rules;

  [[nodiscard]] InputShape Shape() const;

  // Throws Error if a column is absent or of a kind that cannot be converted. `missing` adds to
  // the spellings of a gap that the table was read with.
  Inputs Encode(const Table& table, const Rows& rows, std::span<const std::string> missing,
                Team& team, Surprises& surprises) const;
};

}  // namespace lamella
