#include "net/layers/registry.h"

#include <algorithm>
#include <array>

#include "base/bind.h"
#include "base/fail.h"
#include "net/layers/convolution.h"
#include "net/layers/dense.h"
#include "net/layers/gather.h"
#include "net/layers/pooling.h"
#include "net/options.h"

namespace lamella::net {

std::span<const LayerType> LayerTypes() {
  static const std::array types = {DenseType(),   ConvolutionType(), MaxPoolType(), MeanPoolType(),
                                   ColumnsType(), JoinType(),        SumType()};
  return types;
}

const LayerType& TypeOf(LayerKind kind) {
  const auto found = std::ranges::find(LayerTypes(), kind, &LayerType::kind);
  RefuseIf(found == LayerTypes().end(), "the net has an unknown kind of layer");
  return *found;
}

std::vector<Option> BindKeys(LayerPlan& plan) {
  constexpr double kLongestSide = 1 << 16;
  return {
      BindNumber("units", plan.units, Between(1, kMaxUnits), ""),
      BindText("activation", "", plan.activation, ""),
      BindSizes("size", "N or WIDTHxHEIGHT", plan.size, {1, 2}, kLongestSide, ""),
      BindSizes("stride", "N or WIDTHxHEIGHT", plan.stride, {1, 2}, kLongestSide, ""),
      BindSizes("shape", "LENGTHxCHANNELS or WIDTHxHEIGHTxCHANNELS", plan.shape, {2, 3},
                kLongestSide, ""),
      BindYesOrNo("padded", plan.padded, ""),
      BindText("tie", "", plan.tie, ""),
      BindYesOrNo("transposed", plan.transposed, ""),
      BindYesOrNo("frozen", plan.frozen, ""),
  };
}

}  // namespace lamella::net
