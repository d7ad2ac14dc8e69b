// Gemm is the matrix product behind every dense kernel: a micro-kernel that computes one tile in
// registers, and a loop over the tiles. Highway compiles this file once for each instruction set.

#if defined(LAMELLA_KERNELS_GEMM_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LAMELLA_KERNELS_GEMM_INL_H
#undef LAMELLA_KERNELS_GEMM_INL_H
#else
#define LAMELLA_KERNELS_GEMM_INL_H
#endif

#include <algorithm>
#include <cstddef>

#include "kernels/prefetcher.h"
#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lamella::kernels::HWY_NAMESPACE {

// A tile is 6 x 64 with AVX-512, 6 x 16 with AVX2, and 3 x 16 with SSE.
inline constexpr std::size_t kTilePanels = kLanes == kPanel ? 4 : 1;

constexpr std::size_t TileRows(std::size_t panels) {
  return std::clamp<std::size_t>(kAccumulators / (panels * kPanel / kLanes), 1, 8);
}

// Whether the left operand is `a` or its transpose. Either is read in place.
enum class Left { kPlain, kTransposed };

// The multiply-add of a tile. In the two bf16 forms, each float of an operand holds a pair of bf16
// numbers (kernels/bf16.h).
struct F32Arithmetic {
  static HWY_INLINE Vec MulAdd(Vec a, Vec b, Vec sum) { return hn::MulAdd(a, b, sum); }
};

struct PortableBf16Arithmetic {
  static HWY_INLINE Vec MulAdd(Vec a, Vec b, Vec sum) {
    const hn::RebindToUnsigned<Tag> bits;
    const auto low = [&](Vec x) HWY_ATTR {
      return hn::BitCast(Tag(), hn::ShiftLeft<16>(hn::BitCast(bits, x)));
    };
    const Vec high = hn::BitCast(Tag(), hn::Set(bits, 0xFFFF0000));
    return hn::MulAdd(low(a), low(b), hn::MulAdd(hn::And(a, high), hn::And(b, high), sum));
  }
};

#if HWY_TARGET == HWY_AVX3
// Highway 1.0 lacks this instruction, and its intrinsic would need a target of its own.
struct NativeBf16Arithmetic {
  static HWY_INLINE Vec MulAdd(Vec a, Vec b, Vec sum) {
    asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
    return sum;
  }
};
#else
using NativeBf16Arithmetic = PortableBf16Arithmetic;
#endif

// Loads a vector of weights. A tile of one row uses each weight only once, so it prefetches.
template <std::size_t kRows>
HWY_INLINE Vec LoadFor(const float* weights) {
  if constexpr (kRows == 1) __builtin_prefetch(weights + 24 * kPanel);
  return Load(weights);
}

// Computes one tile of a b, or of a' b, and passes each vector of the result to epilogue.Put(sum,
// row, col).
template <Left kLeft, class Arithmetic, std::size_t kRows, std::size_t kPanels, class Epilogue>
HWY_NOINLINE void Tile(const ConstView& a, const ConstView& b, std::size_t row, std::size_t col,
                       const Epilogue& shared_epilogue, Prefetcher& prefetcher) {
  constexpr bool kPlain = kLeft == Left::kPlain;
  constexpr std::size_t kVectors = kPanels * kPanel / kLanes;
  constexpr std::size_t kRowStep = kPlain ? kPanel : 1;
  constexpr std::size_t kDepthStep = kPlain ? 1 : kPanel;
  const std::size_t block_step = kPlain ? a.stride : kPanel * kPanel;
  const std::size_t depth = b.rows;
  const std::size_t stride = b.stride;

  Vec sums[kRows][kVectors];
#pragma GCC unroll 16
  for (auto& sums_of_row : sums) {
#pragma GCC unroll 16
    for (Vec& sum : sums_of_row) sum = All(0);
  }

  const float* block = kPlain ? &a(row, 0) : &a(0, row);
  const float* right = &b(0, col);
  for (std::size_t done = 0; done < depth; done += kPanel, block += block_step) {
    const float* left = block;
    const float* const end = block + std::min(kPanel, depth - done) * kDepthStep;
    if constexpr (kPlain) {  // the next panel is too far away for the hardware to guess
#pragma GCC unroll 16
      for (std::size_t r = 0; r < kRows; ++r) __builtin_prefetch(block + block_step + r * kPanel);
    }
    prefetcher.Step();
    do {
      Vec factors[kVectors];
#pragma GCC unroll 16
      for (std::size_t v = 0; v < kVectors; ++v) {
        factors[v] = LoadFor<kRows>(right + v * kLanes / kPanel * stride + v * kLanes % kPanel);
      }
#pragma GCC unroll 16
      for (std::size_t r = 0; r < kRows; ++r) {
        const Vec scalar = All(left[r * kRowStep]);
#pragma GCC unroll 16
        for (std::size_t v = 0; v < kVectors; ++v) {
          sums[r][v] = Arithmetic::MulAdd(scalar, factors[v], sums[r][v]);
        }
      }
      left += kDepthStep;
      right += kPanel;
    } while (left != end);
  }

  const Epilogue epilogue = shared_epilogue.At(row, col);  // a copy, which no store can alias
#pragma GCC unroll 16
  for (std::size_t v = 0; v < kVectors; ++v) {
#pragma GCC unroll 16
    for (std::size_t r = 0; r < kRows; ++r) epilogue.Put(sums[r][v], r, v * kLanes);
  }
}

// Picks the instance of Tile for a size that is known only at run time.
template <Left kLeft, class Arithmetic, std::size_t kPanels = kTilePanels,
          std::size_t kRows = TileRows(kPanels), class... Arguments>
HWY_INLINE void TileOfSize(std::size_t rows, std::size_t panels, Arguments&... arguments) {
  if constexpr (kPanels > 1 && kRows == TileRows(kPanels)) {
    if (panels < kPanels) {
      return TileOfSize<kLeft, Arithmetic, kPanels - 1>(rows, panels, arguments...);
    }
  }
  if constexpr (kRows > 1) {
    if (rows < kRows) {
      return TileOfSize<kLeft, Arithmetic, kPanels, kRows - 1>(rows, panels, arguments...);
    }
  }
  Tile<kLeft, Arithmetic, kRows, kPanels>(arguments...);
}

// Computes a b, or a' b, tile by tile, down one block of b's columns after another. After each tile
// it calls finish(row, rows, col, panels), while the tile is still in the L1 cache.
template <Left kLeft, class Arithmetic = F32Arithmetic, class Epilogue, class Finish>
HWY_INLINE void Gemm(const ConstView& a, const ConstView& b, const Epilogue& epilogue,
                     Prefetcher& prefetcher, const Finish& finish) {
  const std::size_t height = kLeft == Left::kPlain ? a.rows : a.cols;
  // The rows of a transposed tile are columns of `a`, and so must lie within one panel.
  const std::size_t band = kLeft == Left::kPlain ? height : kPanel;
  const std::size_t strips = (PanelsIn(b.cols) + kTilePanels - 1) / kTilePanels;
  prefetcher.Pace(strips * std::max<std::size_t>(height / 8, 1) * PanelsIn(b.rows));
  for (std::size_t col = 0; col < b.cols; col += kTilePanels * kPanel) {
    const std::size_t panels = std::clamp<std::size_t>(PanelsIn(b.cols - col), 1, kTilePanels);
    const std::size_t most = TileRows(panels);
    for (std::size_t row = 0; row < height;) {
      // Tiles of nearly equal height: a short last one would wait on the latency of its few sums.
      const std::size_t end = std::min(height, row + band);
      const std::size_t tiles = 1 + (end - row - 1) / most;
      const std::size_t least = (end - row) / tiles;
      const std::size_t taller = (end - row) % tiles;
      for (std::size_t tile = 0; tile < tiles; ++tile) {
        const std::size_t rows = tile < taller ? least + 1 : least;
        TileOfSize<kLeft, Arithmetic>(rows, panels, a, b, row, col, epilogue, prefetcher);
        finish(row, rows, col, panels);
        row += rows;
      }
    }
  }
}

template <Left kLeft, class Arithmetic = F32Arithmetic, class Epilogue>
HWY_INLINE void Gemm(const ConstView& a, const ConstView& b, const Epilogue& epilogue,
                     Prefetcher& prefetcher) {
  Gemm<kLeft, Arithmetic>(a, b, epilogue, prefetcher,
                          [](std::size_t, std::size_t, std::size_t, std::size_t) {});
}

}  // namespace lamella::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
