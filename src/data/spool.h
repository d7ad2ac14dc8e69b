#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/random.h"
#include "data/row_codec.h"

namespace lamella {

// Rows in a temporary file, which has no name and so outlives no process. They come back in their
// order, or shuffled: a buffer is filled with small blocks from all over, and its rows are mixed.
class Spool {
 public:
  Spool(const Table& like, std::size_t buffer_bytes);

  void Add(const Table& table, std::size_t row);
  [[nodiscard]] std::size_t rows() const { return rows_; }

  // Starts a pass. No more rows may be added.
  void Rewind(std::optional<Random> shuffle);

  // The next rows, of about that many bytes but from one buffer; none at the end. They last until
  // the next call.
  std::span<const std::string_view> Next(std::size_t bytes);

  [[nodiscard]] const RowCodec& records() const { return records_; }

 private:
  struct Block {
    std::size_t begin;
    std::size_t size;
  };
  struct Close {
    void operator()(std::FILE* file) const { (void)std::fclose(file); }
  };

  void EndBlock();
  void FillBuffer();

  RowCodec records_;
  std::size_t buffer_bytes_;
  std::unique_ptr<std::FILE, Close> file_;
  std::vector<Block> blocks_;
  std::size_t rows_ = 0;

  std::string buffer_;
  std::optional<Random> shuffle_;
  std::size_t next_block_ = 0;
  std::vector<std::string_view> ahead_;  // the buffer's records
  std::size_t next_record_ = 0;
};

}  // namespace lamella
