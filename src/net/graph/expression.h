#pragma once

// Nets as operations.

#include <span>

#include "base/tensors.h"
#include "ir/program.h"
#include "net/ensemble_group.h"
#include "net/recurrent/recurrent.h"

namespace lamella::net {

// The mean of all the members' output sums.
ops::Value ExpressSums(std::span<const EnsembleGroup> breeds, const ops::Row& row);

// The sums of one step. It replaces the context.
ops::Value ExpressSums(const Recurrent& net, const Floats& parameters, ops::Value x,
                       ops::Value& context);

}  // namespace lamella::net
