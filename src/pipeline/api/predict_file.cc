// Model::Predict for a file: reads the rows in chunks, and writes their predictions as CSV.

#include <algorithm>
#include <array>
#include <cfloat>

#include "base/append.h"
#include "base/bind.h"
#include "data/letter_window.h"
#include "data/readers/registry.h"
#include "data/row_codec.h"
#include "pipeline/api/prediction_writer.h"
#include "pipeline/explain/activations.h"
#include "pipeline/explain/explain.h"
#include "pipeline/explain/input_gradients.h"

namespace lamella {
namespace {

constexpr std::size_t kMostOutputs = 1 << 20;  // that are held in memory at once

// Returns the columns that identify each output row, where that is not simply a row of the file.
std::vector<std::string> KeptByDefault(const ModelSchema& schema, const Source& source) {
  if (schema.LabelsWholeSequences()) return {schema.sequences->column};
  if (TraitsOf(source).rows_are_files) return {source.fields[0]};
  const std::optional<LetterWindow>& window = source.habits.window;
  if (!window) return {};
  return {window->column, ColumnsOf(*window)[window->size / 2]};
}

// Calls write_row for each row that gets a prediction, and returns their number. Lines that the
// reader skipped get blank rows, which keeps the output aligned with the file.
template <class WriteRow>
std::size_t WriteRows(const ModelSchema& model, const Table& table, PredictionWriter& writer,
                      const WriteRow& write_row) {
  if (model.LabelsWholeSequences()) {
    const Rows lasts = model.sequences->In(table).LastOfEach(Rows::AllOf(table));
    std::ranges::for_each(lasts, write_row);
    return lasts.size();
  }
  for (std::size_t row = 0; row < table.rows(); ++row) {
    writer.WriteSkippedAbove(table, row);
    write_row(row);
  }
  writer.WriteSkippedAbove(table, table.rows());
  return table.rows();
}

}  // namespace

std::vector<Option> PredictOptions::Declare() {
  return {
      BindColumns("keep", keep, "Columns to copy into the output, such as an id."),
      BindInterval(interval),
      BindQuantiles(quantiles),
      BindNumbers("exceed", "X,...", exceed, {.low = -DBL_MAX},
                  "Add the probability that the target is above each of these values, for "
                  "regression. The value 100 gives the column p_above_100."),
      BindFlag("explain", explain,
               "Add the columns that most affect each prediction. They are written as reason_1, "
               "effect_1 and so on."),
      BindNumber("reasons", reasons, Between(1, 1000), "How many columns --explain gives."),
      BindFlag("slopes", slopes,
               "Add a net's input gradients. Each is the derivative of a regression target with "
               "respect to a numeric column."),
      BindList("activations", "LAYER,...", activations,
               "Add the activations of these layers of a net. The names last and narrowest choose "
               "among the hidden layers."),
      BindFlag("verbatim", verbatim,
               "Do not escape spreadsheet formulas. By default, text that a spreadsheet would run "
               "gets an apostrophe before it."),
  };
}

Written Model::Predict(const std::filesystem::path& data, OutputFile& output,
                       const PredictOptions& options, const Control& control) const {
  const ModelImpl& model = *impl_;
  PredictOptions settled = options;
  PredictionWriter writer(info(), settled);
  const lamella::Activations activations(model, options.activations);
  std::vector<std::string> readings =
      options.slopes ? InputGradientNames(model) : std::vector<std::string>();
  Append(readings, activations.names());
  ThreadPool pool(control);
  const std::unique_ptr<Reader> reader = OpenData(model.RequiredColumns(), data, options.read);
  if (options.keep.empty()) settled.keep = KeptByDefault(model.schema(), reader->source());
  reader->Require(settled.keep, "which --keep names");
  reader->ReadAs(ReadMode::kText, settled.keep);

  writer.WriteHeader({}, readings);
  EncodingWarnings warnings;
  Written written;
  const auto write = [&](const Table& table) {
    const Predicted predicted = model.Predict(table, Rows::AllOf(table), pool, warnings);
    const auto reasons = ReasonsFor(model, table, predicted, writer.reasons(), pool);
    const std::array numbers = {
        options.slopes ? InputGradientsAt(model, table, pool, EncodingWarnings::Discard())
                       : std::vector<double>(),
        activations.At(table, pool, EncodingWarnings::Discard())};
    writer.KeepFrom(table);
    writer.TakeDistributionsFrom(predicted);
    written.rows += WriteRows(model.schema(), table, writer, [&](std::size_t row) {
      writer.WriteRow(row, {}, predicted, row, reasons, numbers);
    });
    output.Write(writer.Take());
  };
  // Many classes make far more output than input, so a chunk is written in slices.
  const std::size_t most_rows =
      1 +
      kMostOutputs / (OutputWidth(model.schema().OutputSpecsOfTargets()) + 8 * writer.reasons() +
                      readings.size() + model.InputEncoders()[0]->Pixels() / 16);
  const auto write_slices = [&](const Table& chunk) {
    const std::size_t slices = RoundUp(chunk.rows(), most_rows) / most_rows;
    if (slices == 1 || (slices > 1 && model.IsStateful())) return write(chunk);
    for (std::size_t i = 0; i < slices; ++i) {
      write(RowCodec::Slice(chunk, IndexRange::Even(chunk.rows(), i, slices)));
    }
  };
  if (model.schema().RowsAreIndependent()) {
    reader->KeepEveryRow();
    for (Table chunk; (chunk = reader->ReadChunk(pool)).rows() > 0;) write_slices(chunk);
    AddDiagnostics(written, reader->source().diagnostics);
  } else {
    const Table whole = reader->ReadAll(pool);
    const auto prepared = model.Prepare(whole);
    write_slices(*prepared);
    AddDiagnostics(written, prepared->source().diagnostics);
  }
  output.Write(writer.Take());
  AddDiagnostics(written, warnings.ToDiagnostics());
  AddDiagnostics(written, writer.Notes());
  return written;
}

}  // namespace lamella
