#pragma once

// FindHeaders works out where the data of a delimited file begins. Above the data there may be
// title lines, and then any number of header rows, such as names followed by units.

#include <cstddef>
#include <string_view>
#include <vector>

#include "data/readers/csv/column_profile.h"
#include "data/readers/reader.h"

namespace lamella {

// The first records of a file, without blank lines.
struct Sample {
  std::vector<Record> records;
  std::vector<std::string_view> texts;  // the raw text of each record
  bool broken = false;                  // whether a bad quote cut the sample short

  [[nodiscard]] bool IsQuoted(std::size_t index) const { return texts[index].starts_with('"'); }
};

// What lies above the data.
struct HeaderLayout {
  std::size_t titles = 0;       // how many records are titles
  std::vector<Record> headers;  // the records after the titles
  std::size_t naming_row = 0;   // which header gives the columns their names
  std::size_t fields = 0;
  bool has_row_names = false;  // whether the header omits a first column of row names, as R's does
  // Whether the headers after the first may instead be data rows with words for missing numbers.
  bool may_be_data = false;
};

// `width` is the usual number of fields in a record, for which `profile` was built.
HeaderLayout FindHeaders(const Sample& sample, std::size_t width, const ColumnProfile& profile,
                         const ReadOptions& options, const ExpectedSchema& expected);

// Gives each field of the source a distinct name, and adds a note about any name that had to be
// made up. The other header cells of a field become its aliases.
void NameColumns(const HeaderLayout& top, const ColumnProfile& profile, Source& source);

}  // namespace lamella
