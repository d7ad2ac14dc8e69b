#include "features/infer/column_stats.h"

#include <cmath>

namespace lamella {

void ColumnStats::Add(const NumberColumn& column, std::span<const std::uint32_t> rows) {
  ColumnStats own = *this;  // a local copy stays in registers
  for (const std::size_t row : rows) {
    const double value = column.values[row];
    own.range.Add(value);
    own.missing += std::isfinite(value) ? 0 : 1;
  }
  *this = own;
}

std::vector<std::optional<ColumnStats>> ComputeColumnStats(const Table& table, const Rows& rows,
                                                           ThreadPool& pool) {
  std::vector<std::optional<ColumnStats>> stats(table.columns().size());
  ForEachColumnBlock(stats.size(), rows, pool, [&](std::size_t i, auto block) {
    if (const auto* numbers = std::get_if<NumberColumn>(&table.columns()[i].cells)) {
      (stats[i] ? *stats[i] : stats[i].emplace()).Add(*numbers, block);
    }
  });
  return stats;
}

}  // namespace lamella
