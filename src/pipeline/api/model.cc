// The methods of Model that describe it, or that predict and explain rows in memory.

#include "lamella/pipeline/model.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/diagnostics.h"
#include "base/fail.h"
#include "base/strings.h"
#include "learner/decisions.h"
#include "pipeline/api/matrix_rows.h"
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

}  // namespace

std::pair<double, double> TargetInfo::Interval(double share) const {
  if (!(share > 0 && share < 1)) {
    Fail<UsageError>("an interval's share must be between 0 and 1, not {}", share);
  }
  if (errors.empty()) {
    Fail(
        "the model has no intervals for {}, since fewer than 20 rows were held out; train it with "
        "--validation",
        Quoted(name));
  }
  return {QuantileOf(errors, (1 - share) / 2), QuantileOf(errors, (1 + share) / 2)};
}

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
  return single != nullptr ? single->predictor->Save() : Tensors();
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
  const std::optional<Inputs> inputs =
      single != nullptr ? EncodeDirectly(single->preprocessor, matrix, pool) : std::nullopt;
  if (!inputs) return Predict(TableOf(info(), matrix), control);
  return {single->Decode(single->predictor->Predict(*inputs, pool), Table(kMatrixName, {}),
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
  const std::optional<Inputs> inputs =
      single != nullptr ? EncodeDirectly(single->preprocessor, matrix, pool) : std::nullopt;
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
