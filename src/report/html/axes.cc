#include "report/html/axes.h"

#include <algorithm>
#include <cmath>

#include "features/temporal/calendar.h"
#include "pipeline/explain/probe.h"

namespace lamella::report {

std::vector<double> NumbersOf(const Analysis& analysis, const Table& table,
                              const Attribute& attribute) {
  if (attribute.index) return ValuesAt(*table.Find(attribute.column), *attribute.index);
  const auto numbers =
      FeatureFor(analysis.model, attribute.column).NumbersIn(table, analysis.missing());
  std::vector<double> values(numbers ? table.rows() : 0);
  for (std::size_t row = 0; row < values.size(); ++row) values[row] = numbers->values[row];
  return values;
}

std::vector<double> SortedFinite(std::vector<double> values) {
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  std::ranges::sort(values);
  return values;
}

Axis AxisFor(const FeatureColumn& input, std::string label) {
  using enum Axis::Kind;
  const DateForm* date = input.encoder->date_form();
  return {std::move(label), date == nullptr ? kNumber : date->has_dates ? kDate : kTime};
}

}  // namespace lamella::report
