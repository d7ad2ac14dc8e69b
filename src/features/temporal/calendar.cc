#include "features/temporal/calendar.h"

#include <fmt/core.h>

#include <chrono>
#include <limits>
#include <set>
#include <vector>

#include "base/strings.h"
#include "data/bad_row.h"
#include "data/parse/dates.h"
#include "data/parse/numbers.h"

namespace lamella {
namespace {

// The order to use for dates that read the same in every order.
constexpr DateOrder kAnyOrder = DateOrder::kDayFirst;

int MinuteOfDay(double seconds) {
  return static_cast<int>(SecondsSinceMidnight(seconds)) / 60 % (24 * 60);
}

// Chooses the order of day, month and year. The user's --date-order comes first, and then the order
// that this column's first cells showed. Next is the order seen in training, unless the file's
// other date columns contradict it. Failing all those, every cell of the column votes, and at last
// the other columns decide.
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
  for (std::size_t code = 0; code < text.levels.size(); ++code) vote.Add(text.levels[code]);
  if (!vote.IsAmbiguous()) return vote.Winner();
  if (!trained && others.size() == 1) return *others.begin();
  std::size_t row = 0;
  while (row + 1 < text.codes.size() && !NeedsOrder(text[row])) ++row;
  throw BadRow(table, row,
               "the date {} in column {} is ambiguous; say whether its day, month or year comes "
               "first with --date-order dmy, mdy or ymd",
               Quoted(text[row]), Quoted(column.name));
}

enum class CellKind { kTimestamp, kMissing, kNotANumber, kOtherOrder, kNumber };

CellKind KindOfUnparsed(std::string_view cell, const NumberStyle& style, DateOrder order) {
  if (ParseCell(cell, style).kind == ParsedCell::Kind::kNumber) return CellKind::kNumber;
  const bool in_other = !ParseTimestamp(cell, order) && OrderVote().Add(cell);
  return in_other ? CellKind::kOtherOrder : CellKind::kNotANumber;
}

}  // namespace

std::uint32_t StepIn(Cycle cycle, double seconds) {
  if (cycle == Cycle::kHour) return MinuteOfDay(seconds) / 60;
  if (cycle == Cycle::kWeekday) return std::chrono::weekday(DateAt(seconds)).iso_encoding() - 1;
  return static_cast<unsigned>(DateAt(seconds).month()) - 1;
}

DateForm InferDateForm(const Table& table, const Column& column) {
  const auto text = AsText(table, column);
  DateForm form;
  const std::optional<DateOrder> order = OrderFor(table, column, *text, std::nullopt);
  std::ptrdiff_t lead_of_dates = 0;
  for (std::size_t code = 0; code < text->levels.size(); ++code) {
    const auto timestamp = ParseTimestamp(text->levels[code], order.value_or(kAnyOrder));
    if (timestamp) lead_of_dates += timestamp->has_date ? 1 : -1;
    if (!form.order && order && NeedsOrder(text->levels[code])) form.order = order;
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
  std::vector<CellKind> kinds(seconds.size(), CellKind::kMissing);
  for (std::size_t code = 0; code < seconds.size(); ++code) {
    const std::string_view cell = text->levels[code];
    if (IsMissingValue(cell, missing) || IsMissingValue(cell, style.missing) || IsNoDate(cell)) {
      continue;
    }
    const std::optional<Timestamp> timestamp = ParseTimestamp(cell, order, form.ranges_as_offsets);
    const bool fits = timestamp && timestamp->has_date == form.has_dates;
    kinds[code] = fits ? CellKind::kTimestamp : KindOfUnparsed(cell, style, order);
    if (fits) seconds[code] = timestamp->seconds + (form.local ? timestamp->zone : 0);
  }
  NumberColumn dates;
  for (std::size_t row = 0; row < text->codes.size(); ++row) {
    dates.values.push_back(seconds[text->codes[row]]);
    const CellKind kind = kinds[text->codes[row]];
    if (kind == CellKind::kNotANumber) dates.strays.Add(row, (*text)[row]);
    if (kind == CellKind::kNumber) {
      throw BadRow(table, row,
                   "column {} is taken as dates or times, but here it is the number {}; save it as "
                   "a date, or name it in --missing if it marks a missing value",
                   Quoted(column.name), Quoted((*text)[row]));
    }
    if (kind == CellKind::kOtherOrder) {
      throw BadRow(table, row,
                   "the date {} in column {} has its day, month and year in another order than "
                   "those before it or in training; mend it, or name the file's in --date-order",
                   Quoted((*text)[row]), Quoted(column.name));
    }
  }
  return dates;
}

std::string FormatTimestamp(double seconds, bool has_date) {
  if (!has_date) {
    return fmt::format("{:02}:{:02}", MinuteOfDay(seconds) / 60, MinuteOfDay(seconds) % 60);
  }
  const std::chrono::year_month_day date(DateAt(seconds));
  return fmt::format("{}-{:02}-{:02}", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()));
}

}  // namespace lamella
