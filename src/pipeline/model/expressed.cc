#include "pipeline/model/expressed.h"

#include <algorithm>
#include <utility>

#include "base/fail.h"
#include "features/expression.h"
#include "net/graph/quantization.h"
#include "pipeline/model/registry.h"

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

// As LinearPath::Complete and SeriesEncoder::FillRowsWithoutPast.
Value WithPath(const ModelParts& model, const RawColumns& columns, std::size_t target,
               Value remainder) {
  const auto& [names, means, weights] = model.path;
  if (!names.empty()) {
    std::vector<Value> numbers(names.size());
    std::ranges::transform(names, numbers.begin(),
                           [&](const std::string& name) { return columns.NumberOf(name); });
    const Value x = Concat(numbers);
    const auto own = std::span(weights).subspan(target * (names.size() + 1), names.size() + 1);
    remainder =
        remainder +
        Sum(ops::Select(IsFinite(x), x - means, 0.0) * std::vector(own.begin(), own.end() - 1)) +
        own.back();
  }
  if (!model.series->relative) return remainder;
  const SeriesEncoder::Past& past = model.series->past[target];
  return ops::Select(IsFinite(columns.NumberOf(past.NameAt(1))),
                     remainder * columns.NumberOf(past.NameOfSize()),
                     model.targets[target].baseline[0]);
}

// For each target, its quantity or its ratings.
std::vector<Value> AnswersOf(const ModelParts& model, const RawColumns& columns, Value& memory) {
  const Value outputs =
      model.predictor->Require<Exportable>().Lower(Lower(model.inputs, columns), memory);
  std::vector<Value> answers;
  for (std::size_t first = 0; const TargetEncoder& target : model.targets) {
    Value own = outputs.Slice(first, target.Output().Width());
    first += own.width;
    if (target.classes.empty()) own = LowerInverse(target.scaler, own);
    if (target.classes.empty() && model.series) own = WithPath(model, columns, answers.size(), own);
    answers.push_back(own);
  }
  return answers;
}

Value ClassFrom(Value ratings, const std::optional<Threshold>& threshold) {
  if (!threshold) return ArgMax(ratings);
  const Value short_of =
      Less(Cast(ratings[threshold->of_class], ops::Type::kDouble), threshold->probability);
  return threshold->of_class == 0 ? short_of : 1.0 - short_of;
}

}  // namespace

RawColumns ColumnsOf(const ModelParts& model, ops::Program& program) {
  std::vector<const InputEncoder*> encoders;
  for (const ModelParts* single : model.Singles()) encoders.push_back(&single->inputs);
  std::vector<std::string> taken;
  if (model.series || model.sequences) taken = {kState, kNextState};
  for (std::size_t target = 0; target < model.targets.size(); ++target) {
    taken.push_back(NameOfOutput(model.info, target, false));
    if (!model.targets[target].classes.empty()) {
      taken.push_back(NameOfOutput(model.info, target, true));
    }
  }
  return {encoders, model.series.get(), model.habits.style.missing, std::move(taken), program};
}

Expressed::Expressed(const ModelParts& model) : columns(ColumnsOf(model, program)) {
  const std::vector<const ModelParts*> singles = model.Singles();
  const auto memory_of = [&](const ModelParts* single) {
    return model.Remembers() ? single->predictor->Require<Stateful>().StateWidth() : 0;
  };
  std::size_t read = model.series ? StateWidthOf(*model.series) : 0;
  std::size_t width = read;
  for (const ModelParts* single : singles) width += memory_of(single);
  const Value state = width == 0
                          ? Value()
                          : program.Add(ops::Input{kState, ops::Input::Form::kState, width},
                                        model.series ? ops::Type::kDouble : ops::Type::kFloat);
  std::vector<Value> next;
  if (model.series) next.push_back(ExpressStep(*model.series, state, columns));

  std::vector<Value> means(model.targets.size());
  for (std::size_t m = 0; m < singles.size(); ++m) {
    Value& memory =
        next.emplace_back(Cast(state.Slice(read, memory_of(singles[m])), ops::Type::kFloat));
    read += memory.width;
    for (std::size_t target = 0; const Value& own : AnswersOf(*singles[m], columns, memory)) {
      const Value share = own * (model.shares.empty() ? 1 : model.shares[m]);
      means[target] = m == 0 ? share : means[target] + share;
      ++target;
    }
  }
  for (std::size_t target = 0; const TargetInfo& info : model.info.targets) {
    const Value mean = means[target];
    program.outputs.push_back({NameOfOutput(model.info, target, false),
                               info.classes.empty() ? mean.op : ClassFrom(mean, info.threshold).op,
                               info.classes});
    if (!info.classes.empty()) {
      program.outputs.push_back({NameOfOutput(model.info, target, true), mean.op});
    }
    ++target;
  }
  if (width > 0) program.outputs.push_back({kNextState, Concat(next).op, {}, true});
  program.Prune();
}

Model WithEachChanged(const Model& model, const std::function<void(ModelParts&)>& change) {
  const auto parts = std::make_shared<ModelParts>(model.parts());
  if (parts->members.empty()) change(*parts);
  for (Model& member : parts->members) member = WithEachChanged(member, change);
  return Model(parts);
}

Model RoundedToBytes(const Model& model) {
  bool any = false;
  Model rounded = WithEachChanged(model, [&](ModelParts& own) {
    Tensors tensors = own.predictor->Save();
    if (!net::RoundToBytes(tensors)) return;
    own.predictor =
        MakeLearner(own.info.learner, own.info.settings, nullptr)
            ->Restore(own.inputs.ShapeWithColumns(), own.OutputSpecsOfTargets(), tensors);
    any = true;
  });
  RefuseIf(!any, "--quantize is for the weights of a net, and this model has none");
  return rounded;
}

}  // namespace lamella
