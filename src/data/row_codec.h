#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/parallel/thread_pool.h"
#include "lamella/data/table.h"

namespace lamella {

// Rows of tables that have the same columns, as bytes, which only this process reads.
class RowCodec {
 public:
  // Keeps the source and the kinds of the columns.
  explicit RowCodec(const Table& like);

  // A stray becomes a gap.
  static void Append(const Table& table, std::size_t row, std::string& bytes);

  // Adds each record of `bytes` to a list.
  static void Split(std::string_view bytes, std::vector<std::string_view>& records);

  // Each row still knows its line.
  [[nodiscard]] Table ToTable(std::span<const std::string_view> records) const;

  // A copy of these rows, in this order. A stray becomes a gap.
  static Table Pick(const Table& table, std::span<const std::uint32_t> rows);

  // A copy of a stretch. A column's strays all go to the slice that has the first of them.
  static Table Slice(const Table& table, IndexRange rows);

 private:
  Table empty_;
};

// What it takes in memory, without the spellings of text.
std::size_t BytesOfCells(const Table& table);

// About what it takes with them.
std::size_t BytesOf(const Table& table);

}  // namespace lamella
