#pragma once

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

// The times of a series, and the even steps that they fall on. A time is a plain number, or else
// seconds since 1970.
struct Clock {
  enum class Unit { kNumber, kSecond, kWeekday, kMonth };
  enum class DayOfMonth { kOrigin, kLast, kLastWeekday, kFirstWeekday };

  // A number or a date; a date and its hour or time of day; or a year, a month and so on down.
  std::vector<std::string> columns;
  std::optional<DateForm> form;  // if the first holds dates
  Unit unit = Unit::kNumber;
  double step = 1;                       // in those units
  double origin = 0;                     // the time of step 0
  DayOfMonth day = DayOfMonth::kOrigin;  // for steps of months

  // With no step yet.
  static Clock For(const Table& table, std::vector<std::string> columns);

  // Steps of days or more follow the local calendar, which shifts against UTC. Shorter ones are
  // even only in UTC. It takes the times as FitStep does.
  [[nodiscard]] bool NeedsLocalTimes(std::span<const std::vector<double>> series) const;

  // Throws Error for a row that has none.
  [[nodiscard]] std::vector<double> TimesIn(const Table& table) const;

  // From the ascending and distinct times of each series: their commonest distance, unless `given`
  // is a number, "month" or "weekday".
  void FitStep(std::span<const std::vector<double>> series, std::string_view given);

  [[nodiscard]] double PlaceOf(double time) const;  // in steps. It is whole if the time is on one
  [[nodiscard]] double NearestPlace(double time) const { return std::floor(PlaceOf(time) + 0.5); }
  [[nodiscard]] double TimeAt(std::int64_t place) const;
  [[nodiscard]] double SecondsInStep() const;  // roughly, and 0 for plain numbers

  [[nodiscard]] std::string Spelled(double time) const;
  [[nodiscard]] std::string StepInWords() const;
};

}  // namespace lamella
