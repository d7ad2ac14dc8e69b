#pragma once

#include <functional>

#include "base/archive.h"

namespace lamella {

// Where a fit leaves its state between epochs, and finds that of an earlier run.
class Checkpoint {
 public:
  using State = std::function<void(Archive&)>;

  virtual ~Checkpoint() = default;

  // Loads the state, if there is one.
  virtual void Resume(const State& state) = 0;

  // Saves it if it is the last, or if one is due.
  virtual void Offer(const State& state, bool last) = 0;
};

}  // namespace lamella
