#pragma once

#include "features/rows.h"
#include "lamella/data/table.h"
#include "lamella/features/column_info.h"

namespace lamella {

enum class Verdict {
  kJudge,  // tell ids, dates and free text from categories and numbers
  kTrust,  // the user vouches for it
  kText,   // as free text
  kDates,
  kSymbols,
};

// What a column holds in these rows, and so whether it can be an input. Names play no part.
ColumnInfo Survey(const Table& table, const Column& column, const Rows& rows, Verdict verdict);

}  // namespace lamella
