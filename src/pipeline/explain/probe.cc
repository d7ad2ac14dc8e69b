#include "pipeline/explain/probe.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "base/append.h"
#include "data/row_codec.h"
#include "features/temporal/calendar.h"

namespace lamella {
namespace {

Probe::Cells WithValuesAt(const Column& column, std::uint32_t index,
                          std::span<const double> values) {
  if (const auto* dense = std::get_if<DenseColumn>(&column.cells)) {
    DenseColumn changed = *dense;
    for (std::size_t row = 0; row < values.size(); ++row) {
      changed.values[row * dense->width + index] = static_cast<float>(values[row]);
    }
    return changed;
  }
  const auto& sparse = std::get<SparseColumn>(column.cells);
  SparseColumn changed{.width = sparse.width};
  const auto add = [&](std::uint32_t own, float value) {
    changed.indices.push_back(own);
    changed.values.push_back(value);
  };
  for (std::size_t row = 0; row < values.size(); ++row) {
    std::size_t i = sparse.starts[row];
    const std::size_t end = sparse.starts[row + 1];
    for (; i < end && sparse.indices[i] < index; ++i) add(sparse.indices[i], sparse.values[i]);
    add(index, static_cast<float>(values[row]));
    for (; i < end; ++i) {
      if (sparse.indices[i] != index) add(sparse.indices[i], sparse.values[i]);
    }
    changed.starts.push_back(changed.values.size());
  }
  return changed;
}

}  // namespace

std::vector<double> ValuesAt(const Column& column, std::uint32_t index) {
  std::vector<double> values(column.rows());
  const auto* dense = std::get_if<DenseColumn>(&column.cells);
  for (std::size_t row = 0; row < values.size(); ++row) {
    if (dense != nullptr) {
      values[row] = dense->values[row * dense->width + index];
      continue;
    }
    const auto& sparse = std::get<SparseColumn>(column.cells);
    const auto own = std::span(sparse.indices)
                         .subspan(sparse.starts[row], sparse.starts[row + 1] - sparse.starts[row]);
    const auto found = std::ranges::lower_bound(own, index);
    if (found != own.end() && *found == index) {
      values[row] = sparse.values[&*found - sparse.indices.data()];
    }
  }
  return values;
}

std::vector<Attribute> AttributesOf(const ModelImpl& model, bool by_index) {
  std::vector<Attribute> attributes;
  std::set<std::pair<std::string, std::optional<std::uint32_t>>> met;
  for (const InputEncoder* encoder : model.InputEncoders()) {
    for (Attribute& own : encoder->Attributes(by_index)) {
      if (met.emplace(own.column, own.index).second) attributes.push_back(std::move(own));
    }
  }
  return attributes;
}

const FeatureColumn& FeatureFor(const ModelImpl& model, std::string_view column) {
  const std::vector<const FeatureColumn*> features = model.FeatureColumns();
  return **std::ranges::find(features, column, &FeatureColumn::column);
}

Probe::Probe(const ModelImpl& model, const Table& table, std::span<const std::uint32_t> rows,
             ThreadPool& pool)
    : model_(model), pool_(pool) {
  const auto [steps, spans] = model.schema().HistoryOf(table, {{rows.begin(), rows.end()}});
  table_ = RowCodec::Pick(table, steps.indices);
  rows_.indices = Mapped(spans, &SequenceSpan::last);
}

Probe::Change Probe::Moved(const Attribute& attribute,
                           std::span<const std::uint32_t> donors) const {
  const Column& column = *table_.Find(attribute.column);
  if (attribute.index) {
    const std::vector<double> moved = Gathered(ValuesAt(column, *attribute.index), donors);
    return {attribute, WithValuesAt(column, *attribute.index, moved)};
  }
  if (const auto* text = std::get_if<TextColumn>(&column.cells)) {
    TextColumn moved{text->levels};
    for (const std::size_t row : donors) moved.codes.push_back(text->codes[row]);
    return {attribute, std::move(moved)};
  }
  NumberColumn moved;
  for (const std::size_t row : donors) {
    moved.values.push_back(std::get<NumberColumn>(column.cells).values[row]);
  }
  return {attribute, std::move(moved)};
}

Probe::Change Probe::Set(const Attribute& attribute, std::span<const Value> values) const {
  const auto value = [&](std::size_t row) -> const Value& { return values[row % values.size()]; };
  if (std::holds_alternative<std::string>(values[0])) {
    TextColumn text;
    for (std::size_t row = 0; row < table_.rows(); ++row) {
      text.codes.push_back(text.levels.Add(std::get<std::string>(value(row))));
    }
    return {attribute, std::move(text)};
  }
  std::vector<double> numbers(table_.rows());
  for (std::size_t row = 0; row < numbers.size(); ++row) {
    numbers[row] = std::get<double>(value(row));
  }
  if (attribute.index) {
    return {attribute, WithValuesAt(*table_.Find(attribute.column), *attribute.index, numbers)};
  }
  NumberColumn column;
  for (const double number : numbers) column.values.push_back(number);
  return {attribute, std::move(column)};
}

void Probe::Swap(Change& change) {
  const std::size_t place = table_.Find(change.attribute.column) - table_.columns_.data();
  std::swap(table_.columns_[place].cells, change.cells);
}

Predicted Probe::Predict(Change change) {
  Swap(change);
  Predicted predicted = Predict();
  Swap(change);
  return predicted;
}

Probe::Value Probe::ValueOf(const FeatureColumn& input, double number) {
  const DateForm* date = input.encoder->date_form();
  if (date == nullptr) return number;
  if (!std::isfinite(number)) return "";
  return (date->has_dates ? FormatTimestamp(number, true) + " " : "") +
         FormatTimestamp(number, false);
}

}  // namespace lamella
