#pragma once

// A Checkpoint is where a fit saves its state between epochs, and where it finds the state of an
// earlier run to resume from. The pipeline implements it, so a learner never touches a file.

#include <functional>

#include "base/archive.h"

namespace lamella {

class Checkpoint {
 public:
  // Passes all of a fit's state through an archive, which either saves or loads it.
  using State = std::function<void(Archive&)>;

  virtual ~Checkpoint() = default;

  // Loads the saved state, if there is one.
  virtual void Resume(const State& state) = 0;

  // Saves the state if a save is due by the clock, and always if `last` is true.
  virtual void Offer(const State& state, bool last) = 0;
};

}  // namespace lamella
