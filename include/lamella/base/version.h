#pragma once

#include <string_view>

namespace lamella {

std::string_view Version();

}  // namespace lamella
