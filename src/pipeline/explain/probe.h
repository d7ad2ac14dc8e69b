#pragma once

// A Probe asks a model what-if questions. It holds a copy of some rows, changes the cells of one
// attribute, and predicts again. Permutation importance, --explain and the report's partial
// dependence charts all use it, and so work for every kind of model.

#include <cstdint>
#include <span>
#include <variant>

#include "pipeline/model/model_impl.h"
#include "pipeline/model/predictions.h"

namespace lamella {

// For a stateful model the copy also has the steps that lead up to each row, and a change applies
// to all of them.
class Probe {
 public:
  using Cells = decltype(Column::cells);

  // The value of one cell. For an index of a dense or sparse column it must be a number.
  using Value = std::variant<double, std::string>;

  struct Change {
    Attribute attribute;
    Cells cells;  // the new contents of the attribute's whole column
  };

  // Keeps references to the model and the pool. `table` must come from ModelImpl::Prepare. A row
  // may be repeated.
  Probe(const ModelImpl& model, const Table& table, std::span<const std::uint32_t> rows,
        ThreadPool& pool);

  [[nodiscard]] const Table& table() const { return table_; }

  // Returns the change in which row i takes the attribute's cell from row donors[i].
  [[nodiscard]] Change Moved(const Attribute& attribute,
                             std::span<const std::uint32_t> donors) const;
  // Returns the change in which the rows take `values` in turn, cyclically.
  [[nodiscard]] Change Set(const Attribute& attribute, std::span<const Value> values) const;

  // Predict applies its change for just that call, and Apply makes a change permanent.
  Predicted Predict(Change change);
  Predicted Predict() { return model_.PredictQuietly(table_, rows_, pool_); }
  void Apply(Change change) { Swap(change); }

  // Returns the cell for a number from a column's training distribution, which for a date column is
  // text. A number that is not finite gives a missing value.
  static Value ValueOf(const FeatureColumn& input, double number);

 private:
  void Swap(Change& change);

  const ModelImpl& model_;
  ThreadPool& pool_;
  Table table_;
  Rows rows_;
};

// Returns the value at one index of a dense or sparse column, for each row.
std::vector<double> ValuesAt(const Column& column, std::uint32_t index);

// Returns the model's attributes in the order of its columns. With `by_index`, each index of a
// dense or sparse column is an attribute of its own.
std::vector<Attribute> AttributesOf(const ModelImpl& model, bool by_index = true);

// Returns the first encoded feature that the model has for a column, which must be one of its
// inputs.
const FeatureColumn& FeatureFor(const ModelImpl& model, std::string_view column);

}  // namespace lamella
