#pragma once

// The exceptions that the library throws. Each carries a Diagnostic, whose text is also what().

#include <stdexcept>
#include <string>
#include <utility>

#include "lamella/base/diagnostic.h"

namespace lamella {

// Bad input, or a failure of the work. The message names the place, the cause and a remedy.
class Error : public std::runtime_error {
 public:
  explicit Error(Message message, std::string code = "failure")
      : std::runtime_error(message.text()),
        diagnostic_{Severity::kError, std::move(code), std::move(message)} {}

  [[nodiscard]] const Diagnostic& diagnostic() const { return diagnostic_; }
  [[nodiscard]] const Message& message() const { return diagnostic_.message; }

 private:
  Diagnostic diagnostic_;
};

// A wrong call: an option that is unknown, out of range, or in conflict with another.
class UsageError : public Error {
 public:
  explicit UsageError(Message message, std::string code = "usage")
      : Error(std::move(message), std::move(code)) {}
};

// The caller cancelled the work before it had anything to return.
class Interrupted : public Error {
 public:
  Interrupted() : Error("interrupted", "interrupted") {}
};

}  // namespace lamella
