#pragma once

// Throws the library's errors with formatted messages. base/diagnostics.h explains which parts of
// a message count as mentions of an option.

#include <utility>

#include "base/diagnostics.h"
#include "lamella/base/error.h"

namespace lamella {

template <class Kind = Error, class... Args>
[[noreturn]] void Fail(MessageFormat<Args...> format, Args&&... args) {
  throw Kind(MakeMessage<Args...>(format, std::forward<Args>(args)...));
}

// Throws UsageError if `wrong_call` holds. `words` is a string literal or a Message.
template <class Words>
void RefuseIf(bool wrong_call, const Words& words) {
  if (wrong_call) throw UsageError(words);
}

}  // namespace lamella
