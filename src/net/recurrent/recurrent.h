#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "net/architecture.h"
#include "net/recurrent/cell.h"
#include "net/recurrent/tape.h"

namespace lamella::net {

// A cell with its output units. A row is answered after the steps that lead up to it.
class Recurrent : public Architecture {
 public:
  // Some of the parameters, as a tensor of a model file has them.
  struct Array {
    std::string name;
    std::vector<std::size_t> shape;
    std::vector<std::uint32_t> offsets;
  };

  // Throws Error if its members would have more than a billion weights.
  Recurrent(const Cell::Plan& plan, const InputShape& inputs, const OutputSpecs& targets,
            const Options& options);
  Recurrent(const Recurrent&) = delete;
  Recurrent& operator=(const Recurrent&) = delete;

  [[nodiscard]] const Cell::Plan& plan() const { return plan_; }
  [[nodiscard]] const Cell& cell() const { return *cell_; }
  [[nodiscard]] Outputs& outputs() { return outputs_; }
  [[nodiscard]] const Outputs& outputs() const override { return outputs_; }

  // After the cell's parameters come factors on the sums of the output units, which do not learn.
  // Scaling their weights would change what a Jordan net feeds back.
  [[nodiscard]] std::size_t BufferSize() const override;
  void ScaleOutputs(std::span<const float> factors, Floats& parameters) const override;
  [[nodiscard]] std::vector<Array> Arrays() const;  // with those factors last
  [[nodiscard]] Floats FirstParameters(std::uint64_t seed,
                                       double range) const;  // uniform within that

  [[nodiscard]] std::size_t ContextWidth() const;  // in whole panels
  [[nodiscard]] std::size_t WorkForStep() const;   // in multiplications

  void Logits(const Floats& parameters, const Inputs& inputs, std::span<const std::uint32_t> all,
              ThreadPool& pool, const UseLogits& use) const override;

  // The context after each row, one after another.
  [[nodiscard]] Floats Contexts(const Floats& parameters, const Inputs& inputs,
                                ThreadPool& pool) const;

  // Takes each row as one step from its own context, which it replaces. Returns the sums.
  [[nodiscard]] kernels::Panels Step(const Floats& parameters, const Inputs& inputs,
                                     Floats& contexts, ThreadPool& pool) const;

 private:
  using Visit = std::function<void(Tape&, std::span<const Tape::Stop>)>;

  // Runs all the lanes, on several threads. One without a context starts from zeros.
  void Walk(const Floats& parameters, const Inputs& steps, Marks& marks, ThreadPool& pool,
            const Visit& visit) const;
  [[nodiscard]] kernels::Panels SumsAt(const Floats& parameters, const Inputs& steps, Marks& marks,
                                       ThreadPool& pool) const;

  Cell::Plan plan_;
  Outputs outputs_;
  std::unique_ptr<const Cell> cell_;
};

}  // namespace lamella::net
