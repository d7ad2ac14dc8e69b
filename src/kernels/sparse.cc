#include "kernels/sparse.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/sparse.cc"
#include <hwy/foreach_target.h>  // before any other Highway header

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lamella::kernels::HWY_NAMESPACE {

void AddLines(std::span<const std::uint32_t> indices, const float* values, const float* lines,
              std::size_t stride, View y) {
  for (std::size_t i = 0; i < indices.size(); ++i) {
    const float* line = lines + indices[i] * stride;
    for (std::size_t col = 0; col < Padded(y.cols); col += kLanes) {
      Store(hn::MulAdd(All(values[i]), Load(line + col), Load(&y(0, col))), &y(0, col));
    }
  }
}

void AddScaledRow(ConstView x, float factor, float* line) {
  for (std::size_t col = 0; col < Padded(x.cols); col += kLanes) {
    Store(hn::MulAdd(All(factor), Load(&x(0, col)), Load(line + col)), line + col);
  }
}

}  // namespace lamella::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lamella::kernels {

void AddLines(std::span<const std::uint32_t> indices, const float* values, const float* lines,
              std::size_t stride, View y) {
  LAMELLA_DISPATCH(AddLines)(indices, values, lines, stride, y);
}

void AddScaledRow(ConstView x, float factor, float* line) {
  LAMELLA_DISPATCH(AddScaledRow)(x, factor, line);
}

}  // namespace lamella::kernels
#endif
