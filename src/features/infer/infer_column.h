#pragma once

// Infers what a column holds: numbers, categories, dates, text and so on, or nothing to learn from.

#include <optional>

#include "features/infer/column_stats.h"
#include "features/rows.h"
#include "lamella/data/table.h"
#include "lamella/features/column_info.h"

namespace lamella {

// Describes the column as it is in `rows`. Whether it is an id depends on its name and on all the
// table's rows instead. A `declared` kind is accepted unless the column is empty or constant.
// `stats` may pass on the column's result from ComputeColumnStats.
ColumnInfo InferColumn(const Table& table, const Column& column, const Rows& rows,
                       std::optional<ColumnKind> declared = std::nullopt,
                       const std::optional<ColumnStats>& stats = std::nullopt);

}  // namespace lamella
