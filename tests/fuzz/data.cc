// Tables, LIBSVM files and IDX files, through the readers and the encoder.

#include "target.h"

void lamella::fuzz::Try(std::string_view bytes) {
  const MemoryFile file(bytes);
  const Table table = ReadTable(file.path(), {}, kOneThread);
  for (const Column& column : table.columns()) Check(column.rows() == table.rows());
  const TrainOptions options{
      .targets = {table.columns().back().name}, .learner = "lms", .settings = {{"epochs", "1"}}};
  const Model model = Train(table, options, kOneThread).model;
  const std::string saved = model.ToBytes();
  try {
    Check(Model::FromBytes(saved).ToBytes() == saved);
  } catch (const Error&) {
    Check(false);
  }
  OutputFile output("/dev/null");
  model.Predict(file.path(), output, {}, kOneThread);
}
