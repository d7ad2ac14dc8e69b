#pragma once

// A Feed reads a file one chunk at a time for an online learner. It treats a bad line as the end of
// the data and remembers the error, so that what was learned from the earlier rows is not lost.

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "pipeline/train/dataset.h"

namespace lamella {

// Consecutive rows of a stream.
struct Chunk {
  Table table;
  Rows rows;  // the rows of the table that have a target and a weight above zero
};

class Feed {
 public:
  // Keeps references to the plan and the pool.
  Feed(const TrainPlan& plan, ThreadPool& pool, std::unique_ptr<Reader> reader);

  // Reads enough rows to fill the plan's buffer. They settle the kinds of the columns. Throws Error
  // if a bad line comes so early that a model of the rows before it would be worthless.
  Table ReadStart();

  // Makes Next begin with the rows that ReadStart returned.
  void PutBack(Table start);

  // Returns the next few megabytes, or nothing at the end. With `fixed_classes`, a row whose class
  // is not among the targets' classes counts as a bad line.
  std::optional<Chunk> Next(std::span<const TargetEncoder> targets, bool fixed_classes);

  // Ends the feed, for an error that the caller found in rows that the feed had already returned.
  void End(const Error& error) { error_ = error.message(); }

  [[nodiscard]] const Source& source() const { return reader_->source(); }
  [[nodiscard]] bool ended() const { return error_ || (slices_left_ == 0 && reader_->ended()); }
  [[nodiscard]] std::size_t rows() const { return rows_; }  // that have been read
  // The error that ended the feed early, if there was one.
  [[nodiscard]] std::optional<Message> error() const { return error_ ? error_ : reader_->fault(); }

  // Counts the rows that have been skipped for a missing target or a zero weight.
  SkippedRows& skipped() { return skipped_; }

 private:
  Table ReadChunk();
  void CutBeforeBadRow(Table& table, const std::function<void(const Table&)>& check);

  const TrainPlan& plan_;
  ThreadPool& pool_;
  // Chunks are parsed on a pool of their own, because the run's pool is then busy running the
  // reading and the learning side by side.
  const Control chunk_control_;
  ThreadPool chunk_pool_;
  std::unique_ptr<Reader> reader_;
  std::optional<Message> error_;
  std::size_t rows_ = 0;
  Table put_back_;
  std::size_t slices_left_ = 0;  // of put_back_
  SkippedRows skipped_;
};

}  // namespace lamella
