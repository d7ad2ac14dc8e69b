#pragma once

// These are the building blocks of the text summaries: labelled lines, and tables with aligned
// columns. Every function escapes control characters, and its text ends with a newline unless it is
// empty.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lamella/pipeline/model.h"

namespace lamella::report {

// The cells of a table, row by row.
using Grid = std::vector<std::vector<std::string>>;

// Lays out an indented table. The first `left` columns are aligned left, and the others right.
std::string Layout(Grid grid, std::size_t left);

// Returns a line such as "Saved    model.lamella", whose text starts in a fixed column.
std::string Line(std::string_view label, std::string_view text);

// Names the data that was read, with its format and size.
std::string ReadLine(const Source& source, std::size_t rows);

// Names the model file and the command that uses it, or is empty if there is no path.
std::string SavedLines(const std::string& path, bool series = false);

// Gives each monotone constraint.
std::string MonotoneLines(const ModelInfo& model);

// Gives the decision threshold of each target that has a tuned one.
std::string ThresholdLines(const ModelInfo& model);

// Lists how each column was read. If there are more than `most` columns, those of one kind share a
// line.
std::string ColumnTable(std::span<const ColumnInfo> columns, std::span<const TargetInfo> targets,
                        std::size_t most = 25);

// Lists each target's metrics beside the baseline's, and optionally its confusion matrix.
std::string ScoreTables(const ModelInfo& model, const Evaluation& evaluation,
                        bool with_confusion = false);

// Returns the heading of a table's baseline column.
std::string_view BaselineHeading(const TargetInfo& target);

// Returns the errors of a backtest: a header, and a row for each of up to eight horizons.
Grid HorizonGrid(std::span<const Backtest::AtHorizon> horizons);

}  // namespace lamella::report
