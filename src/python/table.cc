// Binds Table, which the package builds from NumPy's arrays. Every index in them is checked.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>

#include "python/bindings.h"
#include "python/convert.h"

namespace lamella::python {
namespace {

using namespace nb::literals;

void Construct(Table* table, bool has_header, const Settings& reading) {
  ReadOptions options;
  Apply(reading, options.Declare(), "a table");
  new (table) Table("the data", {.has_header = has_header,
                                 .style = {.decimal = options.decimal},
                                 .date_order = options.date_order,
                                 .merge_spellings = options.merge_spellings});
}

void AddNumbers(Table& table, std::vector<std::string> names, nb::handle array) {
  const Matrix matrix = MatrixOf(nb::cast<Grid>(array, false));
  if (names.size() != matrix.columns()) throw Error("each column needs a name");
  for (std::size_t i = 0; i < names.size(); ++i) {
    table.Add({std::move(names[i]), NumberColumn{Numbers(matrix, i)}});
  }
}

void AddDense(Table& table, std::string name, const Grid& array) {
  table.Add({std::move(name), DenseColumn::Of(MatrixOf(array), 0, array.shape(1))});
}

void AddText(Table& table, std::string name, const List<std::int64_t>& codes,
             const std::vector<std::string>& categories) {
  constexpr std::uint32_t kUnseen = UINT32_MAX;
  const nb::gil_scoped_release released;
  // Categories are numbered as they first occur, as a file reader would number them.
  std::vector<std::uint32_t> own(categories.size() + 1, kUnseen);
  TextColumn column;
  for (const std::int64_t code : std::span(codes.data(), codes.size())) {
    if (code < -1 || code >= std::ssize(categories)) throw Error("a code has no category");
    std::uint32_t& known = own[code + 1];
    if (known == kUnseen) known = column.levels.Add(code < 0 ? "" : categories[code]);
    column.codes.push_back(known);
  }
  table.Add({std::move(name), std::move(column)});
}

template <class Index, class Value>
void AddSparse(Table& table, std::string name, const List<Index>& starts,
               const List<Index>& indices, const List<Value>& values, std::size_t width,
               std::uint32_t first_index) {
  const nb::gil_scoped_release released;
  if (width > UINT32_MAX) {
    throw Error(fmt::format("a sparse matrix may have {} columns, not {}", UINT32_MAX, width));
  }
  const auto require = [](bool sound) {
    if (!sound) {
      throw Error("the sparse matrix is malformed: its indices are out of order or range");
    }
  };
  SparseColumn column{.starts = {starts.data(), starts.data() + starts.size()}, .width = width};
  require(!column.starts.empty() && column.starts[0] == 0 &&
          std::ranges::is_sorted(column.starts) &&
          column.starts.back() <= std::min(indices.size(), values.size()));
  column.indices.resize(column.starts.back());
  column.values.resize(column.starts.back());
  for (std::size_t row = 0; row + 1 < column.starts.size(); ++row) {
    Index last = -1;
    for (std::size_t i = column.starts[row]; i < column.starts[row + 1]; ++i) {
      const Index index = indices.data()[i];
      require(index > std::exchange(last, index) && std::cmp_less(index, width));
      column.indices[i] = static_cast<std::uint32_t>(index) + first_index;
      column.values[i] = static_cast<float>(values.data()[i]);
      if (std::isfinite(column.values[i])) continue;
      throw Error("a sparse matrix cannot hold NaN, infinity or a value too large for float32");
    }
  }
  table.Add({std::move(name), std::move(column)});
}

// Returns a row for each letter of the words, with the `size` letters around it.
std::vector<std::vector<std::string>> Windows(const std::vector<std::string>& words,
                                              std::size_t size) {
  Table table;
  table.Add("word", words);
  const Table windowed = table.Windowed({"word", size});
  std::vector<std::vector<std::string>> rows(windowed.rows());
  for (const Column& column : windowed.columns().subspan(1)) {
    for (std::size_t row = 0; row < rows.size(); ++row) {
      rows[row].emplace_back(std::get<TextColumn>(column.cells)[row]);
    }
  }
  return rows;
}

template <class Index, class... Values>
void BindSparse(nb::class_<Table>& table) {
  (table.def("add_sparse", AddSparse<Index, Values>, "name"_a, "starts"_a, "indices"_a, "values"_a,
             "width"_a, "first_index"_a),
   ...);
}

}  // namespace

void BindTable(nb::module_& module) {
  module.def("windows", Windows, "words"_a, "size"_a);
  nb::class_<Table> table(module, "Table");
  table.def("__init__", Construct, "has_header"_a, "reading"_a)
      .def("add_numbers", AddNumbers, "names"_a, "array"_a, nb::keep_alive<1, 3>())
      .def("add_dense", AddDense, "name"_a, "array"_a)
      .def("add_text", AddText, "name"_a, "codes"_a, "categories"_a);
  BindSparse<std::int64_t, double, float>(table);
  BindSparse<std::int32_t, double, float>(table);
}

}  // namespace lamella::python
