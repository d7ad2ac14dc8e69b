#pragma once

#include <fmt/core.h>

#include <string_view>
#include <utility>

#include "lamella/base/error.h"

namespace lamella {

template <class Kind = Error, class... Args>
[[noreturn]] void Fail(fmt::format_string<Args...> message, Args&&... args) {
  throw Kind(fmt::format(message, std::forward<Args>(args)...));
}

inline void RefuseIf(bool wrong_call, std::string_view message) {
  if (wrong_call) Fail<UsageError>("{}", message);
}

}  // namespace lamella
