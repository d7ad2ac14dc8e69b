// One cell as a number, a date and a level.

#include <cmath>

#include "base/strings.h"
#include "data/parse/dates.h"
#include "data/parse/numbers.h"
#include "features/encoders/spellings.h"
#include "features/temporal/calendar.h"
#include "target.h"

void lamella::fuzz::Try(std::string_view bytes) {
  if (FindNonText(bytes) != std::string_view::npos) return;
  if (const Parsed cell = ParseCell(bytes, {}); cell.kind == Parsed::Kind::kNumber) {
    Check(std::isfinite(cell.value) && ParseCell(Spelled(cell.value), {}).value == cell.value);
  }
  if (const std::optional<Moment> moment = ParseMoment(bytes, DateOrder::kMonthFirst)) {
    for (const Cycle cycle : {Cycle::kMonth, Cycle::kWeekday, Cycle::kHour}) {
      Check(StepIn(cycle, moment->seconds) < InfoOf(cycle).steps);
    }
  }
  Check(FindNonText(Tidied(bytes)) == std::string_view::npos);
}
