#pragma once

#include <optional>
#include <vector>

#include "features/examples.h"
#include "lamella/net/blueprint.h"
#include "net/layers/embedding.h"

namespace lamella::net {

// Where the data's columns lie among the units of a net's input layer.
class InputPlaces {
 public:
  struct Chosen {
    std::vector<IndexRange> stretches;
    MapShape shape;
  };

  // Keeps references to both.
  InputPlaces(const InputShape& inputs, const Embedding& embedding)
      : inputs_(inputs), embedding_(embedding) {}

  [[nodiscard]] std::size_t count() const {
    return embedding_.empty() ? inputs_.Width() : embedding_.outputs() + inputs_.sparse;
  }

  [[nodiscard]] bool HasFlags() const {
    return embedding_.empty() && !inputs_.missing_indicators.empty();
  }

  // If all of them are one image or one string of symbols.
  [[nodiscard]] std::optional<MapShape> Map() const;

  // The columns that a plan names, in its order, and then their flags for gaps unless it gives a
  // shape. Throws UsageError for a name that is no input.
  [[nodiscard]] Chosen Choose(const LayerPlan& plan) const;

 private:
  [[nodiscard]] MapShape ShapeOf(const InputColumn& column, std::size_t units) const;

  const InputShape& inputs_;
  const Embedding& embedding_;
};

}  // namespace lamella::net
