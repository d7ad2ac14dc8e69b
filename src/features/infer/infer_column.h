#pragma once

// InferColumn works out what a column holds: numbers, categories, dates, text and so on, or nothing
// to learn from. It asks the detector of each column kind (features/encoders/registry.h) in turn.
// The detectors look at a ColumnEvidence: the column, read either as numbers or as text, with
// statistics that are computed once for all of them.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/aligned.h"
#include "base/parallel/thread_pool.h"
#include "base/value_range.h"
#include "features/rows.h"
#include "lamella/data/table.h"
#include "lamella/features/column_info.h"

namespace lamella {

// The range of a numeric column and its count of missing values. Inferring a column's kind and
// looking for sentinels such as -999 both start from it.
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

// How varied the cells of a text column are.
struct TextStats {
  std::size_t spellings = 0;  // distinct cells, including the spellings of a missing value
  std::size_t distinct = 0;   // distinct cells that are not missing values
  std::size_t singles = 0;    // those of them that only one row has
  std::size_t words = 0;      // the words in all the distinct cells together
  std::size_t missing = 0;    // rows with a missing value
  std::size_t filled = 0;     // the other rows

  // Whether so many cells differ that the column cannot be learned as a category.
  [[nodiscard]] bool MostDiffer() const;
  [[nodiscard]] bool HasHighCardinality() const { return MostDiffer() || distinct > 1000; }
  // Such as "90 distinct in 100 values".
  [[nodiscard]] std::string Summary() const;
};

class ColumnEvidence {
 public:
  // `kind` is the one that the user declared, if any. `known` spares computing `number_stats`.
  ColumnEvidence(const Table& whole, const Column& cells, const Rows& chosen,
                 std::optional<ColumnKind> kind, const std::optional<ColumnStats>& known);

  [[nodiscard]] const NumberStyle& style() const { return table.source().habits.style; }

  // These two require `text`. The first describes `rows`. The second describes all the table's
  // rows, and is the one to decide by, so that every fit and fold infers the same kind.
  const TextStats& text_stats();
  const TextStats& table_stats();

  // Whether the column is text with at least two spellings.
  bool HasVaryingText() { return text && text_stats().spellings > 1; }

  const Table& table;
  const Column& column;
  const Rows& rows;
  // Whether the user named the column's kind. Only that kind's detector is then asked, and it must
  // accept the column unless it has nothing to encode.
  bool declared;

  // At most one of `numbers` and `text` is set, and neither for a dense or sparse column.
  std::shared_ptr<const NumberColumn> numbers;
  ColumnStats number_stats;  // over `rows`
  std::shared_ptr<const TextColumn> text;
  std::vector<std::uint32_t> counts;  // how many of `rows` have each spelling of `text`

 private:
  std::optional<TextStats> text_stats_;
  std::optional<TextStats> table_stats_;
};

// The description of a numeric column that has nothing to learn from; otherwise nothing.
std::optional<ColumnInfo> IfEmptyOrConstant(const ColumnStats& stats);

// Describes the column as it is in `rows`. Whether it is an id depends on its name and on all the
// table's rows instead. A `declared` kind is accepted unless the column is empty or constant.
// `stats` may pass on the column's result from ComputeColumnStats.
ColumnInfo InferColumn(const Table& table, const Column& column, const Rows& rows,
                       std::optional<ColumnKind> declared = std::nullopt,
                       const std::optional<ColumnStats>& stats = std::nullopt);

// Whether a column of numbers is an id or a row number, which must not be an input. The numbers may
// be in any order, or be a sample of a longer run, and rows of weight 0 are ignored. A column that
// is named as an id needs only to be whole numbers that rarely repeat.
bool HasSerialNumbers(const ColumnEvidence& evidence);

}  // namespace lamella
