#pragma once

// These functions format numbers, names and columns for people. The text summaries and the HTML
// page share them.

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "lamella/pipeline/model.h"

namespace lamella::report {

// Spells a number such as 12,345 or 0.0123, with at least `digits` significant digits.
std::string Number(double value, int digits = 4);

// Spells a number with enough digits to show a change of `step`.
std::string NumberTo(double value, double step);

// Spells a fraction as a percentage, with enough digits that it never rounds to 0% or 100%.
std::string Percent(double share);

// Shortens a name to `most` characters. It drops the middle, since similar names often differ only
// at one end.
std::string Brief(std::string_view text, std::size_t most = 60);

// Lists the first few names, separated by commas.
std::string SomeOf(std::span<const std::string> names);

// Returns what the model makes one prediction for: "row" or "sequence".
std::string UnitOf(const ModelInfo& model);

// Describes how a column was read, or the task and the classes of a target column.
std::string Treatment(const ColumnInfo& column, std::span<const TargetInfo> targets);

}  // namespace lamella::report
