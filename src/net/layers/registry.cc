#include "net/layers/registry.h"

#include <algorithm>

#include "base/bind.h"
#include "base/fail.h"
#include "net/options.h"

namespace lamella::net {

// Each of these is defined in the file of its layer.
std::unique_ptr<Layer> MakeDense(GraphBuilder& builder);
std::unique_ptr<Layer> MakeConvolution(GraphBuilder& builder);
std::unique_ptr<Layer> MakePooling(GraphBuilder& builder);
std::unique_ptr<Layer> MakeColumns(GraphBuilder& builder);
std::unique_ptr<Layer> MakeJoin(GraphBuilder& builder);
std::unique_ptr<Layer> MakeSum(GraphBuilder& builder);

std::span<const LayerType> LayerTypes() {
  using enum LayerKind;
  static const std::vector<LayerType> types = {
      {.kind = kDense,
       .keyword = "dense",
       .keys = {"units", "tie", "frozen", "activation", "transposed"},
       .make = MakeDense,
       .many_sources = true,
       .has_weights = true},
      {.kind = kWindow,
       .keyword = "window",
       .keys = {"units", "tie", "frozen", "activation", "size", "stride", "padded"},
       .make = MakeConvolution,
       .has_weights = true,
       .spatial = true},
      {.kind = kMaxPool,
       .keyword = "max_pool",
       .keys = {"size"},
       .make = MakePooling,
       .spatial = true},
      {.kind = kMeanPool,
       .keyword = "mean_pool",
       .keys = {"size"},
       .make = MakePooling,
       .spatial = true},
      {.kind = kColumns,
       .keyword = "columns",
       .keys = {"shape"},
       .make = MakeColumns,
       .many_sources = true,
       .reads_columns = true},
      {.kind = kJoin, .keyword = "join", .keys = {"shape"}, .make = MakeJoin, .many_sources = true},
      {.kind = kSum,
       .keyword = "sum",
       .keys = {"activation"},
       .make = MakeSum,
       .many_sources = true}};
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
