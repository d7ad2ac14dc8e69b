#pragma once

// A Clock reads the time of each row of a series, and maps times to and from the series' regular
// steps.

#include <cmath>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "features/temporal/calendar.h"
#include "lamella/data/table.h"

namespace lamella {

// A time is a plain number, or else seconds since 1970. A step's number, counted from
// `origin`, is called its place.
struct Clock {
  enum class Unit { kNumber, kSecond, kWeekday, kMonth };
  // Monthly rows fall on the origin's day of the month, or on one of these others.
  enum class DayOfMonth { kOrigin, kLast, kLastWeekday, kFirstWeekday };

  // The columns that give the time: a number or a date; a date and its hour or time of day; or a
  // year, a month and so on down to a second.
  std::vector<std::string> columns;
  std::optional<DateForm> form;  // set if the first column holds dates
  Unit unit = Unit::kNumber;
  double step = 1;                       // the length of a step, in `unit`
  double origin = 0;                     // the time of step 0
  DayOfMonth day = DayOfMonth::kOrigin;  // the day on which monthly steps fall

  // Returns a clock that can read the times in these columns. FitStep then chooses its step.
  static Clock For(const Table& table, std::vector<std::string> columns);

  // Whether the steps are a day or longer, and so follow the local calendar, which shifts against
  // UTC. Shorter steps are regular only in UTC. `series` has the ascending, distinct times of each
  // series.
  [[nodiscard]] bool NeedsLocalTimes(std::span<const std::vector<double>> series) const;

  // Returns the time of each row. Throws Error for a row that has no valid time.
  [[nodiscard]] std::vector<double> TimesIn(const Table& table) const;

  // Chooses the step from the ascending, distinct times of each series. It is their commonest
  // difference, unless `given` is a number, "month" or "weekday".
  void FitStep(std::span<const std::vector<double>> series, std::string_view given);

  [[nodiscard]] double PlaceOf(double time) const;  // fractional for a time between two steps
  [[nodiscard]] double NearestPlace(double time) const { return std::floor(PlaceOf(time) + 0.5); }
  [[nodiscard]] double TimeAt(std::int64_t place) const;
  [[nodiscard]] double SecondsInStep() const;  // approximate for months, and 0 for plain numbers

  [[nodiscard]] std::string Format(double time) const;  // in ISO 8601, or as a number
  [[nodiscard]] std::string DescribeStep() const;       // such as "1 month"
};

}  // namespace lamella
