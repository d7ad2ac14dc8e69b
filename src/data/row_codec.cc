#include "data/row_codec.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "base/overloaded.h"

namespace lamella {
namespace {

template <class T>
void Put(const T* values, std::size_t count, std::string& bytes) {
  if (count > 0) bytes.append(reinterpret_cast<const char*>(values), count * sizeof(T));
}

template <class T>
void Put(T value, std::string& bytes) {
  Put(&value, 1, bytes);
}

template <class T>
T Take(std::string_view& bytes) {
  T value;
  std::memcpy(&value, bytes.data(), sizeof(T));
  bytes.remove_prefix(sizeof(T));
  return value;
}

template <class T>
void Take(std::string_view& bytes, std::size_t count, std::vector<T>& values) {
  if (count == 0) return;
  values.resize(values.size() + count);
  std::memcpy(&values[values.size() - count], bytes.data(), count * sizeof(T));
  bytes.remove_prefix(count * sizeof(T));
}

using Length = std::uint32_t;

}  // namespace

RowCodec::RowCodec(const Table& like) {
  using AnyCells = decltype(Column::cells);
  const Overloaded emptied{
      [](const NumberColumn& c) -> AnyCells { return NumberColumn{.unit = c.unit}; },
      [](const DenseColumn& c) -> AnyCells {
        return DenseColumn{c.width, {}, c.map};
      },
      []<class Kind>(const Kind&) -> AnyCells { return Kind(); }};
  for (const Column& column : like.columns()) {
    empty_.Add({column.name, std::visit(emptied, column.cells)});
  }
  empty_.source_ = like.source();
}

void RowCodec::Append(const Table& table, std::size_t row, std::string& bytes) {
  const std::size_t start = bytes.size();
  Put(Length{0}, bytes);
  Put(table.Line(row), bytes);
  for (const Column& column : table.columns()) {
    std::visit(
        Overloaded{[&](const NumberColumn& c) { Put(c.values[row], bytes); },
                   [&](const TextColumn& c) {
                     Put(static_cast<Length>(c[row].size()), bytes);
                     bytes += c[row];
                   },
                   [&](const DenseColumn& c) { Put(&c.values[row * c.width], c.width, bytes); },
                   [&](const SparseColumn& c) {
                     const std::size_t count = c.starts[row + 1] - c.starts[row];
                     Put(static_cast<Length>(count), bytes);
                     Put(c.indices.data() + c.starts[row], count, bytes);
                     Put(c.values.data() + c.starts[row], count, bytes);
                   }},
        column.cells);
  }
  const auto length = static_cast<Length>(bytes.size() - start - sizeof(Length));
  std::memcpy(&bytes[start], &length, sizeof(length));
}

void RowCodec::Split(std::string_view bytes, std::vector<std::string_view>& records) {
  while (!bytes.empty()) {
    const auto length = Take<Length>(bytes);
    records.push_back(bytes.substr(0, length));
    bytes.remove_prefix(length);
  }
}

Table RowCodec::ToTable(std::span<const std::string_view> records) const {
  Table table = empty_;
  for (std::string_view bytes : records) {
    table.SetLine(table.rows(), Take<std::size_t>(bytes));
    for (Column& column : table.columns_) {
      std::visit(Overloaded{[&](NumberColumn& c) { c.values.push_back(Take<double>(bytes)); },
                            [&](TextColumn& c) {
                              const auto length = Take<Length>(bytes);
                              c.Add(bytes.substr(0, length));
                              bytes.remove_prefix(length);
                            },
                            [&](DenseColumn& c) { Take(bytes, c.width, c.values); },
                            [&](SparseColumn& c) {
                              const auto count = Take<Length>(bytes);
                              Take(bytes, count, c.indices);
                              Take(bytes, count, c.values);
                              c.starts.push_back(c.values.size());
                            }},
                 column.cells);
    }
  }
  return table;
}

std::size_t BytesOfCells(const Table& table) {
  const Overloaded bytes_of{
      [](const NumberColumn& c) { return 8 * c.values.size(); },
      [](const TextColumn& c) { return 4 * c.codes.size(); },
      [](const DenseColumn& c) { return 4 * c.values.size(); },
      [](const SparseColumn& c) { return 8 * (c.starts.size() + c.values.size()); }};
  std::size_t bytes = 0;
  for (const Column& column : table.columns()) bytes += std::visit(bytes_of, column.cells);
  return bytes;
}

std::size_t BytesOf(const Table& table) {
  std::size_t bytes = BytesOfCells(table);
  for (const Column& column : table.columns()) {
    const auto* text = std::get_if<TextColumn>(&column.cells);
    if (text == nullptr) continue;
    // A repeated string is stored once, but is encoded for each row that has it.
    const std::size_t stride = 1 + text->codes.size() / 256;
    std::size_t spelled = 0;
    for (std::size_t row = 0; row < text->codes.size(); row += stride) {
      spelled += stride * (*text)[row].size();
    }
    bytes += std::max(text->levels.bytes(), spelled);
  }
  return bytes;
}

Table RowCodec::Pick(const Table& table, std::span<const std::uint32_t> rows) {
  std::string bytes;
  for (const std::size_t row : rows) Append(table, row, bytes);
  std::vector<std::string_view> records;
  Split(bytes, records);
  return RowCodec(table).ToTable(records);
}

Table RowCodec::Slice(const Table& table, IndexRange rows) {
  std::vector<std::uint32_t> stretch(rows.size());
  std::iota(stretch.begin(), stretch.end(), rows.begin);
  Table slice = Pick(table, stretch);
  for (std::size_t i = 0; i < slice.columns_.size(); ++i) {
    const auto* all = std::get_if<NumberColumn>(&table.columns()[i].cells);
    if (all == nullptr) continue;
    for (Strays NumberColumn::*kind :
         {&NumberColumn::strays, &NumberColumn::ambiguous, &NumberColumn::bounds}) {
      const std::size_t first = (all->*kind).first_row;
      if (first < rows.begin || first >= rows.end) continue;
      Strays& own = std::get<NumberColumn>(slice.columns_[i].cells).*kind = all->*kind;
      own.first_row -= rows.begin;
    }
  }
  return slice;
}

}  // namespace lamella
