#pragma once

// Parses dates and times of day without being given a format. A date such as 01/02/03 depends on
// the order of day, month and year, so OrderVote infers that order from all of a column's cells.

#include <array>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "base/value_range.h"
#include "lamella/data/table.h"

namespace lamella {

// The name of each order, in options and in model files.
inline constexpr auto kDateOrders =
    std::to_array<std::pair<std::string_view, DateOrder>>({{"dmy", DateOrder::kDayFirst},
                                                           {"mdy", DateOrder::kMonthFirst},
                                                           {"ymd", DateOrder::kYearFirst}});

inline constexpr double kSecondsInDay = 86'400;

// These convert between a day and the seconds since 1970.
inline double StartOf(std::chrono::sys_days day) {
  return kSecondsInDay * static_cast<double>(day.time_since_epoch().count());
}
inline std::chrono::year_month_day DateAt(double seconds) {
  return std::chrono::sys_days(
      std::chrono::days(std::llround(std::floor(seconds / kSecondsInDay))));
}
inline double SecondsSinceMidnight(double seconds) {
  return seconds - kSecondsInDay * std::floor(seconds / kSecondsInDay);
}

struct Timestamp {
  double seconds;  // since 1970-01-01 in UTC, or since midnight if there is no date
  bool has_date;
  int zone = 0;  // the cell's offset from UTC, in seconds
};

// Returns nothing unless the cell is a date or a time. `order` matters only if the date neither
// starts with a four-digit year nor has one beside a named month. A range such as 08:00-09:00 is
// rejected, unless `ranges_as_offsets` says to read its end as an offset from UTC.
std::optional<Timestamp> ParseTimestamp(std::string_view cell, DateOrder order,
                                        bool ranges_as_offsets = false);

// Whether a cell is a database's placeholder for a missing date, such as 0000-00-00.
bool IsNoDate(std::string_view cell);

// Whether a cell is a date whose meaning depends on the order.
bool NeedsOrder(std::string_view cell);

// Gathers evidence from cells about the order of day, month and year.
class OrderVote {
 public:
  // Counts a cell, and returns whether it is a date or a time under any order.
  bool Add(std::string_view cell);

  // The order under which the most cells are valid dates, or nothing if there is a tie.
  [[nodiscard]] std::optional<DateOrder> Winner() const;
  // Whether there is no winner, and the remaining orders disagree about some cell.
  [[nodiscard]] bool IsAmbiguous() const {
    return (differ_ || FavoursShortYearFirst()) && !Winner();
  }

 private:
  [[nodiscard]] bool FavoursShortYearFirst() const;

  // For each order: how many cells are valid under it, and the range of their dates.
  std::array<std::size_t, 3> valid_{};
  std::array<ValueRange, 3> ranges_;
  std::array<std::size_t, 3> votes_{};
  bool differ_ = false;
};

// Returns the vote of a column that holds dates or times, apart from missing values and a few other
// words. Returns nothing for any other column. `counts` gives the number of rows with each distinct
// cell; if it is empty, each counts once.
std::optional<OrderVote> VoteOfDates(const TextColumn& column, const NumberStyle& style,
                                     std::span<const std::uint32_t> counts = {});

}  // namespace lamella
