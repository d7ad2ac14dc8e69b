#include "data/parse/numbers.h"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <unordered_map>
#include <utility>

#include "base/fail.h"
#include "base/strings.h"
#include "base/value_range.h"
#include "data/bad_row.h"
#include "data/parse/units.h"

namespace lamella {
namespace {

using namespace std::string_view_literals;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

constexpr std::array kMissingSpellings = {
    "na"sv,   "n/a"sv,  "n.a."sv,    "#n/a"sv, "<na>"sv, "nan"sv,    "-nan"sv,
    "null"sv, "none"sv, "missing"sv, "nil"sv,  "#na"sv,  "(null)"sv, "(blank)"sv,
    "\\n"sv,  "?"sv,    "."sv,       "-"sv,    "--"sv,   "–"sv,      "—"sv};
constexpr std::array<std::pair<std::string_view, std::string_view>, 9> kBooleans = {
    {{"false", "true"},
     {"no", "yes"},
     {"f", "t"},
     {"n", "y"},
     {"0", "1"},
     {"off", "on"},
     {"falsch", "wahr"},
     {"faux", "vrai"},
     {"falso", "verdadero"}}};
constexpr std::array kSpaces = {" "sv, "\u00a0"sv, "\u202f"sv, "\u2009"sv};
constexpr std::array kApostrophes = {"'"sv, "’"sv};
constexpr std::array kMinuses = {"-"sv, "−"sv};

// TakePrefix and TakeSuffix remove one of `marks` from an end of `text`, and say whether they did.
bool TakePrefix(std::string_view& text, std::span<const std::string_view> marks) {
  const auto mark = std::ranges::find_if(marks, [&](auto m) { return text.starts_with(m); });
  if (mark != marks.end()) text.remove_prefix(mark->size());
  return mark != marks.end();
}

bool TakeSuffix(std::string_view& text, std::span<const std::string_view> marks) {
  const auto mark = std::ranges::find_if(marks, [&](auto m) { return text.ends_with(m); });
  if (mark != marks.end()) text.remove_suffix(mark->size());
  return mark != marks.end();
}

std::string_view TakeDigits(std::string_view& text) {
  const auto count =
      static_cast<std::size_t>(std::ranges::find_if_not(text, IsDigit) - text.begin());
  const std::string_view digits = text.substr(0, count);
  text.remove_prefix(count);
  return digits;
}

// Takes the whole part of a number, and returns it without the marks that separate thousands.
std::optional<std::string> TakeWholePart(std::string_view& text, std::string_view separator) {
  std::string digits(TakeDigits(text));
  const bool may_group = !digits.empty() && digits.size() <= 3 && digits[0] != '0';
  while (TakePrefix(text, std::array{separator}) || TakePrefix(text, kSpaces) ||
         TakePrefix(text, kApostrophes)) {
    const std::string_view group = TakeDigits(text);
    if (!may_group || group.size() != 3) return std::nullopt;
    digits += group;
  }
  return digits;
}

std::optional<double> ParsePlain(std::string_view text, DecimalMark mark) {
  const fast_float::parse_options options(fast_float::chars_format::general,
                                          mark == DecimalMark::kPoint ? '.' : ',');
  double value = 0;
  const char* end = text.data() + text.size();
  const auto result = fast_float::from_chars_advanced(text.data(), end, value, options);
  if (result.ec != std::errc() || result.ptr != end || !std::isfinite(value)) return std::nullopt;
  return value;
}

// Parses a number that is written for people, such as $1,200, (35) or 12.5 %.
std::optional<double> ParseFormatted(std::string_view cell, DecimalMark mark) {
  if (std::ranges::none_of(cell, IsDigit)) {
    const bool accountants_zero = TakePrefix(cell, kCurrencies) && Trim(cell) == "-";
    return accountants_zero ? std::optional(0.0) : std::nullopt;
  }
  cell = Trim(cell);
  TakePrefix(cell, kSpaces);
  TakeSuffix(cell, kSpaces);
  bool negative = cell.starts_with('(') && cell.ends_with(')');
  if (negative) cell = cell.substr(1, cell.size() - 2);
  if (!negative && !TakePrefix(cell, std::array{"+"sv})) negative = TakePrefix(cell, kMinuses);
  if (TakePrefix(cell, kCurrencies)) {
    TakePrefix(cell, kSpaces);
    negative = negative || TakePrefix(cell, kMinuses);
  }
  const bool per_cent = TakeSuffix(cell, std::array{"%"sv});
  if (per_cent || TakeSuffix(cell, kCurrencies)) TakeSuffix(cell, kSpaces);
  negative = negative || TakeSuffix(cell, kMinuses);

  const auto whole = TakeWholePart(cell, mark == DecimalMark::kPoint ? "," : ".");
  if (!whole || cell.starts_with('-')) return std::nullopt;
  // Shifting the exponent rounds only once, so 12.3% gives exactly the same double as 0.123.
  const bool shifts = per_cent && cell.find_first_of("eE") == std::string_view::npos;
  const auto value = ParsePlain(*whole + std::string(cell) + (shifts ? "e-2" : ""), mark);
  if (!value) return std::nullopt;
  return (negative ? -*value : *value) / (per_cent && !shifts ? 100 : 1);
}

bool EqualsIgnoringCase(std::string_view cell, std::string_view lower_case) {
  return std::ranges::equal(Trim(cell), lower_case, {}, AsciiLower);
}

// Whether a cell is an infinity or a spreadsheet's error value.
bool IsFailedNumber(std::string_view cell) {
  constexpr std::array kFailures = {"#div/0!"sv, "#value!"sv, "#ref!"sv,    "#num!"sv, "#name?"sv,
                                    "#null!"sv,  "inf"sv,     "infinity"sv, "∞"sv};
  TakePrefix(cell, std::array{"+"sv, "-"sv});
  return std::ranges::any_of(
      kFailures, [&](std::string_view failure) { return EqualsIgnoringCase(cell, failure); });
}

// Tries the style's decimal mark, and then the other one.
ParsedCell ParseUnderEitherMark(std::string_view cell, const NumberStyle& style) {
  using enum ParsedCell::Kind;
  const DecimalMark mark = style.decimal.value_or(DecimalMark::kPoint);
  const DecimalMark other = mark == DecimalMark::kPoint ? DecimalMark::kComma : DecimalMark::kPoint;
  std::optional<double> value = ParseNumber(cell, mark);
  if (value && !style.decimal &&
      cell.find_first_of(style.doubts_point ? ",." : ",") != std::string_view::npos &&
      ParseNumber(cell, other)) {
    return {kAmbiguous, kNan};
  }
  if (!value) value = ParseNumber(cell, other);
  return value ? ParsedCell{kNumber, *value} : ParsedCell{kWord, kNan};
}

// A cell such as <1 is below a limit of detection. Half of the limit is the usual estimate.
ParsedCell ParseNumberOrBound(std::string_view cell, const NumberStyle& style) {
  if (!TakePrefix(cell, std::array{"<="sv, "<"sv, "≤"sv})) return ParseUnderEitherMark(cell, style);
  const ParsedCell limit = ParseUnderEitherMark(cell, style);
  if (limit.kind != ParsedCell::Kind::kNumber) return limit;
  return limit.value > 0 ? ParsedCell{limit.kind, limit.value / 2, true}
                         : ParsedCell{ParsedCell::Kind::kWord, kNan};
}

ParsedCell ParseInUnit(std::string_view cell, const NumberStyle& style) {
  const std::optional<NumberWithUnit> split = style.unit.empty() ? std::nullopt : SplitUnit(cell);
  if (!split || split->unit.empty()) return ParseNumberOrBound(cell, style);
  if (split->unit != style.unit) return {ParsedCell::Kind::kWord, kNan};
  return ParseNumberOrBound(split->number, style);
}

void RequireUnit(const Table& table, const Column& column, const std::string& found,
                 const std::string& wanted) {
  if (found.empty() || found == wanted || (wanted.empty() && IsSymbolUnit(found))) return;
  Fail("{}: column {} is in {}, but the model was trained on {}; convert the column",
       table.source().name, Quoted(column.name), Quoted(found),
       wanted.empty() ? "numbers without a unit" : Quoted(wanted));
}

// Returns a shared_ptr that points to an object without owning it.
template <class T>
std::shared_ptr<const T> Borrowed(const T* existing) {
  return {std::shared_ptr<void>(), existing};
}

}  // namespace

bool IsMissingValue(std::string_view cell, std::span<const std::string> extra) {
  cell = Trim(cell);
  const auto spells = [&](std::string_view spelling) { return EqualsIgnoringCase(cell, spelling); };
  return cell.empty() || cell == "NaT" || std::ranges::any_of(kMissingSpellings, spells) ||
         std::ranges::find(extra, cell) != extra.end();
}

std::vector<std::string_view> UsualWords() {
  std::vector<std::string_view> words = {"", "NaT", "NaN"};
  words.insert(words.end(), kMissingSpellings.begin(), kMissingSpellings.end());
  for (const auto& [no, yes] : kBooleans) words.insert(words.end(), {no, yes});
  return words;
}

std::optional<double> ParseNumber(std::string_view cell, DecimalMark mark) {
  if (const auto plain = ParsePlain(cell, mark)) return plain;
  constexpr std::string_view kStartOfWideForm = "\xEF\xBC";
  const bool full_width = cell.find(kStartOfWideForm) != std::string_view::npos;
  return full_width ? ParseFormatted(Plain(cell), mark) : ParseFormatted(cell, mark);
}

std::optional<bool> ParseBoolean(std::string_view cell) {
  for (const auto& [no, yes] : kBooleans) {
    if (EqualsIgnoringCase(cell, no)) return false;
    if (EqualsIgnoringCase(cell, yes)) return true;
  }
  return std::nullopt;
}

ParsedCell ParseCell(std::string_view cell, const NumberStyle& style) {
  using enum ParsedCell::Kind;
  ParsedCell parsed = ParseInUnit(cell, style);
  if (parsed.kind == kAmbiguous) return parsed;
  if (const auto boolean =
          parsed.kind == kWord && style.truths ? ParseBoolean(cell) : std::nullopt) {
    parsed = {kNumber, *boolean ? 1.0 : 0.0};
  }
  const auto is_same = [&](const std::string& spelling) {
    return spelling == Trim(cell) ||
           ParseNumber(spelling, style.decimal.value_or(DecimalMark::kPoint)) == parsed.value;
  };
  const bool is_missing = parsed.kind == kWord ? IsMissingValue(cell, style.missing)
                                               : std::ranges::any_of(style.missing, is_same);
  return is_missing ? ParsedCell{kMissing, kNan} : parsed;
}

void ParsedCell::CountIn(NumberColumn& column, std::size_t row, std::string_view text) const {
  if (kind == Kind::kWord) column.strays.Add(row, text);
  if (kind == Kind::kAmbiguous) column.ambiguous.Add(row, text);
  if (is_bound) column.bounds.Add(row, text);
}

void DecimalMarkVote::Add(std::string_view cell) {
  if (cell.find_first_of(".,") == std::string_view::npos) return;
  if (const std::optional<NumberWithUnit> split = SplitUnit(cell)) cell = split->number;
  lead_of_point_ += ParseNumber(cell, DecimalMark::kPoint) ? 1 : 0;
  lead_of_point_ -= ParseNumber(cell, DecimalMark::kComma) ? 1 : 0;
}

std::optional<DecimalMark> DecimalMarkVote::Winner() const {
  if (lead_of_point_ == 0) return std::nullopt;
  return lead_of_point_ > 0 ? DecimalMark::kPoint : DecimalMark::kComma;
}

std::vector<std::size_t> CountCategories(const TextColumn& column, const NumberColumn* weights) {
  std::vector<std::size_t> counts(column.levels.size());
  for (std::size_t row = 0; row < column.codes.size(); ++row) {
    if (weights == nullptr || weights->values[row] != 0) ++counts[column.codes[row]];
  }
  return counts;
}

CellCounts CellCounts::Of(const TextColumn& column, NumberStyle style,
                          const NumberColumn* weights) {
  const std::vector<std::size_t> counts = CountCategories(column, weights);
  const UnitVote units(column, style.missing, counts);
  style.unit = units.Winner();
  CellCounts cell_counts{.has_units = units.HasUnits(),
                         .mixes_percentages = units.MixesPercentages()};
  Tally bounds;
  double largest_bound = 0;  // as it is parsed, which is half of what was written
  ValueRange exact;          // of the other numbers
  for (std::size_t code = 0; code < counts.size(); ++code) {
    const std::string_view spelling = column.levels[code];
    const ParsedCell cell = ParseCell(spelling, style);
    const bool word = cell.kind == ParsedCell::Kind::kWord;
    if (cell.kind == ParsedCell::Kind::kMissing || counts[code] == 0) continue;
    if (word && IsFailedNumber(spelling)) continue;
    if (word) {
      cell_counts.has_booleans |= ParseBoolean(spelling).has_value();
      cell_counts.evidence.AddWord(spelling, counts[code]);
    } else {
      cell_counts.evidence.AddNumber(spelling, cell.value, counts[code]);
    }
    if (cell.is_bound) {
      largest_bound = std::max(largest_bound, cell.value);
    } else if (!word) {
      exact.Add(cell.value);
    }
    Tally& number_tally = cell.is_bound ? bounds : cell_counts.numbers;
    Tally& tally = word ? cell_counts.words : number_tally;
    tally.cells += counts[code];
    ++tally.distinct;
  }
  // Bounds are the names of ranges, and so words, if the column has no other numbers, or if halving
  // one would move it further than those spread, as with <18 among 18 to 21.
  Tally& tally = largest_bound > exact.high - exact.low ? cell_counts.words : cell_counts.numbers;
  tally.cells += bounds.cells;
  tally.distinct += bounds.distinct;
  return cell_counts;
}

bool CellCounts::MostlyNumbers() const {
  if (mixes_percentages || evidence.ShowsCodes() || evidence.ShowsLists()) return false;
  if (words.cells == 0) return true;
  if (has_booleans && numbers.distinct <= 2) return false;
  // Few distinct numbers beside a recurring word, as in 0, 1, 2, 3+, are codes.
  if (numbers.distinct <= kFewNumbers) return words.cells == 1 && numbers.cells >= 4;
  return words.distinct <= 2 || words.cells * 9 <= numbers.cells;
}

NumberColumn ToNumbers(const TextColumn& column, NumberStyle style,
                       const std::optional<std::string>& unit) {
  style.unit = unit ? *unit : UnitVote(column, style.missing).Winner();
  DecimalMarkVote vote;
  for (std::size_t i = 0; i < column.levels.size(); ++i) vote.Add(column.levels[i]);
  if (vote.Winner()) style.decimal = vote.Winner();
  std::vector<ParsedCell> levels(column.levels.size());
  for (std::size_t i = 0; i < levels.size(); ++i) levels[i] = ParseCell(column.levels[i], style);
  NumberColumn numbers{.unit = style.unit};
  for (std::size_t row = 0; row < column.codes.size(); ++row) {
    const ParsedCell& cell = levels[column.codes[row]];
    numbers.values.push_back(cell.value);
    const bool plain = cell.kind == ParsedCell::Kind::kNumber && !cell.is_bound;
    if (!plain) cell.CountIn(numbers, row, column[row]);
  }
  return numbers;
}

bool IsEmpty(const Column& column) {
  if (const auto* text = std::get_if<TextColumn>(&column.cells)) {
    const CellCounts cell_counts = CellCounts::Of(*text, {});
    return cell_counts.numbers.cells + cell_counts.words.cells == 0;
  }
  const auto* numbers = std::get_if<NumberColumn>(&column.cells);
  if (numbers == nullptr || numbers->strays.count + numbers->ambiguous.count > 0) return false;
  for (std::size_t row = 0; row < numbers->values.size(); ++row) {
    if (!std::isnan(numbers->values[row])) return false;
  }
  return true;
}

std::string NumberToString(double number) {
  return std::isnan(number) ? "" : fmt::format("{}", number);
}

std::shared_ptr<const NumberColumn> AsNumbers(const Table& table, const Column& column,
                                              std::span<const std::string> missing, bool booleans,
                                              const std::optional<std::string>& unit) {
  NumberStyle style = table.source().habits.style;
  style.truths = booleans;
  const auto applied = [&](const std::string& spelling) {
    return std::ranges::count(style.missing, spelling) > 0;
  };
  auto numbers = Borrowed(std::get_if<NumberColumn>(&column.cells));
  if (numbers && unit) RequireUnit(table, column, numbers->unit, *unit);
  if (std::holds_alternative<TextColumn>(column.cells) || !std::ranges::all_of(missing, applied)) {
    style.missing.insert(style.missing.end(), missing.begin(), missing.end());
    numbers = std::make_shared<NumberColumn>(ToNumbers(*AsText(table, column), style, unit));
  }
  if (!numbers) {
    Fail("{}: {} has many values in each row, but is needed as a single column",
         table.source().name, Quoted(column.name));
  }
  if (const Strays& cells = numbers->ambiguous; cells.count > 0) {
    throw BadRow(table, cells.first_row,
                 "{} in column {} is ambiguous; name the mark that starts the decimals with "
                 "--decimal point or --decimal comma",
                 Quoted(cells.words[0]), Quoted(column.name));
  }
  return numbers;
}

std::shared_ptr<const TextColumn> AsText(const Table& table, const Column& column) {
  if (const auto* text = std::get_if<TextColumn>(&column.cells)) return Borrowed(text);
  const std::shared_ptr<const NumberColumn> numbers = AsNumbers(table, column);
  auto text = std::make_shared<TextColumn>();
  std::unordered_map<std::uint64_t, std::uint32_t> codes;  // each value is formatted once
  for (std::size_t row = 0; row < numbers->values.size(); ++row) {
    const double value = numbers->values[row];
    const auto [known, is_new] = codes.try_emplace(std::bit_cast<std::uint64_t>(value));
    if (is_new) known->second = text->levels.Add(NumberToString(value));
    text->codes.push_back(known->second);
  }
  return text;
}

}  // namespace lamella
