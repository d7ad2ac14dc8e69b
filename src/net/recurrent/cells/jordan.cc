#include "net/recurrent/cells/jordan.h"

#include <memory>

#include "base/bind.h"
#include "kernels/spatial.h"

namespace lamella::net {
namespace {

using kernels::Combination;
using kernels::View;

// The cell computes the net's outputs at every step, with a projection that is tied to the output
// layer. The work columns hold the activation's derivatives, and then those outputs.
class Jordan final : public Cell {
 public:
  Jordan(const CellSpec& spec, float decay)
      : Cell(spec,
             {1, spec.heads.Units(), false, kernels::Padded(spec.units) + spec.heads.Units()}),
        derivatives_{work_.begin, work_.begin + spec.units},
        outputs_{work_.end - spec.heads.Units(), work_.end},
        heads_(spec.heads),
        function_(spec.activation),
        decay_(decay) {
    AddProjection(spec, "hidden", {input_, state_}, {derivatives_});
    AddOutputProjection(spec, outputs_);
  }

  void ForwardStep(const Step& step) const override {
    const View outputs = Part(step.after, outputs_);
    Project(kToHidden, step, step.before, Part(step.after, hidden_), function_,
            Part(step.before, derivatives_));
    Project(kToOutputs, step, step.after, outputs);
    heads_.Activate(outputs);
    DecayAndAdd(Part(step.before, state_), outputs, Part(step.after, state_));
  }

  void BackwardStep(const Step& step, const Gradients& gradients) const override {
    const View of_hidden = Part(gradients.columns, hidden_);
    const View of_state = Part(gradients.columns, state_);
    heads_.Backward(of_state, Part(step.after, outputs_));
    ProjectBack(kToOutputs, step, gradients, step.after, step.scratch);
    kernels::Combine(Combination::kAdd, Part(step.scratch, hidden_), of_hidden);
    kernels::Combine(Combination::kMultiply, of_hidden, Part(step.before, derivatives_));
    ProjectBack(kToHidden, step, gradients, step.before, step.scratch);
    DecayAndAdd(of_state, Part(step.scratch, state_), of_state);
    kernels::Clear(of_hidden);
  }

  ops::Value Lower(const Lowering& lowering, ops::Value& state) const override {
    lowering.deferred.emplace_back([this, &state](ops::Value logits) {
      const ops::Value kept = state * double{decay_};
      state = kept + heads_.LowerActivations(logits);
    });
    const ops::Value both = ops::Concat({lowering.values[sources[0]], state});
    return LowerActivation(function_, affines[kToHidden].Lower(lowering.parameters, both));
  }

 private:
  static constexpr std::size_t kToHidden = 0;
  static constexpr std::size_t kToOutputs = 1;

  // Computes out = decay * old + more.
  void DecayAndAdd(kernels::ConstView old, kernels::ConstView more, View out) const {
    const float decay = decay_;
    for (std::size_t row = 0; row < out.rows; ++row) {
      for (std::size_t k = 0; k < out.cols; ++k) out(row, k) = decay * old(row, k) + more(row, k);
    }
  }

  IndexRange derivatives_;
  IndexRange outputs_;
  const Outputs& heads_;
  Activation function_;
  float decay_;
};

}  // namespace

CellType JordanType() {
  const auto decay = std::make_shared<double>(0.9);
  // Little signal passes through the few outputs unless the weights start large.
  return {.make =
              [decay](const CellSpec& spec) {
                return std::make_unique<Jordan>(spec, static_cast<float>(*decay));
              },
          .options = {BindNumber("context-decay", *decay, Between(0, 1),
                                 "The fraction of the state kept at each step. The net's outputs "
                                 "are added to it.")},
          .has_activation = true,
          .feeds_back_outputs = true,
          .initial_range_factor = 2};
}

}  // namespace lamella::net
