#include "kernels/update.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/update.cc"
#include <hwy/foreach_target.h>  // before any other Highway header

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lamella::kernels::HWY_NAMESPACE {
namespace {

// The arguments are copies, so the compiler knows that no store changes them.
template <class Rule>
HWY_INLINE void Update(const Step step, const Stretch stretch, const Rule move) {
  for (std::size_t i = 0; i < stretch.size; i += kLanes) {
    Vec w = Load(stretch.weights + i);
    const Vec g = hn::MulAdd(All(step.penalty), w, Load(stretch.gradient + i));
    w = hn::MulAdd(All(step.shrink), w, move(g, i));
    if (stretch.mask != nullptr) w = hn::Mul(w, Load(stretch.mask + i));
    Store(w, stretch.weights + i);
    if (stretch.average == nullptr) continue;
    const Vec average = Load(stretch.average + i);
    Store(hn::MulAdd(All(step.averaging), hn::Sub(w, average), average), stretch.average + i);
  }
}

}  // namespace

void SgdStep(const Step& step, const Stretch& stretch) {
  Update(step, stretch, [step, last = stretch.first](Vec g, std::size_t i) HWY_ATTR {
    const Vec descent = hn::Mul(All(-step.rate), g);
    if (last == nullptr) return descent;
    const Vec move = hn::MulAdd(All(step.beta1), Load(last + i), descent);
    Store(move, last + i);
    return step.nesterov ? hn::MulAdd(All(step.beta1), move, descent) : move;
  });
}

void AdamStep(const Step& step, const Stretch& stretch) {
  Update(step, stretch, [step, stretch](Vec g, std::size_t i) HWY_ATTR {
    const Vec m =
        hn::MulAdd(All(step.beta1), Load(stretch.first + i), hn::Mul(All(1 - step.beta1), g));
    const Vec v = hn::MulAdd(All(step.beta2), Load(stretch.second + i),
                             hn::Mul(All(1 - step.beta2), hn::Mul(g, g)));
    Store(m, stretch.first + i);
    Store(v, stretch.second + i);
    return hn::Div(hn::Mul(All(-step.rate), m), hn::Add(hn::Sqrt(v), All(step.epsilon)));
  });
}

}  // namespace lamella::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lamella::kernels {

void SgdStep(const Step& step, const Stretch& stretch) { LAMELLA_DISPATCH(SgdStep)(step, stretch); }

void AdamStep(const Step& step, const Stretch& stretch) {
  LAMELLA_DISPATCH(AdamStep)(step, stretch);
}

}  // namespace lamella::kernels
#endif
