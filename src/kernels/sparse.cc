#include "kernels/sparse.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/sparse.cc"
#include <hwy/foreach_target.h>  // before any other Highway header

#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lamella::kernels::HWY_NAMESPACE {

void AddSparseProduct(std::span<const std::uint32_t> indices, const float* values,
                      const float* weights, std::size_t stride, View y) {
  for (std::size_t i = 0; i < indices.size(); ++i) {
    const float* weight_row = weights + indices[i] * stride;
    for (std::size_t col = 0; col < Padded(y.cols); col += kLanes) {
      Store(hn::MulAdd(All(values[i]), Load(weight_row + col), Load(&y(0, col))), &y(0, col));
    }
  }
}

void AddScaledRow(ConstView x, float factor, float* weight_row) {
  for (std::size_t col = 0; col < Padded(x.cols); col += kLanes) {
    Store(hn::MulAdd(All(factor), Load(&x(0, col)), Load(weight_row + col)), weight_row + col);
  }
}

}  // namespace lamella::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lamella::kernels {

void AddSparseProduct(std::span<const std::uint32_t> indices, const float* values,
                      const float* weights, std::size_t stride, View y) {
  LAMELLA_DISPATCH(AddSparseProduct)(indices, values, weights, stride, y);
}

void AddScaledRow(ConstView x, float factor, float* weight_row) {
  LAMELLA_DISPATCH(AddScaledRow)(x, factor, weight_row);
}

}  // namespace lamella::kernels
#endif
