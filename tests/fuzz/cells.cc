// One cell as a number, a date and a category.

#include <cmath>

#include "base/strings.h"
#include "data/parse/dates.h"
#include "data/parse/numbers.h"
#include "features/categories/spellings.h"
#include "features/temporal/calendar.h"
#include "target.h"

void lamella::fuzz::Try(std::string_view bytes) {
  if (FindNonText(bytes) != std::string_view::npos) return;
  if (const ParsedCell cell = ParseCell(bytes, {}); cell.kind == ParsedCell::Kind::kNumber) {
    Check(std::isfinite(cell.value) &&
          ParseCell(NumberToString(cell.value), {}).value == cell.value);
  }
  if (const std::optional<Timestamp> moment = ParseTimestamp(bytes, DateOrder::kMonthFirst)) {
    for (const Cycle cycle : {Cycle::kMonth, Cycle::kWeekday, Cycle::kHour}) {
      Check(StepIn(cycle, moment->seconds) < InfoOf(cycle).steps);
    }
  }
  Check(FindNonText(NormalizeSpelling(bytes)) == std::string_view::npos);
}
