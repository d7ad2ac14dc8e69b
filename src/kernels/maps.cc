#include "kernels/maps.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/maps.cc"
#include <hwy/foreach_target.h>  // before any other Highway header

#include "kernels/vector-inl.h"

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
HWY_INLINE void ForEachRun(std::span<const Run> runs, std::size_t examples, const From from,
                           const To to, const Mover& move) {
  for (std::size_t example = 0; example < examples; ++example) {
    auto* const source = from.data + example * (from.rows / examples) * kPanel;
    auto* const target = to.data + example * (to.rows / examples) * kPanel;
    for (const Run& run : runs) {
      move(source + run.from_panel * from.stride + run.from,
           target + run.to_panel * to.stride + run.to, run.count);
    }
  }
}

// Calls use(col, the first row of a patch, its row in the pooled map) for each vector of that map.
template <class Use>
HWY_INLINE void ForEachPatch(const Pooling& pooling, ConstView in, const Use& use) {
  const auto [width, height, across, down, mean] = pooling;
  for (std::size_t col = 0; col < Padded(in.cols); col += kLanes) {
    std::size_t pooled = 0;
    for (std::size_t start = 0; start < in.rows; start += width * height) {
      for (std::size_t y = 0; y + down <= height; y += down) {
        for (std::size_t x = 0; x + across <= width; x += across) {
          use(col, start + y * width + x, pooled++);
        }
      }
    }
  }
}

// Calls use(offset) for each position of a patch.
template <class Use>
HWY_INLINE void ForEachIn(const Pooling& pooling, const Use& use) {
  for (std::size_t y = 0; y < pooling.down; ++y) {
    for (std::size_t x = 0; x < pooling.across; ++x) use((y * pooling.width + x) * kPanel);
  }
}

HWY_INLINE Vec Largest(const Pooling& pooling, const float* patch) {
  Vec largest = Load(patch);
  Vec nan = largest;
  ForEachIn(pooling, [&](std::size_t at) HWY_ATTR {
    largest = hn::Max(largest, Load(patch + at));
    nan = KeepNaN(Load(patch + at), nan);
  });
  return KeepNaN(nan, largest);
}

HWY_INLINE void PoolAs(const Pooling pooling, ConstView in, View out) {
  const Vec share = All(1 / static_cast<float>(pooling.across * pooling.down));
  ForEachPatch(pooling, in, [&](std::size_t col, std::size_t row, std::size_t pooled) HWY_ATTR {
    const float* patch = &in(row, col);
    if (!pooling.mean) return Store(Largest(pooling, patch), &out(pooled, col));
    Vec sum = All(0);
    ForEachIn(pooling, [&](std::size_t at) HWY_ATTR { sum = hn::Add(sum, Load(patch + at)); });
    Store(hn::Mul(sum, share), &out(pooled, col));
  });
}

HWY_INLINE void AddPoolErrorsAs(const Pooling pooling, ConstView in, ConstView out_errors,
                                View in_errors) {
  const Vec share = All(1 / static_cast<float>(pooling.across * pooling.down));
  ForEachPatch(pooling, in, [&](std::size_t col, std::size_t row, std::size_t pooled) HWY_ATTR {
    const float* patch = &in(row, col);
    float* errors = &in_errors(row, col);
    Vec left = Load(&out_errors(pooled, col));
    if (pooling.mean) {
      return ForEachIn(pooling, [&](std::size_t at) HWY_ATTR {
        Store(hn::MulAdd(left, share, Load(errors + at)), errors + at);
      });
    }
    const Vec largest = Largest(pooling, patch);
    ForEachIn(pooling, [&](std::size_t at) HWY_ATTR {
      const auto won = hn::Eq(Load(patch + at), largest);
      Store(hn::Add(hn::IfThenElseZero(won, left), Load(errors + at)), errors + at);
      left = hn::IfThenZeroElse(won, left);
    });
  });
}

// It gets a copy with constants, whose loops unroll.
bool IsUsual(const Pooling& pooling) {
  return pooling.across == 2 && pooling.down == 2 && !pooling.mean;
}

}  // namespace

void CopyAlong(std::span<const Run> runs, std::size_t examples, ConstView from, View to) {
  ForEachRun(runs, examples, from, to, [](const float* a, float* b, std::size_t count) HWY_ATTR {
    Move<false>(a, b, count);
  });
}

void AddAlong(std::span<const Run> runs, std::size_t examples, ConstView from, View to) {
  ForEachRun(runs, examples, from, to,
             [](const float* a, float* b, std::size_t count) HWY_ATTR { Move<true>(a, b, count); });
}

void AddBack(std::span<const Run> runs, std::size_t examples, View from, ConstView to) {
  ForEachRun(runs, examples, from, to,
             [](float* a, const float* b, std::size_t count) HWY_ATTR { Move<true>(b, a, count); });
}

HWY_FLATTEN void Pool(const Pooling& pooling, ConstView in, View out) {
  IsUsual(pooling) ? PoolAs({pooling.width, pooling.height, 2, 2}, in, out)
                   : PoolAs(pooling, in, out);
}

HWY_FLATTEN void AddPoolErrors(const Pooling& pooling, ConstView in, ConstView out_errors,
                               View in_errors) {
  IsUsual(pooling)
      ? AddPoolErrorsAs({pooling.width, pooling.height, 2, 2}, in, out_errors, in_errors)
      : AddPoolErrorsAs(pooling, in, out_errors, in_errors);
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

void CopyAlong(std::span<const Run> runs, std::size_t examples, ConstView from, View to) {
  LAMELLA_DISPATCH(CopyAlong)(runs, examples, from, to);
}

void AddAlong(std::span<const Run> runs, std::size_t examples, ConstView from, View to) {
  LAMELLA_DISPATCH(AddAlong)(runs, examples, from, to);
}

void AddBack(std::span<const Run> runs, std::size_t examples, View from, ConstView to) {
  LAMELLA_DISPATCH(AddBack)(runs, examples, from, to);
}

void Pool(const Pooling& pooling, ConstView in, View out) {
  LAMELLA_DISPATCH(Pool)(pooling, in, out);
}

void AddPoolErrors(const Pooling& pooling, ConstView in, ConstView out_errors, View in_errors) {
  LAMELLA_DISPATCH(AddPoolErrors)(pooling, in, out_errors, in_errors);
}

void Combine(Combination how, ConstView in, View out) { LAMELLA_DISPATCH(Combine)(how, in, out); }

void Clear(View out) {
  for (std::size_t col = 0; col < out.cols; col += kPanel) {
    std::fill_n(&out(0, col), out.rows * kPanel, 0);
  }
}

}  // namespace lamella::kernels
#endif
