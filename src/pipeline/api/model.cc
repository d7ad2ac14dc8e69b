// The methods of Model that describe it, or that predict and explain rows in memory.

#include "lamella/pipeline/model.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/fail.h"
#include "base/strings.h"
#include "learner/decisions.h"
#include "pipeline/api/matrix_rows.h"
#include "pipeline/explain/activations.h"
#include "pipeline/explain/explain.h"
#include "pipeline/explain/slopes.h"
#include "pipeline/model/ensemble.h"
#include "pipeline/model/single_model.h"

namespace lamella {
namespace {

// A few rows take less time than it takes to count the CPUs.
Control SuitedTo(std::size_t rows, Control control) {
  constexpr std::size_t kFewRows = 64;
  if (rows <= kFewRows && !control.threads) control.threads = 1;
  return control;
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
  const Control suited = SuitedTo(table.rows(), control);
  ThreadPool pool(suited);
  EncodingWarnings warnings;
  return {impl_->Predict(*impl_->Prepare(table), Rows::AllOf(table), pool, warnings),
          warnings.Notes()};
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
  const Control suited = SuitedTo(table.rows(), control);
  ThreadPool pool(suited);
  EncodingWarnings warnings;
  return {Finite(impl_->Decide(*impl_->Prepare(table), pool, warnings)), warnings.Notes()};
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
  ThreadPool pool(control);
  const auto prepared = impl_->Prepare(table);
  EncodingWarnings warnings;
  const Predicted predicted = impl_->Predict(*prepared, Rows::AllOf(table), pool, warnings);
  return {ReasonsFor(*impl_, *prepared, predicted, reasons, pool), warnings.Notes()};
}

Readings Model::Slopes(const Table& table, const Control& control) const {
  ThreadPool pool(control);
  impl_->schema().RequireInputs(table.source());
  EncodingWarnings warnings;
  return {NamesOfSlopes(*impl_), SlopesAt(*impl_, table, pool, warnings), warnings.Notes()};
}

Readings Model::Activations(const Table& table, const std::vector<std::string>& layers,
                            const Control& control) const {
  const lamella::Activations activations(*impl_, layers);
  ThreadPool pool(control);
  EncodingWarnings warnings;
  return {activations.names(), activations.At(*impl_->Prepare(table), pool, warnings),
          warnings.Notes()};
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
  const Control alone{.threads = 1};
  ThreadPool pool(alone);
  EncodingWarnings warnings;
  Predicted predicted = impl_->Step(rows, next->step, pool, warnings);
  state.parts_ = next;
  return {std::move(predicted), warnings.Notes()};
}

}  // namespace lamella
