#include "data/readers/csv/column_profile.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/strings.h"
#include "data/parse/dates.h"
#include "data/parse/numbers.h"

namespace lamella {
namespace {

// Counts the records at the top that have no number or date at all, provided that one with some
// follows soon. Those may be headers, so they must not decide what the columns hold.
std::size_t CountWordsOnly(std::span<const Record* const> records) {
  constexpr std::size_t kMostHeaders = 30;
  const auto is_word = [](const std::string& cell) {
    return TypeOfCell(cell) == ColumnProfile::Type::kText;
  };
  for (std::size_t i = 0; i < std::min(records.size(), kMostHeaders); ++i) {
    if (!std::ranges::all_of(*records[i], is_word)) return i;
  }
  return 0;
}

}  // namespace

std::size_t CountFilled(const Record& record) {
  return record.size() - std::ranges::count_if(record, &std::string::empty);
}

bool IsNumber(const std::string& cell) {
  return ParseNumber(cell, DecimalMark::kPoint) || ParseNumber(cell, DecimalMark::kComma);
}

ColumnProfile::Type TypeOfCell(const std::string& cell) {
  using enum ColumnProfile::Type;
  if (IsNumber(cell)) return kNumber;
  return std::ranges::any_of(cell, IsDigit) && OrderVote().Add(cell) ? kDate : kText;
}

ColumnProfile::ColumnProfile(std::span<const Record> records, std::size_t fields,
                             std::vector<std::string> missing)
    : missing_(std::move(missing)), columns_(fields) {
  std::vector<const Record*> body;
  for (const Record& record : records) {
    if (record.size() >= fields && CountFilled(record) > 0) body.push_back(&record);
  }
  const auto words_only = static_cast<std::ptrdiff_t>(CountWordsOnly(body));
  const std::vector<const Record*> top(body.begin(), body.begin() + words_only);
  // Files that were concatenated repeat their headers.
  std::erase_if(body, [&](const Record* record) {
    return std::ranges::any_of(top, [&](const Record* other) { return *other == *record; });
  });
  for (std::size_t field = 0; field < fields; ++field) ProfileField(field, top, body);

  std::size_t passed = 0;
  std::size_t rows = 0;  // the rows down to the last one that passed
  for (std::size_t i = 0; i < body.size(); ++i) {
    if (!IsData(*body[i])) continue;
    ++passed;
    rows = i + 1;
  }
  recognises_data_ = passed >= 3 && rows - passed <= 1 + rows / 10;
}

void ColumnProfile::ProfileField(std::size_t field, std::span<const Record* const> top,
                                 std::span<const Record* const> body) {
  Column& column = columns_[field];
  std::array<std::size_t, 3> counts{};  // the cells of each type
  for (const Record* record : body) {
    const std::string& cell = (*record)[field];
    const Type type = TypeOfCell(cell);
    if (type == Type::kText && IsMissing(cell)) continue;
    ++counts.at(static_cast<std::size_t>(type));
    if (type == Type::kText) ++column.word_counts[cell];
  }
  const std::size_t cells = counts[0] + counts[1] + counts[2];
  for (const Type type : {Type::kDate, Type::kNumber}) {
    const std::size_t values = counts.at(static_cast<std::size_t>(type));
    if (values > 0 && cells - values <= std::max<std::size_t>(cells / 10, 1)) column.type = type;
  }
  const std::size_t singles =
      std::ranges::count_if(column.word_counts, [](const auto& word) { return word.second == 1; });
  column.is_categorical = counts[0] > 2 * singles && singles <= 3 + counts[0] / 20;
  // Two headers may share a word, so one at the top is known only if the body has it too.
  for (const Record* record : top) {
    const auto known = column.word_counts.find((*record)[field]);
    if (known != column.word_counts.end()) ++known->second;
  }
  const auto is_filled = [&](const Record* record) { return !(*record)[field].empty(); };
  if (std::ranges::any_of(top, is_filled) || std::ranges::any_of(body, is_filled)) ++used_columns_;
  has_typed_column_ |= column.type != Type::kText;
}

bool ColumnProfile::IsMissing(const std::string& cell) const {
  return IsMissingValue(cell, missing_);
}

bool ColumnProfile::IsValue(std::size_t field, const std::string& cell) const {
  return TypeOf(field) != Type::kText && TypeOfCell(cell) == TypeOf(field);
}

bool ColumnProfile::IsKnownWord(std::size_t field, const std::string& cell) const {
  if (field >= columns_.size()) return false;
  const auto known = columns_[field].word_counts.find(cell);
  return known != columns_[field].word_counts.end() && known->second > 1;
}

bool ColumnProfile::HasValue(const Record& record) const {
  for (std::size_t field = 0; field < record.size(); ++field) {
    if (IsValue(field, record[field])) return true;
  }
  return false;
}

bool ColumnProfile::HasKnownWord(const Record& record) const {
  for (std::size_t field = 0; field < record.size(); ++field) {
    if (IsKnownWord(field, record[field])) return true;
  }
  return false;
}

std::vector<std::size_t> ColumnProfile::TypeMismatches(const Record& record) const {
  std::vector<std::size_t> fields;
  for (std::size_t field = 0; field < record.size(); ++field) {
    const std::string& cell = record[field];
    if (TypeOf(field) == Type::kText || IsMissing(cell)) continue;
    if (!IsValue(field, cell) && !IsKnownWord(field, cell)) fields.push_back(field);
  }
  return fields;
}

std::vector<std::size_t> ColumnProfile::NewCategories(const Record& record) const {
  std::vector<std::size_t> fields;
  for (std::size_t field = 0; field < std::min(record.size(), columns_.size()); ++field) {
    const std::string& cell = record[field];
    if (columns_[field].is_categorical && !IsMissing(cell) && !IsKnownWord(field, cell)) {
      fields.push_back(field);
    }
  }
  return fields;
}

}  // namespace lamella
