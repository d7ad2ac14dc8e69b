#pragma once

#include <fmt/core.h>

#include <utility>

#include "lamella/base/error.h"

namespace lamella {

template <class Kind = Error, class... Args>
[[noreturn]] void Fail(fmt::format_string<Args...> message, Args&&... args) {
  throw Kind(fmt::format(message, std::forward<Args>(args)...));
}

}  // namespace lamella
