#include "data/dates.h"

#include <algorithm>
#include <charconv>
#include <chrono>
#include <string>
#include <utility>

#include "base/strings.h"
#include "data/numbers.h"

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

// -1 unless there are so many digits.
int ValueOf(std::string_view digits, std::size_t fewest, std::size_t most) {
  int value = -1;
  if (digits.size() >= fewest && digits.size() <= most) {
    std::from_chars(digits.data(), digits.data() + digits.size(), value);
  }
  return value;
}

// Counted from 1, by its first three letters or more; otherwise 0.
int NumberAmong(std::span<const std::string_view> names, std::string_view word) {
  const auto name = std::ranges::find_if(names, [&](auto own) { return own.starts_with(word); });
  return word.size() >= 3 && name != names.end() ? static_cast<int>(name - names.begin()) + 1 : 0;
}

// Takes a name such as UTC, or an offset such as +02:00, and returns its seconds ahead of UTC.
std::optional<int> TakeZone(std::string_view& text) {
  TakeRun(text, " ");
  constexpr std::array<std::pair<std::string_view, int>, 11> kZones = {{{"est", -5},
                                                                        {"edt", -4},
                                                                        {"cst", -6},
                                                                        {"cdt", -5},
                                                                        {"mst", -7},
                                                                        {"mdt", -6},
                                                                        {"pst", -8},
                                                                        {"pdt", -7},
                                                                        {"cet", 1},
                                                                        {"cest", 2},
                                                                        {"jst", 9}}};
  for (const auto& [name, hours] : kZones) {
    if (Take(text, name)) return 3600 * hours;
  }
  if (!Take(text, "z") && !Take(text, "utc")) Take(text, "gmt");
  const int sign = Take(text, "+") ? 1 : Take(text, "-") ? -1 : 0;
  if (sign == 0) return 0;
  const std::string_view digits = TakeRun(text, kDigits);
  const int hours = ValueOf(digits.substr(0, digits.size() == 4 ? 2 : 3), 1, 2);
  const int minutes = digits.size() == 4 ? ValueOf(digits.substr(2), 2, 2)
                      : Take(text, ":")  ? ValueOf(TakeRun(text, kDigits), 2, 2)
                                         : 0;
  if (hours < 0 || hours > 14 || minutes < 0 || minutes > 59) return std::nullopt;
  return sign * 60 * (60 * hours + minutes);
}

// Takes what follows the hour, and returns the seconds since midnight in UTC. A duration may pass a
// day.
std::optional<Moment> TakeTime(int hour, std::string_view& text) {
  const int minute = Take(text, ":") ? ValueOf(TakeRun(text, kDigits), 2, 2) : 0;
  const int second = Take(text, ":") ? ValueOf(TakeRun(text, kDigits), 2, 2) : 0;
  double fraction = 0;
  if (text.find_first_of(".,") == 0 && text.find_first_of(kDigits) == 1) {
    text.remove_prefix(1);
    fraction = *ParseNumber("." + std::string(TakeRun(text, kDigits)), DecimalMark::kPoint);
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
  return Moment{60 * (60 * hour + minute) + second - *zone + fraction, false, *zone};
}

// A cell in pieces, before its order is known.
struct Pieces {
  std::array<std::string_view, 3> numbers;
  std::size_t count = 0;
  int month = 0;               // if it is named
  std::string_view separator;  // the first after a number
  std::optional<Moment> time;
};

// These two return false for a piece that no date has.

bool AddDigits(std::string_view digits, std::string_view& rest, Pieces& pieces) {
  const std::string_view after = Trim(rest);
  const bool hour = rest.starts_with(':') || after.starts_with("am") || after.starts_with("pm");
  if (hour && digits.size() <= 2 && !pieces.time) {
    pieces.time = TakeTime(ValueOf(digits, 1, 2), rest);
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

std::optional<Pieces> Split(std::string_view text) {
  Pieces pieces;
  while (!text.empty()) {
    if (const std::string_view digits = TakeRun(text, kDigits); !digits.empty()) {
      if (!AddDigits(digits, text, pieces)) return std::nullopt;
    } else if (const std::string_view word = TakeRun(text, kLetters); !word.empty()) {
      if (!AddWord(word, pieces)) return std::nullopt;
    } else if (std::ranges::none_of(kSeparators, [&](auto mark) { return Take(text, mark); })) {
      return std::nullopt;
    }
  }
  return pieces;
}

// Two digits are a year from 1969 to 2068, as in POSIX.
std::optional<double> SecondsAt(std::string_view year, int month, std::string_view day) {
  int years = year.size() == 4 ? ValueOf(year, 4, 4) : ValueOf(year, 2, 2);
  if (year.size() == 2) years += years < 69 ? 2000 : 1900;
  const int days = ValueOf(day, 1, 2);
  if (years < 1000 || month < 1 || days < 1) return std::nullopt;
  const auto date = std::chrono::year(years) / month / days;
  if (!date.ok()) return std::nullopt;
  return 86'400.0 * static_cast<double>(std::chrono::sys_days(date).time_since_epoch().count());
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
  // A point, a comma, a colon or a space would more likely be part of a number.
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
  // Such as 1.2.10, which is a version.
  if (pieces.separator == "." && c.size() == 2 && a.size() + b.size() < 4) return std::nullopt;
  if (order == kYearFirst) return SecondsAt(a, month(b), c);
  return order == kDayFirst ? SecondsAt(c, month(b), a) : SecondsAt(c, month(a), b);
}

std::optional<Moment> MomentOf(const Pieces& pieces, DateOrder order) {
  if (pieces.count == 0 && pieces.month == 0 && pieces.time) return pieces.time;
  const std::optional<double> date = DateOf(pieces, order);
  if (!date) return std::nullopt;
  const Moment time = pieces.time.value_or(Moment{});
  return Moment{*date + time.seconds, true, time.zone};
}

bool NeedsOrder(const Pieces& pieces) {
  const auto& [a, b, c] = pieces.numbers;
  return pieces.month > 0 ? pieces.count == 2 && a.size() < 4 && b.size() < 4
                          : pieces.count == 3 && a.size() < 4;
}

// Empty if the cell is far from any date.
std::string InLowerCase(std::string_view cell) {
  constexpr std::size_t kLongest = 80;
  if (cell.size() > kLongest) return "";
  std::string text = Plain(cell);
  for (char& c : text) c = Lower(c);
  // ISO's basic form, such as 20240131t103000, gets its colons.
  if (text.find_first_not_of(kDigits) == 8 && text[8] == 't' && text.size() >= 15 &&
      text[11] != ':') {
    text.insert(13, ":").insert(11, ":");
  }
  return text;
}

}  // namespace

std::optional<Moment> ParseMoment(std::string_view cell, DateOrder order) {
  const std::string text = InLowerCase(cell);
  const std::optional<Pieces> pieces = Split(text);
  return pieces ? MomentOf(*pieces, order) : std::nullopt;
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
  std::optional<Moment> last;
  for (std::size_t i = 0; i < kOrders.size(); ++i) {
    const std::optional<Moment> moment = MomentOf(*pieces, kOrders.at(i));
    if (!moment) continue;
    Span& span = spans_.at(i);
    span = {span.count + 1, std::min(span.first, moment->seconds),
            std::max(span.last, moment->seconds)};
    // Hardly anyone puts a short year first, unless in numbers with hyphens.
    if (kOrders.at(i) == kYearFirst && NeedsOrder(*pieces) &&
        (pieces->separator != "-" || pieces->month > 0)) {
      continue;
    }
    differ_ |= last && last->seconds != moment->seconds;
    last = moment;
    ++votes_.at(i);
  }
  return last.has_value();
}

// Days that are taken for years spread a short time over decades.
bool OrderVote::FavoursShortYearFirst() const {
  constexpr double kLongTime = 15 * 365 * 86'400.0;
  const Span& usual = spans_[spans_[1].count > spans_[0].count ? 1 : 0];
  const Span& year_first = spans_[2];
  const double length = usual.last - usual.first;
  return usual.count >= 3 && year_first.count >= usual.count && length > kLongTime &&
         2 * (year_first.last - year_first.first) < length;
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
  const std::size_t most_strays = std::max<std::size_t>(column.codes.size() / 10, 1);
  OrderVote vote;
  std::size_t dates = 0;
  std::size_t strays = 0;
  for (std::size_t level = 0; level < column.levels.size() && strays <= most_strays; ++level) {
    const std::size_t count = counts.empty() ? 1 : counts[level];
    const std::string_view cell = column.levels[level];
    if (count == 0 || IsGap(cell, style.missing) || IsNoDate(cell)) continue;
    (vote.Add(cell) ? dates : strays) += count;
  }
  const bool few_strays = strays * 9 <= dates || (strays == 1 && dates >= 4);
  return dates > 0 && strays <= most_strays && few_strays ? std::optional(vote) : std::nullopt;
}

}  // namespace lamella
