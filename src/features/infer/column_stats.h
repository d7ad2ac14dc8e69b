#pragma once

// ColumnStats holds the range of a numeric column and its count of missing values. Inferring a
// column's kind and looking for sentinels such as -999 both start from it.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/aligned.h"
#include "base/parallel/thread_pool.h"
#include "features/rows.h"
#include "base/value_range.h"
#include "lamella/data/table.h"

namespace lamella {

struct ColumnStats {
  ValueRange range;
  std::size_t missing = 0;

  void Add(const NumberColumn& column, std::span<const std::uint32_t> rows);
};

// Calls visit(column, block_of_rows) until each of `columns` columns has seen all the rows in
// order. One thread takes neighbouring columns together, a block at a time, because the columns of
// a borrowed row-major matrix share cache lines.
template <class Visit>
void ForEachColumnBlock(std::size_t columns, const Rows& rows, ThreadPool& pool,
                        const Visit& visit) {
  constexpr std::size_t kBlockRows = 256;
  constexpr std::size_t kRowsBetweenPolls = 1 << 18;
  constexpr std::size_t kMostTogether = 64;
  const std::size_t groups = RoundUp(columns / kMostTogether + 1, pool.size());
  for (std::size_t begin = 0; begin < rows.size(); begin += kRowsBetweenPolls) {
    const std::size_t end = std::min(begin + kRowsBetweenPolls, rows.size());
    pool.ForEach(groups, [&](std::size_t group) {
      const IndexRange own = IndexRange::Even(columns, group, groups);
      for (std::size_t first = begin; first < end; first += kBlockRows) {
        const auto block =
            std::span(rows.indices).subspan(first, std::min(kBlockRows, end - first));
        for (std::size_t column = own.begin; column < own.end; ++column) visit(column, block);
      }
    });
  }
}

// Has an entry for each of the table's columns, which is empty unless the column holds numbers.
std::vector<std::optional<ColumnStats>> ComputeColumnStats(const Table& table, const Rows& rows,
                                                           ThreadPool& pool);

}  // namespace lamella
