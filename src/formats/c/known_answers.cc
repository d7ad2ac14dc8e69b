#include "formats/c/known_answers.h"

#include <array>
#include <set>

#include "lamella/formats/export.h"
#include "pipeline/model/single_model.h"

namespace lamella {
namespace {

constexpr std::size_t kRows = KnownAnswers::kRows;

// Changes a copy of the model to take pixels instead of image files, and plain numbers as times.
void Simplify(SingleModel& single) {
  Preprocessor& model = single.preprocessor;
  for (FeatureColumn& input : model.inputs.features) {
    if (const EncoderPtr decoded = input.encoder->ForDecodedFiles()) input.encoder = decoded;
  }
  if (model.sequences) {
    model.sequences = std::make_shared<SequenceEncoder>(
        SequenceEncoder{model.sequences->column, {}, LabelPer::kStep});
  }
  if (!model.series) return;
  SeriesEncoder series = *model.series;
  series.clock.form.reset();
  if (series.clock.columns.size() > 1) {
    series.clock.columns = {"the time"};  // the name that its cyclic features refer to
  }
  model.series = std::make_shared<SeriesEncoder>(std::move(series));
}

template <class CellOf>
void AddSyntheticColumn(Table& table, const std::string& name, const CellOf& cell_of) {
  std::array<decltype(cell_of(0)), kRows> cells;
  for (std::size_t row = 0; row < kRows; ++row) cells.at(row) = cell_of(row);
  table.Add(name, cells);
}

// With `complete`, no number is missing, as a precomputed kernel requires.
void AddSyntheticColumn(Table& table, const std::string& name, const ColumnEncoder& encoder,
                        bool complete) {
  table.Add({name, encoder.MakeSelfTestCells({table.columns().size(), complete})});
}

void AddSteps(const Preprocessor& model, Table& table) {
  const SeriesEncoder& series = *model.series;
  AddSyntheticColumn(table, series.clock.columns[0], [&](std::size_t row) {
    return series.clock.TimeAt(static_cast<std::int64_t>(row));
  });
  if (!series.sequence.empty()) {
    AddSyntheticColumn(table, series.sequence, [](std::size_t) { return std::string("new"); });
  }
  for (const SeriesEncoder::LaggedColumn& past : series.lagged) {
    if (std::ranges::count(table.columns(), past.column, &Column::name) > 0) continue;
    const auto last =
        std::ranges::find(model.inputs.features, past.NameAt(1), &FeatureColumn::column);
    const SelfTestCells maker{table.columns().size()};
    table.Add({past.column, last != model.inputs.features.end()
                                ? last->encoder->MakeSelfTestCells(maker)
                                : maker.Numbers({})});
  }
}

}  // namespace

KnownAnswers KnownAnswersOf(const Model& model, const ThreadPool& pool) {
  const Model simple(model.impl().Clone(Simplify));
  const Preprocessor& parts = simple.impl().Components()[0].model.preprocessor;
  Table table;
  if (parts.series) AddSteps(parts, table);
  if (parts.sequences) {
    AddSyntheticColumn(table, parts.sequences->column, [](std::size_t) { return 1.0; });
  }
  const std::vector<ColumnInfo> added =
      parts.series ? parts.series->AddedColumns() : std::vector<ColumnInfo>();
  std::set<std::string> made;
  for (const Column& column : table.columns()) made.insert(column.name);
  for (const ColumnInfo& column : added) made.insert(column.name);
  for (const FeatureColumn* input : simple.impl().FeatureColumns()) {
    pool.StopIfCancelled();
    if (made.insert(input->column).second) {
      AddSyntheticColumn(table, input->column, *input->encoder, parts.kernel_matrix);
    }
  }
  return {ExportInputsFor(simple, table), simple.Predict(table, pool.control()).targets};
}

}  // namespace lamella
