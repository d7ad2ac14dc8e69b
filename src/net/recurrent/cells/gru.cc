#include "net/recurrent/cells/gru.h"

#include <vector>

#include "kernels/gates.h"
#include "kernels/spatial.h"

namespace lamella::net {
namespace {

// The work columns have the blocks n, r, z and m. The model file has PyTorch's order: r, z, n.
class Gru final : public Cell {
 public:
  explicit Gru(const CellSpec& spec)
      : Cell(spec, {1, spec.units, true, 4 * kernels::Padded(spec.units)}) {
    const std::vector<IndexRange> gates = Blocks(work_.begin, 4, spec.units);
    AddProjection(spec, "input", {input_}, {gates[1], gates[2], gates[0]});
    AddProjection(spec, "state", {state_}, {gates[1], gates[2], gates[3]});
  }

  void ForwardStep(const Step& step) const override {
    const kernels::View gates = Part(step.before, work_);
    const kernels::View recurrent = step.scratch.Cols(0, affines[kFromState].units);
    Project(kFromInput, step, step.before, gates.Cols(0, recurrent.cols));
    Project(kFromState, step, step.before, recurrent);
    kernels::GruForward(Part(step.before, state_), recurrent, gates, Part(step.after, state_));
  }

  void BackwardStep(const Step& step, const Gradients& gradients) const override {
    const kernels::View of_state = Part(gradients.columns, state_);
    kernels::GruBackward(Part(step.before, state_), Part(step.before, work_), of_state);
    ProjectBack(kFromState, step, gradients, step.before, step.scratch);
    kernels::Combine(kernels::Combination::kAdd, Part(step.scratch, state_), of_state);
    if (!gradients.wants_input) return;
    ProjectBack(kFromInput, step, gradients, step.before, gradients.columns);
  }

  ops::Value Lower(const Lowering& lowering, ops::Value& state) const override {
    const std::size_t units = cols();
    const ops::Value from_input =
        affines[kFromInput].Lower(lowering.parameters, lowering.values[sources[0]]);
    const ops::Value from_state = affines[kFromState].Lower(lowering.parameters, state);
    const ops::Value gates = Sigmoid((from_input + from_state).Slice(0, 2 * units));
    const ops::Value input_n = from_input.Slice(2 * units, units);
    const ops::Value r = gates.Slice(0, units);
    const ops::Value n = Tanh(input_n + r * from_state.Slice(2 * units, units));
    const ops::Value z = gates.Slice(units, units);
    return state = n + z * (state - n);
  }

 private:
  static constexpr std::size_t kFromInput = 0;
  static constexpr std::size_t kFromState = 1;
};

}  // namespace

CellType GruType() { return {.make = MakeCell<Gru>}; }

}  // namespace lamella::net
