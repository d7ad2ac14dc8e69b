#include "kernels/svm/parzen.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/svm/parzen.cc"
#include <hwy/foreach_target.h>  // before any other Highway header

#include "kernels/simd/exp-inl.h"
#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lamella::kernels::HWY_NAMESPACE {
namespace {

using Doubles = VecOf<double>;
constexpr std::size_t kStep = kLanesOf<double>;
static_assert(kStep <= kGradientLanes);

HWY_INLINE Doubles Broadcast(double value) { return hn::Set(TagOf<double>(), value); }

// Returns exp(x) for x <= 0, or zero below the range of ScaledExp.
HWY_INLINE Doubles ExpOrZero(Doubles x) {
  const Doubles least = Broadcast(-56);
  return hn::IfThenElseZero(hn::Gt(x, least), ScaledExp(hn::Max(x, least), 1.0));
}

}  // namespace

void ExcludeMatches(double* lines, std::size_t count, const double* keys, const Line& tile_keys) {
  const Doubles excluded = Broadcast(-std::numeric_limits<double>::infinity());
  for (std::size_t lane = 0; lane < kTileWidth; lane += kStep) {
    const Doubles own = Load(&tile_keys[lane]);
    for (std::size_t i = 0; i < count; ++i) {
      double* const at = lines + i * kTileWidth + lane;
      Store(hn::IfThenElse(hn::Eq(own, Broadcast(keys[i])), excluded, Load(at)), at);
    }
  }
}

void AddGaussians(double* lines, std::size_t count, const double* offsets, const double* targets,
                  std::size_t lanes, ParzenSums& sums) {
  for (std::size_t lane = 0; lane < lanes; lane += kStep) {
    const Doubles earlier = Load(&sums.top[lane]);
    Doubles top = earlier;
    for (std::size_t i = 0; i < count; ++i) {
      top = hn::Max(top, hn::Add(Load(lines + i * kTileWidth + lane), Broadcast(offsets[i])));
    }
    const Doubles decay = ExpOrZero(hn::Sub(earlier, top));
    Doubles total = hn::Mul(Load(&sums.total[lane]), decay);
    Doubles moment = hn::Mul(Load(&sums.moment[lane]), decay);
#pragma GCC unroll 4
    for (std::size_t i = 0; i < count; ++i) {
      double* const at = lines + i * kTileWidth + lane;
      const Doubles k = ExpOrZero(hn::Sub(hn::Add(Load(at), Broadcast(offsets[i])), top));
      Store(k, at);
      total = hn::Add(total, k);
      moment = hn::MulAdd(k, Broadcast(targets[i]), moment);
    }
    Store(top, &sums.top[lane]);
    Store(total, &sums.total[lane]);
    Store(moment, &sums.moment[lane]);
  }
}

void KeepLargest(const double* lines, std::size_t count, const double* offsets, std::size_t first,
                 Line& top, Line& index) {
  for (std::size_t i = 0; i < count; ++i) {
    const Doubles offset = Broadcast(offsets[i]);
    const Doubles own = Broadcast(static_cast<double>(first + i));
    for (std::size_t lane = 0; lane < kTileWidth; lane += kStep) {
      const Doubles value = hn::Add(Load(lines + i * kTileWidth + lane), offset);
      const Doubles earlier = Load(&top[lane]);
      Store(hn::IfThenElse(hn::Gt(value, earlier), own, Load(&index[lane])), &index[lane]);
      Store(hn::Max(value, earlier), &top[lane]);
    }
  }
}

void AddPrecisionGradient(const double* lines, std::size_t count, const ParzenCentres& centres,
                          std::size_t first, SparseTile<double> tile, const ParzenSlopes& slopes,
                          const std::uint32_t* group_of, double* partial_sums) {
  constexpr std::size_t kVectors = 8;
  const auto [starts, indices, values] = centres.rows;
  for (std::size_t lane = 0; lane < kTileWidth; lane += kVectors * kStep) {
    Doubles constants[kVectors];
    Doubles factors[kVectors];
    for (std::size_t v = 0; v < kVectors; ++v) {
      const Doubles scale = ExpOrZero(Load(&slopes.shift[lane + v * kStep]));
      constants[v] = hn::Mul(scale, Load(&slopes.constant[lane + v * kStep]));
      factors[v] = hn::Mul(scale, Load(&slopes.slope[lane + v * kStep]));
    }
    for (std::size_t i = 0; i < count; ++i) {
      const Doubles target = Broadcast(centres.targets[first + i]);
      Doubles a[kVectors];
      Doubles all = Broadcast(0);
#pragma GCC unroll 8
      for (std::size_t v = 0; v < kVectors; ++v) {
        a[v] = hn::Mul(Load(lines + i * kTileWidth + lane + v * kStep),
                       hn::MulAdd(factors[v], target, constants[v]));
        all = hn::Add(all, a[v]);
      }
      const std::size_t end = starts[first + i + 1];
      for (std::size_t entry = starts[first + i]; entry < end; ++entry) {
        const std::uint32_t input = indices[entry];
        const double* const x = tile.lines + tile.line_of[input] * kTileWidth + lane;
        Doubles sum = hn::Mul(all, Broadcast(-0.5 * centres.precisions[input] * values[entry]));
#pragma GCC unroll 8
        for (std::size_t v = 0; v < kVectors; ++v) sum = hn::MulAdd(a[v], Load(x + v * kStep), sum);
        double* const to = partial_sums + group_of[input] * kGradientLanes;
        Store(hn::MulAdd(sum, Broadcast(values[entry]), Load(to)), to);
      }
    }
  }
}

}  // namespace lamella::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lamella::kernels {

void Parzen::ExcludeMatches(double* lines, std::size_t count, const double* keys,
                            const Line& tile_keys) {
  LAMELLA_DISPATCH(ExcludeMatches)(lines, count, keys, tile_keys);
}

void Parzen::AddGaussians(double* lines, std::size_t count, const double* offsets,
                          const double* targets, std::size_t lanes, ParzenSums& sums) {
  LAMELLA_DISPATCH(AddGaussians)(lines, count, offsets, targets, lanes, sums);
}

void Parzen::KeepLargest(const double* lines, std::size_t count, const double* offsets,
                         std::size_t first, Line& top, Line& index) {
  LAMELLA_DISPATCH(KeepLargest)(lines, count, offsets, first, top, index);
}

void Parzen::AddPrecisionGradient(const double* lines, std::size_t count,
                                  const ParzenCentres& centres, std::size_t first,
                                  SparseTile<double> tile, const ParzenSlopes& slopes,
                                  const std::uint32_t* group_of, double* partial_sums) {
  LAMELLA_DISPATCH(AddPrecisionGradient)
  (lines, count, centres, first, tile, slopes, group_of, partial_sums);
}

}  // namespace lamella::kernels
#endif
