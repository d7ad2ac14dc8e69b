#include "features/temporal/clock.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <map>

#include "base/bind.h"
#include "base/fail.h"
#include "base/strings.h"
#include "data/bad_row.h"
#include "data/column_lookup.h"
#include "data/parse/dates.h"
#include "data/parse/numbers.h"

namespace lamella {
namespace {

namespace chrono = std::chrono;

constexpr double kLastSecond = 253'402'300'799;  // of the year 9999

// Returns the midnight that starts the given day of a month. A month that is too short for the
// `usual` day uses its last.
double DayIn(chrono::year_month month, Clock::DayOfMonth day, chrono::day usual) {
  using enum Clock::DayOfMonth;
  const chrono::day last = (month / chrono::last).day();
  double start = StartOf(month / (day == kOrigin         ? std::min(last, usual)
                                  : day == kFirstWeekday ? chrono::day(1)
                                                         : last));
  while (day > kLast && StepIn(Cycle::kWeekday, start) >= 5) {
    start += day == kLastWeekday ? -kSecondsInDay : kSecondsInDay;
  }
  return start;
}

// Converts a time to a count of the unit. 1970 began on a Thursday, and a weekend counts as part of
// the way from Friday to Monday.
double InUnits(Clock::Unit unit, double time) {
  if (unit == Clock::Unit::kMonth) {
    return 12 * static_cast<int>(DateAt(time).year()) +
           static_cast<double>(StepIn(Cycle::kMonth, time));
  }
  if (unit != Clock::Unit::kWeekday) return time;
  const double weekday = StepIn(Cycle::kWeekday, time);
  return 5 * std::floor((time / kSecondsInDay + 3) / 7) + std::min(weekday, 4.75);
}

// Returns the commonest difference between consecutive times, and the shortest in a tie.
// Differences are rounded to nine digits, so that all steps of 0.1 count as equal.
double CommonestDistance(std::span<const std::vector<double>> series, Clock::Unit unit) {
  std::map<double, std::size_t> counts;
  for (const std::vector<double>& times : series) {
    for (std::size_t i = 1; i < times.size(); ++i) {
      const double distance = InUnits(unit, times[i]) - InUnits(unit, times[i - 1]);
      if (distance > 0) ++counts[*ParseDouble(fmt::format("{:.9g}", distance))];
    }
  }
  if (counts.empty()) return 1;
  return std::ranges::max_element(counts, {}, [](const auto& item) { return item.second; })->first;
}

bool HoldsDates(const Table& table, const Column& column) {
  const auto* text = std::get_if<TextColumn>(&column.cells);
  return text != nullptr && VoteOfDates(*text, table.source().habits.style);
}

// Returns the time given by a year, a month and so on, or NaN if they name no valid time.
double FromParts(std::span<const double> parts) {
  constexpr std::array kMost = {9999, 12, 31, 24, 59, 60};
  std::array<double, 6> all = {0, 1, 1, 0, 0, 0};
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const bool whole = i > 2 || parts[i] == std::floor(parts[i]);
    if (!(parts[i] >= 0 && parts[i] <= kMost.at(i) && whole)) return NAN;
    all.at(i) = parts[i];
  }
  const auto date =
      chrono::year(static_cast<int>(all[0])) / static_cast<int>(all[1]) / static_cast<int>(all[2]);
  return date.ok() ? StartOf(date) + 3600 * all[3] + 60 * all[4] + all[5] : NAN;
}

}  // namespace

Clock Clock::For(const Table& table, std::vector<std::string> columns) {
  Clock clock{std::move(columns)};
  const Column& first = RequireColumn(table, clock.columns[0], "which --time names");
  if (HoldsDates(table, first)) clock.form = InferDateForm(table, first);
  RefuseIf(
      clock.columns.size() > (clock.form ? 2 : 6),
      "--time takes a date and its hour or time of day, or a year, a month and so on to a second");
  if (clock.form || clock.columns.size() > 1) clock.unit = Unit::kSecond;
  return clock;
}

std::vector<double> Clock::TimesIn(const Table& table) const {
  std::vector<std::shared_ptr<const NumberColumn>> parts;
  double seconds_in_last = 3600;
  for (const std::string& name : columns) {
    const Column& column = RequireColumn(table, name, "which has the times");
    const bool clock_time = form && !parts.empty() && HoldsDates(table, column);
    if (clock_time) seconds_in_last = 1;
    const bool dates = clock_time || (form && parts.empty());
    parts.push_back(dates ? std::make_shared<NumberColumn>(ReadDates(
                                table, column, clock_time ? DateForm{.has_dates = false} : *form))
                          : AsNumbers(table, column));
  }
  std::vector<double> times(table.rows());
  std::vector<double> cells(parts.size());
  for (std::size_t row = 0; row < times.size(); ++row) {
    std::ranges::transform(parts, cells.begin(),
                           [&](const auto& part) { return part->values[row]; });
    times[row] = cells.size() == 1 ? cells[0]
                 : form            ? cells[0] + seconds_in_last * cells[1]
                                   : FromParts(cells);
    if (std::abs(times[row]) <= (unit == Unit::kNumber ? 1e300 : kLastSecond)) continue;
    throw BadRow(table, row, "{} here {} no sound time, so the row has no place in the series",
                 QuotedList(columns), columns.size() > 1 ? "give" : "gives");
  }
  return times;
}

bool Clock::NeedsLocalTimes(std::span<const std::vector<double>> series) const {
  return form && CommonestDistance(series, unit) >= kSecondsInDay - 3600;
}

void Clock::FitStep(std::span<const std::vector<double>> series, std::string_view given) {
  origin = series[0].back();
  const auto always = [&](const auto& holds) {
    return std::ranges::all_of(
        series, [&](const auto& times) { return std::ranges::all_of(times, holds); });
  };
  step = CommonestDistance(series, unit);
  if (given == "month" || given == "weekday") {
    RefuseIf(unit == Unit::kNumber, "--step month and --step weekday need dates");
    unit = given == "month" ? Unit::kMonth : Unit::kWeekday;
    step = 1;
  } else if (given != "auto") {
    step = ParseReal("step", given, Above(0));
  } else if (unit == Unit::kSecond) {
    // Steps of four weeks are about a month long too, but unlike months they are all equal.
    const double months = step / (365.25 * kSecondsInDay / 12);
    const bool weeks =
        always([&](double time) { return std::fmod(time - origin, 7 * kSecondsInDay) == 0; });
    if (months > 0.9 && std::abs(months - std::round(months)) < 0.1 && !weeks) unit = Unit::kMonth;
    if (step == kSecondsInDay && series[0].size() > 5 &&
        always([](double time) { return StepIn(Cycle::kWeekday, time) < 5; })) {
      unit = Unit::kWeekday;
    }
    step = CommonestDistance(series, unit);
  }
  using enum DayOfMonth;
  for (const DayOfMonth kind : {kLast, kOrigin, kLastWeekday, kFirstWeekday}) {
    const auto falls_on = [&](double time) {
      return time - SecondsSinceMidnight(time) ==
             DayIn(DateAt(time).year() / DateAt(time).month(), kind, DateAt(origin).day());
    };
    if (unit != Unit::kMonth || !always(falls_on)) continue;
    day = kind;
    return;
  }
}

double Clock::PlaceOf(double time) const {
  return (InUnits(unit, time) - InUnits(unit, origin)) / step;
}

double Clock::TimeAt(std::int64_t place) const {
  const double units = InUnits(unit, origin) + static_cast<double>(place) * step;
  if (unit == Unit::kNumber) return units;
  if (std::abs(origin + static_cast<double>(place) * SecondsInStep()) > kLastSecond) {
    Fail("the series would go on past the year 9999");
  }
  if (unit == Unit::kSecond) return units;
  if (unit == Unit::kWeekday) {
    const double whole = std::round(units);
    return (whole + 2 * std::floor(whole / 5) - 3) * kSecondsInDay + SecondsSinceMidnight(origin);
  }
  const auto month = chrono::year(0) / 1 + chrono::months(std::lround(units));
  return DayIn(month, day, DateAt(origin).day()) + SecondsSinceMidnight(origin);
}

double Clock::SecondsInStep() const {
  return step * std::array{0.0, 1.0, kSecondsInDay, 365.25 * kSecondsInDay / 12}.at(
                    static_cast<std::size_t>(unit));
}

std::string Clock::Format(double time) const {
  if (unit == Unit::kNumber) return fmt::format("{:.15g}", time);
  const double seconds = std::round(1e6 * std::fmod(SecondsSinceMidnight(time), 60)) / 1e6;
  std::string of_day =
      fmt::format("{}:{}{:.8g}", FormatTimestamp(time, false), seconds < 10 ? "0" : "", seconds);
  if (form && !form->has_dates) return of_day;
  const bool whole_days =
      SecondsSinceMidnight(time) == 0 && (unit != Unit::kSecond || SecondsSinceMidnight(step) == 0);
  return FormatTimestamp(time, true) + (whole_days ? "" : " " + of_day);
}

std::string Clock::DescribeStep() const {
  const auto words = [&](double size, std::string_view noun) {
    return fmt::format("{:.9g} {}{}", step / size, noun, step == size ? "" : "s");
  };
  if (unit == Unit::kNumber) return fmt::format("{:.9g}", step);
  if (unit != Unit::kSecond) return words(1, unit == Unit::kMonth ? "month" : "weekday");
  for (const auto& [size, noun] :
       {std::pair{kSecondsInDay, "day"}, {3600, "hour"}, {60, "minute"}}) {
    if (std::fmod(step, size) == 0) return words(size, noun);
  }
  return words(1, "second");
}

}  // namespace lamella
