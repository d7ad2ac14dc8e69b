#pragma once

// The pieces that the summaries are made of.

#include <string>
#include <string_view>
#include <vector>

#include "lamella/pipeline/model.h"

namespace lamella {

using Grid = std::vector<std::vector<std::string>>;

// Indented columns. The first `left` are aligned to the left, and the others to the right.
std::string Layout(Grid grid, std::size_t left);

std::string Line(std::string_view label, std::string_view text);

std::string ReadLine(const Source& source, std::size_t rows);
std::string SavedLines(const std::string& path, bool series = false);  // none for no path
std::string ThresholdLines(const ModelInfo& model);

// Beyond `most` columns, those of one kind share a line.
std::string ColumnTable(std::span<const ColumnInfo> columns, std::span<const TargetInfo> targets,
                        std::size_t most = 25);
std::string ScoreTables(const ModelInfo& model, const Evaluation& evaluation,
                        bool with_confusion = false);

std::string_view BaselineHeading(const TargetInfo& target);

}  // namespace lamella
