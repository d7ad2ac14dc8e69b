#pragma once

#include <cstddef>
#include <vector>

#include "base/parallel/thread_pool.h"
#include "kernels/dense.h"
#include "net/graph/graph.h"

namespace lamella::net {

// For each layer of a net, a matrix with room for some examples.
class Sheets {
 public:
  Sheets() = default;
  Sheets(const Graph& graph, std::size_t examples, bool with_input = true);

  [[nodiscard]] kernels::View Of(std::size_t layer, IndexRange examples) {
    Sheet& sheet = sheets_[layer];
    return sheet.matrix.view().Rows(examples.begin * sheet.rows, examples.size() * sheet.rows);
  }

 private:
  struct Sheet {
    kernels::Panels matrix;
    std::size_t rows;
  };

  std::vector<Sheet> sheets_;
};

// What becomes of a layer's weighted sums.
struct Units {
  const float* biases = nullptr;
  Activation activation = Activation::kLinear;
  kernels::Dropout dropout;
  kernels::View slopes;  // may be empty
};

// Takes examples through one layer at a time. It holds the scratch of one thread.
class Pass {
 public:
  // The examples that a window takes at once: enough for whole tiles, few enough to stay in cache.
  static std::size_t SliceFor(const Layer& layer);

  // Keeps a reference to the graph. The precision is for wide windows; all else is in floats.
  explicit Pass(const Graph& graph, kernels::Precision precision = kernels::Precision::kF32)
      : graph_(graph), precision_(precision) {}

  // From the values of the layers that it reads.
  void Forward(std::size_t index, const float* parameters, Sheets& values, IndexRange examples,
               const Units& units, kernels::View out);

  // Finds dE / d(its values) from the deltas of its readers. Its own deltas become that, or are
  // multiplied by it if they hold its slopes.
  void Backward(std::size_t index, const float* parameters, Sheets& values, Sheets& deltas,
                IndexRange examples, bool hold_slopes);

  // Writes that of a window's weights and biases, summed over the examples.
  void WindowGradient(std::size_t index, Sheets& values, Sheets& deltas, IndexRange examples,
                      kernels::View weights, float* biases);

 private:
  [[nodiscard]] kernels::Precision PrecisionOf(const Layer& layer) const;
  // The operands of a layer's product, as its precision takes them.
  kernels::ConstView AsLeft(const Layer& layer, kernels::ConstView floats);
  kernels::ConstView AsRows(const Layer& layer, kernels::ConstView floats,
                            kernels::Panels& scratch);

  kernels::ConstView Patches(std::size_t index, Sheets& values, IndexRange examples);
  void ThroughWeights(const Layer& reader, const float* parameters, kernels::ConstView deltas,
                      kernels::View below, bool multiply);
  void AddErrors(std::size_t index, std::size_t reader, const float* parameters, Sheets& values,
                 Sheets& deltas, IndexRange examples, kernels::View errors);

  // Calls use(first, transposed) for a few rows of the weights at a time.
  template <class Use>
  void ForEachBand(kernels::ConstView weights, const Use& use);

  const Graph& graph_;
  kernels::Precision precision_;
  std::vector<kernels::Panels> patches_;  // of each window. Its margins stay zero
  kernels::Panels transposed_;
  kernels::Panels errors_;
  kernels::Panels reader_errors_;
  kernels::Panels left_;
  kernels::Panels right_;
};

}  // namespace lamella::net
