#include "data/readers/csv/sniffer.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/append.h"
#include "base/strings.h"
#include "data/parse/dates.h"
#include "data/parse/numbers.h"

namespace lamella {
namespace {

constexpr std::size_t kSampleRecords = 1000;

// Unless more of the records than this agree on a width, the table has a single column.
constexpr double kLeastShare = 0.3;

Sample Split(std::string_view text, bool complete, Dialect dialect) {
  Sample split;
  CsvTokenizer tokenizer(complete ? text : text.substr(0, WholeRecords(text, dialect)), dialect);
  std::size_t cells = 0;
  try {
    while (split.records.size() < kSampleRecords && cells <= 8 * kMostFields &&
           tokenizer.NextRecord()) {
      const char* start = tokenizer.place();
      if (tokenizer.TakeBlankLine()) continue;
      cells += split.records.emplace_back(tokenizer.TakeFields()).size();
      split.texts.emplace_back(start, tokenizer.place());
    }
  } catch (const BadText&) {
    split.broken = true;  // the reader will meet the fault again, and report it
  }
  return split;
}

struct Width {
  std::size_t fields = 1;  // the most frequent number of fields, other than one
  double share = 0;        // the fraction of the records that have it
};

Width CommonestWidth(const Sample& split) {
  std::map<std::size_t, std::size_t> counts;
  for (const Record& record : split.records) ++counts[record.size()];
  // R quotes its header, and has no name there for the row names.
  if (const auto& records = split.records;
      records.size() > 1 && split.IsQuoted(0) && records[0].size() + 1 == records[1].size()) {
    --counts[records[0].size()];
    ++counts[records[1].size()];
  }
  const auto total = static_cast<double>(split.records.size() + (split.broken ? 1 : 0));
  Width best;
  for (const auto& [fields, count] : counts) {
    const double share = static_cast<double>(count) / total;
    if (fields > 1 && share > best.share) best = {fields, share};
  }
  return best;
}

// The table's width is the most frequent one, unless those rows are merely short: a fifth of the
// records are wider, and the first of them has a word in each field, as a header does.
std::size_t TableWidth(const Sample& split) {
  const Width commonest = CommonestWidth(split);
  if (commonest.share <= kLeastShare) return 1;
  const auto is_text = [](const std::string& cell) {
    return !cell.empty() && TypeOfCell(cell) == ColumnProfile::Type::kText;
  };
  const auto wider = std::ranges::find_if(
      split.records, [&](const Record& record) { return record.size() > commonest.fields; });
  if (wider == split.records.end() || !std::ranges::all_of(*wider, is_text)) {
    return commonest.fields;
  }
  const auto count = std::ranges::count(split.records, wider->size(), std::ranges::size);
  return count >= 3 && 5 * count >= std::ssize(split.records) ? wider->size() : commonest.fields;
}

// Chooses the dialect under which the most records agree on their width. In a tie the rarer
// delimiter wins, since commas and spaces also turn up inside cells.
Dialect GuessDialect(std::string_view text, bool complete, const ReadOptions& options) {
  const std::string delimiters = options.delimiter ? std::string{*options.delimiter} : "\t;|, ";
  Dialect best{options.delimiter.value_or(','), options.quotes.value_or(true)};
  double best_share = kLeastShare;

  for (const char delimiter : delimiters) {
    Dialect dialect{delimiter, options.quotes.value_or(true)};
    Sample split = Split(text, complete, dialect);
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

// NumPy writes its header as a comment, whose mark is then a field of its own.
void Uncomment(Record& record, std::size_t fields) {
  if (record.size() == fields + 1 && record[0] == "#") record.erase(record.begin());
}

void TakeSample(std::span<const Record> rows, SniffResult& sniffed) {
  sniffed.sample_rows = rows.size();
  sniffed.sample.resize(sniffed.top.fields);
  DecimalMarkVote all;
  for (std::size_t field = 0; field < sniffed.top.fields; ++field) {
    TextColumn& cells = sniffed.sample[field];
    DecimalMarkVote own;
    for (const Record& row : rows) {
      if (field >= row.size()) continue;
      cells.Add(row[field]);
      own.Add(row[field]);
    }
    sniffed.decimals.push_back(own.Winner());
    const std::optional<OrderVote> dates = VoteOfDates(cells, {});
    sniffed.date_orders.push_back(dates ? dates->Winner() : std::nullopt);
    if (own.Winner() && CellCounts::Of(cells, {}).MostlyNumbers()) all.Add(own);
  }
  sniffed.decimal = all.Winner();
}

std::string_view AfterLines(std::string_view text, std::size_t lines) {
  for (; lines > 0 && !text.empty(); --lines) text.remove_prefix(AfterLineEnd(text, 0));
  return text;
}

}  // namespace

SniffResult Sniff(std::string_view text, bool complete, const ReadOptions& options,
                  const ExpectedSchema& expected) {
  std::string_view body = AfterLines(text, options.skip.value_or(0));
  ReadOptions known = options;
  if (body.starts_with("sep=") && body.size() > 5 && !IsLineEnd(body[4]) && IsLineEnd(body[5])) {
    known.delimiter = options.delimiter.value_or(body[4]);  // Excel's way to name the delimiter
    body = AfterLines(body, 1);
  }

  // If the file is just the one expected column, then commas and spaces belong to the cells.
  if (expected.names.size() == 1 &&
      Trim(body.substr(0, body.find_first_of("\r\n"))) == expected.names[0]) {
    known.delimiter = options.delimiter.value_or('\t');
  }

  SniffResult sniffed;
  sniffed.dialect = GuessDialect(body, complete, known);
  Sample split = Split(body, complete, sniffed.dialect);
  const std::span<const Record> records = split.records;
  const std::size_t width = TableWidth(split);
  if (body.starts_with("# ") && !records.empty()) Uncomment(split.records[0], width);
  std::vector<std::string> missing = options.missing;
  if (expected.like) Append(missing, expected.like->style.missing);
  sniffed.profile = ColumnProfile(records, width, std::move(missing));
  sniffed.top = FindHeaders(split, width, sniffed.profile, options, expected);
  const HeaderLayout& top = sniffed.top;
  sniffed.title_lines = std::ranges::count_if(records.first(top.titles), CountFilled);
  if (top.fields > kMostFields) return sniffed;

  const auto end_of = [&](std::size_t count) -> std::size_t {
    return (count > 0 ? split.texts[count - 1].end() : body.begin()) - text.begin();
  };
  for (const std::string_view line :
       std::span(split.texts).subspan(top.titles, top.headers.size())) {
    sniffed.header_texts.emplace_back(line.substr(0, line.find_last_not_of("\r\n") + 1));
  }
  sniffed.header_end = end_of(top.titles + (top.headers.empty() ? 0 : 1));
  sniffed.rows_start = end_of(top.titles + top.headers.size());
  TakeSample(records.subspan(top.titles + top.headers.size()), sniffed);
  return sniffed;
}

}  // namespace lamella
