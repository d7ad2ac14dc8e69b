#pragma once

// A ColumnProfile records what each column holds in the first records of a delimited file: numbers,
// dates or recurring words. It provides the one test of whether a line is data, which is that the
// line holds something that its columns hold in other rows. Titles, headers, units and footnotes do
// not.

#include <cstddef>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

namespace lamella {

// The fields of one line.
using Record = std::vector<std::string>;

// Counts the fields that are not empty.
std::size_t CountFilled(const Record& record);

// Whether a cell is a number under either decimal mark.
bool IsNumber(const std::string& cell);

class ColumnProfile {
 public:
  enum class Type { kText, kNumber, kDate };

  ColumnProfile() = default;
  // Records with fewer than `fields` fields are ignored. `missing` has the user's spellings of a
  // missing value.
  ColumnProfile(std::span<const Record> records, std::size_t fields,
                std::vector<std::string> missing);

  // A column has the type kNumber or kDate if nine tenths of its cells do.
  [[nodiscard]] Type TypeOf(std::size_t field) const {
    return field < columns_.size() ? columns_[field].type : Type::kText;
  }
  // Whether any column holds numbers or dates.
  [[nodiscard]] bool has_typed_column() const { return has_typed_column_; }
  // How many columns are not entirely empty.
  [[nodiscard]] std::size_t used_columns() const { return used_columns_; }

  // Whether IsData can be trusted, because nearly all rows of the sample pass it.
  [[nodiscard]] bool recognises_data() const { return recognises_data_; }

  [[nodiscard]] bool IsMissing(const std::string& cell) const;

  // Whether a record has a value or a known word. A value is a number in a column of numbers, or a
  // date in a column of dates. A known word is one that its column also has in another row.
  [[nodiscard]] bool IsData(const Record& record) const {
    return HasValue(record) || HasKnownWord(record);
  }
  [[nodiscard]] bool HasValue(const Record& record) const;
  [[nodiscard]] bool HasKnownWord(const Record& record) const;

  // Lists the fields where the record has a new word in a column of numbers or dates.
  [[nodiscard]] std::vector<std::size_t> TypeMismatches(const Record& record) const;

  // Lists the fields where the record has a new word, in a column whose other words nearly all
  // recur.
  [[nodiscard]] std::vector<std::size_t> NewCategories(const Record& record) const;

 private:
  struct Column {
    Type type = Type::kText;
    bool is_categorical = false;
    std::unordered_map<std::string, std::size_t> word_counts;
  };

  void ProfileField(std::size_t field, std::span<const Record* const> top,
                    std::span<const Record* const> body);
  [[nodiscard]] bool IsKnownWord(std::size_t field, const std::string& cell) const;
  [[nodiscard]] bool IsValue(std::size_t field, const std::string& cell) const;

  std::vector<std::string> missing_;
  std::vector<Column> columns_;
  std::size_t used_columns_ = 0;
  bool has_typed_column_ = false;
  bool recognises_data_ = false;
};

// The type that a single cell suggests for its column.
ColumnProfile::Type TypeOfCell(const std::string& cell);

}  // namespace lamella
