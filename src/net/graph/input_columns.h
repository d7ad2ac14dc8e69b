#pragma once

// InputColumns says where each column of the data lies among the values of a net's input layer,
// which is what a blueprint's `columns(...)` needs in order to select columns by name.

#include <cstddef>
#include <optional>
#include <vector>

#include "features/examples.h"
#include "lamella/net/blueprint.h"
#include "net/layers/embedding.h"

namespace lamella::net {

class InputColumns {
 public:
  // Some of the input layer's values, and the shape that they have together.
  struct Selection {
    std::vector<IndexRange> ranges;
    MapShape shape;
  };

  // Keeps references to both arguments.
  InputColumns(const InputShape& inputs, const Embedding& embedding)
      : inputs_(inputs), embedding_(embedding) {}

  // The number of inputs, after embedding or one-hot encoding.
  [[nodiscard]] std::size_t count() const {
    return embedding_.empty() ? inputs_.Width() : embedding_.outputs() + inputs_.sparse;
  }

  // Whether some inputs are indicators of missing values.
  [[nodiscard]] bool HasIndicators() const {
    return embedding_.empty() && !inputs_.missing_indicators.empty();
  }

  // Returns the input's shape as a feature map, if it is a single image or string of symbols.
  [[nodiscard]] std::optional<MapShape> Map() const;

  // Selects the columns that a plan names, in its order. Their missing-value indicators follow,
  // unless the plan gives a shape. Throws UsageError for a name that is not an input column.
  [[nodiscard]] Selection Select(const LayerPlan& plan) const;

 private:
  const InputShape& inputs_;
  const Embedding& embedding_;
};

}  // namespace lamella::net
