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

namespace lamella {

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
    own = {target.column,        target.classes,
           target.one_class,     predictor->Facts(i, preprocessor.Namer()),
           own.threshold,        own.errors,
           target.scaler.centre, target.scaler.scale};
  }
  preprocessor.inputs.Annotate(info.columns);
}

Predicted SingleModel::Predict(const Table& table, const Rows& rows, ThreadPool& pool,
                               EncodingWarnings& warnings) const {
  const auto predict = [&](const Rows& batch) {
    const Inputs inputs = preprocessor.EncodeForPrediction(table, batch, pool, warnings);
    return Decode(predictor->Predict(inputs, pool), table, batch);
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

Predicted SingleModel::Decode(std::span<const float> outputs, const Table& table,
                              const Rows& rows) const {
  const std::vector<TargetEncoder>& targets = preprocessor.targets;
  const auto class_scores = preprocessor.info.has_probabilities ? &TargetPredictions::probabilities
                                                                : &TargetPredictions::scores;
  const std::vector<float> exposures =
      EncodeExposures(preprocessor.inputs, table, rows, habits().style.missing);
  Predicted predicted(targets.size());
  for (std::size_t r = 0; const std::size_t row : rows) {
    const double exposure = exposures.empty() ? 1 : exposures[r++];
    for (std::size_t i = 0; i < targets.size(); ++i) {
      const OutputSpec output = targets[i].Output();
      const auto own = outputs.first(output.Width());
      outputs = outputs.subspan(own.size());
      if (!std::ranges::all_of(own, [](float value) { return std::isfinite(value); })) {
        Fail("{}: these values are so large that the model overflows; check their units",
             table.Where(row));
      }
      if (output.is_classification()) {
        Append(predicted[i].*class_scores, own);
      } else {
        predicted[i].values.push_back(targets[i].scaler.Inverse(own[0]) * exposure);
      }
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
  const ops::Value outputs = predictor->Require<Exportable>().Lower(row, hidden);
  std::vector<ops::Value> predictions;
  for (std::size_t first = 0; const OutputSpec& output : schema().OutputSpecsOfTargets()) {
    const ops::Value own = outputs.Slice(first, output.Width());
    first += own.width;
    predictions.push_back(
        output.is_classification() ? own : LowerRegression(predictions.size(), own, columns));
    if (row.exposure.width > 0) predictions.back() = predictions.back() * row.exposure;
  }
  return predictions;
}

ops::Value SingleModel::LowerRegression(std::size_t target, ops::Value output,
                                        const RawColumns& /*columns*/) const {
  return LowerInverse(targets()[target].scaler, output);
}

std::shared_ptr<ModelImpl> SingleModel::Clone(const Edit& edit) const {
  auto copy = std::make_shared<SingleModel>(*this);
  if (edit) edit(*copy);
  return copy;
}

}  // namespace lamella
