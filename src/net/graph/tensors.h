#pragma once

// Fitted nets as the tensors of a model file.

#include <span>
#include <string>
#include <vector>

#include "base/tensors.h"
#include "net/ensemble_group.h"

namespace lamella::net {

Tensors TensorsOf(std::span<const EnsembleGroup> breeds);

// Of a layer of the first breed, by its place among those with weights.
std::string NameOfWeights(std::size_t place);

// Throws Error unless the tensors fit the options and the shapes.
std::vector<EnsembleGroup> RestoreGroups(const InputShape& inputs, const OutputSpecs& targets,
                                         const Options& options, const Tensors& tensors);

}  // namespace lamella::net
