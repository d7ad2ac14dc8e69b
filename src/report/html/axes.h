#pragma once

// Reads an input column as numbers, for the charts that put the column on an axis.

#include <vector>

#include "report/html/analysis.h"
#include "report/html/page.h"

namespace lamella::report {

// Returns the attribute's value in each row, with NaN where it is missing. The result is empty
// unless the model reads the column as numbers or dates.
std::vector<double> NumbersOf(const Analysis& analysis, const Table& table,
                              const Attribute& attribute);

// Drops the NaNs and infinities, and sorts the rest.
std::vector<double> SortedFinite(std::vector<double> values);

// Returns an axis of numbers, dates or times of day, to suit the column.
Axis AxisFor(const FeatureColumn& input, std::string label);

}  // namespace lamella::report
