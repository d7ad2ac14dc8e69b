// Model::Predict for a file: reads the rows in chunks, and writes their predictions as CSV.

#include <algorithm>
#include <array>

#include "base/append.h"
#include "base/bind.h"
#include "data/letter_window.h"
#include "data/readers/registry.h"
#include "data/row_codec.h"
#include "pipeline/api/answers.h"
#include "pipeline/explain/activations.h"
#include "pipeline/explain/explain.h"
#include "pipeline/explain/slopes.h"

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

// Calls write_row for each row that has an answer, and returns their number. Rows that the reader
// skipped get empty answers, which keeps the output in line with the file.
template <class WriteRow>
std::size_t WriteAnswers(const ModelSchema& model, const Table& table, Answers& answers,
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

std::vector<Option> PredictOptions::Declare() {
  return {
      BindColumns("keep", keep, "Columns to copy into the output, such as an id."),
      BindNumber("interval", interval, {.high = 0.99, .excludes_low = true, .excludes_high = false},
                 "For a quantity, add the columns lower and upper: a range that should hold this "
                 "share of the actual values, such as 0.9. Auto is none."),
      BindFlag(
          "explain", explain,
          "Add the columns that count most in each prediction, as reason_1, effect_1 and so on."),
      BindNumber("reasons", reasons, Between(1, 1000), "How many of those --explain gives."),
      BindFlag("slopes", slopes,
               "For a net, add the slope of each quantity along each column of numbers."),
      BindList("activations", "LAYER,...", activations,
               "For a net, add what the units of these layers give. last and narrowest choose "
               "among the hidden ones."),
      BindFlag("verbatim", verbatim,
               "Do not put an apostrophe before text that a spreadsheet would run as a formula."),
  };
}

Written Model::Predict(const std::filesystem::path& data, OutputFile& output,
                       const PredictOptions& options, const Control& control) const {
  const ModelImpl& model = *impl_;
  PredictOptions settled = options;
  Answers answers(info(), settled);
  const lamella::Activations activations(model, options.activations);
  std::vector<std::string> readings =
      options.slopes ? NamesOfSlopes(model) : std::vector<std::string>();
  Append(readings, activations.names());
  ThreadPool pool(control);
  const std::unique_ptr<Reader> reader = OpenData(model.RequiredColumns(), data, options.read);
  if (options.keep.empty()) settled.keep = KeptByDefault(model.schema(), reader->source());
  reader->Require(settled.keep, "which --keep names");
  reader->ReadAs(ReadMode::kText, settled.keep);

  answers.WriteHeader({}, readings);
  EncodingWarnings warnings;
  Written written;
  const auto write = [&](const Table& table) {
    const Predicted predicted = model.Predict(table, Rows::AllOf(table), pool, warnings);
    const auto reasons = ReasonsFor(model, table, predicted, answers.reasons(), pool);
    EncodingWarnings again;
    const std::array numbers = {
        options.slopes ? SlopesAt(model, table, pool, again) : std::vector<double>(),
        activations.At(table, pool, again)};
    answers.KeepFrom(table);
    written.rows += WriteAnswers(model.schema(), table, answers, [&](std::size_t row) {
      answers.WriteRow(row, {}, predicted, row, reasons, numbers);
    });
    output.Write(answers.Take());
  };
  // Many classes make far more output than input, so a chunk is written in slices.
  const std::size_t most_rows =
      1 +
      kMostOutputs / (OutputWidth(model.schema().OutputSpecsOfTargets()) + 8 * answers.reasons() +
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
    written.notes = reader->source().notes;
  } else {
    const Table whole = reader->ReadAll(pool);
    const auto prepared = model.Prepare(whole);
    write_slices(*prepared);
    written.notes = prepared->source().notes;
  }
  output.Write(answers.Take());
  Append(written.notes, warnings.Notes());
  Append(written.notes, answers.Notes());
  return written;
}

}  // namespace lamella
