#pragma once

#include <functional>
#include <span>

namespace lamella {

// A kernel of one's own, on two rows as they are after scaling and one-hot coding. It must be
// symmetric, and safe to call from several threads at once.
using KernelFunction = std::function<double(std::span<const double>, std::span<const double>)>;

}  // namespace lamella
