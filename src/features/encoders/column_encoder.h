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
#include <vector>

#include "data/readers/reader.h"
#include "features/attribute.h"
#include "features/distribution.h"
#include "features/examples.h"
#include "features/rows.h"
#include "features/scaler.h"
#include "base/value_range.h"
#include "lamella/base/tensor.h"
#include "lamella/data/table.h"
#include "lamella/features/column_info.h"

namespace lamella {

class ColumnEncoder;
class InputWriter;
class LoweredInputs;
class RawColumns;

struct DateForm;
struct FeatureColumn;
struct SelfTestCells;

// Encoders are immutable once fitted, so copies of a model and threads share them.
using EncoderPtr = std::shared_ptr<const ColumnEncoder>;
using ColumnCells = decltype(Column::cells);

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
  virtual void RequestRawInput(const FeatureColumn& feature, RawColumns& raw) const = 0;
  virtual void Lower(const FeatureColumn& feature, LoweredInputs& inputs) const = 0;

  // Makes up a few plausible cells, on which exported C code tests itself.
  [[nodiscard]] virtual ColumnCells MakeSelfTestCells(const SelfTestCells& maker) const = 0;

  // The rest is optional. The defaults suit a column of text that is read as a whole.

  // How a reader must parse the column for this encoder.
  [[nodiscard]] virtual ReadMode read_mode() const { return ReadMode::kText; }
  // The scaler, if each value of the column is a number that becomes one scaled input.
  [[nodiscard]] virtual const Scaler* scaler() const { return nullptr; }
  // The known categories, the most frequent first, if the column is categorical.
  [[nodiscard]] virtual std::span<const std::string> categories() const { return {}; }
  // How the cells are written, if they are dates or times.
  [[nodiscard]] virtual const DateForm* date_form() const { return nullptr; }
  // The width, height and channels of the inputs, if a convolution can slide over them.
  [[nodiscard]] virtual MapShape map() const { return {}; }
  // Whether a value far outside the training range deserves a warning.
  [[nodiscard]] virtual bool has_range() const { return false; }
  // Whether DistributionOf gives a result.
  [[nodiscard]] virtual bool has_distribution() const { return false; }

  // Returns one number for each cell, or null if the encoder does not read the cells as numbers.
  [[nodiscard]] virtual std::shared_ptr<const NumberColumn> ReadNumbers(
      const Table& /*table*/, const Column& /*column*/,
      std::span<const std::string> /*missing*/) const {
    return nullptr;
  }

  // Summarises the column over `rows`. By default this is a histogram of ReadNumbers, binned by
  // the feature's training deciles if it has them.
  [[nodiscard]] virtual std::optional<ColumnDistribution> DistributionOf(
      const FeatureColumn& feature, const Table& table, const Rows& rows,
      std::span<const std::string> missing) const;

  // Adds to the column's public description what only the fitted encoder knows.
  virtual void Annotate(ColumnInfo& /*info*/) const {}

  // Whether the column bundles many variables, each of which is an attribute of its own.
  [[nodiscard]] virtual bool is_matrix() const { return false; }
  // Lists the attributes of such a column, given where its inputs lie.
  [[nodiscard]] virtual std::vector<Attribute> SplitIntoAttributes(
      const InputColumn& /*column*/) const {
    return {};
  }
  // An encoder of only the attributes with these indices, or null if it cannot drop any.
  [[nodiscard]] virtual EncoderPtr Select(std::span<const std::uint32_t> /*indices*/) const {
    return nullptr;
  }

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

  // The encoder as a concrete type, or null. This is for code that concerns just one kind.
  template <class Encoder>
  [[nodiscard]] const Encoder* As() const {
    return dynamic_cast<const Encoder*>(encoder.get());
  }

  [[nodiscard]] bool HasRange() const { return encoder->has_range(); }

  // The column's cells as numbers or seconds, or null for any other kind of column.
  [[nodiscard]] std::shared_ptr<const NumberColumn> NumbersIn(
      const Table& table, std::span<const std::string> missing) const {
    return encoder->ReadNumbers(table, *table.Find(column), missing);
  }

  [[nodiscard]] std::optional<ColumnDistribution> DistributionOf(
      const Table& table, const Rows& rows, std::span<const std::string> missing) const {
    return encoder->DistributionOf(*this, table, rows, missing);
  }
};

// Names one of the inputs that unseen values share by their hash, such as "city (hash 3)".
std::string HashedInputName(const std::string& column, std::size_t hash);

// Describes an input that is the column's value number `place`, passed through `scaler`.
InputInfo ScaledInput(std::string name, std::size_t place, const Scaler& scaler);

}  // namespace lamella
