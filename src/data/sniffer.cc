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

// Unless more of the records than this agree on a width, the table has a single column.
constexpr double kLeastShare = 0.3;

struct Records {
  std::vector<Record> records;
  std::vector<std::string_view> texts;  // of each record
  bool broken = false;                  // a bad quote ended them early
};

Records Split(std::string_view text, bool complete, Dialect dialect) {
  Records split;
  Splitter splitter(complete ? text : text.substr(0, WholeRecords(text, dialect)), dialect);

  try {
    while (split.records.size() < kSampleRecords && splitter.NextRecord()) {
      const char* start = splitter.place();
      if (splitter.TakeBlankLine()) continue;
      Record record;
      while (splitter.HasField()) record.emplace_back(splitter.TakeField());
      split.records.push_back(std::move(record));
      split.texts.emplace_back(start, splitter.place());
    }
  } catch (const BadText&) {
    split.broken = true;  // the reader will meet the fault again, and report it
  }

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
  double best_share = kLeastShare;

  for (const char delimiter : delimiters) {
    Dialect dialect{delimiter, options.quotes.value_or(true)};
    Records split = Split(text, complete, dialect);
    if (split.broken && delimiter == '\t' && !options.quotes) {  // tabs often come without quoting
      dialect.quotes = false;
      split = Split(text, complete, dialect);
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

// The numbers of a record, if there are several and they rise in equal steps.
std::vector<double> EvenSteps(const Record& record) {
  std::vector<double> steps;
  for (const std::string& cell : record) {
    const std::optional<double> value = ParseNumber(cell, DecimalMark::kPoint);
    if (!value) continue;
    steps.push_back(*value);
    const std::size_t n = steps.size();
    if (n >= 2 && (steps[1] <= steps[0] || steps[n - 1] - steps[n - 2] != steps[1] - steps[0]))
      return {};
  }
  return steps.size() >= 2 ? steps : std::vector<double>();
}

// How the cells of a first record compare with those below them.
struct Evidence {
  std::size_t numbers = 0;
  std::size_t fractions = 0;    // numbers that are not whole
  std::size_t new_numbers = 0;  // that do not recur
  std::size_t new_words = 0;
  std::size_t old_words = 0;
  std::size_t above_numbers = 0;  // new words that top a column of numbers

  Evidence(const Record& first, std::span<const Record> rest) {
    for (std::size_t field = 0; field < first.size(); ++field) {
      const std::string& cell = first[field];
      if (IsGap(cell)) continue;
      std::size_t filled = 0;
      std::size_t numeric = 0;
      bool recurs = false;
      for (const Record& record : rest) {
        if (field >= record.size() || IsGap(record[field])) continue;
        ++filled;
        numeric += static_cast<int>(IsNumber(record[field]));
        recurs = recurs || record[field] == cell;
      }
      if (IsNumber(cell)) {
        ++numbers;
        fractions += static_cast<int>(cell.find_first_of(".,") != std::string::npos);
        new_numbers += static_cast<int>(!recurs);
      } else {
        ++(recurs ? old_words : new_words);
        above_numbers += static_cast<int>(!recurs && numeric > 0 && 10 * numeric >= 9 * filled);
      }
    }
  }
};

bool LooksLikeHeader(const Record& first, std::span<const Record> rest,
                     std::span<const std::string> names) {
  std::set<std::string> expected;
  for (const std::string& name : names) {
    const std::optional<double> position = ParseNumber(name, DecimalMark::kPoint);
    if (!position || *position > static_cast<double>(first.size())) expected.insert(Folded(name));
  }
  const auto is_expected = [&](const std::string& cell) { return expected.contains(Folded(cell)); };
  if (std::ranges::any_of(first, is_expected)) return true;

  const Evidence cells(first, rest);
  if (cells.above_numbers > cells.fractions) return true;
  if (cells.old_words > 0) return false;
  if (cells.numbers == 0) return true;
  // Names may be numbers: years or wavelengths beside a word, or pandas' own 0, 1, 2, ...
  const std::vector<double> steps = EvenSteps(first);
  if (steps.empty() || rest.size() < 3) return false;
  if (steps.size() > 2 && !EvenSteps(rest[0]).empty()) return false;
  const bool from_pandas = steps[0] == 0 && steps[1] == 1;
  if (cells.new_words > 0) return from_pandas || steps.size() >= 3;
  return from_pandas && steps.size() >= (cells.new_numbers > 0 ? 3 : 5);
}

// NumPy writes its header as a comment, whose mark is then a field of its own.
void Uncomment(Record& record, std::size_t fields) {
  if (record.size() == fields + 1 && record[0] == "#") record.erase(record.begin());
}

bool IsHeader(const Record& first, std::span<const Record> rest, const Expected& expected) {
  if (!expected.like) return LooksLikeHeader(first, rest, expected.names);
  if (expected.like->has_header) return true;
  // Where none is expected, only words all along a row above numbers make one.
  const auto is_word = [](const std::string& cell) { return !IsGap(cell) && !IsNumber(cell); };
  return !rest.empty() && first.size() > 1 && std::ranges::all_of(first, is_word) &&
         std::ranges::any_of(rest[0], IsNumber);
}

void TakeSample(std::span<const Record> rows, Sniffed& sniffed) {
  sniffed.sample_rows = rows.size();
  sniffed.sample.resize(sniffed.fields);
  MarkVote all;
  for (std::size_t field = 0; field < sniffed.fields; ++field) {
    TextColumn& cells = sniffed.sample[field];
    MarkVote own;
    for (const Record& row : rows) {
      if (field >= row.size()) continue;
      cells.codes.push_back(cells.levels.Add(row[field]));
      own.Add(row[field]);
    }
    sniffed.decimals.push_back(own.Winner());
    if (own.Winner() && Census::Of(cells, {}).MostlyNumbers()) all.Add(own);
  }
  sniffed.decimal = all.Winner();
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
              const Expected& expected) {
  std::string_view body = AfterLines(text, options.skip.value_or(0));
  ReadOptions known = options;
  if (body.starts_with("sep=") && body.size() > 5 && !IsLineEnd(body[4]) && IsLineEnd(body[5])) {
    known.delimiter = options.delimiter.value_or(body[4]);  // Excel's way to name the delimiter
    body = AfterLines(body, 1);
  }

  Sniffed sniffed;
  sniffed.dialect = GuessDialect(body, complete, known);
  Records split = Split(body, complete, sniffed.dialect);
  const std::span<const Record> records = split.records;
  const Width width = CommonestWidth(split);
  if (body.starts_with("# ") && !records.empty()) Uncomment(split.records[0], width.fields);
  std::size_t first = 0;
  while (!options.skip && first + 1 < records.size() &&
         IsTitle(records[first], width.share > kLeastShare ? width.fields : 1)) {
    ++first;
  }
  if (first < records.size()) {
    sniffed.fields = records[first].size();
    if (options.header ? *options.header
                       : IsHeader(records[first], records.subspan(first + 1), expected)) {
      sniffed.header = records[first];
    }
  }
  // With no header to come, a row of the right width is data, however many gaps it has.
  while (!sniffed.header && first > 0 && records[first - 1].size() == sniffed.fields) --first;
  const auto has_text = [](const Record& record) { return !std::ranges::all_of(record, IsEmpty); };
  sniffed.title_lines = std::ranges::count_if(records.first(first), has_text);

  if (sniffed.header) ++first;
  sniffed.rows_start = (first > 0 ? split.texts[first - 1].end() : body.begin()) - text.begin();
  TakeSample(records.subspan(first), sniffed);
  return sniffed;
}

}  // namespace lamella
