#pragma once

// Cell is the base class of recurrent layers. A subclass gives the equations of one time step:
// ForwardStep, BackwardStep and Lower. Cell turns them into an ordinary Layer, whose examples are
// the packed time steps of a batch (see SequenceLayout), by looping over time. To add a cell, write
// it in cells/ with a function that returns its CellType, and list that in the learner registry.
//
// A cell works on a "tape": a matrix that keeps what the backward pass needs, with a row for each
// sequence before its first step and a row after each step. The state lies next to the input in
// each row, so that one matrix product can read both.

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lamella/base/options.h"
#include "net/graph/graph.h"
#include "net/heads/outputs.h"
#include "net/layers/layer.h"

namespace lamella::net {

// Returns some columns of a matrix. Requires that they start a panel.
inline kernels::View Part(kernels::View matrix, IndexRange columns) {
  return matrix.Cols(columns.begin, columns.size());
}

// Returns `count` ranges of `size` columns from column `first` on, each of which starts a panel.
std::vector<IndexRange> Blocks(std::size_t first, std::size_t count, std::size_t size);

// Writes the gradient of an Affine's parameters, or with `accumulate` adds to it, given the
// Affine's inputs and the loss gradient of its results.
void SumAffineGradient(kernels::ConstView inputs, kernels::ConstView deltas, bool accumulate,
                       Workspace& workspace, AffineGradient& gradient);

// What a cell is built from. The cell reads the layer that is last in the graph so far.
struct CellSpec {
  Graph& graph;
  std::size_t units;
  Activation activation;       // of the hidden values, if CellType::has_activation
  bool is_top;                 // whether the output layer reads this cell
  const Affine& output_layer;  // the net's dense output layer, and the heads that follow it
  const Outputs& heads;        // outlives the cell

  [[nodiscard]] std::size_t inputs() const { return graph.layers.back()->cols(); }
};

class Cell : public Layer {
 public:
  // The top cell's values are needed only at readouts, the steps whose outputs are wanted. So `out`
  // and the top cell's deltas have a row for each readout. The cells below have a row for each
  // packed step.
  void Forward(const Batch& batch, const Epilogue& epilogue, kernels::View out) const final;
  // Backpropagates through time. The gradient of a tied Affine is added to, not overwritten.
  void ParameterGradient(const Batch& batch, std::span<AffineGradient> gradients) const final;
  void AddInputGradient(const Batch& batch, std::size_t source, kernels::View gradient) const final;

  // Copies the state after a packed row of the last Forward to this cell's part of a net's state.
  void CopyState(const Batch& batch, std::size_t row, float* net_state) const;

  // Changes any of this cell's initial parameters that should not be uniform around zero.
  virtual void AdjustInitialParameters(Floats& /*parameters*/) const {}

  [[nodiscard]] std::size_t TapeWidth() const { return work_.end; }

 protected:
  // The widths of the tape's parts. The state is made of blocks that each start a panel.
  struct Widths {
    std::size_t state_blocks;
    std::size_t block_size;
    bool state_is_hidden;  // whether the state's last block is the hidden values
    std::size_t work;
  };

  // A projection's weights, or their transpose, in the form that its matrix product reads.
  struct Operand {
    kernels::ConstView view;
    kernels::Panels transposed;
    kernels::Panels rounded;
  };

  // Each matrix has the tape's columns, and a row for each sequence that takes this step.
  struct Step {
    const float* parameters;
    Workspace& workspace;
    std::span<const Operand> weights;  // of each projection
    kernels::View before;              // has the state and the input, and the step's work columns
    kernels::View after;               // receives the hidden values and the next state
    kernels::View scratch;             // is followed by one spare row
  };

  struct Gradients {
    // The loss gradient with respect to the tape's columns before `work`. On entry to BackwardStep
    // it is that of the hidden values and state in `after`. On return it must be that of the state
    // in `before`, and of the input if `wants_input`, with zeros for separate hidden values.
    kernels::View columns;
    bool wants_input;
    std::span<AffineGradient> affines;  // BackwardStep adds only to those from AddVector
    std::span<const Operand> transposed_weights;
  };

  // The columns of the tape that an Affine reads and writes. BackwardStep must leave the deltas
  // (the loss gradient of the results) in the columns `to`.
  struct Projection {
    IndexRange from;
    IndexRange to;
  };

  Cell(const CellSpec& spec, const Widths& widths);

  // These three append to `affines`, in which projections must come first. `from` and `to` are
  // listed in the order of the model file, which Affine::Lower also uses.
  void AddProjection(const CellSpec& spec, std::string_view name,
                     const std::vector<IndexRange>& from, const std::vector<IndexRange>& to);
  // Adds a projection from the hidden values that is tied to the net's output layer.
  void AddOutputProjection(const CellSpec& spec, IndexRange to);
  // Adds parameters that are not part of a matrix product.
  void AddVector(const CellSpec& spec, std::string_view name, std::size_t size);

  // Applies projection `which` to `tape_rows`, and then an activation, and writes `out`.
  void Project(std::size_t which, const Step& step, kernels::View tape_rows, kernels::View out,
               Activation function = Activation::kLinear, kernels::View derivatives = {}) const;
  // Passes the deltas in `tape_rows` back through a projection, and overwrites the columns of `out`
  // that the projection reads. It leaves out the input columns unless their gradient is wanted.
  void ProjectBack(std::size_t which, const Step& step, const Gradients& gradients,
                   kernels::View tape_rows, kernels::View out) const;

  // The tape's columns, in this order. The hidden values may instead be part of the state.
  IndexRange hidden_;
  IndexRange state_;
  IndexRange input_;
  IndexRange work_;  // what ForwardStep keeps for BackwardStep, which replaces it with deltas

 private:
  struct Tape;

  virtual void ForwardStep(const Step& step) const = 0;
  virtual void BackwardStep(const Step& step, const Gradients& gradients) const = 0;

  [[nodiscard]] std::string TensorName(std::string_view name) const;
  [[nodiscard]] Step StepAt(const Batch& batch, Tape& tape, std::size_t step) const;
  // Calls copy(values on the tape, position in the net's state, count) for each run of the state.
  template <class Copy>
  void ForEachStateRun(kernels::View tape_row, const Copy& copy) const;

  std::vector<Projection> projections_;
  std::vector<IndexRange> state_blocks_;
  std::size_t state_offset_ = 0;  // in the net's state, which has the lower cells' states first
  bool is_top_;
};

// A kind of cell, as the learner registry lists it.
struct CellType {
  std::function<std::unique_ptr<Cell>(const CellSpec&)> make;
  std::vector<Option> options;      // the cell's own, bound to fields that `make` keeps alive
  bool has_activation = false;      // whether it takes --activation
  bool feeds_back_outputs = false;  // if so, it cannot be stacked and has no dropout
  double initial_range_factor = 1;  // multiplies the default range of the initial weights
};

// A CellType::make for a cell that has no options of its own.
template <class T>
std::unique_ptr<Cell> MakeCell(const CellSpec& spec) {
  return std::make_unique<T>(spec);
}

}  // namespace lamella::net
