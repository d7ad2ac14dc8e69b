#include "pipeline/model/model_schema.h"

#include <algorithm>

#include "data/column_lookup.h"

namespace lamella {

OutputSpecs ModelSchema::OutputSpecsOfTargets() const {
  OutputSpecs outputs;
  for (const TargetEncoder& target : targets) outputs.push_back(target.Output());
  return outputs;
}

Rows ModelSchema::InputRowsFor(const Table& table, const Rows& rows) const {
  if (!sequences) return rows;
  const Sequences all = sequences->In(table);
  Rows steps = all.HistoryOf(rows, LabelsWholeSequences()).steps;
  if (rows.weights) {
    std::vector<double> heaviest(all.size());
    for (const std::size_t row : rows) {
      heaviest[all.ids()[row]] = std::max(heaviest[all.ids()[row]], rows.Weight(row));
    }
    const auto weights = std::make_shared<NumberColumn>();
    for (std::size_t row = 0; row < table.rows(); ++row) {
      weights->values.push_back(heaviest[all.ids()[row]]);
    }
    steps.weights = weights;
  }
  std::ranges::sort(steps.indices);
  return steps;
}

void ModelSchema::RequireInputs(const Source& source) const {
  const Dictionary fields = DictionaryOf(source.fields);
  for (const ColumnInfo& column : info.columns) {
    if (!IsInput(column.kind)) continue;
    const std::optional<std::size_t> field = FindField(source, fields, column.name);
    const bool found =
        field && (fields[*field] == column.name ||
                  std::ranges::count(info.columns, fields[*field], &ColumnInfo::name) == 0);
    if (!found) FailForColumn(source, column.name, "which the model needs");
  }
}

}  // namespace lamella
