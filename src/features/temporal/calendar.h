#pragma once

// A column of dates or times, and the cycles that they fall in.

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "lamella/data/table.h"

namespace lamella {

enum class Cycle { kMonth, kWeekday, kHour };

struct CycleInfo {
  std::string_view name;
  std::uint32_t steps;
  double seconds;  // from the start of the first step to that of the last
};

inline constexpr std::array kCycles = {CycleInfo{"month", 12, 334 * 86'400},
                                       CycleInfo{"weekday", 7, 6 * 86'400},
                                       CycleInfo{"hour", 24, 23 * 3600}};

constexpr const CycleInfo& InfoOf(Cycle cycle) {
  return kCycles.at(static_cast<std::size_t>(cycle));
}

// From 0 for January, Monday and midnight. Requires finite seconds.
std::uint32_t StepIn(Cycle cycle, double seconds);

// How a column is written.
struct DateForm {
  std::optional<DateOrder> order;  // if its dates have any need of one
  bool has_dates = true;           // or else only times of day
  bool local = false;  // whether times are taken as their own clocks showed them, and not in UTC
  bool ranges_as_offsets = false;  // as models of format 1 read 08:00-09:00
};

// Throws BadRow if it is ambiguous.
DateForm FormOfDates(const Table& table, const Column& column);

// As Moment::seconds. The file's own order comes before that of the form. Throws BadRow for a date
// that is ambiguous or in another order, and for a number. `missing` is as for AsNumbers.
NumberColumn ReadDates(const Table& table, const Column& column, DateForm form,
                       std::span<const std::string> missing = {});

// Such as 2024-01-31 or 09:30.
std::string SpelledMoment(double seconds, bool has_date);

}  // namespace lamella
