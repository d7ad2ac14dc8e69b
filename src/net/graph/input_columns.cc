#include "net/graph/input_columns.h"

#include <algorithm>
#include <iterator>

#include "base/strings.h"
#include "net/graph/blueprint_checks.h"

namespace lamella::net {
namespace {

MapShape ShapeOfColumn(const InputColumn& column, std::size_t units) {
  return {column.map.width, column.map.height, units / column.map.positions()};
}

}  // namespace

std::optional<MapShape> InputColumns::Map() const {
  if (!inputs_.columns || inputs_.columns->size() != 1) return std::nullopt;
  const InputColumn& only = inputs_.columns->front();
  return only.map.positions() > 1 ? std::optional(ShapeOfColumn(only, count())) : std::nullopt;
}

InputColumns::Selection InputColumns::Select(const LayerPlan& plan) const {
  const std::size_t width = embedding_.empty() ? 1 : embedding_.width();
  // The position of each categorical column's first input, and then that of the sparse inputs.
  std::vector<std::size_t> starts = {embedding_.empty()
                                         ? inputs_.numbers + inputs_.missing_indicators.size()
                                         : inputs_.numbers * width};
  for (const std::size_t own : inputs_.category_counts) {
    starts.push_back(starts.back() + (embedding_.empty() ? own : width));
  }
  const std::vector<InputColumn>& columns = *inputs_.columns;
  std::vector<IndexRange> ranges;
  std::vector<IndexRange> indicators;
  auto column = columns.end();
  for (const std::string& name : plan.from) {
    column = std::ranges::find(columns, name, &InputColumn::name);
    if (column == columns.end()) {
      std::vector<std::string> names;
      std::ranges::transform(columns, std::back_inserter(names), &InputColumn::name);
      FailAt(plan, "{} is not among the columns that are inputs, which are {}", Quoted(name),
             QuotedList(names));
    }
    const auto& [own_name, numbers, categories, sparse, map] = *column;
    ranges.insert(ranges.end(), {{numbers.begin * width, numbers.end * width},
                                 {starts[categories.begin], starts[categories.end]},
                                 {starts.back() + sparse.begin, starts.back() + sparse.end}});
    const auto indicator_of = [&](std::size_t number) -> std::size_t {
      return inputs_.numbers + (std::ranges::lower_bound(inputs_.missing_indicators, number) -
                                inputs_.missing_indicators.begin());
    };
    indicators.push_back({indicator_of(numbers.begin), indicator_of(numbers.end)});
  }
  if (embedding_.empty() && plan.shape.empty()) {
    ranges.insert(ranges.end(), indicators.begin(), indicators.end());
  }
  std::size_t units = 0;
  for (const IndexRange& range : ranges) units += range.size();
  return {ranges,
          plan.from.size() == 1 ? ShapeOfColumn(*column, units) : MapShape{.channels = units}};
}

}  // namespace lamella::net
