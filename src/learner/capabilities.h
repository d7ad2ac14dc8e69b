#pragma once

// Optional capabilities of learners and predictors. A capability is a small interface that a class
// inherits only if it can honour it, so no class has to stub out what it cannot do. Callers ask
// with As() or Require().

#include "lamella/base/error.h"

namespace lamella {

// The base of Learner and Predictor, through which their capabilities are found.
class HasCapabilities {
 public:
  virtual ~HasCapabilities() = default;

  // Returns this object as that capability, or null if the object lacks it.
  template <class Capability>
  [[nodiscard]] const Capability* As() const {
    return dynamic_cast<const Capability*>(this);
  }

  // Like As(), but throws UsageError with Capability::kRefusal if the object lacks the capability.
  template <class Capability>
  const Capability& Require() const {  // NOLINT(modernize-use-nodiscard): it also serves as a check
    const auto* capability = As<Capability>();
    if (capability == nullptr) throw UsageError(Capability::kRefusal, "unsupported");
    return *capability;
  }
};

}  // namespace lamella
