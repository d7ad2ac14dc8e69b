#include "lamella/pipeline/model.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/fail.h"
#include "base/strings.h"
#include "data/csv_writer.h"
#include "data/numbers.h"
#include "data/records.h"
#include "pipeline/matrix_rows.h"
#include "pipeline/model_parts.h"
#include "pipeline/scorer.h"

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

// For each target, what to add to its prediction for each further column.
using Margins = std::vector<std::vector<double>>;

Margins MarginsFor(const ModelInfo& model, std::optional<double> interval) {
  Margins margins(model.targets.size());
  if (!interval) return margins;
  for (std::size_t i = 0; i < margins.size(); ++i) {
    if (!model.targets[i].classes.empty()) continue;
    const auto [below, above] = model.targets[i].Interval(*interval);
    margins[i] = {below, above};
  }
  if (std::ranges::all_of(margins, &std::vector<double>::empty)) {
    Fail<UsageError>("--interval is for a quantity, and this model predicts classes");
  }
  return margins;
}

void WriteHeader(const ModelInfo& model, std::span<const std::string> kept, const Margins& margins,
                 CsvWriter& csv) {
  for (const std::string& name : kept) csv.Text(name);
  const bool several = model.targets.size() > 1;
  for (const TargetInfo& target : model.targets) {
    csv.Text(several ? "prediction_" + target.name : "prediction");
  }
  const std::string prefix = model.has_probabilities ? "p_" : "score_";
  for (const TargetInfo& target : model.targets) {
    for (const std::string& name : target.classes) {
      csv.Text(prefix + (several ? fmt::format("{}_{}", target.name, name) : name));
    }
  }
  for (std::size_t i = 0; i < margins.size(); ++i) {
    if (margins[i].empty()) continue;
    for (const std::string end : {"lower", "upper"}) {
      csv.Text(several ? end + "_" + model.targets[i].name : end);
    }
  }
  csv.EndRow();
}

void WriteRows(const ModelInfo& model, const Table& table, std::span<const std::string> keep,
               std::span<const TargetPredictions> predictions, const Margins& margins,
               CsvWriter& csv) {
  std::vector<std::shared_ptr<const TextColumn>> kept;
  for (const std::string& name : keep) kept.push_back(AsText(table, *table.Find(name)));
  for (std::size_t row = 0; row < table.rows(); ++row) {
    for (const auto& column : kept) csv.Text((*column)[row]);
    for (std::size_t i = 0; i < predictions.size(); ++i) {
      const std::vector<std::string>& classes = model.targets[i].classes;
      if (classes.empty()) {
        csv.Number(predictions[i].values[row]);
      } else {
        csv.Text(classes[predictions[i].labels[row]]);
      }
    }
    for (std::size_t i = 0; i < predictions.size(); ++i) {
      const std::size_t classes = model.targets[i].classes.size();
      const std::vector<float>& ratings =
          model.has_probabilities ? predictions[i].probabilities : predictions[i].scores;
      for (std::size_t k = 0; k < classes; ++k) csv.Number(ratings[row * classes + k]);
    }
    for (std::size_t i = 0; i < predictions.size(); ++i) {
      for (const double margin : margins[i]) csv.Number(predictions[i].values[row] + margin);
    }
    csv.EndRow();
  }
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
  const auto quantile = [&](double level) {
    const double place = level * static_cast<double>(errors.size() - 1);
    return std::lerp(errors[static_cast<std::size_t>(place)],
                     errors[static_cast<std::size_t>(std::ceil(place))], place - std::floor(place));
  };
  return {quantile((1 - share) / 2), quantile((1 + share) / 2)};
}

Model::Model(std::shared_ptr<const ModelParts> parts) : parts_(std::move(parts)) {}

const ModelInfo& Model::info() const { return parts_->info; }

std::span<const Model> Model::members() const { return parts_->members; }

std::string Model::Describe() const {
  if (members().empty()) return parts_->predictor->Describe();
  return fmt::format("{} joined, the first of them with {}", Count(members().size(), "model"),
                     members()[0].parts().predictor->Describe());
}

std::vector<InputInfo> Model::DescribeInputs() const { return parts_->inputs.Describe(); }

Tensors Model::Weights() const { return parts_->predictor ? parts_->predictor->Save() : Tensors(); }

Predictions Model::Predict(const Table& table, const Control& control) const {
  const Control suited = SuitedTo(table.rows(), control);
  Team team(suited);
  parts_->RequireInputs(table.source());
  Surprises surprises;
  return {parts_->Predict(table, Rows::AllOf(table), team, surprises), surprises.Notes()};
}

Predictions Model::Predict(const Matrix& matrix, const Control& control) const {
  const Control suited = SuitedTo(matrix.rows(), control);
  Team team(suited);
  const std::optional<Inputs> inputs = EncodeDirectly(*parts_, matrix, team);
  if (!inputs) return Predict(TableOf(*parts_, matrix), control);
  return {parts_->Decode(parts_->predictor->Predict(*inputs, team), Table(kMatrixName, {}),
                         Rows::First(matrix.rows()))};
}

Decisions Model::Decide(const Table& table, const Control& control) const {
  const Control suited = SuitedTo(table.rows(), control);
  Team team(suited);
  parts_->RequireInputs(table.source());
  Surprises surprises;
  return {Finite(parts_->Decide(table, team, surprises)), surprises.Notes()};
}

Decisions Model::Decide(const Matrix& matrix, const Control& control) const {
  const Control suited = SuitedTo(matrix.rows(), control);
  Team team(suited);
  const std::optional<Inputs> inputs = EncodeDirectly(*parts_, matrix, team);
  if (!inputs) return Decide(TableOf(*parts_, matrix), control);
  return {Finite(parts_->predictor->Decide(*inputs, team))};
}

Written Model::Predict(const std::filesystem::path& data, OutputFile& output,
                       const PredictOptions& options, const Control& control) const {
  const Margins margins = MarginsFor(info(), options.interval);
  Team team(control);
  const std::unique_ptr<Reader> reader = parts_->Open(data, options.read);
  reader->Require(options.keep, "which --keep names");
  reader->ReadAs(Reading::kText, options.keep);
  reader->KeepEmptyRows();

  CsvWriter csv(options.verbatim);
  WriteHeader(info(), options.keep, margins, csv);
  Surprises surprises;
  Written written;
  const std::size_t most_rows = 1 + kMostOutputs / OutputWidth(parts_->ClassCounts());
  for (Table chunk; (chunk = reader->ReadChunk(team)).rows() > 0; written.rows += chunk.rows()) {
    // Many classes make far more output than input.
    const std::size_t slices = (chunk.rows() - 1) / most_rows + 1;
    for (std::size_t i = 0; i < slices; ++i) {
      const Table slice =
          slices > 1 ? Records::Slice(chunk, Share::Even(chunk.rows(), i, slices)) : Table();
      const Table& rows = slices > 1 ? slice : chunk;
      WriteRows(info(), rows, options.keep,
                parts_->Predict(rows, Rows::AllOf(rows), team, surprises), margins, csv);
      output.Write(csv.Take());
    }
  }
  output.Write(csv.Take());

  written.notes = reader->source().notes;
  Append(written.notes, surprises.Notes());
  if (csv.escaped_cells() > 0) {
    written.notes.push_back(fmt::format(
        "put an apostrophe before {} that a spreadsheet would run as a formula; --verbatim "
        "turns that off",
        Count(csv.escaped_cells(), "cell")));
  }
  return written;
}

Evaluation Model::Evaluate(const Table& table, const EvaluateOptions& options,
                           const Control& control) const {
  Team team(control);
  parts_->RequireInputs(table.source());
  Scorer scorer(*parts_);
  scorer.Add(table, options.weight, team);
  return scorer.Finish(table.source());
}

Evaluation Model::Evaluate(const std::filesystem::path& data, const EvaluateOptions& options,
                           const Control& control) const {
  Team team(control);
  return ScoreAll(*parts_, *parts_->OpenLabelled(data, options.read, options.weight),
                  options.weight, team);
}

}  // namespace lamella
