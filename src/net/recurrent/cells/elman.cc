#include "net/recurrent/cells/elman.h"

#include "kernels/spatial.h"

namespace lamella::net {
namespace {

// The work columns hold the activation's derivatives.
class Elman final : public Cell {
 public:
  explicit Elman(const CellSpec& spec)
      : Cell(spec, {1, spec.units, true, spec.units}), function_(spec.activation) {
    AddProjection(spec, "hidden", {input_, state_}, {work_});
  }

  void ForwardStep(const Step& step) const override {
    Project(0, step, step.before, Part(step.after, hidden_), function_, Part(step.before, work_));
  }

  void BackwardStep(const Step& step, const Gradients& gradients) const override {
    kernels::Combine(kernels::Combination::kMultiply, Part(gradients.columns, hidden_),
                     Part(step.before, work_));
    ProjectBack(0, step, gradients, step.before, gradients.columns);
  }

  ops::Value Lower(const Lowering& lowering, ops::Value& state) const override {
    const ops::Value both = ops::Concat({lowering.values[sources[0]], state});
    return state = LowerActivation(function_, affines[0].Lower(lowering.parameters, both));
  }

 private:
  Activation function_;
};

}  // namespace

CellType ElmanType() { return {.make = MakeCell<Elman>, .has_activation = true}; }

}  // namespace lamella::net
