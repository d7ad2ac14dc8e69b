#pragma once

// The lines above a table's data: first any titles, and then any number of header rows.

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/readers/csv/column_profile.h"
#include "data/readers/reader.h"

namespace lamella {

// The first records of a file, without blank lines.
struct Sample {
  std::vector<Record> records;
  std::vector<std::string_view> texts;  // of each record
  bool broken = false;                  // a bad quote ended them early

  [[nodiscard]] bool IsQuoted(std::size_t index) const { return texts[index].starts_with('"'); }
};

struct HeaderLayout {
  std::size_t titles = 0;       // records above the table
  std::vector<Record> headers;  // the records after those, such as names and then units
  std::size_t naming_row = 0;   // the header that gives the columns their names
  std::size_t fields = 0;
  bool has_row_names = false;  // in a first column that the header leaves out, as R's does
  bool may_be_data = false;    // the headers after the first, with words for their missing numbers
};

// `width` is the usual number of fields, which the profile is of.
HeaderLayout FindHeaders(const Sample& sample, std::size_t width, const ColumnProfile& profile,
                         const ReadOptions& options, const ExpectedSchema& expected);

}  // namespace lamella
