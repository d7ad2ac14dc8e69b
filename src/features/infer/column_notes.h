#pragma once

// Warnings about columns that may not have been read as the user meant, such as codes that look
// like numbers or a -999 that may mark a missing value. Most name the option that settles the
// matter. A function returns nothing if it has nothing to say.

#include <optional>
#include <span>
#include <string>

#include "features/infer/infer_column.h"
#include "features/input_encoder.h"
#include "lamella/data/table.h"
#include "lamella/features/column_info.h"

namespace lamella {

// Explains why a text column was not read as numbers, if much of it looks like numbers.
std::optional<Diagnostic> NoteOnNumberLike(const ColumnInfo& info, const TextColumn& column,
                                           const NumberStyle& style);

// Reports spellings that were merged into one category, group or sequence name.
std::optional<Diagnostic> NoteOnMerges(const std::string& name, const TextColumn& column);

// Reports groups that differ only in letter case, and were kept apart.
std::optional<Diagnostic> NoteOnSimilarGroups(const std::string& name, const TextColumn& column);

// Looks for a sentinel: a value such as -999 that recurs far from all the others, and so may stand
// for a missing value. `stats` must be those of `rows`.
std::optional<double> FindSentinel(const NumberColumn& column, const Rows& rows,
                                   const ColumnStats& stats);
// Reports one sentinel for all the columns that have it.
Diagnostic NoteOnSentinel(const Source& source, double value, std::span<const std::string> names);

// Warns of each categorical column that has more categories than `learner` takes. `warnings` are
// those of the training rows, in which only that limit can leave a category unknown.
Diagnostics NotesOnCategoryLimit(const InputEncoder& inputs, const EncodingWarnings& warnings,
                                 std::string_view learner, std::size_t max_categories);

// For a model that goes on learning, warns of each text column with words that its vocabulary
// lacks. Only hashed inputs could learn those words.
Diagnostics NotesOnNewWords(const InputEncoder& inputs, const Table& table, const Rows& rows);

}  // namespace lamella
