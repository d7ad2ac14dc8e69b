#include "kernels/optimizer.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/optimizer.cc"
#include <hwy/foreach_target.h>  // before any other Highway header

#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lamella::kernels::HWY_NAMESPACE {
namespace {

// The arguments are copies, so the compiler knows that no store changes them.
template <class Rule>
HWY_INLINE void Update(const OptimizerStep step, const ParameterBlock block, const Rule move) {
  for (std::size_t i = 0; i < block.size; i += kLanes) {
    Vec w = Load(block.weights + i);
    const Vec g = hn::MulAdd(All(step.penalty), w, Load(block.gradient + i));
    w = hn::MulAdd(All(step.shrink), w, move(g, i));
    if (block.mask != nullptr) w = hn::Mul(w, Load(block.mask + i));
    if (block.signs != nullptr) {
      w = hn::IfThenZeroElse(hn::Lt(hn::Mul(w, Load(block.signs + i)), All(0)), w);
    }
    Store(w, block.weights + i);
    if (block.average == nullptr) continue;
    const Vec average = Load(block.average + i);
    Store(hn::MulAdd(All(step.averaging), hn::Sub(w, average), average), block.average + i);
  }
}

}  // namespace

void SgdStep(const OptimizerStep& step, const ParameterBlock& block) {
  Update(step, block, [step, last = block.first](Vec g, std::size_t i) HWY_ATTR {
    const Vec descent = hn::Mul(All(-step.rate), g);
    if (last == nullptr) return descent;
    const Vec move = hn::MulAdd(All(step.beta1), Load(last + i), descent);
    Store(move, last + i);
    return step.nesterov ? hn::MulAdd(All(step.beta1), move, descent) : move;
  });
}

void AdamStep(const OptimizerStep& step, const ParameterBlock& block) {
  Update(step, block, [step, block](Vec g, std::size_t i) HWY_ATTR {
    const Vec m =
        hn::MulAdd(All(step.beta1), Load(block.first + i), hn::Mul(All(1 - step.beta1), g));
    const Vec v = hn::MulAdd(All(step.beta2), Load(block.second + i),
                             hn::Mul(All(1 - step.beta2), hn::Mul(g, g)));
    Store(m, block.first + i);
    Store(v, block.second + i);
    return hn::Div(hn::Mul(All(-step.rate), m), hn::Add(hn::Sqrt(v), All(step.epsilon)));
  });
}

}  // namespace lamella::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lamella::kernels {

void SgdStep(const OptimizerStep& step, const ParameterBlock& block) {
  LAMELLA_DISPATCH(SgdStep)(step, block);
}

void AdamStep(const OptimizerStep& step, const ParameterBlock& block) {
  LAMELLA_DISPATCH(AdamStep)(step, block);
}

}  // namespace lamella::kernels
#endif
