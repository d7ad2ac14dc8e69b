#pragma once

// A Spool keeps the rows of a stream in a temporary file, so that training can make several passes
// over more data than fits in memory. The file is unlinked at once, and so vanishes with the
// process.
//
// Rows come back in their order, or shuffled. To shuffle, the spool fills a buffer with small
// blocks from random places in the file, and then shuffles the rows within the buffer.

#include <cstddef>
#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/random.h"
#include "data/row_codec.h"

namespace lamella {

class Spool {
 public:
  // `like` has the columns of the rows to come. Throws Error if no temporary file can be made.
  Spool(const Table& like, std::size_t buffer_bytes);

  void Add(const Table& table, std::size_t row);
  [[nodiscard]] std::size_t rows() const { return rows_; }

  // Starts a pass over the rows, after which no more may be added.
  void Rewind(std::optional<Random> shuffle);

  // Returns the records of the next rows: about `bytes` of them, or fewer at the end of a buffer,
  // and none at the end of the pass. The views are valid until the next call.
  std::span<const std::string_view> Next(std::size_t bytes);

  // Decodes those records.
  [[nodiscard]] const RowCodec& records() const { return records_; }

 private:
  struct Block {
    std::size_t begin;
    std::size_t size;
  };

  void EndBlock();
  void FillBuffer();

  RowCodec records_;
  std::size_t buffer_bytes_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
  std::vector<Block> blocks_;
  std::size_t rows_ = 0;

  std::string buffer_;
  std::optional<Random> shuffle_;
  std::size_t next_block_ = 0;
  std::vector<std::string_view> ahead_;  // the records in the buffer
  std::size_t next_record_ = 0;
};

}  // namespace lamella
