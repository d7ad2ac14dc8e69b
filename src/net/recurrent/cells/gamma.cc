#include "net/recurrent/cells/gamma.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <memory>
#include <vector>

#include "base/bind.h"
#include "kernels/spatial.h"

namespace lamella::net {
namespace {

using kernels::Combination;
using kernels::kPanel;
using kernels::View;

// The tape has the last tap first, so that each tap is followed by the one that feeds it, and the
// first tap by the input. The work columns hold the activation's derivatives.
class Gamma final : public Cell {
 public:
  Gamma(const CellSpec& spec, std::size_t taps)
      : Cell(spec, {taps, spec.inputs(), false, spec.units}),
        function_(spec.activation),
        tap_width_(kernels::Padded(spec.inputs())) {
    std::vector<IndexRange> input_and_taps = Blocks(state_.begin, taps + 1, spec.inputs());
    std::ranges::reverse(input_and_taps);
    AddProjection(spec, "hidden", input_and_taps, {work_});
    AddVector(spec, "decay", spec.inputs());
  }

  void ForwardStep(const Step& step) const override {
    Project(0, step, step.before, Part(step.after, hidden_), function_, Part(step.before, work_));
    const View all_mu = MuIn(step);
    for (std::size_t col = state_.begin; col < state_.end; col += kPanel) {
      const float* const mu = &all_mu(0, (col - state_.begin) % tap_width_);
      const float* const tap = &step.before(0, col);
      const float* const source = &step.before(0, col + tap_width_);
      float* const next = &step.after(0, col);
      for (std::size_t line = 0; line < step.before.rows * kPanel; line += kPanel) {
        for (std::size_t k = 0, i = line; k < kPanel; ++k, ++i) {
          next[i] = tap[i] + mu[k] * (source[i] - tap[i]);
        }
      }
    }
  }

  // The scratch gathers the gradient that reaches each tap and the input from other columns.
  void BackwardStep(const Step& step, const Gradients& gradients) const override {
    const View of_hidden = Part(gradients.columns, hidden_);
    kernels::Combine(Combination::kMultiply, of_hidden, Part(step.before, work_));
    kernels::Clear(of_hidden);
    kernels::Clear(Part(step.scratch, input_));
    ProjectBack(0, step, gradients, step.before, step.scratch);
    const View all_mu = MuIn(step);
    for (std::size_t col = state_.begin; col < state_.end; col += kPanel) {
      const std::size_t first_input = (col - state_.begin) % tap_width_;
      const float* const mu = &all_mu(0, first_input);
      float* const of_logit = &gradients.affines[kDecay].biases[first_input];
      const float* const tap = &step.before(0, col);
      const float* const source = &step.before(0, col + tap_width_);
      const float* const from_others = &step.scratch(0, col);
      float* const of_source = &step.scratch(0, col + tap_width_);
      float* const of_tap = &gradients.columns(0, col);
      for (std::size_t line = 0; line < step.before.rows * kPanel; line += kPanel) {
        for (std::size_t k = 0, i = line; k < kPanel; ++k, ++i) {
          const float passed = mu[k] * of_tap[i];
          of_logit[k] += passed * (1 - mu[k]) * (source[i] - tap[i]);
          of_source[i] += passed;
          of_tap[i] += from_others[i] - passed;
        }
      }
    }
    if (!gradients.wants_input) return;
    kernels::Combine(Combination::kSet, Part(step.scratch, input_),
                     Part(gradients.columns, input_));
  }

  // An exported state has the first tap first.
  ops::Value Lower(const Lowering& lowering, ops::Value& state) const override {
    std::vector<double> mu(state.width);
    for (std::size_t k = 0; k < mu.size(); ++k) {
      const double logit = lowering.parameters[affines[kDecay].biases + k % input_.size()];
      mu[k] = 1 / (1 + std::exp(-logit));
    }
    const ops::Value both = ops::Concat({lowering.values[sources[0]], state});
    lowering.deferred.emplace_back([mu, both, &state](ops::Value /*logits*/) {
      state = state + (both.Slice(0, state.width) - state) * mu;
    });
    return LowerActivation(function_, affines[0].Lower(lowering.parameters, both));
  }

 private:
  static constexpr std::size_t kDecay = 1;  // the Affine with the logit of each input's mu

  // Computes each input's mu in the spare row of the scratch, and returns that row.
  [[nodiscard]] View MuIn(const Step& step) const {
    const View mu = Part(step.scratch, input_).Rows(step.scratch.rows, 1);
    const float* const logits = step.parameters + affines[kDecay].biases;
    kernels::Combine(Combination::kSet, {logits, 1, tap_width_, kPanel}, mu);
    kernels::Activate(Activation::kSigmoid, {}, mu, {});
    return mu;
  }

  Activation function_;
  std::size_t tap_width_;  // the columns that one tap takes on the tape
};

}  // namespace

CellType GammaType() {
  const auto taps = std::make_shared<std::int64_t>(8);
  return {.make = [taps](const CellSpec& spec) { return std::make_unique<Gamma>(spec, *taps); },
          .options = {BindNumber("taps", *taps, Between(1, 256),
                                 "Leaky integrators in the memory of each input.")},
          .has_activation = true};
}

}  // namespace lamella::net
