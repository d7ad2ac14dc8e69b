// The methods of Model that describe it, or that predict and explain rows in memory.

#include "lamella/pipeline/model.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <utility>

#include "base/diagnostics.h"
#include "base/fail.h"
#include "base/strings.h"
#include "features/encoders/exposure.h"
#include "pipeline/explain/activations.h"
#include "pipeline/explain/explain.h"
#include "pipeline/explain/input_gradients.h"
#include "pipeline/model/ensemble.h"
#include "pipeline/model/single_model.h"

namespace lamella {
namespace {

// Returns a Control with one thread for a small batch, which takes less time than counting the
// CPUs.
Control SuitedTo(std::size_t rows, Control control) {
  constexpr std::size_t kFewRows = 64;
  if (rows <= kFewRows && !control.threads) control.threads = 1;
  return control;
}

// Calls work(pool, warnings), and returns its result with those warnings attached.
template <class Work>
auto Run(const Control& control, const Work& work) {
  ThreadPool pool(control);
  EncodingWarnings warnings;
  auto result = work(pool, warnings);
  AddDiagnostics(result, warnings.ToDiagnostics());
  return result;
}

std::vector<double> Finite(std::vector<double> values) {
  if (std::ranges::all_of(values, [](double value) { return std::isfinite(value); })) return values;
  Fail("some values are so large that the model overflows; check their units");
}

constexpr const char* kMatrixName = "the matrix";  // as messages call it

// A matrix must have the model's feature columns, in their training order.
void RequireWidth(const ModelInfo& model, const Matrix& matrix) {
  if (model.series || model.sequences) {
    Fail("the model is of a series or of sequences, so give it a table");
  }
  std::size_t width = 0;
  for (const ColumnInfo& column : model.columns) {
    if (column.kind == ColumnKind::kSparse) {
      Fail("the model takes {} as a sparse column, so give it a table", Quoted(column.name));
    }
    width += IsFeature(column.kind) ? column.width : 0;
  }
  if (matrix.columns() == width) return;
  Fail("{} has {}, but the model takes {}", kMatrixName, Count(matrix.columns(), "column"), width);
}

// The column of the matrix that one encoded input comes from, and how it is scaled.
struct Origin {
  std::size_t column;
  const Scaler* scaler;
  ValueRange usual;  // a value outside it needs a warning, and so a table
};

// Returns the origin of each encoded input, or nothing unless all of them are scaled numbers.
std::vector<Origin> OriginsOf(const Preprocessor& model) {
  std::vector<Origin> origins;
  origins.reserve(model.inputs.features.size());
  auto input = model.inputs.features.begin();
  std::size_t next = 0;
  for (const ColumnInfo& column : model.info.columns) {
    if (IsInput(column.kind)) {
      const ValueRange usual = input->range.Widened();
      const Scaler* scaler = input++->encoder->scaler();
      if (scaler == nullptr) return {};
      for (std::size_t i = 0; i < column.width; ++i) origins.push_back({next + i, scaler, usual});
    }
    next += IsFeature(column.kind) ? column.width : 0;
  }
  return origins;
}

// Returns a table that borrows the matrix, and has the model's column names.
Table TableOf(const ModelInfo& model, const Matrix& matrix) {
  RequireWidth(model, matrix);
  Table table(kMatrixName, {});
  std::size_t next = 0;
  for (const ColumnInfo& column : model.columns) {
    if (!IsFeature(column.kind)) continue;
    if (column.kind == ColumnKind::kDense) {
      table.Add({column.name, DenseColumn::Of(matrix, next, column.width)});
    } else {
      table.Add({column.name, NumberColumn{Numbers(matrix, next)}});
    }
    next += column.width;
  }
  return table;
}

// A fast path: encodes the matrix without building a table. Returns nothing unless the model is a
// single one, every input is a scaled number, and no value would give a warning.
std::optional<Inputs> EncodeDirectly(const SingleModel* single, const Matrix& matrix,
                                     ThreadPool& pool) {
  constexpr std::size_t kBlockRows = 256;
  if (single == nullptr) return std::nullopt;
  const Preprocessor& model = single->preprocessor;
  RequireWidth(model.info, matrix);
  if (model.kernel_matrix || !model.habits.style.missing.empty()) return std::nullopt;
  const std::vector<Origin> origins = OriginsOf(model);
  if (origins.empty()) return std::nullopt;

  Inputs inputs{model.inputs.Shape(), matrix.rows(),
                Floats::Uninitialized(matrix.rows() * origins.size())};
  std::atomic<bool> extreme = false;
  const std::size_t blocks = RoundUp(matrix.rows(), kBlockRows) / kBlockRows;
  pool.ForEach(blocks, [&](std::size_t block) {
    const IndexRange rows = IndexRange::Even(matrix.rows(), block, blocks);
    float* out = &inputs.numbers[rows.begin * origins.size()];
    for (std::size_t row = rows.begin; row < rows.end; ++row) {
      for (const auto& [column, scaler, usual] : origins) {
        const double value = matrix(row, column);
        if (usual.Excludes(value)) extreme = true;
        *out++ = (*scaler)(value);
      }
    }
  });
  if (extreme) return std::nullopt;
  return inputs;
}

}  // namespace

std::span<const Model> Model::members() const {
  const auto* ensemble = impl_->As<Ensemble>();
  return ensemble != nullptr ? ensemble->members() : std::span<const Model>();
}

std::span<const double> Model::shares() const {
  const auto* ensemble = impl_->As<Ensemble>();
  return ensemble != nullptr ? ensemble->shares() : std::span<const double>();
}

std::string Model::Describe() const { return impl_->Describe(); }

std::vector<InputInfo> Model::DescribeInputs() const {
  const auto* single = impl_->As<SingleModel>();
  return single != nullptr ? single->preprocessor.inputs.Describe() : std::vector<InputInfo>();
}

Tensors Model::Weights() const {
  const auto* single = impl_->As<SingleModel>();
  if (single == nullptr) return {};
  Tensors tensors = single->predictor->Save();
  if (const InputEncoder& inputs = single->preprocessor.inputs; inputs.Exposure() != nullptr) {
    tensors["exposure.mean"] = VectorTensor(std::vector{ExposureScale(inputs)});
  }
  return tensors;
}

std::vector<LayerInfo> Model::Layers() const {
  const auto* net = impl_->Components()[0].model.predictor->As<HasLayers>();
  return net != nullptr ? net->Layers() : std::vector<LayerInfo>();
}

Predictions Model::Predict(const Table& table, const Control& control) const {
  return Run(SuitedTo(table.rows(), control), [&](ThreadPool& pool, EncodingWarnings& warnings) {
    return Predictions{impl_->Predict(*impl_->Prepare(table), Rows::AllOf(table), pool, warnings)};
  });
}

Predictions Model::Predict(const Matrix& matrix, const Control& control) const {
  const Control suited = SuitedTo(matrix.rows(), control);
  ThreadPool pool(suited);
  const auto* single = impl_->As<SingleModel>();
  const std::optional<Inputs> inputs = EncodeDirectly(single, matrix, pool);
  if (!inputs) return Predict(TableOf(info(), matrix), control);
  return {single->Decode(single->Outputs(*inputs, pool), Table(kMatrixName, {}),
                         Rows::First(matrix.rows()))};
}

Decisions Model::Decide(const Table& table, const Control& control) const {
  return Run(SuitedTo(table.rows(), control), [&](ThreadPool& pool, EncodingWarnings& warnings) {
    return Decisions{Finite(impl_->Decide(*impl_->Prepare(table), pool, warnings))};
  });
}

Decisions Model::Decide(const Matrix& matrix, const Control& control) const {
  const Control suited = SuitedTo(matrix.rows(), control);
  ThreadPool pool(suited);
  const auto* single = impl_->As<SingleModel>();
  const std::optional<Inputs> inputs = EncodeDirectly(single, matrix, pool);
  if (!inputs) return Decide(TableOf(info(), matrix), control);
  return {Finite(single->predictor->Require<DecisionFunction>().Decide(*inputs, pool))};
}

Explanations Model::Explain(const Table& table, std::size_t reasons, const Control& control) const {
  return Run(control, [&](ThreadPool& pool, EncodingWarnings& warnings) {
    const auto prepared = impl_->Prepare(table);
    const Predicted predicted = impl_->Predict(*prepared, Rows::AllOf(table), pool, warnings);
    return Explanations{ReasonsFor(*impl_, *prepared, predicted, reasons, pool)};
  });
}

Readings Model::Slopes(const Table& table, const Control& control) const {
  impl_->schema().RequireInputs(table.source());
  return Run(control, [&](ThreadPool& pool, EncodingWarnings& warnings) {
    return Readings{InputGradientNames(*impl_), InputGradientsAt(*impl_, table, pool, warnings)};
  });
}

Readings Model::Activations(const Table& table, const std::vector<std::string>& layers,
                            const Control& control) const {
  const lamella::Activations activations(*impl_, layers);
  return Run(control, [&](ThreadPool& pool, EncodingWarnings& warnings) {
    return Readings{activations.names(), activations.At(*impl_->Prepare(table), pool, warnings)};
  });
}

struct State::Parts {
  std::shared_ptr<const ModelImpl> model;
  StepState step;
};

Predictions Model::Step(const Table& rows, State& state) const {
  RefuseIf(impl_->schema().RowsAreIndependent(),
           "only a model of a series or of sequences has a state; predict takes any rows");
  RefuseIf(state.parts_ && state.parts_->model != impl_, "this state is of another model");
  // The work is done on a copy, so that an error leaves the state as it was.
  const auto next =
      std::make_shared<State::Parts>(state.parts_ ? *state.parts_ : State::Parts{impl_});
  Predictions predictions = Run({.threads = 1}, [&](ThreadPool& pool, EncodingWarnings& warnings) {
    return Predictions{impl_->Step(rows, next->step, pool, warnings)};
  });
  state.parts_ = next;
  return predictions;
}

}  // namespace lamella
