#pragma once

// From the trials that a search chose to a model.

#include <string>
#include <vector>

#include "selection/blend.h"

namespace lamella {

class LastFits {
 public:
  // Keeps references to all. The model's threshold, if there is an aim, comes from the race's
  // folds.
  LastFits(Race& race, const Blend& blend, const Forecast& forecast, std::optional<Aim> aim)
      : race_(race), job_(race.job()), blend_(blend), forecast_(forecast), aim_(aim) {}

  // On the race's rows, and with the smallest ensembles, so that other rows can score it.
  Model Rehearse();

  // On all these rows. With `fills_time`, ensembles get as many members as there is time for.
  Model Finish(const Labelled& data, bool fills_time);

  [[nodiscard]] bool complete() const { return complete_; }  // unless a rehearsal had to stand in
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }
  [[nodiscard]] const std::vector<std::string>& doubts() const { return doubts_; }  // among those

 private:
  struct Order {
    double seconds;
    std::optional<std::size_t> members;
  };

  [[nodiscard]] bool SizesItself(std::size_t part) const;
  [[nodiscard]] double SecondsEach(std::size_t part) const;
  [[nodiscard]] Order OrderFor(std::span<const std::size_t> parts, bool fills_time) const;
  Trained Fit(std::size_t part, const Labelled& data, const Order& order,
              const Control& control) const;
  [[nodiscard]] Model Mix(const std::vector<std::optional<Model>>& models) const;

  Race& race_;
  Job& job_;
  const Blend& blend_;
  const Forecast& forecast_;
  std::optional<Aim> aim_;
  std::vector<std::optional<Model>> rehearsed_;
  double pace_ = 1;  // how much longer than foretold the last ensemble took
  bool complete_ = true;
  std::vector<std::string> notes_;
  std::vector<std::string> doubts_;
};

}  // namespace lamella
