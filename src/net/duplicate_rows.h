#pragma once

#include "features/examples.h"

namespace lamella::net {

// Each distinct row once, with the weight of all its copies, in an order that follows from the
// values.
Examples MergeDuplicateRows(const Examples& examples);

}  // namespace lamella::net
