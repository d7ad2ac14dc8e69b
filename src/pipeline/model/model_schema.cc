#include "pipeline/model/model_schema.h"

#include <algorithm>

#include "base/append.h"
#include "data/column_lookup.h"
#include "pipeline/model/usable_rows.h"

namespace lamella {

OutputSpecs ModelSchema::OutputSpecsOfTargets() const {
  return Mapped(targets, &TargetEncoder::Output);
}

Sequences::History ModelSchema::HistoryOf(const Table& table, const Rows& rows) const {
  if (IsStateful()) {
    return (series ? series->In(table) : sequences->In(table))
        .HistoryOf(rows, LabelsWholeSequences());
  }
  Sequences::History history{rows};
  for (std::uint32_t i = 0; i < rows.size(); ++i) history.spans.push_back({i, i});
  return history;
}

std::vector<TargetValues> ModelSchema::TargetsIn(const Table& table) const {
  return ReadTargets(table, targets, habits.style.missing);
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
    steps.weights = NumberColumnOf(Gathered(heaviest, all.ids()));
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
