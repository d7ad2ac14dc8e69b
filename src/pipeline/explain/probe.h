#pragma once

#include <cstdint>
#include <span>
#include <variant>

#include "pipeline/model/model_impl.h"
#include "pipeline/model/predictions.h"

namespace lamella {

// A copy of some rows, whose cells can be changed to see what a model would say then. If the model
// remembers, it has the steps that lead up to them too, and a change is to all.
class Probe {
 public:
  using Cells = decltype(Column::cells);

  // For one of an attribute's cells. That of an index is a number.
  using Value = std::variant<double, std::string>;

  struct Change {
    Attribute attribute;
    Cells cells;  // of its whole column
  };

  // Keeps references to the model and the team. A row may come more than once.
  Probe(const ModelImpl& model, const Table& table, std::span<const std::uint32_t> rows,
        ThreadPool& pool);

  [[nodiscard]] const Table& table() const { return table_; }

  // Each row takes the attribute's cell from the row that `donors` names.
  [[nodiscard]] Change Moved(const Attribute& attribute,
                             std::span<const std::uint32_t> donors) const;
  // The rows take the values in turn, over and over.
  [[nodiscard]] Change Set(const Attribute& attribute, std::span<const Value> values) const;

  // With a change that lasts for just this call, or for good.
  Predicted Predict(Change change);
  Predicted Predict();
  void Apply(Change change) { Swap(change); }

  // The cell that a number of a column's profile stands for. One that is not finite is a gap.
  static Value ValueOf(const FeatureColumn& input, double number);

 private:
  void Swap(Change& change);

  const ModelImpl& model_;
  ThreadPool& pool_;
  Table table_;
  Rows rows_;
};

// The value of one index in each row.
std::vector<double> ValuesAt(const Column& column, std::uint32_t index);

// Those of a model, or of any of its members, in the order of its columns.
std::vector<Attribute> AttributesOf(const ModelImpl& model, bool by_index = true);

// The first that the model has for the column.
const FeatureColumn& RuleFor(const ModelImpl& model, std::string_view column);

}  // namespace lamella
