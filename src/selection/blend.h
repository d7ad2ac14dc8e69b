#pragma once

// Which trials make the model, and how long their last fits will take.

#include <vector>

#include "selection/race.h"

namespace lamella {

struct Blend {
  struct Part {
    std::size_t runner;
    double share;
  };

  std::vector<Part> parts;  // the largest first; none if no trial has run
  std::size_t folds = 0;    // that they were compared on
  Predicted predicted;      // for those
  double loss = 0;
};

// Foretells the seconds of fits from those of the laps.
class Forecast {
 public:
  // An ensemble gains little beyond so many members, in all the parts together.
  static constexpr double kMembersEnough = 32;
  static constexpr double kFewestMembers = 4;

  // The last fits have `rows`. If those are more than the race's, a rehearsal on the race's comes
  // first.
  Forecast(const Race& race, std::size_t rows) : race_(race), rows_(rows) {}

  // Of a last fit with all the threads: for each member, if it sizes itself.
  [[nodiscard]] double Last(const Runner& runner) const;
  [[nodiscard]] double Rehearsal(const Blend& blend) const;

  // Of the rehearsal and the last fits, with so many members in all.
  [[nodiscard]] double All(const Blend& blend, double members) const;

 private:
  [[nodiscard]] double LapOn(const Runner& runner, std::size_t rows) const;

  const Race& race_;
  std::size_t rows_;
};

// Of the runners that have run the first so many folds: the best, or with several families,
// Caruana's greedy mixture. It leaves out one whose fits would not end within `seconds`.
Blend BlendOf(const Race& race, std::size_t folds, const Forecast& forecast, double seconds);

}  // namespace lamella
