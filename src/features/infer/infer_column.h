#pragma once

#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "base/parallel/thread_pool.h"
#include "features/rows.h"
#include "lamella/data/table.h"
#include "lamella/features/column_info.h"

namespace lamella {

struct ColumnStats {
  double low = std::numeric_limits<double>::infinity();
  double high = -std::numeric_limits<double>::infinity();
  std::size_t gaps = 0;

  void Add(const NumberColumn& column, std::span<const std::uint32_t> rows);
};

// Of each of the table's columns that holds numbers. Neighbours are read together, since in a
// borrowed matrix they may share cache lines.
std::vector<std::optional<ColumnStats>> ComputeColumnStats(const Table& table, const Rows& rows,
                                                           ThreadPool& pool);

enum class Verdict {
  kJudge,  // tell ids, dates, images and free text from categories and numbers
  kTrust,  // the user vouches for it
  kText,   // as free text
  kDates,
  kSymbols,
  kImages,
};

// What a column holds in these rows, and so whether it can be an input. Whether it is an id
// depends on its name and on all of the table's rows instead.
ColumnInfo InferColumn(const Table& table, const Column& column, const Rows& rows, Verdict verdict,
                       const std::optional<ColumnStats>& extent = {});

}  // namespace lamella
