#pragma once

// Finds a regression outlier. A wrong value need not lie far outside its column, but it still shows
// if the other rows follow a linear model closely and its own row does not.

#include <cstddef>
#include <optional>
#include <span>

#include "features/outliers.h"
#include "features/rows.h"
#include "features/target_encoder.h"

namespace lamella {

struct InfluentialRow {
  Outlier outlier;     // the row, and how far its residual is from the others
  std::size_t column;  // the column in which the row is the most standard deviations out
};

// Fits the last of `columns` to the others by least squares, without the row that adds most error.
// Returns that row if its studentised residual is an outlier among the others' residuals, and large
// enough to harm a fit. A table of over ten million rows x columns^2 is not searched, since a value
// within the range of its column can do little harm among so many.
std::optional<InfluentialRow> FindInfluentialRow(std::span<const TargetValues> columns,
                                                 const Rows& rows);

}  // namespace lamella
