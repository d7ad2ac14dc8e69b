#include "features/temporal/calendar.h"

#include <fmt/core.h>

#include <chrono>
#include <cmath>
#include <limits>
#include <set>
#include <vector>

#include "base/strings.h"
#include "data/bad_row.h"
#include "data/parse/dates.h"
#include "data/parse/numbers.h"

namespace lamella {
namespace {

namespace chrono = std::chrono;

// For dates that mean the same in all.
constexpr DateOrder kAnyOrder = DateOrder::kDayFirst;

chrono::sys_days DayOf(double seconds) {
  return chrono::sys_days(chrono::days(static_cast<std::int64_t>(std::floor(seconds / 86'400))));
}

int MinuteOfDay(double seconds) {
  return static_cast<int>(seconds - 86'400 * std::floor(seconds / 86'400)) / 60 % (24 * 60);
}

// The user's order comes first, and then that of the column's first cells. After those, the order
// of training holds unless other columns speak against it. Without one, all the cells vote, and at
// last the other columns do.
std::optional<DateOrder> OrderFor(const Table& table, const Column& column, const TextColumn& text,
                                  std::optional<DateOrder> trained) {
  const Source& source = table.source();
  if (source.habits.date_order) return source.habits.date_order;
  std::set<DateOrder> others;
  for (std::size_t field = 0; field < source.date_orders.size(); ++field) {
    if (!source.date_orders[field]) continue;
    if (source.fields[field] == column.name) return source.date_orders[field];
    others.insert(*source.date_orders[field]);
  }
  if (trained && (others.empty() || others.contains(*trained))) return trained;
  OrderVote vote;
  for (std::size_t level = 0; level < text.levels.size(); ++level) vote.Add(text.levels[level]);
  if (!vote.IsAmbiguous()) return vote.Winner();
  if (!trained && others.size() == 1) return *others.begin();
  std::size_t row = 0;
  while (row + 1 < text.codes.size() && !NeedsOrder(text[row])) ++row;
  throw BadRow(table, row,
               "the date {} in column {} is ambiguous; say whether its day, month or year comes "
               "first with --date-order dmy, mdy or ymd",
               Quoted(text[row]), Quoted(column.name));
}

enum class CellKind { kMoment, kGap, kNotANumber, kOtherOrder, kNumber };

CellKind ReadingOfOdd(std::string_view cell, const NumberStyle& style, DateOrder order) {
  if (ParseCell(cell, style).kind == ParsedCell::Kind::kNumber) return CellKind::kNumber;
  const bool in_other = !ParseTimestamp(cell, order) && OrderVote().Add(cell);
  return in_other ? CellKind::kOtherOrder : CellKind::kNotANumber;
}

}  // namespace

std::uint32_t StepIn(Cycle cycle, double seconds) {
  if (cycle == Cycle::kHour) return MinuteOfDay(seconds) / 60;
  if (cycle == Cycle::kWeekday) return chrono::weekday(DayOf(seconds)).iso_encoding() - 1;
  return static_cast<unsigned>(chrono::year_month_day(DayOf(seconds)).month()) - 1;
}

DateForm FormOfDates(const Table& table, const Column& column) {
  const auto text = AsText(table, column);
  DateForm form;
  const std::optional<DateOrder> order = OrderFor(table, column, *text, std::nullopt);
  std::ptrdiff_t lead_of_dates = 0;
  for (std::size_t level = 0; level < text->levels.size(); ++level) {
    const auto moment = ParseTimestamp(text->levels[level], order.value_or(kAnyOrder));
    if (moment) lead_of_dates += moment->has_date ? 1 : -1;
    if (!form.order && order && NeedsOrder(text->levels[level])) form.order = order;
  }
  form.has_dates = lead_of_dates >= 0;
  return form;
}

NumberColumn ReadDates(const Table& table, const Column& column, DateForm form,
                       std::span<const std::string> missing) {
  const auto text = AsText(table, column);
  const NumberStyle& style = table.source().habits.style;
  const DateOrder order = OrderFor(table, column, *text, form.order).value_or(kAnyOrder);
  std::vector<double> seconds(text->levels.size(), std::numeric_limits<double>::quiet_NaN());
  std::vector<CellKind> readings(seconds.size(), CellKind::kGap);
  for (std::size_t level = 0; level < seconds.size(); ++level) {
    const std::string_view cell = text->levels[level];
    if (IsMissingValue(cell, missing) || IsMissingValue(cell, style.missing) || IsNoDate(cell))
      continue;
    const std::optional<Timestamp> moment = ParseTimestamp(cell, order, form.ranges_as_offsets);
    const bool fits = moment && moment->has_date == form.has_dates;
    readings[level] = fits ? CellKind::kMoment : ReadingOfOdd(cell, style, order);
    if (fits) seconds[level] = moment->seconds + (form.local ? moment->zone : 0);
  }
  NumberColumn dates;
  for (std::size_t row = 0; row < text->codes.size(); ++row) {
    dates.values.push_back(seconds[text->codes[row]]);
    const CellKind reading = readings[text->codes[row]];
    if (reading == CellKind::kNotANumber) dates.strays.Add(row, (*text)[row]);
    if (reading == CellKind::kNumber) {
      throw BadRow(table, row,
                   "column {} is taken as dates or times, but here it is the number {}; save it as "
                   "a date, or name it in --missing if it marks a gap",
                   Quoted(column.name), Quoted((*text)[row]));
    }
    if (reading == CellKind::kOtherOrder) {
      throw BadRow(table, row,
                   "the date {} in column {} has its day, month and year in another order than "
                   "those before it or in training; mend it, or name the file's in --date-order",
                   Quoted((*text)[row]), Quoted(column.name));
    }
  }
  return dates;
}

std::string SpelledMoment(double seconds, bool has_date) {
  if (!has_date) {
    return fmt::format("{:02}:{:02}", MinuteOfDay(seconds) / 60, MinuteOfDay(seconds) % 60);
  }
  const chrono::year_month_day date(DayOf(seconds));
  return fmt::format("{}-{:02}-{:02}", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()));
}

}  // namespace lamella
