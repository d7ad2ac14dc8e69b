#pragma once

// Version() returns the version of the library, as "major.minor.patch".

#include <string_view>

namespace lamella {

std::string_view Version();

}  // namespace lamella
