#pragma once

#include <cstdint>

#include "features/examples.h"
#include "net/options.h"

namespace lamella::net {

// The options with a value for each that was "auto". It goes by the shape of the rows alone.
Options Resolved(Options options, const InputShape& shape, std::int64_t rows);

}  // namespace lamella::net
