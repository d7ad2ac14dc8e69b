#include "lamella/pipeline/model.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/bind.h"
#include "base/fail.h"
#include "base/strings.h"
#include "data/letter_window.h"
#include "data/row_codec.h"
#include "learner/decisions.h"
#include "pipeline/explain/explain.h"
#include "pipeline/explain/importance.h"
#include "pipeline/explain/slopes.h"
#include "pipeline/model/activations.h"
#include "pipeline/model/answers.h"
#include "pipeline/model/matrix_rows.h"
#include "pipeline/model/model_parts.h"
#include "pipeline/model/scorer.h"
#include "pipeline/train/series.h"

namespace lamella {
namespace {

constexpr std::size_t kMostOutputs = 1 << 20;  // that are held at once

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

// Rows that the user did not write need something to tell them by.
std::vector<std::string> KeptByDefault(const Source& source) {
  if (source.format == Format::kImages) return {source.fields[0]};
  const std::optional<LetterWindow>& window = source.habits.window;
  if (!window) return {};
  return {window->column, ColumnsOf(*window)[window->size / 2]};
}

// `feed` gives the scorer its rows.
template <class Feed>
Evaluation Score(const ModelParts& model, const EvaluateOptions& options, ThreadPool& pool,
                 const Feed& feed) {
  Validate(EvaluateOptions(options).Declare());
  RefuseIf(options.steps && (!model.series || model.series->use.classes),
           "--steps is for a model of a series of quantities");
  ScoredSample sample(model);
  Scorer scorer(model, [&](const Table& table, const Rows& rows, auto /*predicted*/) {
    if (options.importance) sample.Add(table, rows);
  });
  Evaluation evaluation = scorer.Finish(feed(scorer));
  if (options.importance) {
    const auto [table, rows] = sample.Take(options.weight);
    evaluation.importance = ImportanceIn(model, table, rows, std::nullopt, pool);
    if (!evaluation.importance) Fail("{} has too few rows to shuffle", table.source().name);
  }
  return evaluation;
}

// Calls write_row for each row that has an answer, and returns their number. Rows that the reader
// skipped get empty answers, which keeps the output in line with the file.
template <class WriteRow>
std::size_t WriteAnswers(const ModelParts& model, const Table& table, Answers& answers,
                         const WriteRow& write_row) {
  if (model.LabelsWholeSequences()) {
    const Rows lasts = model.sequences->In(table).LastOfEach(Rows::AllOf(table));
    std::ranges::for_each(lasts, write_row);
    return lasts.size();
  }
  for (std::size_t row = 0; row < table.rows(); ++row) {
    answers.WriteSkippedAbove(table, row);
    write_row(row);
  }
  answers.WriteSkippedAbove(table, table.rows());
  return table.rows();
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

Model::Model(std::shared_ptr<const ModelParts> parts) : parts_(std::move(parts)) {}

const ModelInfo& Model::info() const { return parts_->info; }

std::span<const Model> Model::members() const { return parts_->members; }

std::span<const double> Model::shares() const { return parts_->shares; }

std::string Model::Describe() const {
  if (members().empty()) return parts_->predictor->Describe();
  return fmt::format("{} joined, the first of them with {}", Count(members().size(), "model"),
                     members()[0].parts().predictor->Describe());
}

std::vector<InputInfo> Model::DescribeInputs() const { return parts_->inputs.Describe(); }

Tensors Model::Weights() const { return parts_->predictor ? parts_->predictor->Save() : Tensors(); }

std::vector<LayerInfo> Model::Layers() const {
  const auto* net = parts_->Singles()[0]->predictor->As<HasLayers>();
  return net != nullptr ? net->Layers() : std::vector<LayerInfo>();
}

Predictions Model::Predict(const Table& table, const Control& control) const {
  const Control suited = SuitedTo(table.rows(), control);
  ThreadPool pool(suited);
  EncodingWarnings warnings;
  return {parts_->Predict(*parts_->Prepared(table), Rows::AllOf(table), pool, warnings),
          warnings.Notes()};
}

Predictions Model::Predict(const Matrix& matrix, const Control& control) const {
  const Control suited = SuitedTo(matrix.rows(), control);
  ThreadPool pool(suited);
  const std::optional<Inputs> inputs = EncodeDirectly(*parts_, matrix, pool);
  if (!inputs) return Predict(TableOf(*parts_, matrix), control);
  return {parts_->Decode(parts_->predictor->Predict(*inputs, pool), Table(kMatrixName, {}),
                         Rows::First(matrix.rows()))};
}

Decisions Model::Decide(const Table& table, const Control& control) const {
  const Control suited = SuitedTo(table.rows(), control);
  ThreadPool pool(suited);
  EncodingWarnings warnings;
  return {Finite(parts_->Decide(*parts_->Prepared(table), pool, warnings)), warnings.Notes()};
}

Decisions Model::Decide(const Matrix& matrix, const Control& control) const {
  const Control suited = SuitedTo(matrix.rows(), control);
  ThreadPool pool(suited);
  const std::optional<Inputs> inputs = EncodeDirectly(*parts_, matrix, pool);
  if (!inputs) return Decide(TableOf(*parts_, matrix), control);
  return {Finite(parts_->predictor->Require<DecisionFunction>().Decide(*inputs, pool))};
}

Explanations Model::Explain(const Table& table, std::size_t reasons, const Control& control) const {
  ThreadPool pool(control);
  const auto prepared = parts_->Prepared(table);
  EncodingWarnings warnings;
  const Predicted predicted = parts_->Predict(*prepared, Rows::AllOf(table), pool, warnings);
  return {ReasonsFor(*parts_, *prepared, predicted, reasons, pool), warnings.Notes()};
}

Readings Model::Slopes(const Table& table, const Control& control) const {
  ThreadPool pool(control);
  parts_->RequireInputs(table.source());
  EncodingWarnings warnings;
  return {NamesOfSlopes(*parts_), SlopesAt(*parts_, table, pool, warnings), warnings.Notes()};
}

Readings Model::Activations(const Table& table, const std::vector<std::string>& layers,
                            const Control& control) const {
  const lamella::Activations activations(*parts_, layers);
  ThreadPool pool(control);
  EncodingWarnings warnings;
  return {activations.names(), activations.At(*parts_->Prepared(table), pool, warnings),
          warnings.Notes()};
}

Written Model::Predict(const std::filesystem::path& data, OutputFile& output,
                       const PredictOptions& options, const Control& control) const {
  PredictOptions settled = options;
  Answers answers(info(), settled);
  const lamella::Activations activations(*parts_, options.activations);
  std::vector<std::string> readings =
      options.slopes ? NamesOfSlopes(*parts_) : std::vector<std::string>();
  Append(readings, activations.names());
  ThreadPool pool(control);
  std::unique_ptr<Reader> reader;
  Table chunk;
  if (parts_->series || parts_->sequences) {
    if (options.keep.empty() && parts_->LabelsWholeSequences()) {
      settled.keep = {parts_->sequences->column};
    }
    chunk = ReadWhole(*parts_, data, options.read, pool, settled.keep);
    if (parts_->series) chunk = *parts_->Prepared(chunk);
  } else {
    reader = parts_->Open(data, options.read);
    if (options.keep.empty()) settled.keep = KeptByDefault(reader->source());
    reader->Require(settled.keep, "which --keep names");
    reader->ReadAs(ReadMode::kText, settled.keep);
    reader->KeepEveryRow();
    chunk = reader->ReadChunk(pool);
  }

  answers.WriteHeader({}, readings);
  EncodingWarnings warnings;
  Written written;
  const auto write = [&](const Table& table) {
    const Predicted predicted = parts_->Predict(table, Rows::AllOf(table), pool, warnings);
    const auto reasons = ReasonsFor(*parts_, table, predicted, answers.reasons(), pool);
    EncodingWarnings again;
    const std::array numbers = {
        options.slopes ? SlopesAt(*parts_, table, pool, again) : std::vector<double>(),
        activations.At(table, pool, again)};
    answers.KeepFrom(table);
    written.rows += WriteAnswers(*parts_, table, answers, [&](std::size_t row) {
      answers.WriteRow(row, {}, predicted, row, reasons, numbers);
    });
    output.Write(answers.Take());
  };
  const std::size_t most_rows =
      1 + kMostOutputs / (OutputWidth(parts_->OutputSpecsOfTargets()) + 8 * answers.reasons() +
                          readings.size() + parts_->Singles()[0]->inputs.Pixels() / 16);
  written.notes = chunk.source().notes;
  for (; chunk.rows() > 0; chunk = reader ? reader->ReadChunk(pool) : Table()) {
    // Many classes make far more output than input.
    const std::size_t slices = parts_->Remembers() ? 1 : (chunk.rows() - 1) / most_rows + 1;
    if (slices == 1) write(chunk);
    for (std::size_t i = 0; slices > 1 && i < slices; ++i) {
      write(RowCodec::Slice(chunk, IndexRange::Even(chunk.rows(), i, slices)));
    }
  }
  output.Write(answers.Take());

  if (reader) written.notes = reader->source().notes;
  Append(written.notes, warnings.Notes());
  Append(written.notes, answers.Notes());
  return written;
}

Evaluation Model::Evaluate(const Table& table, const EvaluateOptions& options,
                           const Control& control) const {
  ThreadPool pool(control);
  std::optional<Backtest> backtest;
  Evaluation evaluation = Score(*parts_, options, pool, [&](Scorer& scorer) {
    if (!parts_->series) {
      scorer.Add(*parts_->Prepared(table), options.weight, pool);
      return table.source();
    }
    const SeriesScores scores(*parts_, table, options.weight, options.steps, scorer, pool);
    backtest = scores.backtest;
    return scores.source;
  });
  evaluation.backtest = std::move(backtest);
  return evaluation;
}

Evaluation Model::Evaluate(const std::filesystem::path& data, const EvaluateOptions& options,
                           const Control& control) const {
  ThreadPool pool(control);
  if (parts_->series) {
    return Evaluate(ReadWhole(*parts_, data, options.read, pool, {}, options.weight), options,
                    control);
  }
  return Score(*parts_, options, pool, [&](Scorer& scorer) {
    const std::unique_ptr<Reader> reader = parts_->OpenLabelled(data, options.read, options.weight);
    scorer.AddAll(*reader, options.weight, pool);
    return reader->source();
  });
}

}  // namespace lamella
