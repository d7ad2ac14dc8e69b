#pragma once

// A Batch is what a layer is given when it runs. It names some examples, the matrices that hold
// every layer's values for them, and the scratch memory of the calling thread.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/parallel/thread_pool.h"
#include "features/examples.h"
#include "kernels/dense.h"
#include "kernels/layout.h"

namespace lamella::net {

// One matrix for each layer of a net, such as its values or its deltas. An example takes a fixed
// number of rows in each matrix: one, or one for each position of a feature map.
class LayerBuffers {
 public:
  // Appends the next layer's matrix.
  void Add(std::size_t examples, std::size_t rows_per_example, std::size_t cols) {
    buffers_.push_back({{examples * rows_per_example, cols}, rows_per_example});
  }

  [[nodiscard]] kernels::View Of(std::size_t layer, IndexRange examples) {
    auto& [matrix, rows] = buffers_[layer];
    return matrix.view().Rows(examples.begin * rows, examples.size() * rows);
  }

 private:
  struct Buffer {
    kernels::Panels matrix;
    std::size_t rows_per_example;
  };

  std::vector<Buffer> buffers_;
};

// Returns a rows x cols part of `scratch`, which grows if it is too small. Scratch matrices thus
// reach their size in the first training step, and later steps allocate nothing.
kernels::View ScratchView(kernels::Panels& scratch, std::size_t rows, std::size_t cols);

// The scratch memory of one thread.
struct Workspace {
  // The precision that a layer may use for its large matrix products.
  kernels::Precision precision = kernels::Precision::kF32;

  // Any layer may use these matrices within one call.
  kernels::Panels left;  // the operands of a bf16 product
  kernels::Panels right;
  kernels::Panels transposed;
  kernels::Panels input_gradient;

  kernels::Panels output_gradient;  // reserved for Graph::FindDeltas
  kernels::Panels zeros;            // never written
  std::vector<std::shared_ptr<void>> by_layer;

  // Returns a layer's private scratch, which lasts from one call to the next. A layer must always
  // ask for the same type.
  template <class T>
  T& ScratchOf(std::size_t layer) {
    if (by_layer.size() <= layer) by_layer.resize(layer + 1);
    if (!by_layer[layer]) by_layer[layer] = std::make_shared<T>();
    return *static_cast<T*>(by_layer[layer].get());
  }

  // Calls use(first_row, transposed_band) for each band of 64 rows of `weights`. Transposing on
  // every thread is cheaper than fetching one shared copy from another core's cache.
  template <class Use>
  void ForEachTransposedBand(kernels::ConstView weights, const Use& use) {
    constexpr std::size_t kBand = 64;
    for (std::size_t first = 0; first < weights.rows; first += kBand) {
      const kernels::ConstView band = weights.Rows(first, std::min(kBand, weights.rows - first));
      const kernels::View turned = ScratchView(transposed, band.cols, kBand).Cols(0, band.rows);
      kernels::Transpose(band, turned);
      use(first, turned);
    }
  }
};

// Returns the precision of a layer's matrix products in a net that trains in `wanted`. A narrow
// layer stays in f32: it would gain nothing from bf16, and a first or last one may need all its
// digits.
inline kernels::Precision PrecisionFor(kernels::Precision wanted, std::size_t inputs,
                                       std::size_t units) {
  return std::min(inputs, units) >= 2 * kernels::kPanel ? wanted : kernels::Precision::kF32;
}

// Both return `floats` as an operand of a product in `precision`: unchanged for f32, and otherwise
// rounded to bf16 in `scratch`. See kernels::Precision for which operand takes which form.
kernels::ConstView PackedColumns(kernels::Precision precision, kernels::ConstView floats,
                                 kernels::Panels& scratch);
kernels::ConstView PackedRows(kernels::Precision precision, kernels::ConstView floats,
                              kernels::Panels& scratch);

// How the examples of a batch are packed as steps of sequences. Only recurrent layers read it.
class SequenceLayout;

// The examples that one thread takes through a net. A Batch owns nothing and is cheap to copy.
struct Batch {
  const float* parameters;  // the net's flat buffer
  Workspace& workspace;
  LayerBuffers& values;
  // A layer's deltas are the gradient of the loss with respect to its values before the activation.
  // Null if there will be no backward pass.
  LayerBuffers* deltas;
  IndexRange examples;  // positions in `values` and `deltas`
  // The encoded data and each example's row in it, for a layer that reads sparse inputs directly.
  const Inputs* inputs = nullptr;
  std::span<const std::uint32_t> rows;
  const SequenceLayout* sequences = nullptr;  // null if the examples are independent

  [[nodiscard]] kernels::View Values(std::size_t layer) const { return values.Of(layer, examples); }
  [[nodiscard]] kernels::View Deltas(std::size_t layer) const {
    return deltas->Of(layer, examples);
  }

  // Calls use(part) for consecutive parts of this batch, each of at most `most` examples.
  template <class Use>
  void ForEachSlice(std::size_t most, const Use& use) const {
    Batch part = *this;
    for (std::size_t done = 0; done < examples.size(); done += most) {
      part.examples = {examples.begin + done, std::min(examples.begin + done + most, examples.end)};
      if (!rows.empty()) part.rows = rows.subspan(done, part.examples.size());
      use(part);
    }
  }

  // Returns the rows that belong to `part`, of a matrix that covers exactly this batch.
  [[nodiscard]] kernels::View RowsOf(const Batch& part, kernels::View matrix) const {
    const std::size_t each = matrix.rows / examples.size();
    return matrix.Rows((part.examples.begin - examples.begin) * each, part.examples.size() * each);
  }
};

}  // namespace lamella::net
