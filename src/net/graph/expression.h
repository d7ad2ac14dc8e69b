#pragma once

// Nets as operations.

#include <span>

#include "base/tensors.h"
#include "ir/program.h"
#include "net/breed.h"
#include "net/recurrent/recurrent.h"

namespace lamella::net {

// The mean of all the members' output sums.
ops::Value ExpressSums(std::span<const Breed> breeds, const ops::Row& row);

// The sums of one step. It replaces the context.
ops::Value ExpressSums(const Recurrent& net, const Floats& parameters, ops::Value x,
                       ops::Value& context);

// As Outputs::Respond and Outputs::Predict.
ops::Value ExpressResponses(const Outputs& outputs, ops::Value sums);
ops::Value ExpressPredictions(const Outputs& outputs, ops::Value sums);

}  // namespace lamella::net
