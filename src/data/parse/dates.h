#pragma once

// What a cell means as a date or a time of day.

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "lamella/data/table.h"

namespace lamella {

// The name of each order, in options and in model files.
inline constexpr auto kDateOrders =
    std::to_array<std::pair<std::string_view, DateOrder>>({{"dmy", DateOrder::kDayFirst},
                                                           {"mdy", DateOrder::kMonthFirst},
                                                           {"ymd", DateOrder::kYearFirst}});

struct Timestamp {
  double seconds;  // since 1970 began in UTC, or else since midnight
  bool has_date;
  int zone = 0;  // the seconds that its own clock was ahead of UTC
};

// The order counts only for a date that neither starts with a year of four digits nor has one
// beside a named month. A range such as 08:00-09:00 is none, unless its end is taken as an offset.
std::optional<Timestamp> ParseTimestamp(std::string_view cell, DateOrder order,
                                        bool ranges_as_offsets = false);

// Whether it is what databases write for no date, such as 0000-00-00.
bool IsNoDate(std::string_view cell);

// Whether it is a date whose order counts.
bool NeedsOrder(std::string_view cell);

// What some cells show of their order.
class OrderVote {
 public:
  // Returns whether the cell is a moment under any order.
  bool Add(std::string_view cell);

  // The only order under which the most cells are dates.
  [[nodiscard]] std::optional<DateOrder> Winner() const;
  // Whether the orders that are still in the running give some cell different meanings.
  [[nodiscard]] bool IsAmbiguous() const {
    return (differ_ || FavoursShortYearFirst()) && !Winner();
  }

 private:
  struct Span {
    std::size_t count = 0;
    double first = std::numeric_limits<double>::infinity();
    double last = -std::numeric_limits<double>::infinity();
  };

  [[nodiscard]] bool FavoursShortYearFirst() const;

  std::array<Span, 3> spans_;  // of the cells that are valid under each order
  std::array<std::size_t, 3> votes_{};
  bool differ_ = false;
};

// The vote of a column that holds dates or times, but for gaps and a few strays; otherwise nothing.
// `counts` says how often each spelling counts, and may be empty.
std::optional<OrderVote> VoteOfDates(const TextColumn& column, const NumberStyle& style,
                                     std::span<const std::uint32_t> counts = {});

}  // namespace lamella
