#include "data/readers/csv/header.h"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "base/strings.h"
#include "data/parse/numbers.h"

namespace lamella {
namespace {

constexpr std::size_t kMostHeaderRows = 30;

// Returns a record's numbers if there are several and they rise in equal steps, and otherwise none.
std::vector<double> EvenSteps(const Record& record) {
  std::vector<double> steps;
  for (const std::string& cell : record) {
    const std::optional<double> value = ParseNumber(cell, DecimalMark::kPoint);
    if (!value) continue;
    steps.push_back(*value);
    const std::size_t n = steps.size();
    if (n >= 2 && (steps[1] <= steps[0] || steps[n - 1] - steps[n - 2] != steps[1] - steps[0])) {
      return {};
    }
  }
  return steps.size() >= 2 ? steps : std::vector<double>();
}

// Names may be numbers: years or wavelengths beside a word, or pandas' own 0, 1, 2, ...
bool HasNumbersAsNames(const Record& first, std::span<const Record> rest) {
  const std::vector<double> steps = EvenSteps(first);
  if (steps.empty() || rest.size() < 3) return false;
  if (steps.size() > 2 && !EvenSteps(rest[0]).empty()) return false;
  const bool from_pandas = steps[0] == 0 && steps[1] == 1;
  bool has_new_number = false;
  for (std::size_t field = 0; field < first.size(); ++field) {
    const std::string& cell = first[field];
    if (IsMissingValue(cell)) continue;
    if (!IsNumber(cell)) return from_pandas || steps.size() >= 3;
    has_new_number |= std::ranges::none_of(
        rest, [&](const Record& row) { return field < row.size() && row[field] == cell; });
  }
  return from_pandas && steps.size() >= (has_new_number ? 3 : 5);
}

bool IsPlainText(std::string_view cell) {
  return std::ranges::all_of(cell, [](char c) { return c == ' ' || IsAsciiLetter(c); });
}

// Whether a cell is an inexact number, such as <1 or 3+.
bool IsRoughNumber(const std::string& cell) {
  return cell.find_first_of("0123456789<>~") == 0 && TypeOfCell(cell) != ColumnProfile::Type::kDate;
}

// Holds the arguments of FindHeaders, which all of its steps consult.
struct HeaderFinder {
  const Sample& sample;
  std::size_t width;
  const ColumnProfile& profile;
  const ReadOptions& options;
  const ExpectedSchema& expected;
  std::span<const Record> records = sample.records;

  [[nodiscard]] HeaderLayout Find() const {
    if (options.skip) return LayoutAt(0);
    std::size_t start = FirstFullRow();
    if (start > 0 && IsNarrowHeader(start - 1)) --start;
    HeaderLayout top = LayoutAt(start);
    const std::optional<std::size_t> named = RowWithNames(start);
    if (named && *named > start && *named >= start + top.headers.size()) return LayoutAt(*named);
    return top;
  }

  // Counts the expected names that are cells of the record. A name that could be a column's
  // position does not count.
  [[nodiscard]] std::size_t NamesIn(const Record& record) const {
    std::set<std::string> wanted;
    for (const std::string& name : expected.names) {
      const std::optional<double> position = ParseNumber(name, DecimalMark::kPoint);
      if (!position || *position > static_cast<double>(record.size())) wanted.insert(Folded(name));
    }
    return std::ranges::count_if(
        record, [&](const std::string& cell) { return wanted.erase(Folded(cell)) > 0; });
  }

  // A title does not span the table.
  [[nodiscard]] bool IsTitle(const Record& record) const {
    const std::size_t filled = CountFilled(record);
    if (filled == 0 || record.size() < width) return true;
    if (record.size() > width && record[0].starts_with('#')) return true;
    return 2 * filled < profile.used_columns() && !(record[0].empty() && filled > 1);
  }

  // Finds the start of the last run of lines above the data that span the table and have one width.
  [[nodiscard]] std::size_t FirstFullRow() const {
    std::optional<std::size_t> start;
    bool run_ended = true;
    for (std::size_t i = 0; i < records.size(); ++i) {
      const Record& record = records[i];
      run_ended |= start && record.size() != records[*start].size();
      if (IsTitle(record)) continue;
      const bool is_data = (start || record.size() == width) && profile.IsData(record);
      if (!start || (run_ended && !is_data)) {
        start = i;
        run_ended = width > 1 && CountFilled(record) == 1 && !record[0].empty();
      }
      if (is_data || !profile.has_typed_column()) break;
    }
    return start.value_or(0);
  }

  // Whether a line that is short of the table's width is its header all the same: the rows may end
  // in a delimiter, or start with their own names.
  [[nodiscard]] bool IsNarrowHeader(std::size_t index) const {
    const Record& record = records[index];
    if (record.size() >= width || 2 * CountFilled(record) < profile.used_columns() ||
        record[0].starts_with('#') || (record.size() == 1 && !sample.IsQuoted(index)) ||
        NamesIn(records[index + 1]) > 0) {
      return false;
    }
    return NamesIn(record) > 0 ||
           (std::ranges::none_of(record, IsNumber) && !LooksLikeHeader(index + 1));
  }

  // Finds the first record from `start` on that has an expected name, unless a whole row of data
  // comes before it.
  [[nodiscard]] std::optional<std::size_t> RowWithNames(std::size_t start) const {
    for (std::size_t i = start; i + 1 < std::min(records.size(), start + kMostHeaderRows); ++i) {
      const Record& record = records[i];
      if (NamesIn(record) > 0 &&
          (i == start || (record.size() >= width && !profile.HasKnownWord(record)))) {
        return i;
      }
      if (record.size() == width && CountFilled(record) >= profile.used_columns() &&
          profile.IsData(record) && profile.TypeMismatches(record).empty()) {
        break;
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] bool LooksLikeHeader(std::size_t index) const {
    const Record& record = records[index];
    const auto is_fraction = [](const std::string& cell) {
      return IsNumber(cell) && cell.find_first_of(".,") != std::string::npos;
    };
    if (std::cmp_greater(profile.TypeMismatches(record).size(),
                         std::ranges::count_if(record, is_fraction))) {
      return true;
    }
    if (profile.HasKnownWord(record)) return false;
    if (std::ranges::none_of(record, IsNumber)) return !profile.HasValue(record);
    return HasNumbersAsNames(record, records.subspan(index + 1));
  }

  [[nodiscard]] bool IsHeader(std::size_t index) const {
    const Record& record = records[index];
    if (options.header) return *options.header;
    if (!expected.like) return NamesIn(record) > 0 || LooksLikeHeader(index);
    if (expected.like->has_header) return true;
    // If the model expects no header, a row is one only if it has a distinct word for each column.
    const auto is_word = [](const std::string& cell) {
      return !IsMissingValue(cell) && !IsNumber(cell);
    };
    return record.size() > 1 && std::ranges::all_of(record, is_word) &&
           std::set(record.begin(), record.end()).size() == record.size() &&
           profile.has_typed_column() && !profile.IsData(record) && DescribesColumns(record);
  }

  // In a table of only categories, new words may just be rare categories. A survey's questions and
  // JSON snippets are not, so they mark a header.
  [[nodiscard]] bool AsksQuestions(const Record& record) const {
    const std::vector<std::size_t> fields = profile.NewCategories(record);
    return fields.size() > 1 && std::ranges::any_of(fields, [&](std::size_t field) {
             return record[field].ends_with('?') || record[field].starts_with('{');
           });
  }

  // Whether a record that fails the test for data describes the columns, as a row of units does. A
  // row of data can also fail the test, if it has one word such as "unknown" in place of all its
  // numbers.
  [[nodiscard]] bool DescribesColumns(const Record& record) const {
    if (!profile.has_typed_column()) return AsksQuestions(record);
    std::vector<std::size_t> mismatches = profile.TypeMismatches(record);
    std::erase_if(mismatches, [&](std::size_t field) { return IsRoughNumber(record[field]); });
    if (mismatches.empty()) return false;
    const std::string& word = record[mismatches[0]];
    const auto differs = [&](std::size_t field) { return record[field] != word; };
    if (std::ranges::any_of(mismatches, differs)) return true;

    const auto is_filled = [&](const std::string& cell) { return !profile.IsMissing(cell); };
    const bool has_label =
        std::cmp_greater(std::ranges::count_if(record, is_filled), mismatches.size());
    if (has_label) return mismatches.size() == 1 && !IsPlainText(word);
    constexpr std::size_t kLongestUnit = 4;
    return profile.TypeOf(mismatches[0]) == ColumnProfile::Type::kDate ||
           word.size() <= kLongestUnit || !IsPlainText(word);
  }

  static bool NamesOnlyUnnamed(const Record& record, const Record& header) {
    for (std::size_t field = 0; field < std::min(record.size(), header.size()); ++field) {
      if (!record[field].empty() && !header[field].empty()) return false;
    }
    return true;
  }

  // Whether a record that is not data continues the header rows, though alone it would not be one.
  [[nodiscard]] bool ContinuesHeaders(const Record& record, const Record& header) const {
    return NamesOnlyUnnamed(record, header) ||
           (!profile.has_typed_column() && profile.NewCategories(record).size() > 1);
  }

  // pandas writes Ticker,7203,7203 and then Date,, above a column of dates.
  [[nodiscard]] bool IsAboveIndexName(std::size_t index) const {
    const auto has_word_for_date = [&](const Record& record) {
      return profile.TypeOf(0) == ColumnProfile::Type::kDate && !profile.IsMissing(record[0]) &&
             TypeOfCell(record[0]) == ColumnProfile::Type::kText;
    };
    const Record& next = records[index + 1];
    return CountFilled(next) == 1 && has_word_for_date(next) && has_word_for_date(records[index]);
  }

  // The headers extend down to the last record above the data that describes the columns.
  void AddFurtherHeaders(HeaderLayout& top) const {
    const std::size_t first = top.titles + 1;
    std::size_t end = first;
    std::size_t describing = 0;
    for (std::size_t i = first; i + 1 < std::min(records.size(), first + kMostHeaderRows); ++i) {
      const Record& record = records[i];
      if (CountFilled(record) == 0) break;
      const bool certain = IsAboveIndexName(i);
      if (!certain && profile.IsData(record)) break;
      if (certain || DescribesColumns(record) ||
          (describing > 0 && ContinuesHeaders(record, top.headers[0]))) {
        ++describing;
        end = i + 1;
      }
    }
    const std::span<const Record> further = records.subspan(first, end - first);
    top.headers.insert(top.headers.end(), further.begin(), further.end());
    const bool unexpected = expected.like && !expected.like->has_further_headers;
    const bool weak =
        describing == 1 || (describing > 1 && (unexpected || !profile.has_typed_column()));
    top.may_be_data = weak && std::ranges::none_of(further, [&](const Record& record) {
                        return NamesIn(record) > 0 && record != top.headers[0];
                      });
  }

  // Whether each row has one more field than the header, and starts with a distinct name.
  [[nodiscard]] bool HasRowNames(std::size_t header) const {
    const std::size_t fields = records[header].size() + 1;
    std::set<std::string_view> names;
    bool uses_last = false;
    const std::span<const Record> rows = records.subspan(header + 1);
    for (const Record& row : rows) {
      if (row.size() != fields) continue;
      if (row[0].empty() || !names.insert(row[0]).second) return false;
      uses_last |= !row.back().empty();
    }
    return uses_last && rows[0].size() == fields && 2 * names.size() > rows.size() &&
           (names.size() > 1 || sample.IsQuoted(header));
  }

  [[nodiscard]] HeaderLayout LayoutAt(std::size_t start) const {
    if (!IsHeader(start)) return LayoutWithoutHeader(start);
    HeaderLayout top{.titles = start, .headers = {records[start]}};
    top.has_row_names = HasRowNames(start);
    if (top.has_row_names) top.headers[0].insert(top.headers[0].begin(), "");
    top.fields = top.headers[0].size();
    if (options.tidy && top.fields > 1) AddFurtherHeaders(top);
    const auto merit = [&](const Record& row) { return std::pair(NamesIn(row), CountFilled(row)); };
    if (top.headers.size() > 1 && !top.may_be_data) {
      top.naming_row = std::ranges::max_element(top.headers, {}, merit) - top.headers.begin();
    }
    for (Record& header : top.headers) header.resize(top.fields);
    return top;
  }

  // Without a header, a row of the right width is data, however many values it lacks.
  [[nodiscard]] HeaderLayout LayoutWithoutHeader(std::size_t start) const {
    const std::size_t first_width = records[start].size();
    while (start > 0 &&
           (records[start - 1].size() == first_width || profile.HasValue(records[start - 1]))) {
      --start;
    }
    const std::span<const Record> rows =
        records.subspan(start, options.fill ? std::dynamic_extent : 1);
    return {.titles = start,
            .fields = std::ranges::max_element(rows, {}, std::ranges::size)->size()};
  }
};

}  // namespace

HeaderLayout FindHeaders(const Sample& sample, std::size_t width, const ColumnProfile& profile,
                         const ReadOptions& options, const ExpectedSchema& expected) {
  if (sample.records.empty()) return {};
  return HeaderFinder{sample, width, profile, options, expected}.Find();
}

}  // namespace lamella
