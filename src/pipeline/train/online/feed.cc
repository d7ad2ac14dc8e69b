#include "pipeline/train/online/feed.h"

#include <algorithm>
#include <utility>

#include "base/strings.h"
#include "data/bad_row.h"
#include "data/parse/numbers.h"
#include "data/row_codec.h"
#include "features/encoders/exposure.h"

namespace lamella {
namespace {

constexpr std::size_t kFewestRowsWorthKeeping = 1000;
// The first buffer is put back in this many slices, since it may be too much to encode at once.
constexpr std::size_t kSlices = 8;

// Throws BadRow for an ambiguous number.
void CheckNumbers(const Table& table) {
  for (const Column& column : table.columns()) {
    if (std::holds_alternative<NumberColumn>(column.cells)) AsNumbers(table, column);
  }
}

// Throws BadRow where a column that was taken for numbers turns out to be a category.
void CheckKinds(const Table& table, std::span<const std::string> known_numbers) {
  constexpr std::size_t kFewWords = 100;
  for (const Column& column : table.columns()) {
    const auto* numbers = std::get_if<NumberColumn>(&column.cells);
    if (numbers == nullptr || std::ranges::count(known_numbers, column.name) > 0) continue;
    const Strays& strays = numbers->strays;
    if (strays.words.size() <= 2 || strays.count <= std::max(kFewWords, table.rows() / 10)) {
      continue;
    }
    throw BadRow(table, strays.first_row,
                 "column {0} had numbers so far, but now has many words such as {1}; name it in "
                 "--categories, or in --numbers to take those for missing values",
                 Quoted(column.name), Quoted(strays.words[0]));
  }
}

// Throws BadRow for an exposure that cannot be learned from.
void CheckExposures(const TrainPlan& plan, const Table& table, const Rows& rows) {
  const FeatureColumn* inherited =
      plan.continued() != nullptr ? plan.continued()->preprocessor.inputs.Exposure() : nullptr;
  const std::string& column =
      inherited != nullptr ? inherited->column : plan.options().columns.exposure;
  if (!column.empty()) RequireExposures(table, column, rows);
}

// Leaves one thread free for the learner.
Control ForReading(const ThreadPool& pool) {
  Control control = pool.control();
  control.threads = std::max<std::size_t>(pool.size() - 1, 1);
  return control;
}

}  // namespace

Feed::Feed(const TrainPlan& plan, ThreadPool& pool, std::unique_ptr<Reader> reader)
    : plan_(plan),
      pool_(pool),
      chunk_control_(ForReading(pool)),
      chunk_pool_(chunk_control_),
      reader_(std::move(reader)) {
  reader_->BeginStream();
}

Table Feed::ReadStart() {
  Table table = reader_->ReadAll(pool_, plan_.buffer_bytes());
  // Rows at the start whose target is wholly missing cannot settle its kind, so they are skipped.
  const auto is_unlabelled = [&](const std::string& target) {
    const Column* column = table.Find(target);
    return column != nullptr && IsEmpty(*column);
  };
  while (!ended() && std::ranges::any_of(plan_.options().targets, is_unlabelled)) {
    Table next = reader_->ReadChunk(pool_);
    if (next.rows() == 0) break;
    skipped_.CountUnlabelled(table);
    rows_ += table.rows();
    table = std::move(next);
  }
  CutBeforeBadRow(table, [&](const Table& some) {
    CheckNumbers(some);
    const Dataset data(plan_, some);
    RequireKnownClasses(some, data.rows, data.targets, data.values);
    CheckExposures(plan_, some, data.rows);
  });
  if (error() && table.rows() < kFewestRowsWorthKeeping) throw Error(*error());
  rows_ += table.rows();
  return table;
}

void Feed::PutBack(Table start) {
  rows_ -= start.rows();
  put_back_ = std::move(start);
  slices_left_ = kSlices;
}

Table Feed::ReadChunk() {
  if (slices_left_ == 0) return reader_->ReadChunk(chunk_pool_);
  Table slice = RowCodec::Slice(
      put_back_, IndexRange::Even(put_back_.rows(), kSlices - slices_left_, kSlices));
  if (--slices_left_ == 0) put_back_ = Table();
  return slice;
}

std::optional<Chunk> Feed::Next(std::span<const TargetEncoder> targets, bool fixed_classes) {
  while (!ended()) {
    const bool is_new = slices_left_ == 0;
    Chunk chunk{ReadChunk()};
    CutBeforeBadRow(chunk.table, [&](const Table& some) {
      if (is_new) CheckKinds(some, plan_.options().columns.numbers);
      SkippedRows counted = skipped_;  // the counts stand only if no check throws
      chunk.rows = counted.WithWeight(some, plan_.options().weight);
      const std::vector<TargetValues> values = ReadTargets(some, targets, {});
      counted.DropMissingTargets(some, values, chunk.rows);
      if (fixed_classes) RequireKnownClasses(some, chunk.rows, targets, values);
      CheckNumbers(some);
      CheckExposures(plan_, some, chunk.rows);
      skipped_ = counted;
    });
    rows_ += chunk.table.rows();
    if (chunk.table.rows() > 0 && chunk.rows.size() > 0) return chunk;
  }
  return std::nullopt;
}

// Shortens the table until `check` throws no BadRow. The last call of `check` is therefore on the
// rows that are kept, unless none are.
void Feed::CutBeforeBadRow(Table& table, const std::function<void(const Table&)>& check) {
  while (table.rows() > 0) {
    try {
      return check(table);
    } catch (const BadRow& bad) {
      error_ = bad.message();
      table = RowCodec::Slice(table, {0, bad.row()});
    }
  }
}

}  // namespace lamella
