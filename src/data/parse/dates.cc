#include "data/parse/dates.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <set>
#include <string>

#include "base/strings.h"
#include "data/parse/numbers.h"

namespace lamella {
namespace {

using namespace std::string_view_literals;
using enum DateOrder;

constexpr std::array kOrders = {kDayFirst, kMonthFirst, kYearFirst};
constexpr std::array kMonths = {"january"sv,   "february"sv, "march"sv,    "april"sv,
                                "may"sv,       "june"sv,     "july"sv,     "august"sv,
                                "september"sv, "october"sv,  "november"sv, "december"sv};
constexpr std::array kWeekdays = {"monday"sv, "tuesday"sv,  "wednesday"sv, "thursday"sv,
                                  "friday"sv, "saturday"sv, "sunday"sv};
constexpr std::array kFillers = {"t"sv, "at"sv, "of"sv, "st"sv, "nd"sv, "rd"sv, "th"sv, "utc"sv};
constexpr std::array kSeparators = {":"sv, "-"sv,  "/"sv,  "."sv, ","sv,
                                    " "sv, "年"sv, "月"sv, "日"sv};
constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyz";

// Takes the longest run of these characters from the start of the text.
std::string_view TakeRun(std::string_view& text, std::string_view characters) {
  const std::string_view run = text.substr(0, text.find_first_not_of(characters));
  text.remove_prefix(run.size());
  return run;
}

bool Take(std::string_view& text, std::string_view prefix) {
  const bool found = text.starts_with(prefix);
  if (found) text.remove_prefix(prefix.size());
  return found;
}

// Returns the value of the digits, or -1 unless there are from `fewest` to `most` of them.
int ValueOf(std::string_view digits, std::size_t fewest, std::size_t most) {
  int value = -1;
  if (digits.size() >= fewest && digits.size() <= most) {
    std::from_chars(digits.data(), digits.data() + digits.size(), value);
  }
  return value;
}

// Returns the position, from 1, of the name that starts with `word`, or 0. The word needs at least
// three letters.
int NumberAmong(std::span<const std::string_view> names, std::string_view word) {
  const auto name = std::ranges::find_if(names, [&](auto own) { return own.starts_with(word); });
  return word.size() >= 3 && name != names.end() ? static_cast<int>(name - names.begin()) + 1 : 0;
}

// The hours ahead of UTC. IST may be India's, Ireland's or Israel's, so such a time is left as its
// clock showed it.
constexpr auto kZones = std::to_array<std::pair<std::string_view, double>>(
    {{"z", 0},      {"utc", 0},     {"gmt", 0},   {"wet", 0},   {"west", 1},  {"bst", 1},
     {"cet", 1},    {"cest", 2},    {"mez", 1},   {"mesz", 2},  {"eet", 2},   {"eest", 3},
     {"msk", 3},    {"wat", 1},     {"sast", 2},  {"eat", 3},   {"pkt", 5},   {"ist", 0},
     {"wib", 7},    {"hkt", 8},     {"sgt", 8},   {"awst", 8},  {"jst", 9},   {"kst", 9},
     {"acst", 9.5}, {"acdt", 10.5}, {"aest", 10}, {"aedt", 11}, {"nzst", 12}, {"nzdt", 13},
     {"nst", -3.5}, {"ndt", -2.5},  {"brt", -3},  {"ast", -4},  {"adt", -3},  {"est", -5},
     {"edt", -4},   {"cst", -6},    {"cdt", -5},  {"mst", -7},  {"mdt", -6},  {"pst", -8},
     {"pdt", -7},   {"akst", -9},   {"akdt", -8}, {"hst", -10}});

// Takes a name such as UTC or EST, if there is one, and returns its seconds ahead of UTC.
std::optional<int> TakeZoneName(std::string_view& text) {
  const std::string_view word = text.substr(0, text.find_first_not_of(kLetters));
  const auto* const zone = std::ranges::find(kZones, word, [](auto own) { return own.first; });
  if (zone == kZones.end()) return std::nullopt;
  text.remove_prefix(word.size());
  return static_cast<int>(3600 * zone->second);
}

// Takes an offset such as +02:00, -0500 or +1, and returns its seconds. Requires the sign.
std::optional<int> TakeOffset(std::string_view& text) {
  const int sign = text[0] == '-' ? -1 : 1;
  text.remove_prefix(1);
  const std::string_view digits = TakeRun(text, kDigits);
  const int hours = ValueOf(digits.substr(0, digits.size() == 4 ? 2 : 3), 1, 2);
  const int minutes = digits.size() == 4 ? ValueOf(digits.substr(2), 2, 2)
                      : Take(text, ":")  ? ValueOf(TakeRun(text, kDigits), 2, 2)
                                         : 0;
  if (hours < 0 || hours > 14 || minutes < 0 || minutes > 59) return std::nullopt;
  return sign * 60 * (60 * hours + minutes);
}

// Whether the rest of a cell only describes its zone, as EST, (CET) and [Europe/Paris] do.
bool DescribesZone(std::string_view rest) {
  rest = Trim(rest);
  if (rest.starts_with('[')) return rest.ends_with(']');
  if (rest.starts_with('(')) return rest.ends_with(')');
  return rest.size() >= 3 && rest.find_first_not_of("abcdefghijklmnopqrstuvwxyz/_") == rest.npos;
}

// Takes a name, an offset, both or neither, and returns the seconds ahead of UTC. The offset wins.
std::optional<int> TakeZone(std::string_view& text) {
  TakeRun(text, " ");
  std::optional<int> zone = TakeZoneName(text).value_or(0);
  const bool has_offset = text.find_first_of("+-") == 0;
  if (has_offset) zone = TakeOffset(text);
  if ((has_offset || text.starts_with('[')) && DescribesZone(text)) text = "";
  return zone;
}

// Takes the rest of a time that starts with `digits`. Those are the hour, or else HHMM or HHMMSS as
// in ISO 8601's basic form. Returns the seconds since midnight in UTC. A duration may pass a day.
std::optional<Timestamp> TakeTime(std::string_view digits, std::string_view& text) {
  int hour = ValueOf(digits.substr(0, 2), 1, 2);
  const auto next_part = [&](std::size_t start) {
    if (digits.size() > start) return ValueOf(digits.substr(start, 2), 2, 2);
    return Take(text, ":") ? ValueOf(TakeRun(text, kDigits), 2, 2) : 0;
  };
  const int minute = next_part(2);
  const int second = next_part(4);
  double fraction = 0;
  if (text.find_first_of(".,") == 0 && text.find_first_of(kDigits) == 1) {
    text.remove_prefix(1);
    fraction = *ParseNumber(fmt::format(".{}", TakeRun(text, kDigits)), DecimalMark::kPoint);
  }
  TakeRun(text, " ");
  const bool after_noon = Take(text, "pm") || Take(text, "p.m.");
  if (after_noon || Take(text, "am") || Take(text, "a.m.")) {
    hour = hour < 0 || hour > 12 ? -1 : hour % 12 + (after_noon ? 12 : 0);
  }
  const std::optional<int> zone = TakeZone(text);
  if (!zone || std::min({hour, minute, second}) < 0 || minute > 59 || second > 60) {
    return std::nullopt;
  }
  return Timestamp{60 * (60 * hour + minute) + second - *zone + fraction, false, *zone};
}

// The parts of a cell, before its order is known.
struct Pieces {
  std::array<std::string_view, 3> numbers;
  std::size_t count = 0;
  int month = 0;                    // from 1 if the month is named, and otherwise 0
  std::string_view separator;       // the character after the first number
  std::optional<double> week_date;  // the seconds at the start of a day such as 2024-W01-7
  std::optional<Timestamp> time;

  [[nodiscard]] bool HasWholeDate() const {
    return week_date || count == 3 || (count == 1 && numbers[0].size() == 8);
  }
};

// Takes an ISO week date, such as 2024-W01-7 or 2024W017. A week alone stands for its Monday.
std::optional<double> TakeWeekDate(std::string_view& text) {
  namespace chrono = std::chrono;
  std::string_view rest = text;
  const int year = ValueOf(TakeRun(rest, kDigits), 4, 4);
  if (year < 1600 || year >= 2200 || !(Take(rest, "-w") || Take(rest, "w"))) return std::nullopt;
  const std::string_view digits = TakeRun(rest, kDigits);
  const int week = ValueOf(digits.substr(0, 2), 2, 2);
  const int weekday = digits.size() > 2 ? ValueOf(digits.substr(2), 1, 1)
                      : Take(rest, "-") ? ValueOf(TakeRun(rest, kDigits), 1, 1)
                                        : 1;
  // A week belongs to the year of its Thursday.
  const chrono::sys_days first(chrono::year(year) / chrono::January / chrono::Thursday[1]);
  const chrono::sys_days thursday = first + chrono::weeks(week - 1);
  if (chrono::year_month_day(thursday).year() != chrono::year(year) || weekday < 1 || weekday > 7) {
    return std::nullopt;
  }
  text = rest;
  return StartOf(thursday + chrono::days(weekday - 4));
}

// Whether some digits of a cell are a time without a colon after its date, as in 2024-01-07T01.
bool IsBasicTime(std::string_view digits, const Pieces& pieces) {
  if (!pieces.HasWholeDate() || digits.size() > 6 || digits.size() % 2 != 0) return false;
  const char before = digits.data()[-1];
  return (before == 't' || before == ' ') && ValueOf(digits.substr(0, 2), 2, 2) <= 24;
}

// AddDigits and AddWord return false for a part that no date can have.

bool AddDigits(std::string_view digits, std::string_view& rest, Pieces& pieces) {
  const std::string_view after = Trim(rest);
  const bool hour = rest.starts_with(':') || after.starts_with("am") || after.starts_with("pm");
  if (!pieces.time && ((hour && digits.size() <= 2) || IsBasicTime(digits, pieces))) {
    pieces.time = TakeTime(digits, rest);
    return pieces.time.has_value();
  }
  if (pieces.count == pieces.numbers.size()) return false;
  if (pieces.count == 0) pieces.separator = rest.substr(0, 1);
  pieces.numbers.at(pieces.count++) = digits;
  return true;
}

bool AddWord(std::string_view word, Pieces& pieces) {
  if (NumberAmong(kWeekdays, word) > 0 || std::ranges::count(kFillers, word) > 0) return true;
  return std::exchange(pieces.month, NumberAmong(kMonths, word)) == 0 && pieces.month > 0;
}

// Whether the text is a range such as 08:00-09:00 or 9:30-11, whose end would otherwise pass for an
// offset from UTC.
bool IsTimeRange(std::string_view text) {
  const std::string_view start = TakeRun(text, "0123456789:");
  TakeRun(text, " apm.");
  return std::ranges::count(start, ':') <= 1 && start.size() <= 5 && Take(text, "-") &&
         TakeRun(text, kDigits).size() <= 2;
}

std::optional<Pieces> Split(std::string_view text, bool ranges_as_offsets = false) {
  const std::string_view whole = text;
  Pieces pieces;
  pieces.week_date = TakeWeekDate(text);
  while (!text.empty()) {
    if (const std::string_view digits = TakeRun(text, kDigits); !digits.empty()) {
      if (!AddDigits(digits, text, pieces)) return std::nullopt;
    } else if (const std::string_view word = TakeRun(text, kLetters); !word.empty()) {
      if (!AddWord(word, pieces)) return std::nullopt;
    } else if (std::ranges::none_of(kSeparators, [&](auto mark) { return Take(text, mark); })) {
      return std::nullopt;
    }
  }
  const bool time_alone = pieces.time && pieces.count == 0 && !pieces.week_date;
  return time_alone && !ranges_as_offsets && IsTimeRange(whole) ? std::nullopt
                                                                : std::optional(pieces);
}

// Two digits are a year from 1969 to 2068, as in POSIX.
std::optional<double> SecondsAt(std::string_view year, int month, std::string_view day) {
  int years = year.size() == 4 ? ValueOf(year, 4, 4) : ValueOf(year, 2, 2);
  if (year.size() == 2) years += years < 69 ? 2000 : 1900;
  const int days = ValueOf(day, 1, 2);
  if (years < 1000 || month < 1 || days < 1) return std::nullopt;
  const auto date = std::chrono::year(years) / month / days;
  if (!date.ok()) return std::nullopt;
  return StartOf(date);
}

std::optional<double> DateOf(const Pieces& pieces, DateOrder order) {
  const auto& [a, b, c] = pieces.numbers;
  const auto month = [](std::string_view digits) { return ValueOf(digits, 1, 2); };
  if (pieces.month > 0) {
    if (pieces.count == 1 && a.size() == 4) return SecondsAt(a, pieces.month, "1");
    if (pieces.count != 2) return std::nullopt;
    const bool year_first = a.size() == 4 || (order == kYearFirst && b.size() < 4);
    return year_first ? SecondsAt(a, pieces.month, b) : SecondsAt(b, pieces.month, a);
  }
  if (pieces.count == 1 && a.size() == 8) {
    return SecondsAt(a.substr(0, 4), month(a.substr(4, 2)), a.substr(6));
  }
  // With a point, a comma, a colon or a space between them, two numbers are more likely one number.
  const bool of_number = pieces.separator.find_first_of(", :") == 0;
  if (pieces.count == 2 && !of_number && pieces.separator != ".") {
    const auto is_year = [](std::string_view digits) {
      return ValueOf(digits, 4, 4) >= 1600 && ValueOf(digits, 4, 4) < 2200;
    };
    if (is_year(a)) return SecondsAt(a, month(b), "1");
    if (is_year(b)) return SecondsAt(b, month(a), "1");
  }
  if (pieces.count != 3 || of_number) return std::nullopt;
  if (a.size() == 4) return SecondsAt(a, month(b), c);
  // A cell such as 1.2.10 is a version number.
  if (pieces.separator == "." && c.size() == 2 && a.size() + b.size() < 4) return std::nullopt;
  if (order == kYearFirst) return SecondsAt(a, month(b), c);
  return order == kDayFirst ? SecondsAt(c, month(b), a) : SecondsAt(c, month(a), b);
}

std::optional<Timestamp> TimestampOf(const Pieces& pieces, DateOrder order) {
  const bool has_calendar_date = pieces.count > 0 || pieces.month > 0;
  if (!has_calendar_date && !pieces.week_date) return pieces.time;
  if (has_calendar_date && pieces.week_date) return std::nullopt;
  const std::optional<double> date = has_calendar_date ? DateOf(pieces, order) : pieces.week_date;
  if (!date) return std::nullopt;
  const Timestamp time = pieces.time.value_or(Timestamp{});
  return Timestamp{*date + time.seconds, true, time.zone};
}

bool NeedsOrder(const Pieces& pieces) {
  const auto& [a, b, c] = pieces.numbers;
  return pieces.month > 0 ? pieces.count == 2 && a.size() < 4 && b.size() < 4
                          : pieces.count == 3 && a.size() < 4;
}

// Normalises a cell for parsing. The result is empty if the cell is too long to be a date.
std::string InLowerCase(std::string_view cell) {
  constexpr std::size_t kLongest = 100;
  if (cell.size() > kLongest) return "";
  std::string text = Plain(cell);
  for (char& c : text) c = AsciiLower(c);
  return text;
}

// Whether a column has ranges such as 2024-01-07 08:00-09:00. One such cell alone is a time with an
// offset from UTC. But a time zone has at most two offsets, and they would not always be later than
// the time.
bool HoldsTimeRanges(const TextColumn& column) {
  std::set<int> ends;
  for (std::size_t code = 0; code < column.levels.size(); ++code) {
    const std::optional<Timestamp> timestamp = ParseTimestamp(column.levels[code], kDayFirst);
    if (!timestamp) continue;
    const double start = std::fmod(timestamp->seconds + timestamp->zone, 86'400);
    if (start <= 0 || start >= -timestamp->zone) return false;
    ends.insert(timestamp->zone);
  }
  return ends.size() > 2;
}

}  // namespace

std::optional<Timestamp> ParseTimestamp(std::string_view cell, DateOrder order,
                                        bool ranges_as_offsets) {
  const std::string text = InLowerCase(cell);
  const std::optional<Pieces> pieces = Split(text, ranges_as_offsets);
  return pieces ? TimestampOf(*pieces, order) : std::nullopt;
}

bool IsNoDate(std::string_view cell) {
  return cell.starts_with("0000-00-00") || cell.starts_with("0001-01-01") ||
         cell.starts_with("9999-12-31");
}

bool NeedsOrder(std::string_view cell) {
  const std::string text = InLowerCase(cell);
  const std::optional<Pieces> pieces = Split(text);
  return pieces && NeedsOrder(*pieces);
}

bool OrderVote::Add(std::string_view cell) {
  const std::string text = InLowerCase(cell);
  const std::optional<Pieces> pieces = Split(text);
  if (!pieces) return false;
  std::optional<Timestamp> last;
  for (std::size_t i = 0; i < kOrders.size(); ++i) {
    const std::optional<Timestamp> timestamp = TimestampOf(*pieces, kOrders.at(i));
    if (!timestamp) continue;
    ++valid_.at(i);
    ranges_.at(i).Add(timestamp->seconds);
    // Hardly anyone puts a two-digit year first, except in all-numeric dates with hyphens.
    if (kOrders.at(i) == kYearFirst && NeedsOrder(*pieces) &&
        (pieces->separator != "-" || pieces->month > 0)) {
      continue;
    }
    differ_ |= last && last->seconds != timestamp->seconds;
    last = timestamp;
    ++votes_.at(i);
  }
  return last.has_value();
}

// Mistaking days for years spreads a short period over decades. So the year probably comes first if
// that order gives a much shorter period.
bool OrderVote::FavoursShortYearFirst() const {
  constexpr double kLongTime = 15 * 365 * 86'400.0;
  const std::size_t usual = valid_[1] > valid_[0] ? 1 : 0;
  const double length = ranges_.at(usual).high - ranges_.at(usual).low;
  return valid_.at(usual) >= 3 && valid_[2] >= valid_.at(usual) && length > kLongTime &&
         2 * (ranges_[2].high - ranges_[2].low) < length;
}

std::optional<DateOrder> OrderVote::Winner() const {
  const auto* const most = std::ranges::max_element(votes_);
  const DateOrder order = kOrders.at(most - votes_.begin());
  if (std::ranges::count(votes_, *most) > 1 || (order != kYearFirst && FavoursShortYearFirst())) {
    return std::nullopt;
  }
  return order;
}

std::optional<OrderVote> VoteOfDates(const TextColumn& column, const NumberStyle& style,
                                     std::span<const std::uint32_t> counts) {
  const std::size_t most_others = std::max<std::size_t>(column.codes.size() / 10, 1);
  OrderVote vote;
  std::size_t dates = 0;
  std::size_t others = 0;
  for (std::size_t code = 0; code < column.levels.size() && others <= most_others; ++code) {
    const std::size_t count = counts.empty() ? 1 : counts[code];
    const std::string_view cell = column.levels[code];
    if (count == 0 || IsMissingValue(cell, style.missing) || IsNoDate(cell)) continue;
    (vote.Add(cell) ? dates : others) += count;
  }
  const bool few_others = others * 9 <= dates || (others == 1 && dates >= 4);
  if (dates == 0 || others > most_others || !few_others || HoldsTimeRanges(column)) {
    return std::nullopt;
  }
  return vote;
}

}  // namespace lamella
