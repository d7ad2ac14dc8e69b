#pragma once

// The library's vector code is compiled for several instruction sets, and chooses one at run time.

#include <string_view>

namespace lamella {

// Returns the name of the instruction set in use on this CPU, such as "AVX2".
std::string_view InstructionSet();

}  // namespace lamella
