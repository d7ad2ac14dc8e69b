#pragma once

// LayerInfo describes one layer of a fitted feed-forward net, as Model::Layers() lists them.

#include <string>
#include <vector>

#include "lamella/base/map_shape.h"

namespace lamella {

struct LayerInfo {
  std::string name;
  std::string kind;  // "input", or the layer's keyword in the option --net, such as "dense"
  std::vector<std::string> from;  // the names of the layers that it reads
  MapShape shape;                 // of its output
  std::string activation;         // empty for a linear activation
  std::string tie;                // the layer whose weights it shares, if any
  bool frozen = false;            // whether training left its weights as they were
  std::string tensor;             // the name of its weights in Model::Weights(), if it has its own
  MapShape field;                 // the receptive field: the shape of one unit's inputs
};

}  // namespace lamella
