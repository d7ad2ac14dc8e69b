#include "pipeline/model/single_model.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/append.h"
#include "base/fail.h"
#include "base/strings.h"
#include "data/bad_row.h"
#include "data/parse/numbers.h"
#include "data/row_codec.h"
#include "features/categories/spellings.h"
#include "features/encoders/exposure.h"
#include "features/export/lowering.h"
#include "learner/distributions/family.h"
#include "learner/distributions/parameters.h"

namespace lamella {
namespace {

// Copies some columns of a matrix that is `width` wide.
template <class T>
void CopyColumns(std::span<const float> matrix, std::size_t width, IndexRange columns,
                 std::vector<T>& out) {
  out.resize(matrix.size() / width * columns.size());
  for (std::size_t from = columns.begin, to = 0; to < out.size(); from += width) {
    for (std::size_t k = 0; k < columns.size(); ++k) out[to++] = matrix[from + k];
  }
}

}  // namespace

void StepState::RequireSameSequence(const Table& row, const std::string& column,
                                    const Habits& habits) {
  const Column* cells = column.empty() ? nullptr : row.Find(column);
  if (cells == nullptr) return;
  const std::string given = Composed(Trim((*AsText(row, *cells))[0]));
  if (!sequence) sequence = given;
  const std::vector<std::string> keys =
      KeysOf(std::array{*sequence, given}, habits.merge_spellings);
  if (keys[0] == keys[1]) return;
  throw BadRow(row, 0, "this is of {}, and the state is of {}; keep a state for each",
               Quoted(given), Quoted(*sequence));
}

SingleModel::SingleModel(Preprocessor fitted_preprocessor,
                         std::unique_ptr<const Predictor> fitted_predictor)
    : preprocessor(std::move(fitted_preprocessor)), predictor(std::move(fitted_predictor)) {
  ModelInfo& info = preprocessor.info;
  info.has_header = preprocessor.habits.has_header;
  info.has_probabilities = predictor->HasProbabilities();
  if (const auto& sequences = preprocessor.sequences) {
    info.sequences = {sequences->column,
                      sequences->clock ? sequences->clock->columns : std::vector<std::string>(),
                      sequences->label_per};
  }
  info.targets.resize(preprocessor.targets.size());
  for (std::size_t i = 0; i < preprocessor.targets.size(); ++i) {
    const TargetEncoder& target = preprocessor.targets[i];
    TargetInfo& own = info.targets[i];
    own = {target.column,      target.classes,
           target.one_class,   predictor->Facts(i, preprocessor.Namer()),
           own.threshold,      own.costs,
           own.distribution,   target.scaler.centre,
           target.scaler.scale};
    own.distribution.family = target.regression.family;
  }
  preprocessor.inputs.Annotate(info.columns);
}

Predicted SingleModel::Predict(const Table& table, const Rows& rows, ThreadPool& pool,
                               EncodingWarnings& warnings) const {
  const auto predict = [&](const Rows& batch) {
    const Inputs inputs = preprocessor.EncodeForPrediction(table, batch, pool, warnings);
    return Decode(Outputs(inputs, pool), table, batch);
  };
  // A short table of image paths can stand for a great many pixels, so it is predicted in batches.
  constexpr std::size_t kMostPixels = 1 << 24;
  const std::size_t batches =
      std::min(rows.size(), rows.size() * preprocessor.inputs.Pixels() / kMostPixels + 1);
  if (batches <= 1 || IsStateful()) return predict(rows);
  Predicted all;
  for (std::size_t i = 0; i < batches; ++i) {
    const IndexRange range = IndexRange::Even(rows.size(), i, batches);
    const auto own = std::span(rows.indices).subspan(range.begin, range.size());
    AppendRows(all, predict({{own.begin(), own.end()}}));
  }
  return all;
}

std::vector<double> SingleModel::Decide(const Table& table, ThreadPool& pool,
                                        EncodingWarnings& warnings) const {
  return predictor->Require<DecisionFunction>().Decide(
      preprocessor.EncodeInputs(table, Rows::AllOf(table), pool, warnings), pool);
}

std::vector<float> SingleModel::Outputs(const Inputs& inputs, ThreadPool& pool) const {
  std::vector<float> outputs = predictor->Predict(inputs, pool);
  extrapolation.Apply(inputs, outputs);
  return outputs;
}

Support SingleModel::RangeOfPredictions(std::size_t target) const {
  const DistributionModel& own = info().targets[target].distribution;
  return HasLearnedSpread(own.family) && !preprocessor.series ? own.support : Support();
}

Predicted SingleModel::Decode(std::span<const float> outputs, const Table& table,
                              const Rows& rows) const {
  const OutputSpecs specs = schema().OutputSpecsOfTargets();
  const std::size_t width = rows.size() > 0 ? outputs.size() / rows.size() : OutputWidth(specs);
  const auto wild = std::ranges::find_if_not(outputs, [](float x) { return std::isfinite(x); });
  if (wild != outputs.end()) {
    Fail("{}: these values are so large that the model overflows; check their units",
         table.Where(rows.indices[(wild - outputs.begin()) / width]));
  }
  const std::vector<float> exposures =
      EncodeExposures(preprocessor.inputs, table, rows, habits().style.missing);
  Predicted predicted(specs.size());
  for (std::size_t target = 0; const IndexRange columns : OutputColumns(specs, width)) {
    TargetPredictions& own = predicted[target];
    if (specs[target].is_classification()) {
      CopyColumns(outputs, width, columns,
                  info().has_probabilities ? own.probabilities : own.scores);
      ++target;
      continue;
    }
    Distributions::Batch& batch =
        own.distributions.batches.emplace_back(info().targets[target].distribution, columns.size());
    CopyColumns(outputs, width, columns, batch.outputs);
    const ParameterRoles roles(batch.model.family, batch.width);
    const Scaler& scaler = targets()[target].scaler;
    const Support range = RangeOfPredictions(target++);
    own.values.resize(rows.size());
    for (std::size_t r = 0; r < rows.size(); ++r) {
      const std::span<double> row = std::span(batch.outputs).subspan(r * batch.width, batch.width);
      roles.Transform(row, scaler.centre, scaler.scale);
      own.values[r] = row[0] = range.Clamp(row[0] * (exposures.empty() ? 1 : exposures[r]));
    }
  }
  ChooseLabels(preprocessor.info.targets, predicted);
  return predicted;
}

Predicted SingleModel::StepEach(const Table& table, std::span<float> hidden, ThreadPool& pool,
                                EncodingWarnings& warnings) const {
  const Rows rows = Rows::AllOf(table);
  const Inputs inputs =
      preprocessor.inputs.Encode(table, rows, habits().style.missing, pool, warnings);
  const auto* stateful = predictor->As<Stateful>();
  return Decode(
      stateful != nullptr ? stateful->Step(inputs, hidden, pool) : predictor->Predict(inputs, pool),
      table, rows);
}

bool SingleModel::PrepareStep(Table& row, StepState& state, EncodingWarnings& /*warnings*/) const {
  state.RequireSameSequence(row, preprocessor.sequences->column, habits());
  return true;
}

Predicted SingleModel::Step(const Table& rows, StepState& state, ThreadPool& pool,
                            EncodingWarnings& warnings) const {
  state.hidden.resize(SingleModel::StateWidth());
  Predicted predicted(targets().size());
  for (std::size_t i = 0; i < rows.rows(); ++i) {
    Table row = RowCodec::Slice(rows, {i, i + 1});
    if (PrepareStep(row, state, warnings)) state.previous = state.hidden;
    preprocessor.RequireInputs(row.source());
    state.hidden = state.previous;
    AppendRows(predicted, StepEach(row, state.hidden, pool, warnings));
  }
  return predicted;
}

std::size_t SingleModel::StateWidth() const {
  return IsStateful() ? predictor->Require<Stateful>().StateWidth() : 0;
}

std::vector<ops::Value> SingleModel::Lower(RawColumns& columns, LoweredState& state) const {
  ops::Value& hidden =
      state.next.emplace_back(Cast(state.Take(SingleModel::StateWidth()), ops::Type::kFloat));
  const ops::Row row = lamella::Lower(preprocessor.inputs, columns);
  const ops::Value outputs =
      extrapolation.Lower(row, predictor->Require<Exportable>().Lower(row, hidden));
  const OutputSpecs specs = schema().OutputSpecsOfTargets();
  std::vector<ops::Value> predictions;
  for (const IndexRange range : OutputColumns(specs, outputs.width)) {
    const std::size_t target = predictions.size();
    ops::Value& own = predictions.emplace_back(outputs.Slice(range.begin, range.size()));
    if (specs[target].is_classification()) continue;
    own = LowerRegression(target, own, columns);
    const ops::Value mean = row.exposure.width > 0 ? own[0] * row.exposure : own[0];
    own = ops::Concat({LowerClamp(RangeOfPredictions(target), mean), own.Slice(1, own.width - 1)});
  }
  return predictions;
}

ops::Value SingleModel::LowerRegression(std::size_t target, ops::Value output,
                                        const RawColumns& /*columns*/) const {
  const TargetEncoder& own = targets()[target];
  const ParameterRoles roles(own.regression.family, output.width);
  return roles.LowerShift(roles.LowerScale(Cast(output, ops::Type::kDouble), own.scaler.scale),
                          own.scaler.centre);
}

std::shared_ptr<ModelImpl> SingleModel::Clone(const Edit& edit) const {
  auto copy = std::make_shared<SingleModel>(*this);
  if (edit) edit(*copy);
  return copy;
}

}  // namespace lamella
