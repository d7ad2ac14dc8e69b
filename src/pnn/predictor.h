#pragma once

// The predictor of the pnn learner has a Head for each target, with centres and widths of its own.

#include <memory>
#include <vector>

#include "learner/predictor.h"
#include "pnn/pattern_layer.h"
#include "pnn/widths.h"

namespace lamella::pnn {

struct Head {
  Centres centres;
  std::vector<double> sigmas;  // for each input
};

std::unique_ptr<const Predictor> MakePredictor(std::vector<Head> heads, WidthLayout layout);

// Reads the heads that a predictor saved. Throws Error unless they are sound and match the shapes.
std::vector<Head> ReadHeads(const Tensors& tensors, const InputShape& inputs,
                            const OutputSpecs& targets);

}  // namespace lamella::pnn
