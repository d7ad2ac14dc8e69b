#pragma once

// The interface that every kind of input column implements. A ColumnEncoder is a fitted
// transformer for one column of a table, like scikit-learn's StandardScaler or OneHotEncoder. It
// turns the column's cells into a learner's inputs, names those inputs, saves itself in a model
// file, and repeats its arithmetic in an exported model. A FeatureColumn pairs an encoder with its
// column. Encoders are fitted and loaded through features/encoders/registry.h.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/value_range.h"
#include "data/readers/reader.h"
#include "features/distribution.h"
#include "features/examples.h"
#include "features/rows.h"
#include "features/scaler.h"
#include "lamella/base/tensor.h"
#include "lamella/data/table.h"
#include "lamella/features/column_info.h"

namespace lamella {

class ColumnEncoder;
class InputWriter;
class RawColumns;

struct DateForm;
struct LoweredInputs;
struct SelfTestCells;

// Encoders are immutable once fitted, so copies of a model and threads share them.
using EncoderPtr = std::shared_ptr<const ColumnEncoder>;
using ColumnCells = decltype(Column::cells);

// One variable of the data as a person thinks of it: a column of a table, or one index of a dense
// or sparse column. Feature importance, explanations and feature selection work on attributes,
// since an encoder may turn one attribute into many inputs.
struct Attribute {
  std::string column;
  // Set if the attribute is one index of a dense or sparse column.
  std::optional<std::uint32_t> index;

  // Where the attribute's inputs lie in each part of the encoded row (see InputShape).
  IndexRange numbers = {0, 0};
  IndexRange categories = {0, 0};
  IndexRange sparse = {0, 0};

  [[nodiscard]] std::string Name() const {
    return index ? column + "[" + std::to_string(*index) + "]" : column;
  }
};

// The indices of a sparse column that have inputs, in ascending order, and the factor that scales
// each. Any further factors belong to spare inputs: extra inputs, which all other indices share by
// their hash.
struct SparseInputs {
  std::vector<std::uint32_t> indices;
  std::vector<float> factors;

  // Indices count from 1, unless training had the index 0.
  [[nodiscard]] std::uint32_t FirstIndex() const {
    return !indices.empty() && indices[0] == 0 ? 0 : 1;
  }
};

class ColumnEncoder {
 public:
  virtual ~ColumnEncoder() = default;

  // Appends the inputs that this encoder makes to `shape`.
  virtual void AddTo(InputShape& shape) const = 0;

  // Encodes the writer's current column for all its rows, in the order of AddTo. Throws Error if
  // the cells cannot be converted.
  virtual void Encode(InputWriter& writer) const = 0;

  // Describes one of this encoder's inputs. `index` counts its numbers, then its one-hot inputs and
  // then its sparse ones. InputEncoder names the missing indicators and fills in InputInfo::column.
  [[nodiscard]] virtual InputInfo DescribeInput(const std::string& column,
                                                std::size_t index) const = 0;

  // Returns the encoder's entry in the model file. Long lists go into `tensors`, under names that
  // start with `prefix`.
  virtual nlohmann::json Save(const std::string& prefix, Tensors& tensors) const = 0;

  // An export is built in two passes. Every encoder first requests the raw input that it reads,
  // and then Lower repeats the arithmetic of Encode as operations on that input.
  virtual void RequestRawInput(const std::string& column, RawColumns& raw) const = 0;
  virtual void Lower(const std::string& column, LoweredInputs& inputs) const = 0;

  // Makes up a few plausible cells, on which exported C code tests itself.
  [[nodiscard]] virtual ColumnCells MakeSelfTestCells(const SelfTestCells& maker) const = 0;

  // The rest is optional. The defaults suit a column of text that is read as a whole.

  // How a reader must parse the column for this encoder.
  [[nodiscard]] virtual ReadMode read_mode() const { return ReadMode::kText; }
  // The scaler, if each value of the column is a number that becomes one scaled input.
  [[nodiscard]] virtual const Scaler* scaler() const { return nullptr; }
  // The scaler of the column's numeric inputs, which a date has too.
  [[nodiscard]] virtual const Scaler* axis_scaler() const { return scaler(); }
  // The known categories, the most frequent first, if the column is categorical.
  [[nodiscard]] virtual std::span<const std::string> categories() const { return {}; }
  // The indices and their factors, if the column is sparse.
  [[nodiscard]] virtual const SparseInputs* sparse() const { return nullptr; }
  // How the cells are written, if they are dates or times.
  [[nodiscard]] virtual const DateForm* date_form() const { return nullptr; }
  // The width, height and channels of the inputs, if a convolution can slide over them.
  [[nodiscard]] virtual MapShape map() const { return {}; }
  // Whether a value far outside the training range deserves a warning.
  [[nodiscard]] virtual bool has_range() const { return false; }
  // Whether FeatureColumn::DistributionOf gives a result.
  [[nodiscard]] virtual bool has_distribution() const { return false; }
  // Whether it fills Inputs::exposures, and adds no input.
  [[nodiscard]] virtual bool is_exposure() const { return false; }

  // Returns one number for each cell, or null if the encoder does not read the cells as numbers.
  [[nodiscard]] virtual std::shared_ptr<const NumberColumn> ReadNumbers(
      const Table& /*table*/, const Column& /*column*/,
      std::span<const std::string> /*missing*/) const {
    return nullptr;
  }

  // Returns the histogram of a categorical column over `rows`, and nothing for any other.
  [[nodiscard]] virtual std::optional<ColumnDistribution> CategoryDistribution(
      const Table& /*table*/, const Column& /*column*/, const Rows& /*rows*/,
      std::span<const std::string> /*missing*/) const {
    return std::nullopt;
  }

  // Adds to the column's public description what only the fitted encoder knows.
  virtual void Annotate(ColumnInfo& /*info*/) const {}

  // Whether the column bundles many variables, each of which is an attribute of its own.
  [[nodiscard]] virtual bool is_matrix() const { return false; }
  // For such a column: the index of the variable that each input stands for, without spare inputs.
  [[nodiscard]] virtual std::vector<std::uint32_t> Indices() const { return {}; }
  // An encoder of only the attributes with these indices, or null if it cannot drop any.
  [[nodiscard]] virtual EncoderPtr Select(std::span<const std::uint32_t> /*indices*/) const {
    return nullptr;
  }

  // If the column is categorical: a copy that has a category for missing values.
  [[nodiscard]] virtual EncoderPtr WithMissingCategory() const { return nullptr; }
  // If the cells are paths of files: the encoder that takes the decoded contents instead.
  [[nodiscard]] virtual EncoderPtr ForDecodedFiles() const { return nullptr; }
};

// One input column of a model: its name, its fitted encoder, and what training saw in it.
// `missing` always lists spellings of a missing value besides those the table was read with.
struct FeatureColumn {
  std::string column;
  EncoderPtr encoder;
  std::optional<ColumnDistribution> distribution;  // of the training rows
  ValueRange range;  // of the training rows, without outliers; empty if it is unknown

  // The column's cells as numbers or seconds, or null for any other kind of column.
  [[nodiscard]] std::shared_ptr<const NumberColumn> NumbersIn(
      const Table& table, std::span<const std::string> missing) const {
    return encoder->ReadNumbers(table, *table.Find(column), missing);
  }

  // Summarises the column over `rows`. Numbers are binned by the training deciles, if there are
  // any.
  [[nodiscard]] std::optional<ColumnDistribution> DistributionOf(
      const Table& table, const Rows& rows, std::span<const std::string> missing) const {
    const auto numbers = NumbersIn(table, missing);
    if (!numbers) return encoder->CategoryDistribution(table, *table.Find(column), rows, missing);
    return distribution ? distribution->WithSharesOf(*numbers, rows)
                        : ColumnDistribution::OfNumbers(*numbers, rows);
  }
};

// Names one of the inputs that unseen values share by their hash, such as "city (hash 3)".
inline std::string HashedInputName(const std::string& column, std::size_t hash) {
  return column + " (hash " + std::to_string(hash) + ")";
}

// Describes an input that is the column's value number `place`, passed through `scaler`.
inline InputInfo ScaledInput(std::string name, std::size_t place, const Scaler& scaler) {
  return {std::move(name), "", place, scaler.centre, scaler.scale / scaler.gain};
}

}  // namespace lamella
