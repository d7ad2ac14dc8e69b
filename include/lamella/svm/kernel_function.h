#pragma once

// KernelFunction lets a caller train a support vector machine with a custom kernel.

#include <functional>
#include <span>

namespace lamella {

// Returns K(x, z) for two rows, given after scaling and one-hot encoding. The function must be
// symmetric, and safe to call from several threads at once.
using KernelFunction = std::function<double(std::span<const double>, std::span<const double>)>;

}  // namespace lamella
