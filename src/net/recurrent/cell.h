#pragma once

// One step of a recurrent net, forward and back. It works on two blocks of rows of a Tape: `before`
// has the context and the inputs of the step, and `after` gets its hidden values and the next
// context.

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/parallel/thread_pool.h"
#include "kernels/panels.h"
#include "net/outputs.h"

namespace lamella::net {

enum class CellKind { kElman, kJordan, kGamma, kGru };

// Some columns of a matrix. Requires that they start a panel.
template <class T>
kernels::PanelView<T> Part(kernels::PanelView<T> matrix, IndexRange columns) {
  return matrix.Cols(columns.begin, columns.size());
}

// Weights and biases in the flat buffer, from some columns of the tape to others, where Backward
// leaves their deltas.
struct Projection {
  std::string_view name;
  IndexRange from;
  IndexRange to;
  // The rows and columns of the weights that do not just pad a panel, in the order of a model file.
  std::vector<IndexRange> inputs;
  std::vector<IndexRange> units;
  std::size_t back = 0;  // the first so many rows pass errors back
  std::size_t weights = 0;
  std::size_t biases = 0;

  template <class T>
  kernels::PanelView<T> In(T* buffer) const {
    return {buffer + weights, from.size(), to.size(), kernels::StrideFor(from.size())};
  }

  // out = h(x w + biases). `slopes` may be empty.
  void Apply(const float* parameters, kernels::ConstView x, kernels::View out,
             Activation h = Activation::kLinear, kernels::View slopes = {}) const;
  void AddGradient(kernels::ConstView x, kernels::ConstView deltas, float* gradient) const;
};

class Cell {
 public:
  struct Plan {
    CellKind kind;
    std::size_t inputs;
    std::size_t units;
    Activation activation = Activation::kTanh;
    std::size_t taps = 0;  // of a gamma memory
    float decay = 0;       // of a Jordan net's context
  };

  // Of the tape, in this order. The hidden values may be the context itself.
  struct Columns {
    IndexRange hidden;
    IndexRange context;
    IndexRange input;
    IndexRange work;  // what Forward notes for Backward, which turns that into deltas
  };

  struct Step {
    const float* parameters;
    kernels::View before;
    kernels::View after;
    kernels::View scratch;  // as large, with a spare row after it
  };

  // Keeps a reference to the outputs.
  static std::unique_ptr<const Cell> Make(const Plan& plan, const Outputs& outputs);
  virtual ~Cell() = default;

  [[nodiscard]] const Columns& columns() const { return columns_; }
  // The last is from the hidden values to the output units. Its `to` is on the tape only if those
  // feed back.
  [[nodiscard]] std::span<const Projection> projections() const { return projections_; }
  // In the buffer: for each input of a gamma memory, the logit of its decay.
  [[nodiscard]] IndexRange decays() const { return decays_; }
  [[nodiscard]] std::size_t buffer_size() const { return buffer_size_; }

  virtual void Forward(const Step& step) const = 0;

  // `errors` come as dE / d(the hidden values and the context) after the step, and go as those
  // before it. `turned` has the rows of each projection that pass errors back, transposed. It adds
  // to the gradient only what is not a projection's.
  virtual void Backward(const Step& step, std::span<const kernels::Panels> turned,
                        kernels::View errors, float* gradient) const = 0;

 protected:
  // `hidden` is 0 if the context serves as that.
  Cell(std::size_t hidden, std::size_t context, std::size_t inputs, std::size_t work);

  void Add(Projection projection);
  void AddOutputs(std::size_t first_column, std::size_t units);
  void AddDecays(std::size_t count);

 private:
  Columns columns_;
  std::vector<Projection> projections_;
  IndexRange decays_{0, 0};
  std::size_t buffer_size_ = 0;
};

}  // namespace lamella::net
