#include "pipeline/model/preprocessor.h"

#include <utility>

#include "pipeline/model/kernel_columns.h"
#include "pipeline/model/usable_rows.h"

namespace lamella {

Sequences::History Preprocessor::HistoryOf(const Table& table, const Rows& rows) const {
  if (IsStateful()) {
    return (series ? series->In(table) : sequences->In(table))
        .HistoryOf(rows, LabelsWholeSequences());
  }
  Sequences::History history{rows};
  for (std::uint32_t i = 0; i < rows.size(); ++i) history.spans.push_back({i, i});
  return history;
}

Inputs Preprocessor::EncodeForPrediction(const Table& table, const Rows& rows, ThreadPool& pool,
                                         EncodingWarnings& warnings) const {
  if (!IsStateful()) {
    Inputs encoded = inputs.Encode(table, rows, habits.style.missing, pool, warnings);
    if (kernel_matrix) RequireKernelValues(table, rows, inputs, encoded);
    return encoded;
  }
  Sequences::History history = HistoryOf(table, rows);
  Inputs encoded{inputs.Shape(), rows.size()};
  encoded.steps = std::make_unique<Inputs>(
      inputs.Encode(table, history.steps, habits.style.missing, pool, warnings));
  encoded.spans = std::move(history.spans);
  return encoded;
}

Inputs Preprocessor::EncodeInputs(const Table& table, const Rows& rows, ThreadPool& pool,
                                  EncodingWarnings& warnings) const {
  Inputs encoded = EncodeForPrediction(table, rows, pool, warnings);
  if (!IsStateful()) return encoded;
  // the steps include these rows, and have given their warnings
  Inputs own = inputs.Encode(table, rows, habits.style.missing, pool, EncodingWarnings::Discard());
  own.steps = std::move(encoded.steps);
  own.spans = std::move(encoded.spans);
  return own;
}

Examples Preprocessor::Encode(const Table& table, const Rows& rows,
                              std::span<const double> class_weights, ThreadPool& pool,
                              EncodingWarnings& warnings) const {
  const std::vector<TargetValues> values = ReadTargets(table, targets, {});
  RequireKnownClasses(table, rows, targets, values);
  Examples examples{EncodeInputs(table, rows, pool, warnings), OutputSpecsOfTargets()};
  for (const TargetEncoder& target : targets) {
    examples.units.push_back(target.scaler.scale);
    examples.spreads.push_back(target.spread / target.scaler.scale);
  }
  examples.targets.resize(rows.size() * values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    const TargetValues own = series ? path.Residuals(*series, table, values[i], i) : values[i];
    for (std::size_t r = 0; r < rows.size(); ++r) {
      examples.targets[r * values.size() + i] = targets[i].Encode(own[rows.indices[r]]);
    }
  }
  if (!rows.weights && class_weights.empty()) return examples;

  examples.class_weights.assign(class_weights.begin(), class_weights.end());
  examples.mean_weight = 0;
  examples.weights.reserve(rows.size());
  for (const std::size_t row : rows) {
    const double factor =
        class_weights.empty() ? 1 : class_weights[static_cast<std::size_t>(values[0][row])];
    examples.weights.push_back(rows.Weight(row) * factor);
    examples.mean_weight += examples.weights.back() / static_cast<double>(rows.size());
  }
  return examples;
}

}  // namespace lamella
