#pragma once

// An InputEncoder turns the rows of a table into the inputs of a learner, like scikit-learn's
// ColumnTransformer. It holds a fitted encoder for each input column, finds the columns by name,
// and lays their inputs side by side as InputShape describes.

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/parallel/thread_pool.h"
#include "features/encoders/column_encoder.h"
#include "features/encoders/registry.h"
#include "features/encoders/text.h"
#include "features/encoding_warnings.h"
#include "features/examples.h"
#include "features/rows.h"

namespace lamella {

struct InputEncoder {
  std::vector<FeatureColumn> features;
  // With several text columns, this encodes the terms of all of them together, as the last inputs.
  // A word then trains the same weight in whichever column it appears, and each column's own inputs
  // learn only the difference.
  std::optional<TextEncoder> shared_text;

  // Fits `shared_text` if it is needed. Call this once the features are fitted.
  void FitSharedText(const Table& table, const Rows& rows, const EncoderOptions& options);

  // Throws Error if a column is absent or cannot be converted. `missing` lists spellings of a
  // missing value besides those that the table was read with.
  Inputs Encode(const Table& table, const Rows& rows, std::span<const std::string> missing,
                ThreadPool& pool, EncodingWarnings& warnings) const;

  // The column of --exposure, or null.
  [[nodiscard]] const FeatureColumn* Exposure() const;

  [[nodiscard]] std::vector<std::string> TextColumns() const;
  // The Euclidean norm that the terms of one text column are scaled to.
  [[nodiscard]] double TextNorm() const;

  [[nodiscard]] InputShape Shape() const;
  // Where each feature's inputs lie.
  [[nodiscard]] std::vector<InputColumn> Columns() const;
  // Leaves out the exposure's column, which has no inputs.
  [[nodiscard]] InputShape ShapeWithColumns() const;
  // How many of a row's inputs are decoded from files.
  [[nodiscard]] std::size_t Pixels() const;

  // Names an input for a person, such as "age", "colour=red" or "review: not good".
  [[nodiscard]] std::string NameOf(std::size_t input) const;
  // Describes every input, in order.
  [[nodiscard]] std::vector<InputInfo> Describe() const;
  // Lets each encoder complete its column's description. The input columns must match `features`.
  void Annotate(std::span<ColumnInfo> columns) const;

  // Lists what feature importance and feature selection work on. A sparse or dense column gives an
  // attribute for each index if `by_index` is set, and otherwise none.
  [[nodiscard]] std::vector<Attribute> Attributes(bool by_index = true) const;

  // An encoder of only these attributes, none of which may be of a dense column, and of any
  // exposure. The caller must then call FitSharedText on it.
  [[nodiscard]] InputEncoder Only(std::span<const Attribute> attributes) const;
};

}  // namespace lamella
