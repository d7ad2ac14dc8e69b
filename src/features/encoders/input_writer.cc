#include "features/encoders/input_writer.h"

#include <cmath>

#include "base/fail.h"
#include "base/machine.h"
#include "base/strings.h"
#include "data/parse/numbers.h"

namespace lamella {

InputWriter::InputWriter(const EncodingJob& job, InputShape shape) : EncodingJob(job) {
  RequireMemory(
      4 * static_cast<double>(rows.size() * (shape.numbers + shape.category_counts.size())),
      "encoding " + table.source().name, "use fewer rows or columns");
  inputs_.rows = rows.size();
  inputs_.numbers = Floats(rows.size() * shape.numbers);
  inputs_.codes.resize(rows.size() * shape.category_counts.size());
  inputs_.shape = std::move(shape);
}

void InputWriter::AddSlowNumbers(std::size_t count,
                                 const std::function<void(std::size_t, float*)>& fill) {
  pool.ForEach(inputs_.rows,
               [&](std::size_t i) { fill(rows.indices[i], NumbersOf(i) + next_number_); });
  next_number_ += count;
}

// One or two distinct words pass, since they may be spellings of a missing value, and a row must
// get the same prediction alone as it does in a batch.
void InputWriter::WarnUnparsed(const CellProblem& problem, const Strays& cells,
                               std::string_view expected) const {
  if (cells.count == table.rows() && cells.words.size() > 2) {
    Fail(
        "{}: the model takes column {} as {}, but it holds only words such as {}; check "
        "the columns, or name a word that marks a missing value in --missing",
        table.Where(cells.first_row), Quoted(column_->name), expected, Quoted(cells.words[0]));
  }
  Warn(problem, cells);
}

Inputs InputWriter::Finish() && {
  // The numbers of a block of rows are written column by column while the block is in cache.
  constexpr std::size_t kBlockRows = 256;
  JoinSparseParts();
  const std::size_t blocks = (inputs_.rows + kBlockRows - 1) / kBlockRows;
  pool.ForEach(blocks, [&](std::size_t block) {
    for (const auto& fill : fillers_) fill(IndexRange::Even(inputs_.rows, block, blocks));
  });
  if (saw_extreme_) CountExtremeValues();
  return std::move(inputs_);
}

void InputWriter::JoinSparseParts() {
  if (sparse_parts_.empty()) return;
  SparseColumn all;
  if (sparse_parts_.size() == 1) all = std::move(sparse_parts_[0].first);
  for (std::size_t row = 0; sparse_parts_.size() > 1 && row < inputs_.rows; ++row) {
    std::size_t first = 0;
    for (const auto& [part, width] : sparse_parts_) {
      for (std::size_t i = part.starts[row]; i < part.starts[row + 1]; ++i) {
        all.indices.push_back(first + part.indices[i]);
        all.values.push_back(part.values[i]);
      }
      first += width;
    }
    all.starts.push_back(all.indices.size());
  }
  inputs_.sparse_starts = std::move(all.starts);
  inputs_.sparse_indices = std::move(all.indices);
  inputs_.sparse_values = std::move(all.values);
}

// Only a table built in memory can hold an infinity; a reader takes one for a missing value.
void InputWriter::CountExtremeValues() const {
  for (const auto& [column, numbers, usual] : watched_) {
    Strays infinite;
    Strays far;
    for (const std::size_t row : rows) {
      const double value = numbers->values[row];
      if (!usual.Excludes(value)) continue;
      (std::isinf(value) ? infinite : far).Add(row, NumberToString(value));
    }
    warnings.Add(kNotANumber, table, column->name, infinite);
    warnings.Add(kOutOfRange, table, column->name, far);
  }
}

}  // namespace lamella
