#include "pipeline/model/preprocessor.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/append.h"
#include "base/fail.h"
#include "base/strings.h"
#include "features/encoders/exposure.h"
#include "pipeline/model/usable_rows.h"

namespace lamella {
namespace {

std::vector<std::uint32_t> KernelColumnsBySerial(const Table& table, const Rows& rows,
                                                 const SparseColumn& column,
                                                 const SparseInputs& sparse) {
  std::vector<std::uint32_t> inputs;
  for (const std::size_t row : rows) {
    const std::size_t first = column.starts[row];
    if (first == column.starts[row + 1] || column.indices[first] != 0 || column.values[first] < 1) {
      Fail("{}: with a precomputed kernel a row must start with 0:SERIAL, counted from 1",
           table.Where(row));
    }
    const double serial = column.values[first];
    const auto found = std::ranges::lower_bound(sparse.indices, serial);
    const bool seen = found != sparse.indices.end() && *found == serial;
    inputs.push_back((seen ? found : sparse.indices.end()) - sparse.indices.begin());
  }
  return inputs;
}

// Throws Error if any of the encoded rows lacks a value of a precomputed kernel.
void RequireKernelValues(const Table& table, const Rows& rows, const InputEncoder& encoder,
                         const Inputs& encoded) {
  const FeatureColumn& first = encoder.features[0];
  if (const auto* sparse = first.encoder->sparse()) {
    const auto& column = std::get<SparseColumn>(table.Find(first.column)->cells);
    for (const std::size_t row : rows) {
      const std::size_t end = column.starts[row + 1];
      if (end > column.starts[row] && column.indices[end - 1] >= sparse->indices.back()) continue;
      Fail("{}: the model needs the kernel's values up to index {}, zeros too", table.Where(row),
           sparse->indices.back());
    }
  }
  const auto* missing =
      std::ranges::find_if(encoded.numbers, [](float x) { return std::isnan(x); });
  if (missing == encoded.numbers.end()) return;
  const std::size_t at = missing - encoded.numbers.begin();
  const std::size_t width = encoded.shape.numbers;
  Fail("{}: a precomputed kernel needs all its values, and {} has a missing value",
       table.Where(rows.indices[at / width]),
       Quoted(encoder.features[std::min(at % width, encoder.features.size() - 1)].column));
}

}  // namespace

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
  if (const std::vector<float>& of_steps = encoded.steps->exposures; !of_steps.empty()) {
    encoded.exposures = Gathered(of_steps, Mapped(encoded.spans, &SequenceSpan::last));
  }
  return encoded;
}

Inputs Preprocessor::EncodeInputs(const Table& table, const Rows& rows, ThreadPool& pool,
                                  EncodingWarnings& warnings) const {
  Inputs encoded = EncodeForPrediction(table, rows, pool, warnings);
  if (!IsStateful()) return encoded;
  // The steps include these rows, and have given their warnings.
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
  if (const FeatureColumn* exposure = inputs.Exposure()) {
    RequireExposures(table, exposure->column, rows);
  }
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
    examples.weights.push_back(WeightOf(rows, row, values[0], class_weights));
    examples.mean_weight += examples.weights.back() / static_cast<double>(rows.size());
  }
  return examples;
}

std::vector<std::uint32_t> Preprocessor::KernelColumnsOf(const Table& table,
                                                         const Rows& rows) const {
  const FeatureColumn& first = inputs.features[0];
  if (const auto* sparse = first.encoder->sparse(); sparse && inputs.features.size() == 1) {
    return KernelColumnsBySerial(table, rows,
                                 std::get<SparseColumn>(table.Find(first.column)->cells), *sparse);
  }
  const InputShape shape = inputs.Shape();
  if (shape.numbers != table.rows() || shape.Width() != shape.numbers) {
    Fail(
        "{}: a precomputed kernel has one column of numbers for each row, with no missing value, "
        "but there are {} and {}; --ignore leaves other columns out",
        table.source().name, Count(table.rows(), "row"), Count(shape.Width(), "input"));
  }
  return rows.indices;
}

}  // namespace lamella
