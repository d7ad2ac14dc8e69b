#pragma once

// Attributes that lie along an axis.

#include <vector>

#include "report/html/study.h"

namespace lamella::report {

// In each row of a table, with NaN for a gap. None unless the model takes it as numbers or dates.
std::vector<double> NumbersOf(const Study& study, const Table& table, const Attribute& attribute);

std::vector<double> SortedFinite(std::vector<double> values);

Axis AxisFor(const FeatureColumn& input, std::string label);

}  // namespace lamella::report
