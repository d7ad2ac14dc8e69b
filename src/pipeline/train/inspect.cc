#include "base/append.h"
#include "features/encoding_warnings.h"
#include "lamella/pipeline/train.h"
#include "pipeline/train/column_plan.h"

namespace lamella {

DataInfo Inspect(const std::filesystem::path& data, const ColumnOptions& columns,
                 const ReadOptions& read, const Control& control) {
  ThreadPool pool(control);
  const std::unique_ptr<Reader> reader = Reader::Open(data, read);
  if (!columns.window.empty()) {
    reader->SetLetterWindow({columns.window, static_cast<std::size_t>(columns.window_size)});
  }
  const ColumnPlan plan(reader->source(), {.columns = columns});
  plan.Instruct(*reader, std::nullopt);
  const Table table = reader->ReadAll(pool);

  DataInfo info{table.source(), table.rows(), plan.Survey(table, Rows::AllOf(table), pool),
                table.source().notes};
  EncodingWarnings warnings;
  for (const Column& column : table.columns()) {
    if (const auto* numbers = std::get_if<NumberColumn>(&column.cells)) {
      warnings.AddUnparsedCells(table, column.name, *numbers);
    }
  }
  Append(info.notes, plan.Doubts(table, info.columns, pool));
  Append(info.notes, warnings.Notes());
  return info;
}

}  // namespace lamella
