#include "net/recurrent/cells/lstm.h"

#include <cmath>

#include "kernels/gates.h"

namespace lamella::net {
namespace {

// The work columns have the blocks i, f, g, o and tanh(c'). Since h lies next to the input, one
// product computes all four gates.
class Lstm final : public Cell {
 public:
  explicit Lstm(const CellSpec& spec)
      : Cell(spec, {2, spec.units, true, 5 * kernels::Padded(spec.units)}) {
    AddProjection(spec, "hidden", {input_, hidden_}, Blocks(work_.begin, 4, spec.units));
  }

  // Chrono initialisation (Tallec and Ollivier, 2018): a forget gate with the bias ln T, and an
  // input gate with -ln T, remember for about T steps. The units' T are spread evenly on a log
  // scale. With biases near zero, the gradient of a long sequence vanishes before the net learns to
  // keep it.
  void AdjustInitialParameters(Floats& parameters) const override {
    constexpr double kLongestMemory = 100;
    float* const input_gate = &parameters[affines[0].biases];
    float* const forget_gate = input_gate + kernels::Padded(cols());
    for (std::size_t unit = 0; unit < cols(); ++unit) {
      const double place = (static_cast<double>(unit) + 0.5) / static_cast<double>(cols());
      const auto bias = static_cast<float>(place * std::log(kLongestMemory));
      forget_gate[unit] += bias;
      input_gate[unit] -= bias;
    }
  }

  void ForwardStep(const Step& step) const override {
    const kernels::View gates = Part(step.before, work_);
    Project(0, step, step.before, gates.Cols(0, affines[0].units));
    kernels::LstmForward(CellStateIn(step.before), gates, CellStateIn(step.after),
                         Part(step.after, hidden_));
  }

  void BackwardStep(const Step& step, const Gradients& gradients) const override {
    kernels::LstmBackward(CellStateIn(step.before), Part(step.before, work_),
                          Part(gradients.columns, hidden_), CellStateIn(gradients.columns));
    ProjectBack(0, step, gradients, step.before, gradients.columns);
  }

  ops::Value Lower(const Lowering& lowering, ops::Value& state) const override {
    const auto block = [&](ops::Value all, std::size_t i) { return all.Slice(i * cols(), cols()); };
    const ops::Value both = ops::Concat({lowering.values[sources[0]], block(state, 1)});
    const ops::Value gates = affines[0].Lower(lowering.parameters, both);
    const ops::Value i = Sigmoid(block(gates, 0));
    const ops::Value f = Sigmoid(block(gates, 1));
    const ops::Value g = Tanh(block(gates, 2));
    const ops::Value o = Sigmoid(block(gates, 3));
    const ops::Value kept = f * block(state, 0);
    const ops::Value c = kept + i * g;
    const ops::Value h = o * Tanh(c);
    state = ops::Concat({c, h});
    return h;
  }

 private:
  [[nodiscard]] kernels::View CellStateIn(kernels::View matrix) const {
    return matrix.Cols(state_.begin, hidden_.size());
  }
};

}  // namespace

CellType LstmType() { return {.make = MakeCell<Lstm>}; }

}  // namespace lamella::net
