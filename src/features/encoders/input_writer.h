#pragma once

// An InputWriter collects the encoded inputs of some rows of a table. InputEncoder::Encode hands it
// to each column's encoder in turn, and each Add call takes the next free inputs. The callbacks are
// templates, so there is one indirect call for each column and block of rows, and none for a cell.

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/append.h"
#include "base/parallel/thread_pool.h"
#include "base/value_range.h"
#include "features/encoding_warnings.h"
#include "features/examples.h"
#include "features/rows.h"
#include "lamella/data/table.h"

namespace lamella {

// The rows that are being encoded, and what an encoder needs besides its own column.
struct EncodingJob {
  const Table& table;
  const Rows& rows;
  std::span<const std::string> missing;  // spellings of a missing value besides the table's own
  ThreadPool& pool;
  EncodingWarnings& warnings;
  double text_norm;  // the Euclidean norm that a cell of text is scaled to
};

class InputWriter : public EncodingJob {
 public:
  // Throws Error if the inputs would not fit in memory.
  InputWriter(const EncodingJob& job, InputShape shape);

  // Moves on to the next feature. `range` is that of its numbers in training.
  void StartColumn(const Column& column, const ValueRange& range) {
    column_ = &column;
    usual_ = range.Widened();
  }

  [[nodiscard]] const Column& column() const { return *column_; }
  // The column's values that need no warning.
  [[nodiscard]] const ValueRange& usual_range() const { return usual_; }

  // Adds `count` numbers, which fill(table_row, float* out) writes. Finish calls it later on many
  // threads, a block of rows at a time, so it must own what it captures.
  template <class Fill>
  void AddNumbers(std::size_t count, Fill fill) {
    fillers_.emplace_back([this, fill = std::move(fill), at = next_number_](IndexRange block) {
      for (std::size_t i = block.begin; i < block.end; ++i) {
        fill(rows.indices[i], NumbersOf(i) + at);
      }
    });
    next_number_ += count;
  }

  // The same for numbers that are slow to make. `fill` runs at once, with a task for each row.
  void AddSlowNumbers(std::size_t count, const std::function<void(std::size_t, float*)>& fill);

  // Adds a one-hot group, whose active input is code_of(table_row), or none for kNoCategory.
  template <class CodeOf>
  void AddCategory(const CodeOf& code_of) {
    std::size_t at = next_category_++;
    for (const std::size_t row : rows) {
      inputs_.codes[at] = code_of(row);
      at += inputs_.shape.category_counts.size();
    }
  }

  // Adds `width` sparse inputs. `entries` has a row for each encoded row.
  void AddSparse(SparseColumn entries, std::size_t width) {
    sparse_parts_.emplace_back(std::move(entries), width);
  }

  // Sets Inputs::exposures to exposure_of(table_row).
  template <class ExposureOf>
  void SetExposures(const ExposureOf& exposure_of) {
    inputs_.exposures = Mapped(rows, exposure_of);
  }

  // Counts cells of the column that could not be used as they stood.
  void Warn(const CellProblem& problem, const Strays& cells) const {
    warnings.Add(problem, table, column_->name, cells);
  }

  // The same for cells that failed to parse as `expected`, such as "numbers". Throws Error if no
  // cell parsed, since the column is then the wrong one.
  void WarnUnparsed(const CellProblem& problem, const Strays& cells,
                    std::string_view expected) const;

  // An encoder calls NoteExtremeValue, from any thread, when it meets a value that is outside
  // usual_range(). Only then does Finish go through the watched columns to count
  // such cells, which keeps the counting out of the loop that encodes.
  void WatchRange(std::shared_ptr<const NumberColumn> numbers) {
    watched_.push_back({column_, std::move(numbers), usual_});
  }
  void NoteExtremeValue() { saw_extreme_ = true; }

  Inputs Finish() &&;

 private:
  struct WatchedColumn {
    const Column* column;
    std::shared_ptr<const NumberColumn> numbers;
    ValueRange usual;
  };

  float* NumbersOf(std::size_t row) { return &inputs_.numbers[row * inputs_.shape.numbers]; }
  void JoinSparseParts();
  void CountExtremeValues() const;

  const Column* column_ = nullptr;
  ValueRange usual_;
  Inputs inputs_;
  std::size_t next_number_ = 0;
  std::size_t next_category_ = 0;
  std::vector<std::function<void(IndexRange)>> fillers_;
  std::vector<std::pair<SparseColumn, std::size_t>> sparse_parts_;  // each with its width
  std::vector<WatchedColumn> watched_;
  std::atomic<bool> saw_extreme_ = false;
};

}  // namespace lamella
