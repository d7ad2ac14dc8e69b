#pragma once

#include <stdexcept>

namespace lamella {

// Bad input or a failure. The message is for a person: it names the place, the cause and a remedy.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A wrong call: an option that is unknown, out of range, or at odds with another.
class UsageError : public Error {
 public:
  using Error::Error;
};

// The caller cancelled the work before it had anything to return.
class Interrupted : public Error {
 public:
  Interrupted() : Error("interrupted") {}
};

}  // namespace lamella
