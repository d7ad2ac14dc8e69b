#include "data/sniffer.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/strings.h"
#include "data/numbers.h"

namespace lamella {
namespace {

constexpr std::size_t kSampleRecords = 1000;

struct Records {
  std::vector<Record> records;
  std::vector<std::size_t> starts;  // of each record, and one more for the end
  bool broken = false;              // a bad quote ended them early
};

Records Split(std::string_view text, bool complete, Dialect dialect, std::size_t most) {
  Records split;
  Splitter splitter(complete ? text : text.substr(0, WholeRecords(text, dialect)), dialect);
  const char* start = text.data();
  try {
    for (; split.records.size() < most && splitter.NextRecord(); start = splitter.place()) {
      if (splitter.TakeBlankLine()) continue;
      Record record;
      while (splitter.HasField()) record.emplace_back(splitter.TakeField());
      split.records.push_back(std::move(record));
      split.starts.push_back(start - text.data());
    }
  } catch (const BadText&) {
    split.broken = true;  // the reader will meet the fault again, and report it
  }
  split.starts.push_back(start - text.data());
  return split;
}

struct Width {
  std::size_t fields = 1;  // the commonest number of fields, other than one
  double share = 0;        // of the records that have it
};

Width CommonestWidth(const Records& split) {
  std::map<std::size_t, std::size_t> counts;
  for (const Record& record : split.records) ++counts[record.size()];
  const auto total = static_cast<double>(split.records.size() + (split.broken ? 1 : 0));
  Width best;
  for (const auto& [fields, count] : counts) {
    const double share = static_cast<double>(count) / total;
    if (fields > 1 && share > best.share) best = {fields, share};
  }
  return best;
}

// The dialect under which the most records agree on their width. In a tie the rarer delimiter wins,
// since commas and spaces also turn up inside cells.
Dialect GuessDialect(std::string_view text, bool complete, const ReadOptions& options) {
  const std::string delimiters = options.delimiter ? std::string{*options.delimiter} : "\t;|, ";
  Dialect best{options.delimiter.value_or(','), options.quotes.value_or(true)};
  double best_share = 0.3;

  for (const char delimiter : delimiters) {
    Dialect dialect{delimiter, options.quotes.value_or(true)};
    Records split = Split(text, complete, dialect, kSampleRecords);
    if (split.broken && delimiter == '\t' && !options.quotes) {  // tabs often come without quoting
      dialect.quotes = false;
      split = Split(text, complete, dialect, kSampleRecords);
    }
    const double share = CommonestWidth(split).share;
    const bool weak = delimiter == ' ' && (best_share >= 0.8 || share < 0.8);
    if (share <= best_share || weak) continue;
    best = dialect;
    best_share = share;
  }
  return best;
}

bool IsNumber(const std::string& cell) {
  return ParseNumber(cell, DecimalMark::kPoint) || ParseNumber(cell, DecimalMark::kComma);
}

bool IsEmpty(const std::string& cell) { return cell.empty(); }

// A title holds words, and far fewer cells than the table is wide.
bool IsTitle(const Record& record, std::size_t fields) {
  const std::size_t filled = record.size() - std::ranges::count_if(record, IsEmpty);
  if (filled == 0) return true;
  if (record.size() != fields && record[0].starts_with('#')) return true;
  if (fields == 1 || record[0].empty() || std::ranges::any_of(record, IsNumber)) return false;
  return record.size() == 1 || 2 * filled < fields;
}

// 0, 1, 2, ..., with perhaps a word in the last place.
bool CountsFromZero(const Record& record) {
  std::size_t count = 0;
  while (count < record.size() && record[count] == std::to_string(count)) ++count;
  return count == record.size() || (count + 1 == record.size() && !IsNumber(record.back()));
}

// A header holds a name that the caller expects, or a word above a column of numbers. Failing
// those, it is a row with no number, none of whose words recurs below.
bool IsHeader(const Record& first, std::span<const Record> rest,
              std::span<const std::string> names) {
  std::set<std::string> expected;
  for (const std::string& name : names) {
    if (!IsNumber(name)) expected.insert(Folded(name));
  }
  bool like_data = false;
  bool last_is_new = true;
  for (std::size_t field = 0; field < first.size(); ++field) {
    const std::string& cell = first[field];
    if (expected.contains(Folded(cell))) return true;
    if (IsGap(cell)) continue;
    std::size_t numbers = 0;
    std::size_t words = 0;
    std::size_t repeats = 0;
    for (const Record& record : rest) {
      if (field >= record.size() || IsGap(record[field])) continue;
      ++(IsNumber(record[field]) ? numbers : words);
      repeats += record[field] == cell ? 1 : 0;
    }
    if (!IsNumber(cell) && repeats == 0 && numbers > 0 && numbers >= 9 * words) return true;
    like_data = like_data || IsNumber(cell) || repeats > 0;
    last_is_new = repeats == 0;
  }
  // pandas names its columns 0, 1, 2, ... when they have no names of their own.
  if (CountsFromZero(first) && last_is_new && first.size() > 2 && rest.size() > 2) return true;
  return !like_data;
}

std::optional<DecimalMark> GuessDecimalMark(std::span<const Record> sample) {
  int lead_of_point = 0;
  for (const Record& record : sample) {
    for (const std::string& cell : record) {
      if (cell.find_first_of(".,") == std::string::npos) continue;
      lead_of_point += ParseNumber(cell, DecimalMark::kPoint) ? 1 : 0;
      lead_of_point -= ParseNumber(cell, DecimalMark::kComma) ? 1 : 0;
    }
  }
  if (lead_of_point == 0) return std::nullopt;
  return lead_of_point > 0 ? DecimalMark::kPoint : DecimalMark::kComma;
}

std::string_view AfterLines(std::string_view text, std::size_t lines) {
  for (; lines > 0 && !text.empty(); --lines) {
    text.remove_prefix(text.find_first_of("\r\n"));
    text.remove_prefix(text.starts_with("\r\n") ? 2 : 1);
  }
  return text;
}

}  // namespace

Sniffed Sniff(std::string_view text, bool complete, const ReadOptions& options,
              std::span<const std::string> names) {
  std::string_view body = AfterLines(text, options.skip.value_or(0));
  ReadOptions known = options;
  if (body.starts_with("sep=") && body.size() > 5 && !IsLineEnd(body[4]) && IsLineEnd(body[5])) {
    known.delimiter = options.delimiter.value_or(body[4]);  // Excel's way to name the delimiter
    body = AfterLines(body, 1);
  }

  Sniffed sniffed;
  sniffed.dialect = GuessDialect(body, complete, known);
  Records split = Split(body, complete, sniffed.dialect, kSampleRecords);
  const Width width = CommonestWidth(split);
  std::size_t first = 0;
  while (!options.skip && first + 1 < split.records.size() &&
         IsTitle(split.records[first], width.share > 0.3 ? width.fields : 1)) {
    sniffed.title_lines += std::ranges::all_of(split.records[first], IsEmpty) ? 0 : 1;
    ++first;
  }
  if (first < split.records.size()) {
    const Record& record = split.records[first];
    sniffed.fields = record.size();
    const auto rest = std::span(split.records).subspan(first + 1);
    if (options.header ? *options.header : IsHeader(record, rest, names)) {
      sniffed.header = record;
      ++first;
    }
  }
  sniffed.rows_start = text.size() - body.size() + split.starts[first];
  split.records.erase(split.records.begin(), split.records.begin() + static_cast<int>(first));
  sniffed.sample = std::move(split.records);
  sniffed.decimal = options.decimal ? options.decimal : GuessDecimalMark(sniffed.sample);
  return sniffed;
}

}  // namespace lamella
