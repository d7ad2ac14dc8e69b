#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "pipeline/train/job.h"

namespace lamella {

// Some rows of a stream, and those of them that can teach.
struct Chunk {
  Table table;
  Rows rows;
};

// A file for an online learner. A bad line ends it, so that the rows before that are not lost.
class Feed {
 public:
  // Keeps a reference to the job.
  Feed(Job& job, std::unique_ptr<Reader> reader);

  // The rows that fill the buffer, which settle the kinds of the columns. Throws Error
  // if a bad line comes too early to be worth a model.
  Table ReadStart();

  // Makes Next begin with those rows again.
  void PutBack(Table start);

  // The next few megabytes, or nothing at the end. With `closed`, a class that the targets lack
  // makes a bad line.
  std::optional<Chunk> Next(std::span<const TargetEncoder> targets, bool closed);

  // Ends it, for a fault that was found later in rows that it gave.
  void End(const Error& fault) { fault_ = fault.what(); }

  [[nodiscard]] const Source& source() const { return reader_->source(); }
  [[nodiscard]] bool ended() const { return fault_ || (slices_left_ == 0 && reader_->ended()); }
  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] std::optional<std::string> fault() const {
    return fault_ ? fault_ : reader_->fault();
  }

  // Of the rows that Next has left out.
  LeftOut& left_out() { return left_out_; }

 private:
  Table ReadChunk();
  void CutBeforeFault(Table& table, const std::function<void(const Table&)>& check);

  Job& job_;
  const Control control_;
  ThreadPool
      pool_;  // its own, since the job's is busy with the reading and the learning side by side
  std::unique_ptr<Reader> reader_;
  std::optional<std::string> fault_;
  std::size_t rows_ = 0;
  Table put_back_;
  std::size_t slices_left_ = 0;
  LeftOut left_out_;
};

}  // namespace lamella
