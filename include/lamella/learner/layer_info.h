#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "lamella/base/map_shape.h"

namespace lamella {

// One layer of a fitted net.
struct LayerInfo {
  std::string name;
  std::string kind;  // "input", or as a blueprint has it
  std::vector<std::string> from;
  MapShape shape;
  std::string activation;  // empty if it is linear
  std::string tie;
  bool frozen = false;
  // Its own weights among Model::Weights(), if it has some, and what each unit sees through them.
  std::string tensor;
  MapShape field;
};

}  // namespace lamella
