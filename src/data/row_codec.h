#pragma once

// RowCodec serialises rows of a Table to bytes and back, in order to keep them in a temporary file
// (Spool), sample them or copy them. The bytes are in this machine's layout, so only the process
// that wrote them may read them. Each row's bytes are called a record.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/parallel/thread_pool.h"
#include "lamella/data/table.h"

namespace lamella {

class RowCodec {
 public:
  // Remembers the source and the columns' types, which the records do not repeat.
  explicit RowCodec(const Table& like);

  // Appends a row's record to `bytes`. An unparsed cell becomes a plain missing value.
  static void Append(const Table& table, std::size_t row, std::string& bytes);

  // Appends a view of each record in `bytes` to `records`.
  static void Split(std::string_view bytes, std::vector<std::string_view>& records);

  // Decodes records. Each row keeps its line number.
  [[nodiscard]] Table ToTable(std::span<const std::string_view> records) const;

  // Copies the given rows, in the given order. An unparsed cell becomes a plain missing value.
  static Table Pick(const Table& table, std::span<const std::uint32_t> rows);

  // Copies a range of rows. A column's whole tally of unparsed cells goes to the slice that holds
  // the first of them, so that the slices of a table count each cell once.
  static Table Slice(const Table& table, IndexRange rows);

 private:
  Table empty_;
};

// The memory that a table's cells take, not counting the strings of text columns.
std::size_t BytesOfCells(const Table& table);

// An estimate of a table's size including its strings.
std::size_t BytesOf(const Table& table);

}  // namespace lamella
