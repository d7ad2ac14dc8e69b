#pragma once

// Conversion between fitted nets and the named tensors of a model file. Each tensor of parameters
// has one more dimension in front, for the members of the ensemble. Quantization also works on
// these tensors, and so covers every kind of layer.

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/tensors.h"
#include "net/ensemble_group.h"
#include "net/graph/graph.h"

namespace lamella::net {

// Adds every layer's ParameterTensors to `tensors`, each under "<prefix>.<name>".
void SaveParameters(const Graph& graph, std::string_view prefix, std::span<const Floats> members,
                    Tensors& tensors);

// The inverse of SaveParameters. Throws Error unless the tensors fit the graph and `count` members.
std::vector<Floats> RestoreParameters(const Graph& graph, std::string_view prefix,
                                      std::size_t count, const Tensors& tensors);

// Returns all that a model file stores of a feed-forward ensemble.
Tensors TensorsOf(std::span<const EnsembleGroup> groups);

// Returns the name of the tensor with an Affine's weights, in the ensemble's first group.
std::string NameOfWeights(const Affine& affine);

// The inverse of TensorsOf. Throws Error unless the tensors fit the options and the shapes.
std::vector<EnsembleGroup> RestoreGroups(const InputShape& inputs, const OutputSpecs& targets,
                                         const Options& options, const Tensors& tensors);

// Post-training quantization, which lets an export store each weight in one byte. It rounds each
// unit's weights, and each column of the embedding tables, to whole multiples of 1/127 of their
// largest magnitude. The values stay floats. Returns false if the tensors are not a net's.
bool QuantizeToInt8(Tensors& tensors);

}  // namespace lamella::net
