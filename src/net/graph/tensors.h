#pragma once

// Fitted nets as the tensors of a model file.

#include <span>
#include <string>
#include <vector>

#include "base/tensors.h"
#include "net/breed.h"

namespace lamella::net {

Tensors TensorsOf(std::span<const Breed> breeds);

// Of a layer of the first breed, by its place among those with weights.
std::string NameOfWeights(std::size_t place);

// Throws Error unless the tensors fit the options and the shapes.
std::vector<Breed> RestoreBreeds(const InputShape& inputs, const TargetShape& targets,
                                 const Options& options, const Tensors& tensors);

}  // namespace lamella::net
