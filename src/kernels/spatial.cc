#include "kernels/spatial.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/spatial.cc"
#include <hwy/foreach_target.h>  // before any other Highway header

#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lamella::kernels::HWY_NAMESPACE {
namespace {

template <bool kAdd>
HWY_INLINE void Move(const float* HWY_RESTRICT from, float* HWY_RESTRICT to, std::size_t count) {
  std::size_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    const Vec values = hn::LoadU(Tag(), from + i);
    hn::StoreU(kAdd ? hn::Add(values, hn::LoadU(Tag(), to + i)) : values, Tag(), to + i);
  }
#if HWY_TARGET == HWY_AVX3
  if (i == count) return;
  const auto rest = hn::FirstN(Tag(), count - i);
  const Vec values = hn::MaskedLoad(rest, Tag(), from + i);
  hn::BlendedStore(kAdd ? hn::Add(values, hn::MaskedLoad(rest, Tag(), to + i)) : values, rest,
                   Tag(), to + i);
#else
  for (; i < count; ++i) to[i] = kAdd ? to[i] + from[i] : from[i];
#endif
}

// Calls move(from, to, count) for each run of each example.
template <class From, class To, class Mover>
HWY_INLINE void ForEachRun(std::span<const CopyRun> runs, std::size_t examples, const From from,
                           const To to, const Mover& move) {
  for (std::size_t example = 0; example < examples; ++example) {
    auto* const source = from.data + example * (from.rows / examples) * kPanel;
    auto* const target = to.data + example * (to.rows / examples) * kPanel;
    for (const CopyRun& run : runs) {
      move(source + run.from_panel * from.stride + run.from,
           target + run.to_panel * to.stride + run.to, run.count);
    }
  }
}

// Calls use(col, row, pooled) for each vector of the output. `row` is the first input row of a
// patch, and `pooled` is its output row.
template <class Use>
HWY_INLINE void ForEachPatch(const Pooling& pooling, ConstView in, const Use& use) {
  const auto [width, height, kernel_width, kernel_height, mean] = pooling;
  for (std::size_t col = 0; col < Padded(in.cols); col += kLanes) {
    std::size_t pooled = 0;
    for (std::size_t start = 0; start < in.rows; start += width * height) {
      for (std::size_t y = 0; y + kernel_height <= height; y += kernel_height) {
        for (std::size_t x = 0; x + kernel_width <= width; x += kernel_width) {
          use(col, start + y * width + x, pooled++);
        }
      }
    }
  }
}

// Calls use(offset) for each position of a patch.
template <class Use>
HWY_INLINE void ForEachIn(const Pooling& pooling, const Use& use) {
  for (std::size_t y = 0; y < pooling.kernel_height; ++y) {
    for (std::size_t x = 0; x < pooling.kernel_width; ++x) use((y * pooling.width + x) * kPanel);
  }
}

HWY_INLINE Vec PatchMax(const Pooling& pooling, const float* patch) {
  Vec largest = Load(patch);
  Vec nan = largest;
  ForEachIn(pooling, [&](std::size_t at) HWY_ATTR {
    largest = hn::Max(largest, Load(patch + at));
    nan = KeepNaN(Load(patch + at), nan);
  });
  return KeepNaN(nan, largest);
}

HWY_INLINE void PoolAs(const Pooling pooling, ConstView in, View out) {
  const Vec reciprocal = All(1 / static_cast<float>(pooling.kernel_width * pooling.kernel_height));
  ForEachPatch(pooling, in, [&](std::size_t col, std::size_t row, std::size_t pooled) HWY_ATTR {
    const float* patch = &in(row, col);
    if (!pooling.mean) return Store(PatchMax(pooling, patch), &out(pooled, col));
    Vec sum = All(0);
    ForEachIn(pooling, [&](std::size_t at) HWY_ATTR { sum = hn::Add(sum, Load(patch + at)); });
    Store(hn::Mul(sum, reciprocal), &out(pooled, col));
  });
}

HWY_INLINE void PoolBackwardAs(const Pooling pooling, ConstView in, ConstView out_gradient,
                               View in_gradient) {
  const Vec reciprocal = All(1 / static_cast<float>(pooling.kernel_width * pooling.kernel_height));
  ForEachPatch(pooling, in, [&](std::size_t col, std::size_t row, std::size_t pooled) HWY_ATTR {
    const float* patch = &in(row, col);
    float* gradient = &in_gradient(row, col);
    Vec left = Load(&out_gradient(pooled, col));
    if (pooling.mean) {
      return ForEachIn(pooling, [&](std::size_t at) HWY_ATTR {
        Store(hn::MulAdd(left, reciprocal, Load(gradient + at)), gradient + at);
      });
    }
    const Vec largest = PatchMax(pooling, patch);
    ForEachIn(pooling, [&](std::size_t at) HWY_ATTR {
      const auto won = hn::Eq(Load(patch + at), largest);
      Store(hn::Add(hn::IfThenElseZero(won, left), Load(gradient + at)), gradient + at);
      left = hn::IfThenZeroElse(won, left);
    });
  });
}

// The commonest pooling gets a specialised copy of the loops, which the compiler unrolls.
bool IsMax2x2(const Pooling& pooling) {
  return pooling.kernel_width == 2 && pooling.kernel_height == 2 && !pooling.mean;
}

}  // namespace

void CopyRuns(std::span<const CopyRun> runs, std::size_t examples, ConstView from, View to) {
  ForEachRun(runs, examples, from, to, [](const float* a, float* b, std::size_t count) HWY_ATTR {
    Move<false>(a, b, count);
  });
}

void AddRuns(std::span<const CopyRun> runs, std::size_t examples, ConstView from, View to) {
  ForEachRun(runs, examples, from, to,
             [](const float* a, float* b, std::size_t count) HWY_ATTR { Move<true>(a, b, count); });
}

void AddRunsBackward(std::span<const CopyRun> runs, std::size_t examples, View from, ConstView to) {
  ForEachRun(runs, examples, from, to,
             [](float* a, const float* b, std::size_t count) HWY_ATTR { Move<true>(b, a, count); });
}

HWY_FLATTEN void Pool(const Pooling& pooling, ConstView in, View out) {
  IsMax2x2(pooling) ? PoolAs({pooling.width, pooling.height, 2, 2}, in, out)
                    : PoolAs(pooling, in, out);
}

HWY_FLATTEN void PoolBackward(const Pooling& pooling, ConstView in, ConstView out_gradient,
                              View in_gradient) {
  IsMax2x2(pooling)
      ? PoolBackwardAs({pooling.width, pooling.height, 2, 2}, in, out_gradient, in_gradient)
      : PoolBackwardAs(pooling, in, out_gradient, in_gradient);
}

void Combine(Combination how, ConstView in, View out) {
  for (std::size_t col = 0; col < out.cols; col += kPanel) {
    const float* from = &in(0, col);
    float* to = &out(0, col);
    for (std::size_t i = 0; i < out.rows * kPanel; i += kLanes) {
      Vec value = Load(from + i);
      if (how == Combination::kAdd) value = hn::Add(value, Load(to + i));
      if (how == Combination::kMultiply) value = hn::Mul(value, Load(to + i));
      Store(value, to + i);
    }
  }
}

}  // namespace lamella::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lamella::kernels {

void CopyRuns(std::span<const CopyRun> runs, std::size_t examples, ConstView from, View to) {
  LAMELLA_DISPATCH(CopyRuns)(runs, examples, from, to);
}

void AddRuns(std::span<const CopyRun> runs, std::size_t examples, ConstView from, View to) {
  LAMELLA_DISPATCH(AddRuns)(runs, examples, from, to);
}

void AddRunsBackward(std::span<const CopyRun> runs, std::size_t examples, View from, ConstView to) {
  LAMELLA_DISPATCH(AddRunsBackward)(runs, examples, from, to);
}

void Pool(const Pooling& pooling, ConstView in, View out) {
  LAMELLA_DISPATCH(Pool)(pooling, in, out);
}

void PoolBackward(const Pooling& pooling, ConstView in, ConstView out_gradient, View in_gradient) {
  LAMELLA_DISPATCH(PoolBackward)(pooling, in, out_gradient, in_gradient);
}

void Combine(Combination how, ConstView in, View out) { LAMELLA_DISPATCH(Combine)(how, in, out); }

void Clear(View out) {
  for (std::size_t col = 0; col < out.cols; col += kPanel) {
    std::fill_n(&out(0, col), out.rows * kPanel, 0);
  }
}

}  // namespace lamella::kernels
#endif
