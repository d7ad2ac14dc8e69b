#pragma once

// The registry of the blueprint language. Each keyword, such as `dense`, has one LayerType, which
// says what keys it takes and how to build its Layer.
//
// To add a kind of layer, implement Layer in a new file, with a function that builds it. Give it
// a row in registry.cc, a LayerKind, and a method of Python's `Net`.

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

  // Infers the layer's shape from its sources, and reserves its parameters. Throws UsageError if
  // the plan does not fit the sources.
  std::unique_ptr<Layer> (*make)(GraphBuilder& builder);
  bool many_sources = false;   // it can read more than one source
  bool has_weights = false;    // it then also takes the keys `weights`, `biases` and `mask`
  bool reads_columns = false;  // its sources name the data's columns instead of layers
  bool spatial = false;        // it slides a kernel of `size` over a single feature map
};

std::span<const LayerType> LayerTypes();
const LayerType& TypeOf(LayerKind kind);

// Binds every key that takes a single word to its field, in the order in which they are written.
std::vector<Option> BindKeys(LayerPlan& plan);

}  // namespace lamella::net
