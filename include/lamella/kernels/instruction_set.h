#pragma once

#include <string_view>

namespace lamella {

// The instruction set that the kernels use on this CPU, such as "AVX2".
std::string_view InstructionSet();

}  // namespace lamella
