#include "pipeline/model/lowered_model.h"

#include <algorithm>
#include <utility>

#include "base/fail.h"
#include "net/graph/quantization.h"
#include "pipeline/model/registry.h"
#include "pipeline/model/single_model.h"

namespace lamella {
namespace {

using ops::Value;

constexpr const char* kState = "state";
constexpr const char* kNextState = "next_state";

std::string NameOfOutput(const ModelInfo& model, std::size_t target, bool ratings) {
  const std::string word = !ratings                  ? "prediction"
                           : model.has_probabilities ? "probabilities"
                                                     : "scores";
  return model.targets.size() > 1 ? word + "_" + model.targets[target].name : word;
}

Value ClassFrom(Value ratings, const std::optional<Threshold>& threshold) {
  if (!threshold) return ArgMax(ratings);
  const Value short_of =
      Less(Cast(ratings[threshold->of_class], ops::Type::kDouble), threshold->probability);
  return threshold->of_class == 0 ? short_of : 1.0 - short_of;
}

}  // namespace

RawColumns ColumnsOf(const ModelImpl& model, ops::Program& program) {
  std::vector<std::string> reserved;
  if (!model.schema().RowsAreIndependent()) reserved = {kState, kNextState};
  for (std::size_t target = 0; target < model.targets().size(); ++target) {
    reserved.push_back(NameOfOutput(model.info(), target, false));
    if (!model.targets()[target].classes.empty()) {
      reserved.push_back(NameOfOutput(model.info(), target, true));
    }
  }
  return model.LowerColumns(std::move(reserved), program);
}

LoweredModel::LoweredModel(const ModelImpl& model) : columns(ColumnsOf(model, program)) {
  const std::size_t width = model.StateWidth();
  LoweredState state;
  if (width > 0) {
    // The lags of a series are in the data's own units, whose digits a float would lose.
    state.current = program.Add(ops::Input{kState, ops::Input::Form::kState, width},
                                model.info().series ? ops::Type::kDouble : ops::Type::kFloat);
  }
  const std::vector<Value> means = model.Lower(columns, state);
  for (std::size_t target = 0; const TargetInfo& info : model.info().targets) {
    const Value mean = means[target];
    program.outputs.push_back({NameOfOutput(model.info(), target, false),
                               info.classes.empty() ? mean.op : ClassFrom(mean, info.threshold).op,
                               info.classes});
    if (!info.classes.empty()) {
      program.outputs.push_back({NameOfOutput(model.info(), target, true), mean.op});
    }
    ++target;
  }
  if (width > 0) program.outputs.push_back({kNextState, Concat(state.next).op, {}, true});
  program.Prune();
}

Model RoundedToBytes(const Model& model) {
  bool any = false;
  Model rounded(model.impl().Clone([&](SingleModel& own) {
    Tensors tensors = own.predictor->Save();
    if (!net::QuantizeToInt8(tensors)) return;
    own.predictor = MakeLearner(own.info().learner, own.info().settings, nullptr)
                        ->Restore(own.preprocessor.inputs.ShapeWithColumns(),
                                  own.schema().OutputSpecsOfTargets(), tensors);
    any = true;
  }));
  RefuseIf(!any, "--quantize is for the weights of a net, and this model has none");
  return rounded;
}

}  // namespace lamella
