// The public Inspect(), which shows how training would understand a file.

#include "base/diagnostics.h"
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
  plan.Configure(*reader, std::nullopt);
  const Table table = reader->ReadAll(pool);

  DataInfo info{table.source(), table.rows(), plan.Infer(table, Rows::AllOf(table), pool)};
  AddDiagnostics(info, table.source().diagnostics);
  EncodingWarnings warnings;
  for (const Column& column : table.columns()) {
    if (const auto* numbers = std::get_if<NumberColumn>(&column.cells)) {
      warnings.AddUnparsedCells(table, column.name, *numbers);
    }
  }
  AddDiagnostics(info, plan.Warnings(table, info.columns, pool));
  AddDiagnostics(info, warnings.ToDiagnostics());
  return info;
}

}  // namespace lamella
