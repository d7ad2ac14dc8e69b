#pragma once

// The registry of the blueprint language. Each keyword, such as `dense`, has one LayerType, which
// says what keys it takes and how to build its Layer.
//
// To add a kind of layer, implement Layer in a new file, with a function that builds it. Declare
// that function here and list it in registry.cc. Then add a LayerKind and a method of Python's
// `Net`.

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "lamella/base/options.h"
#include "lamella/net/blueprint.h"

namespace lamella::net {

class GraphBuilder;
class Layer;

struct LayerType {
  LayerKind kind;
  std::string_view keyword;
  std::vector<std::string_view> keys;  // a choice from BindKeys

  // Infers the layer's shape from its sources, and reserves its parameters.
  std::unique_ptr<Layer> (*make)(GraphBuilder& builder);
  bool has_weights = false;    // it then also takes the keys `weights`, `biases` and `mask`
  bool reads_columns = false;  // its sources name the data's columns instead of layers
  bool spatial = false;        // it slides a kernel of `size` over a single feature map
};

// The values of LayerType::make. They throw UsageError if the plan does not fit its sources.
std::unique_ptr<Layer> MakeDense(GraphBuilder& builder);
std::unique_ptr<Layer> MakeConvolution(GraphBuilder& builder);
std::unique_ptr<Layer> MakePooling(GraphBuilder& builder);
std::unique_ptr<Layer> MakeColumns(GraphBuilder& builder);
std::unique_ptr<Layer> MakeJoin(GraphBuilder& builder);
std::unique_ptr<Layer> MakeSum(GraphBuilder& builder);

std::span<const LayerType> LayerTypes();
const LayerType& TypeOf(LayerKind kind);

// Binds every key that takes a single word to its field, in the order in which they are written.
std::vector<Option> BindKeys(LayerPlan& plan);

}  // namespace lamella::net
