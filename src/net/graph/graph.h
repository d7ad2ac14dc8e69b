#pragma once

// A blueprint fitted to the shape of some data: every size, and every place in the flat buffer.

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "features/examples.h"
#include "kernels/dense.h"
#include "lamella/net/blueprint.h"
#include "net/layers/embedding.h"
#include "net/layers/route.h"
#include "net/options.h"

namespace lamella::net {

// The same offset serves the weights, their gradient, their average and the optimizer's state.
struct Weights {
  std::size_t inputs = 0;
  std::size_t units = 0;
  std::size_t offset = 0;
  std::vector<std::size_t> users;  // the layers that share them, their owner first

  template <class T>
  kernels::PanelView<T> In(T* buffer) const {
    return {buffer + offset, inputs, units, kernels::StrideFor(inputs)};
  }
};

struct Layer {
  enum class Kind {
    kInput,
    kDense,   // of one layer that is a single row
    kWindow,  // a dense layer at each stop of a window. Its link leads to what those see
    kPool,
    kGather,  // the sum of what its links bring
  };

  struct Link {
    std::size_t from;
    Route route;
  };

  Kind kind = Kind::kGather;
  // Its place in the blueprint. The input has none, nor has a gather that only lays out the inputs
  // of the next layer.
  std::optional<std::size_t> plan;
  MapShape shape;
  std::size_t rows = 1;  // that an example takes in its matrices: 1, or its positions
  Activation activation = Activation::kLinear;  // linear in the last, whose units are the Outputs
  // A window that only a max pool reads leaves it a rising activation, which is then less work.
  bool defers = false;
  std::vector<Link> links;
  std::vector<std::size_t> readers;

  std::size_t weights = 0;  // which of them
  bool transposed = false;
  std::size_t biases = 0;
  kernels::Pooling pooling;
  MapShape field;  // what each unit sees

  bool learns = false;
  bool needs_deltas = false;  // since it learns, or a layer before it does

  [[nodiscard]] std::size_t cols() const { return shape.size() / rows; }
  [[nodiscard]] bool HasWeights() const { return kind == Kind::kDense || kind == Kind::kWindow; }
  [[nodiscard]] bool HasSlopes() const {
    return kind == Kind::kDense || activation != Activation::kLinear;
  }
};

// The weights from sparse inputs to the layer after the input, if those are too many to spell out.
struct SparseWeights {
  std::size_t inputs = 0;
  std::size_t stride = 0;  // each has a line of so many floats
  std::size_t offset = 0;

  [[nodiscard]] std::size_t OffsetOf(std::size_t input) const { return offset + input * stride; }
};

struct Graph {
  // The input first and the output last, which is a single row. Each comes after those it reads.
  std::vector<Layer> layers;
  std::vector<Weights> weights;
  SparseWeights sparse;
  std::size_t inputs = 0;  // with the sparse ones, which the input layer may lack
  std::size_t buffer_size = 0;

  // Throws UsageError, with the place, where sizes do not match. `usual` is the activation of a
  // hidden layer with weights whose plan names none.
  static Graph Of(const Blueprint& blueprint, const InputShape& inputs, const Embedding& embedding,
                  std::size_t outputs, Activation usual);
};

}  // namespace lamella::net
