#pragma once

// Notes on cells that the user may have meant otherwise. Each names the option that settles it.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "features/infer/column_stats.h"
#include "features/input_encoder.h"
#include "lamella/data/table.h"
#include "lamella/features/column_info.h"

namespace lamella {

// Why a column of text was not read as numbers, if much of it looks like numbers.
std::optional<std::string> NoteOnNumberLike(const ColumnInfo& info, const TextColumn& column,
                                            const NumberStyle& style);

// On the spellings that were taken for one category, group or name of a sequence.
std::optional<std::string> NoteOnMerges(const std::string& name, const TextColumn& column);

// On groups that differ only in letter case, and were kept apart.
std::optional<std::string> NoteOnSimilarGroups(const std::string& name, const TextColumn& column);

// A value such as -999, which recurs far from all the others and may stand for a missing one.
// `extent` is of those rows.
std::optional<double> FindSentinel(const NumberColumn& column, const Rows& rows,
                                   const ColumnStats& stats);
std::string NoteOnSentinel(const Source& source, double value, std::span<const std::string> names);

// Warns of each categorical column that has more categories than `learner` takes. `warnings` are
// those of the training rows, in which only that limit can leave a category unknown.
Diagnostics NotesOnCategoryLimit(const InputEncoder& inputs, const EncodingWarnings& warnings,
                                 std::string_view learner, std::size_t max_categories);

// For a model that goes on learning, warns of each text column with words that its vocabulary
// lacks. Only hashed inputs could learn those words.
Diagnostics NotesOnNewWords(const InputEncoder& inputs, const Table& table, const Rows& rows);

}  // namespace lamella
