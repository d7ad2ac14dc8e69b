#include "pipeline/model/model_parts.h"

#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "base/strings.h"
#include "data/column_lookup.h"
#include "data/letter_window.h"
#include "features/temporal/timeline.h"
#include "learner/metrics.h"
#include "pipeline/model/join.h"
#include "pipeline/model/kernel_columns.h"
#include "pipeline/model/predictions.h"
#include "pipeline/train/usable_rows.h"

namespace lamella {
namespace {

// The names of a file's fields, for a model that knows its columns only by position. The file must
// have the columns of the training file, perhaps without the targets, or without all those that had
// a role.
std::vector<std::string> NamesByPosition(const ModelParts& model, const Source& source) {
  const std::optional<LetterWindow>& window = model.habits.window;
  if (window && source.fields.size() == 1) return {window->column};
  const auto columns = std::span(model.info.columns)
                           .first(model.info.columns.size() - (window ? window->size : 0) -
                                  (model.series ? model.series->Added().size() : 0));
  std::vector<std::string> names;
  for (const auto wanted : {+[](ColumnKind) { return true; }, IsFeature,
                            +[](ColumnKind kind) { return kind != ColumnKind::kTarget; }}) {
    names.clear();
    for (const ColumnInfo& column : columns) {
      if (wanted(column.kind) || (window && column.name == window->column)) {
        names.push_back(column.name);
      }
    }
    if (names.size() == source.fields.size()) break;
  }
  if (names.size() != source.fields.size()) {
    Fail(
        "{} ({}) has {}. The model was trained without a header, so it needs the same {} in the "
        "same order, or {} without the target",
        source.name, source.description, Count(source.fields.size(), "column"), columns.size(),
        names.size());
  }
  return names;
}

// A folder's images and labels stand for the model's, whatever its table called them.
std::vector<std::string> NamesInFolder(const ModelParts& model, const Source& source) {
  std::vector<std::string> names = source.fields;
  const auto image = std::ranges::find(model.info.columns, ColumnKind::kImage, &ColumnInfo::kind);
  if (image != model.info.columns.end()) names[0] = image->name;
  if (names.size() > 1 && !model.targets[0].one_class) names[1] = model.targets[0].column;
  return names;
}

void AddColumnsOf(const SeriesEncoder& series, std::vector<std::string>& numbers,
                  std::vector<std::string>& text) {
  Append(text, series.clock.columns);
  if (!series.sequence.empty()) text.push_back(series.sequence);
  for (const SeriesEncoder::Past& past : series.past) {
    (past.category ? text : numbers).push_back(past.column);
  }
}

}  // namespace

OutputSpecs ModelParts::OutputSpecsOfTargets() const {
  OutputSpecs outputs;
  for (const TargetEncoder& target : targets) outputs.push_back(target.Output());
  return outputs;
}

Sequences::Reach ModelParts::ReachOf(const Table& table, const Rows& rows) const {
  return (series ? series->In(table) : sequences->In(table)).UpTo(rows, LabelsWholeSequences());
}

Rows ModelParts::InputRowsFor(const Table& table, const Rows& rows) const {
  if (!sequences) return rows;
  const Sequences all = sequences->In(table);
  Rows steps = all.UpTo(rows, LabelsWholeSequences()).steps;
  if (rows.weights) {
    std::vector<double> heaviest(all.size());
    for (const std::size_t row : rows) {
      heaviest[all.OwnerOf(row)] = std::max(heaviest[all.OwnerOf(row)], rows.Weight(row));
    }
    const auto weights = std::make_shared<NumberColumn>();
    for (std::size_t row = 0; row < table.rows(); ++row) {
      weights->values.push_back(heaviest[all.OwnerOf(row)]);
    }
    steps.weights = weights;
  }
  std::ranges::sort(steps.indices);
  return steps;
}

void ModelParts::Complete(std::unique_ptr<const Predictor> fitted) {
  predictor = std::move(fitted);
  info.has_header = habits.has_header;
  info.has_probabilities = predictor->HasProbabilities();
  if (series) {
    const Clock& clock = series->clock;
    info.series = {clock.columns,
                   series->sequence,
                   series->ahead,
                   clock.unit != Clock::Unit::kNumber && (!clock.form || clock.form->has_dates),
                   !path.columns.empty(),
                   series->relative,
                   clock.StepInWords(),
                   series->season,
                   series->history,
                   series->Added().size()};
  }
  if (sequences) {
    info.sequences = {sequences->column,
                      sequences->clock ? sequences->clock->columns : std::vector<std::string>(),
                      sequences->label_per};
  }
  info.targets.resize(targets.size());
  for (std::size_t i = 0; i < targets.size(); ++i) {
    const TargetEncoder& target = targets[i];
    TargetInfo& own = info.targets[i];
    own = {target.column, target.classes, target.one_class,     predictor->Facts(i, Namer()),
           own.threshold, own.errors,     target.scaler.centre, target.scaler.scale};
  }
  auto input = inputs.features.begin();
  for (ColumnInfo& column : info.columns) {
    if (!IsInput(column.kind)) continue;
    const auto& rule = input++->rule;
    if (const auto* dense = std::get_if<DenseEncoder>(&rule)) column.width = dense->width;
    if (const auto* sparse = std::get_if<SparseEncoder>(&rule)) {
      column.first_index = sparse->FirstIndex();
      column.open_ended = !sparse->width();
      const std::size_t last = sparse->indices().empty() ? 0 : sparse->indices().back();
      column.width = sparse->width().value_or(last + 1 - column.first_index);
    }
  }
}

std::vector<const ModelParts*> ModelParts::Singles() const {
  if (members.empty()) return {this};
  std::vector<const ModelParts*> singles(members.size());
  std::ranges::transform(members, singles.begin(),
                         [](const Model& member) { return &member.parts(); });
  return singles;
}

std::vector<const FeatureColumn*> ModelParts::AllRules() const {
  std::vector<const FeatureColumn*> all;
  for (const ModelParts* single : Singles()) {
    for (const FeatureColumn& input : single->inputs.features) all.push_back(&input);
  }
  return all;
}

void ModelParts::RequireInputs(const Source& source) const {
  const Dictionary fields = DictionaryOf(source.fields);
  for (const FeatureColumn* input : AllRules()) {
    const std::optional<std::size_t> field = FindField(source, fields, input->column);
    const bool found =
        field && (fields[*field] == input->column ||
                  std::ranges::count(info.columns, fields[*field], &ColumnInfo::name) == 0);
    if (!found) FailForColumn(source, input->column, "which the model needs");
  }
}

std::shared_ptr<const Table> ModelParts::Prepared(const Table& table) const {
  std::shared_ptr<const Table> prepared(std::shared_ptr<void>(), &table);
  if (series) prepared = std::make_shared<Table>(Timeline(*series, table).Unrolled());
  RequireInputs(prepared->source());
  return prepared;
}

std::unique_ptr<Reader> ModelParts::Open(const std::filesystem::path& data,
                                         ReadOptions options) const {
  std::vector<std::string> numbers;
  std::vector<std::string> truths;
  std::vector<std::string> others;
  ExpectedSchema expected{.like = habits};
  for (const FeatureColumn* input : AllRules()) {
    const auto* number = std::get_if<NumberEncoder>(&input->rule);
    if (number != nullptr) {
      (number->zero_or_one ? truths : numbers).push_back(input->column);
    } else {
      (std::holds_alternative<BinsEncoder>(input->rule) ? numbers : others)
          .push_back(input->column);
    }
    if (habits.has_header) expected.names.push_back(input->column);
    if (std::holds_alternative<SparseEncoder>(input->rule) && !options.format) {
      options.format = Format::kLibsvm;  // rows of zeros would not show it
    }
  }
  if (habits.has_header && habits.window) expected.names = {habits.window->column};
  if (series) {
    AddColumnsOf(*series, truths, others);
    if (habits.has_header) expected.names = {series->clock.columns[0], series->past[0].column};
  }
  if (sequences) {
    others.push_back(sequences->column);
    if (sequences->clock) Append(others, sequences->clock->columns);
  }
  std::unique_ptr<Reader> reader = Reader::Open(data, options, expected);
  if (reader->source().format == Format::kImages) {
    reader->Rename(NamesInFolder(*this, reader->source()));
  } else if (!habits.has_header) {
    reader->Rename(NamesByPosition(*this, reader->source()));
  }
  if (habits.window) reader->SetLetterWindow(*habits.window);
  if (!series) RequireInputs(reader->source());
  reader->ReadAllAs(ReadMode::kSkip);
  reader->ReadAs(ReadMode::kNumber, numbers);
  reader->ReadAs(ReadMode::kZeroOrOne, truths);
  reader->ReadAs(ReadMode::kText, others);  // last, since text serves members that disagree
  return reader;
}

std::unique_ptr<Reader> ModelParts::OpenLabelled(const std::filesystem::path& data,
                                                 const ReadOptions& options,
                                                 const std::string& weight) const {
  std::unique_ptr<Reader> reader = Open(data, options);
  for (const TargetEncoder& target : targets) {
    if (target.one_class) continue;
    reader->Require({&target.column, 1}, "which is the target");
    reader->ReadAs(target.classes.empty() ? ReadMode::kNumber : ReadMode::kText,
                   {&target.column, 1});
  }
  if (!weight.empty()) reader->ReadAs(ReadMode::kNumber, {&weight, 1});
  return reader;
}

Inputs ModelParts::EncodeInputs(const Table& table, const Rows& rows, ThreadPool& pool,
                                EncodingWarnings& warnings) const {
  EncodingWarnings again;
  Inputs encoded =
      inputs.Encode(table, rows, habits.style.missing, pool, Remembers() ? again : warnings);
  if (Remembers()) {
    auto [steps, spans] = ReachOf(table, rows);
    encoded.steps =
        std::make_unique<Inputs>(inputs.Encode(table, steps, habits.style.missing, pool, warnings));
    encoded.spans = std::move(spans);
  }
  if (kernel_matrix) RequireKernelValues(table, rows, inputs, encoded);
  return encoded;
}

Examples ModelParts::Encode(const Table& table, const Rows& rows,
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
    const TargetValues own = series ? path.Remainder(*series, table, values[i], i) : values[i];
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

std::vector<TargetPredictions> ModelParts::Predict(const Table& table, const Rows& rows,
                                                   ThreadPool& pool,
                                                   EncodingWarnings& warnings) const {
  if (!members.empty()) return PredictJointly(*this, table, rows, pool, warnings);
  const auto predict = [&](const Rows& some) {
    return Decode(predictor->Predict(EncodeInputs(table, some, pool, warnings), pool), table, some);
  };
  // A short table can name a great many pixels.
  constexpr std::size_t kMostPixels = 1 << 24;
  const std::size_t parts = std::min(rows.size(), rows.size() * inputs.Pixels() / kMostPixels + 1);
  if (parts <= 1 || Remembers()) return predict(rows);
  Predicted all;
  for (std::size_t i = 0; i < parts; ++i) {
    const IndexRange share = IndexRange::Even(rows.size(), i, parts);
    const auto own = std::span(rows.indices).subspan(share.begin, share.size());
    AppendRows(all, predict({{own.begin(), own.end()}}));
  }
  return all;
}

std::vector<float> ModelParts::Step(const Table& table, std::span<float> memories, ThreadPool& pool,
                                    EncodingWarnings& warnings) const {
  const Inputs encoded =
      inputs.Encode(table, Rows::AllOf(table), habits.style.missing, pool, warnings);
  const auto* stateful = predictor->As<Stateful>();
  return stateful != nullptr ? stateful->Step(encoded, memories, pool)
                             : predictor->Predict(encoded, pool);
}

std::vector<double> ModelParts::Decide(const Table& table, ThreadPool& pool,
                                       EncodingWarnings& warnings) const {
  if (!members.empty()) return DecideJointly(*this, table, pool, warnings);
  return predictor->Require<DecisionFunction>().Decide(
      EncodeInputs(table, Rows::AllOf(table), pool, warnings), pool);
}

std::vector<TargetPredictions> ModelParts::Decode(std::span<const float> outputs,
                                                  const Table& table, const Rows& rows) const {
  std::vector<TargetPredictions> predictions(targets.size());
  std::span<const float> rest = outputs;
  for (const std::size_t row : rows) {
    for (std::size_t i = 0; i < targets.size(); ++i) {
      const auto own = rest.first(std::max<std::size_t>(targets[i].classes.size(), 1));
      rest = rest.subspan(own.size());
      if (!std::ranges::all_of(own, [](float output) { return std::isfinite(output); })) {
        Fail("{}: these values are so large that the model overflows; check their units",
             table.Where(row));
      }
      TargetPredictions& target = predictions[i];
      if (targets[i].classes.empty()) {
        target.values.push_back(targets[i].scaler.Inverse(own[0]));
      } else {
        target.labels.push_back(
            static_cast<std::uint32_t>(ChosenClass(own, info.targets[i].threshold)));
        std::vector<float>& ratings = info.has_probabilities ? target.probabilities : target.scores;
        ratings.insert(ratings.end(), own.begin(), own.end());
      }
    }
  }
  for (std::size_t i = 0; series && !series->use.classes && i < targets.size(); ++i) {
    path.Complete(*series, table, rows, i, predictions[i].values);
    if (series->relative) {
      series->FillRowsWithoutPast(table, rows, i, targets[i].baseline[0], predictions[i].values);
    }
  }
  return predictions;
}

}  // namespace lamella
