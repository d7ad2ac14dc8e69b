#include "kernels/svm/gram.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/svm/gram.cc"
#include <hwy/foreach_target.h>  // before any other Highway header

#include <hwy/contrib/math/math-inl.h>

#include <algorithm>
#include <limits>

#include "kernels/simd/exp-inl.h"
#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lamella::kernels::HWY_NAMESPACE {
namespace {

// The micro-kernel for dense dot products covers 6 rows by kMicroVectors vectors.
constexpr std::size_t kMicroRows = 6;
constexpr std::size_t kMicroVectors = kAccumulators / kMicroRows;

constexpr std::size_t kTermsInRun = 8;  // terms added in T before they go into a double

// A dense tile is stored as contiguous bands, each as wide as the micro-kernel.
template <class T>
constexpr std::size_t kBand = (kMicroVectors * kLanesOf<T>);

template <std::size_t kRows, class T>
HWY_INLINE void MicroKernel(const T* const* rows, std::size_t width, const T* band, T* const* out,
                            std::size_t lane) {
  VecOf<T> sums[kRows][kMicroVectors];
#pragma GCC unroll 16
  for (auto& sums_of_row : sums) {
#pragma GCC unroll 16
    for (auto& sum : sums_of_row) sum = hn::Zero(TagOf<T>());
  }
  std::size_t k = 0;
  do {
    VecOf<T> coefficients[kMicroVectors];
#pragma GCC unroll 16
    for (std::size_t v = 0; v < kMicroVectors; ++v) coefficients[v] = Load(band + v * kLanesOf<T>);
#pragma GCC unroll 16
    for (std::size_t r = 0; r < kRows; ++r) {
      const auto scalar = hn::Set(TagOf<T>(), rows[r][k]);
#pragma GCC unroll 16
      for (std::size_t v = 0; v < kMicroVectors; ++v) {
        sums[r][v] = hn::MulAdd(scalar, coefficients[v], sums[r][v]);
      }
    }
    band += kBand<T>;
  } while (++k < width);
#pragma GCC unroll 16
  for (std::size_t r = 0; r < kRows; ++r) {
    T* const line = out[r] + lane;
#pragma GCC unroll 16
    for (std::size_t v = 0; v < kMicroVectors; ++v) Store(sums[r][v], line + v * kLanesOf<T>);
  }
}

// Adds a vector to as many doubles.
HWY_INLINE void AddTo(VecOf<double> terms, double* sums) {
  Store(hn::Add(Load(sums), terms), sums);
}

HWY_INLINE void AddTo(Vec terms, double* sums) {
#if HWY_TARGET == HWY_SCALAR
  AddTo(hn::PromoteTo(TagOf<double>(), terms), sums);
#else
  const hn::Half<Tag> half;
  AddTo(hn::PromoteTo(TagOf<double>(), hn::LowerHalf(half, terms)), sums);
  AddTo(hn::PromoteTo(TagOf<double>(), hn::UpperHalf(half, terms)), sums + kLanes / 2);
#endif
}

}  // namespace

template <class T>
void Gather(DenseRows<T> matrix, RowList rows, T* tile) {
  for (std::size_t lane = 0; lane < kTileWidth; lane += kLanesOf<T>) {
    const T* from[kLanesOf<T>];
    for (std::size_t i = 0; i < kLanesOf<T>; ++i) {
      from[i] = matrix.values + rows[std::min(lane + i, rows.size() - 1)] * matrix.stride;
    }
    T* const to = tile + lane / kBand<T> * kBand<T> * matrix.stride + lane % kBand<T>;
    for (std::size_t k = 0; k < matrix.width; k += kLanesOf<T>) {
      VecOf<T> square[kLanesOf<T>];
#pragma GCC unroll 16
      for (std::size_t i = 0; i < kLanesOf<T>; ++i) square[i] = Load(from[i] + k);
      TransposeSquare<T>(square);
#pragma GCC unroll 16
      for (std::size_t i = 0; i < kLanesOf<T>; ++i) Store(square[i], to + (k + i) * kBand<T>);
    }
  }
}

template <class T>
void DenseDots(DenseRows<T> x, RowList rows, const T* tile, std::span<T* const> out) {
  for (std::size_t lane = 0; lane < kTileWidth; lane += kBand<T>) {
    for (std::size_t first = 0; first < rows.size(); first += kMicroRows) {
      const T* from[kMicroRows];
      T* to[kMicroRows];
      for (std::size_t r = 0; r < kMicroRows; ++r) {
        const std::size_t i = std::min(first + r, rows.size() - 1);  // repeat the last row
        from[r] = x.values + rows[i] * x.stride;
        to[r] = out[i];
      }
      if (rows.size() == 1) {
        MicroKernel<1>(from, x.width, tile + lane * x.stride, to, lane);
      } else {
        MicroKernel<kMicroRows>(from, x.width, tile + lane * x.stride, to, lane);
      }
    }
  }
}

template <class T>
void SparseDots(SparseRows<T> x, RowList rows, SparseTile<T> tile, std::span<T* const> out) {
  constexpr std::size_t kVectors = std::min<std::size_t>(kTileWidth / kLanesOf<T>, 8);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::size_t end = x.starts[rows[i] + 1];
    for (std::size_t lane = 0; lane < kTileWidth; lane += kVectors * kLanesOf<T>) {
      VecOf<T> sums[kVectors];
#pragma GCC unroll 16
      for (auto& sum : sums) sum = hn::Zero(TagOf<T>());
      for (std::size_t entry = x.starts[rows[i]]; entry < end; ++entry) {
        const T* line = tile.lines + tile.line_of[x.indices[entry]] * kTileWidth + lane;
        const auto scalar = hn::Set(TagOf<T>(), x.values[entry]);
#pragma GCC unroll 16
        for (std::size_t v = 0; v < kVectors; ++v) {
          sums[v] = hn::MulAdd(scalar, Load(line + v * kLanesOf<T>), sums[v]);
        }
      }
      T* const to = out[i] + lane;
#pragma GCC unroll 16
      for (std::size_t v = 0; v < kVectors; ++v) Store(sums[v], to + v * kLanesOf<T>);
    }
  }
}

template <class T>
T Square(std::span<const T> x) {
  const hn::CappedTag<T, 1> one;
  auto sum = hn::Zero(one);
  for (const T value : x) sum = hn::MulAdd(hn::Set(one, value), hn::Set(one, value), sum);
  return hn::GetLane(sum);
}

template <class T>
void Rbf(T gamma, const T* squares, RowList rows, const T* tile_squares,
         std::span<T* const> lines) {
  const TagOf<T> d;
  // The floor keeps products of kernel values clear of subnormal numbers, which are slow.
  const auto floor = hn::Set(d, std::max(-56 / gamma, std::numeric_limits<T>::lowest()));
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const auto square = hn::Set(d, squares[rows[i]]);
    T* const line = lines[i];
#pragma GCC unroll 4
    for (std::size_t lane = 0; lane < kTileWidth; lane += kLanesOf<T>) {
      const auto negative_distance =
          hn::MulSub(hn::Set(d, 2), Load(line + lane), hn::Add(square, Load(tile_squares + lane)));
      Store(ScaledExp(hn::Min(hn::Max(negative_distance, floor), hn::Zero(d)), gamma), line + lane);
    }
  }
}

template <class T>
void Polynomial(T gamma, T offset, unsigned degree, std::span<T* const> lines) {
  const TagOf<T> d;
  for (T* const line : lines) {
    for (std::size_t lane = 0; lane < kTileWidth; lane += kLanesOf<T>) {
      auto base = hn::MulAdd(hn::Set(d, gamma), Load(line + lane), hn::Set(d, offset));
      auto power = hn::Set(d, 1);
      for (unsigned bits = degree; bits != 0; bits /= 2, base = hn::Mul(base, base)) {
        if (bits % 2 == 1) power = hn::Mul(power, base);
      }
      Store(power, line + lane);
    }
  }
}

template <class T>
void Sigmoid(T gamma, T offset, std::span<T* const> lines) {
  const TagOf<T> d;
  for (T* const line : lines) {
    for (std::size_t lane = 0; lane < kTileWidth; lane += kLanesOf<T>) {
      const auto sum = hn::MulAdd(hn::Set(d, gamma), Load(line + lane), hn::Set(d, offset));
      Store(KeepNaN(sum, hn::Tanh(d, sum)), line + lane);
    }
  }
}

template <class T>
void Accumulate(std::span<const T* const> lines, const T* coefficients, std::size_t first,
                std::span<double> sums) {
  constexpr std::size_t kVectors = 4;
  for (std::size_t begin = 0; begin < lines.size(); begin += kTermsInRun) {
    const std::size_t end = std::min(begin + kTermsInRun, lines.size());
    for (std::size_t c = 0; c < sums.size(); c += kVectors * kLanesOf<T>) {
      VecOf<T> terms[kVectors];
#pragma GCC unroll 16
      for (auto& term : terms) term = hn::Zero(TagOf<T>());
      for (std::size_t i = begin; i < end; ++i) {
        const auto factor = hn::Set(TagOf<T>(), coefficients[i]);
#pragma GCC unroll 16
        for (std::size_t v = 0; v < kVectors; ++v) {
          terms[v] = hn::MulAdd(factor, Load(lines[i] + first + c + v * kLanesOf<T>), terms[v]);
        }
      }
#pragma GCC unroll 16
      for (std::size_t v = 0; v < kVectors; ++v) AddTo(terms[v], &sums[c + v * kLanesOf<T>]);
    }
  }
}

template <class T>
void AccumulateOne(const T* values, RowList rows, const double* coefficients, double& sum) {
  const hn::CappedTag<T, 1> one;
  for (std::size_t begin = 0; begin < rows.size(); begin += kTermsInRun) {
    auto run = hn::Zero(one);
    for (std::size_t i = begin; i < std::min(begin + kTermsInRun, rows.size()); ++i) {
      run = hn::MulAdd(hn::Set(one, static_cast<T>(coefficients[i])), hn::Set(one, values[rows[i]]),
                       run);
    }
    sum += hn::GetLane(run);
  }
}

}  // namespace lamella::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lamella::kernels {

template <class T>
void Gram<T>::Gather(DenseRows<T> matrix, RowList rows, T* tile) {
  LAMELLA_DISPATCH(Gather<T>)(matrix, rows, tile);
}

template <class T>
void Gram<T>::Dots(DenseRows<T> x, RowList rows, const T* tile, Lines out) {
  LAMELLA_DISPATCH(DenseDots<T>)(x, rows, tile, out);
}

template <class T>
void Gram<T>::Dots(SparseRows<T> x, RowList rows, SparseTile<T> tile, Lines out) {
  LAMELLA_DISPATCH(SparseDots<T>)(x, rows, tile, out);
}

template <class T>
T Gram<T>::Square(std::span<const T> x) {
  return LAMELLA_DISPATCH(Square<T>)(x);
}

template <class T>
void Gram<T>::Rbf(T gamma, const T* squares, RowList rows, const T* tile_squares, Lines lines) {
  LAMELLA_DISPATCH(Rbf<T>)(gamma, squares, rows, tile_squares, lines);
}

template <class T>
void Gram<T>::Polynomial(T gamma, T offset, unsigned degree, Lines lines) {
  LAMELLA_DISPATCH(Polynomial<T>)(gamma, offset, degree, lines);
}

template <class T>
void Gram<T>::Sigmoid(T gamma, T offset, Lines lines) {
  LAMELLA_DISPATCH(Sigmoid<T>)(gamma, offset, lines);
}

template <class T>
void Gram<T>::Accumulate(std::span<const T* const> lines, const T* coefficients, std::size_t first,
                         std::span<double> sums) {
  LAMELLA_DISPATCH(Accumulate<T>)(lines, coefficients, first, sums);
}

template <class T>
void Gram<T>::AccumulateOne(const T* values, RowList rows, const double* coefficients,
                            double& sum) {
  LAMELLA_DISPATCH(AccumulateOne<T>)(values, rows, coefficients, sum);
}

template struct Gram<float>;
template struct Gram<double>;

}  // namespace lamella::kernels
#endif
