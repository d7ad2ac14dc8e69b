#include "pipeline/model/lowered_model.h"

#include <utility>

#include "base/append.h"
#include "base/fail.h"
#include "net/graph/tensors.h"
#include "pipeline/model/registry.h"
#include "pipeline/model/single_model.h"

namespace lamella {
namespace {

using ops::Value;

constexpr const char* kState = "state";
constexpr const char* kNextState = "next_state";

std::string NameOfScores(const ModelInfo& model, std::size_t target) {
  return OutputName(model, model.has_probabilities ? "probabilities" : "scores", target);
}

}  // namespace

RawColumns ColumnsOf(const ModelImpl& model, ops::Program& program,
                     const DistributionColumns& added) {
  std::vector<std::string> reserved;
  if (!model.schema().RowsAreIndependent()) reserved = {kState, kNextState};
  for (std::size_t target = 0; target < model.targets().size(); ++target) {
    reserved.push_back(OutputName(model.info(), "prediction", target));
    Append(reserved, added.Names(model.info(), target));
    if (model.targets()[target].Output().is_classification()) {
      reserved.push_back(NameOfScores(model.info(), target));
    }
  }
  return {model.InputEncoders(), model.schema().series.get(), model.habits().style.missing,
          std::move(reserved), program};
}

LoweredModel::LoweredModel(const ModelImpl& model, const DistributionColumns& added)
    : columns(ColumnsOf(model, program, added)) {
  const std::size_t width = model.StateWidth();
  LoweredState state;
  if (width > 0) {
    // The lags of a series are in the data's own units, whose digits a float would lose.
    state.current = program.Add(ops::Input{kState, ops::Input::Form::kState, width},
                                model.info().series ? ops::Type::kDouble : ops::Type::kFloat);
  }
  const std::vector<Value> predictions = model.Lower(columns, state);
  for (std::size_t target = 0; const TargetInfo& info : model.info().targets) {
    const Value prediction = predictions[target];
    program.outputs.push_back(
        {OutputName(model.info(), "prediction", target),
         info.classes.empty() ? prediction[0].op : LowerChooseLabel(info, prediction).op,
         info.classes});
    if (!info.classes.empty()) {
      program.outputs.push_back({NameOfScores(model.info(), target), prediction.op});
    } else {
      const std::vector<std::string> names = added.Names(model.info(), target);
      for (std::size_t i = 0; const Value value : added.Lower(info.distribution, prediction)) {
        program.outputs.push_back({names[i++], value.op});
      }
    }
    ++target;
  }
  if (width > 0) program.outputs.push_back({kNextState, Concat(state.next).op, {}, true});
  program.Prune();
}

Model QuantizedCopy(const Model& model) {
  bool any = false;
  Model quantized(model.impl().Clone([&](SingleModel& own) {
    Tensors tensors = own.predictor->Save();
    if (!net::QuantizeToInt8(tensors)) return;
    own.predictor = MakeLearner(own.info().learner, own.info().settings, nullptr)
                        ->Restore(own.preprocessor.inputs.ShapeWithColumns(),
                                  own.schema().OutputSpecsOfTargets(), tensors);
    any = true;
  }));
  RefuseIf(!any, "--quantize is for the weights of a net, and this model has none");
  return quantized;
}

}  // namespace lamella
