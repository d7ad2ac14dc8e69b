#include "features/infer/infer_column.h"

#include "features/encoders/category.h"
#include "features/encoders/registry.h"
#include "features/infer/column_evidence.h"

namespace lamella {

ColumnInfo InferColumn(const Table& table, const Column& column, const Rows& rows,
                       std::optional<ColumnKind> declared,
                       const std::optional<ColumnStats>& stats) {
  ColumnEvidence evidence(table, column, rows, declared, stats);
  std::optional<ColumnInfo> info;
  if (evidence.numbers) info = IfEmptyOrConstant(evidence.number_stats);
  for (const EncoderType* type : EncoderTypes()) {
    if (!info && (!declared || type->kind == declared)) info = type->detect(evidence);
  }
  // A declared kind found nothing to encode in the text, which is then empty, constant or a
  // category.
  if (!info) info = kCategoryType.detect(evidence);
  info.value().name = column.name;
  return *info;
}

}  // namespace lamella
