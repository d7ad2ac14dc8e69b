#pragma once

// Reads a column of dates or times as seconds since 1970, and finds where a time falls in the
// cycles of the calendar. Date columns and the clocks of time series both use these functions.

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "lamella/data/table.h"

namespace lamella {

// A period of the calendar that gives a categorical input: the month of the year, the day of the
// week or the hour of the day.
enum class Cycle { kMonth, kWeekday, kHour };

struct CycleInfo {
  std::string_view name;
  std::uint32_t steps;  // the number of categories
  double seconds;       // from the start of the first step to that of the last
};

inline constexpr std::array kCycles = {CycleInfo{"month", 12, 334 * 86'400},
                                       CycleInfo{"weekday", 7, 6 * 86'400},
                                       CycleInfo{"hour", 24, 23 * 3600}};

constexpr const CycleInfo& InfoOf(Cycle cycle) {
  return kCycles.at(static_cast<std::size_t>(cycle));
}

// Returns the month, the weekday or the hour of a time, counted from 0 for January, Monday and
// midnight. `seconds` must be finite.
std::uint32_t StepIn(Cycle cycle, double seconds);

// How the cells of a date column are written.
struct DateForm {
  std::optional<DateOrder> order;  // of day, month and year; unset if no cell depends on it
  bool has_dates = true;           // false if the cells are only times of day
  bool local = false;              // whether to drop offsets from UTC and keep the wall-clock time
  bool ranges_as_offsets = false;  // format 1 models read 08:00-09:00 as a time and an offset
};

// Infers the form from the cells. Throws BadRow if the order of day and month is ambiguous.
DateForm InferDateForm(const Table& table, const Column& column);

// Returns the seconds since 1970, or since midnight for times of day, with NaN for a missing value.
// An order of day and month that the file itself shows overrides the form's. `missing` lists
// further spellings of a missing value. Throws BadRow for a date that is ambiguous or in another
// order, and for a number.
NumberColumn ReadDates(const Table& table, const Column& column, DateForm form,
                       std::span<const std::string> missing = {});

// Returns the date, such as 2024-01-31, or else the time of day, such as 09:30.
std::string FormatTimestamp(double seconds, bool has_date);

}  // namespace lamella
