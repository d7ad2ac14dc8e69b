#pragma once

// RecurrentNet is the architecture of a recurrent net: a Graph with a stack of cells under a dense
// output layer, and the output heads. It predicts a row by running the time steps that lead up to
// the row. It holds no parameters, so one RecurrentNet serves every member of an ensemble.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

#include "net/architecture.h"
#include "net/recurrent/cell.h"
#include "net/recurrent/unroller.h"

namespace lamella::net {

class RecurrentNet : public Architecture {
 public:
  // Stacks a cell for each size in options.hidden. Throws Error if the ensemble would have more
  // than a billion weights.
  RecurrentNet(const CellType& type, const InputShape& inputs, const OutputSpecs& targets,
               const Options& options);
  RecurrentNet(const RecurrentNet&) = delete;
  RecurrentNet& operator=(const RecurrentNet&) = delete;

  // The floats in the state of one sequence, over all the cells.
  [[nodiscard]] std::size_t state_size() const { return state_size_; }
  // The multiplications in one time step, and the floats that training keeps of it.
  [[nodiscard]] std::size_t work_per_step() const { return work_per_step_; }
  [[nodiscard]] std::size_t floats_per_step() const { return floats_per_step_; }

  // Draws parameters that are uniform in [-range, range].
  [[nodiscard]] Floats InitialParameters(std::uint64_t seed, double range) const;

  // The factors on the logits are stored separately, in the tensor "sharpness", and are not
  // trained. Scaling the output layer's weights would change what a Jordan cell feeds back.
  void ScaleOutputs(std::span<const float> factors, Floats& parameters) const override;

  void Logits(const Floats& parameters, const Inputs& inputs, std::span<const std::uint32_t> rows,
              ThreadPool& pool, const UseLogits& use) const override;

  // In the next two, the state of row r is at states[r * stride].

  // Writes the state after the steps that lead up to each row.
  void FinalStates(const Floats& parameters, const Inputs& inputs, float* states,
                   std::size_t stride, ThreadPool& pool) const;

  // Takes each row as one step from its own state, updates the states, and returns the logits.
  [[nodiscard]] kernels::Panels Step(const Floats& parameters, const Inputs& inputs, float* states,
                                     std::size_t stride, ThreadPool& pool) const;

  // Exports one time step, and returns its logits. Replaces `state` with the next state.
  [[nodiscard]] ops::Value Lower(const Floats& parameters, ops::Value x, ops::Value& state) const;

 private:
  // Runs all the sequences of `readouts` on several threads, and returns the logits in the order of
  // the rows. A sequence with a null state starts from zeros. `visit`, if given, sees the Unroller
  // after each piece.
  kernels::Panels Run(const Floats& parameters, const Inputs& steps, Readouts& readouts,
                      ThreadPool& pool, const std::function<void(Unroller&)>& visit = {}) const;

  std::size_t factors_ = 0;  // the offset of the logits' factors in the buffer
  std::size_t state_size_ = 0;
  std::size_t work_per_step_ = 0;
  std::size_t floats_per_step_ = 0;
};

}  // namespace lamella::net
