#include "pipeline/api/matrix_rows.h"

#include <atomic>
#include <cmath>

#include "base/fail.h"
#include "base/strings.h"

namespace lamella {
namespace {

void RequireWidth(const ModelInfo& model, const Matrix& matrix) {
  if (model.series || model.sequences) {
    Fail("the model is of a series or of sequences, so give it a table");
  }
  std::size_t width = 0;
  for (const ColumnInfo& column : model.columns) {
    if (column.kind == ColumnKind::kSparse) {
      Fail("the model takes {} as a sparse column, so give it a table", Quoted(column.name));
    }
    width += IsFeature(column.kind) ? column.width : 0;
  }
  if (matrix.columns() == width) return;
  Fail("{} has {}, but the model takes {}", kMatrixName, Count(matrix.columns(), "column"), width);
}

// The column of the matrix that one encoded input comes from, and how it is scaled.
struct Origin {
  std::size_t column;
  const Scaler* scaler;
  ValueRange usual;  // a value outside it needs a warning, and so a table
};

// Returns the origin of each encoded input, or nothing unless all of them are scaled numbers.
std::vector<Origin> OriginsOf(const Preprocessor& model) {
  std::vector<Origin> origins;
  origins.reserve(model.inputs.features.size());
  auto input = model.inputs.features.begin();
  std::size_t next = 0;
  for (const ColumnInfo& column : model.info.columns) {
    if (IsInput(column.kind)) {
      const ValueRange usual = input->range.Widened();
      const Scaler* scaler = input++->encoder->scaler();
      if (scaler == nullptr) return {};
      for (std::size_t i = 0; i < column.width; ++i) origins.push_back({next + i, scaler, usual});
    }
    next += IsFeature(column.kind) ? column.width : 0;
  }
  return origins;
}

}  // namespace

Table TableOf(const ModelInfo& model, const Matrix& matrix) {
  RequireWidth(model, matrix);
  Table table(kMatrixName, {});
  std::size_t next = 0;
  for (const ColumnInfo& column : model.columns) {
    if (!IsFeature(column.kind)) continue;
    if (column.kind == ColumnKind::kDense) {
      table.Add({column.name, DenseColumn::Of(matrix, next, column.width)});
    } else {
      table.Add({column.name, NumberColumn{Numbers(matrix, next)}});
    }
    next += column.width;
  }
  return table;
}

std::optional<Inputs> EncodeDirectly(const Preprocessor& model, const Matrix& matrix,
                                     ThreadPool& pool) {
  constexpr std::size_t kBlockRows = 256;
  RequireWidth(model.info, matrix);
  if (model.kernel_matrix || !model.habits.style.missing.empty()) {
    return std::nullopt;
  }
  const std::vector<Origin> origins = OriginsOf(model);
  if (origins.empty()) return std::nullopt;

  Inputs inputs{model.inputs.Shape(), matrix.rows(),
                Floats::Uninitialized(matrix.rows() * origins.size())};
  std::atomic<bool> extreme = false;
  const std::size_t blocks = RoundUp(matrix.rows(), kBlockRows) / kBlockRows;
  pool.ForEach(blocks, [&](std::size_t block) {
    const IndexRange rows = IndexRange::Even(matrix.rows(), block, blocks);
    float* out = &inputs.numbers[rows.begin * origins.size()];
    for (std::size_t row = rows.begin; row < rows.end; ++row) {
      for (const auto& [column, scaler, usual] : origins) {
        const double value = matrix(row, column);
        if (usual.Excludes(value)) extreme = true;
        *out++ = (*scaler)(value);
      }
    }
  });
  if (extreme) return std::nullopt;
  return inputs;
}

}  // namespace lamella
