#include "pipeline/train/online/feed.h"

#include <algorithm>
#include <utility>

#include "base/strings.h"
#include "data/bad_row.h"
#include "data/parse/numbers.h"
#include "data/row_codec.h"

namespace lamella {
namespace {

constexpr std::size_t kFewestRowsWorthKeeping = 1000;
constexpr std::size_t kSlices = 8;  // of the first buffer, which may be too much to encode at once

// Throws BadRow for an ambiguous number.
void CheckNumbers(const Table& table) {
  for (const Column& column : table.columns()) {
    if (std::holds_alternative<NumberColumn>(column.cells)) AsNumbers(table, column);
  }
}

// Throws BadRow where a column that was taken for numbers turns out to be a category.
void CheckKinds(const Table& table, std::span<const std::string> known_numbers) {
  constexpr std::size_t kFewStrays = 100;
  for (const Column& column : table.columns()) {
    const auto* numbers = std::get_if<NumberColumn>(&column.cells);
    if (numbers == nullptr || std::ranges::count(known_numbers, column.name) > 0) continue;
    const Strays& strays = numbers->strays;
    if (strays.words.size() <= 2 || strays.count <= std::max(kFewStrays, table.rows() / 10)) {
      continue;
    }
    throw BadRow(table, strays.first_row,
                 "column {0} had numbers so far, but now has many words such as {1}; name it in "
                 "--categories, or in --numbers to take those for gaps",
                 Quoted(column.name), Quoted(strays.words[0]));
  }
}

// One thread is left for the learning.
Control ForReading(const ThreadPool& pool) {
  Control control = pool.control();
  control.threads = std::max<std::size_t>(pool.size() - 1, 1);
  return control;
}

}  // namespace

Feed::Feed(Job& job, std::unique_ptr<Reader> reader)
    : job_(job), control_(ForReading(job.pool)), pool_(control_), reader_(std::move(reader)) {
  reader_->BeginStream();
}

Table Feed::ReadStart() {
  Table table = reader_->ReadAll(job_.pool, job_.BufferBytes());
  const auto is_unlabelled = [&](const std::string& target) {
    const Column* column = table.Find(target);
    return column != nullptr && IsEmpty(*column);
  };
  while (!ended() && std::ranges::any_of(job_.options.targets, is_unlabelled)) {
    Table next = reader_->ReadChunk(job_.pool);
    if (next.rows() == 0) break;
    left_out_.CountUnlabelled(table);
    rows_ += table.rows();
    table = std::move(next);
  }
  LeftOut uncounted;
  CutBeforeFault(table, [&](const Table& some) {
    CheckNumbers(some);
    const Labelled labelled(job_, some, uncounted);
    RequireKnownClasses(some, labelled.rows, labelled.targets, labelled.values);
  });
  if (fault() && table.rows() < kFewestRowsWorthKeeping) throw Error(*fault());
  rows_ += table.rows();
  return table;
}

void Feed::PutBack(Table start) {
  rows_ -= start.rows();
  put_back_ = std::move(start);
  slices_left_ = kSlices;
}

Table Feed::ReadChunk() {
  if (slices_left_ == 0) return reader_->ReadChunk(pool_);
  Table slice = RowCodec::Slice(
      put_back_, IndexRange::Even(put_back_.rows(), kSlices - slices_left_, kSlices));
  if (--slices_left_ == 0) put_back_ = Table();
  return slice;
}

std::optional<Chunk> Feed::Next(std::span<const TargetEncoder> targets, bool closed) {
  const auto usable = [&](const Table& table, LeftOut& left_out) {
    Rows rows = left_out.WithWeight(table, job_.options.weight);
    const std::vector<TargetValues> values = ReadTargets(table, targets, {});
    left_out.RemoveGaps(table, values, rows);
    if (closed) RequireKnownClasses(table, rows, targets, values);
    CheckNumbers(table);

    return rows;
  };
  while (!ended()) {
    const bool is_new = slices_left_ == 0;
    Chunk chunk{ReadChunk()};
    LeftOut with_these;
    CutBeforeFault(chunk.table, [&](const Table& some) {
      if (is_new) CheckKinds(some, job_.options.columns.numbers);
      LeftOut trial = left_out_;
      chunk.rows = usable(some, trial);
      with_these = trial;
    });
    rows_ += chunk.table.rows();
    if (chunk.table.rows() > 0) left_out_ = with_these;
    if (chunk.table.rows() > 0 && chunk.rows.size() > 0) return chunk;
  }
  return std::nullopt;
}

// The last check is of the rows that are kept, unless there are none.
void Feed::CutBeforeFault(Table& table, const std::function<void(const Table&)>& check) {
  while (table.rows() > 0) {
    try {
      return check(table);
    } catch (const BadRow& bad) {
      fault_ = bad.what();
      table = RowCodec::Slice(table, {0, bad.row()});
    }
  }
}

}  // namespace lamella
