#pragma once

#include <string>
#include <vector>

#include "selection/blend.h"

namespace lamella {

// The runners as the caller sees them.
std::vector<Trial> TrialsOf(const Race& race, const Blend& blend);

// The log and the checkpoint of a search. Whoever calls it holds the race's lock.
class Journal {
 public:
  // Gives the race the laps of the search that it resumes. Throws Error if that was another one, or
  // if either file cannot be written. Keeps a reference to the race.
  Journal(Race& race, const TrainOptions& training, const TuneOptions& options);

  // Writes both if it is time to, which takes at most a fiftieth of it. A log that is a stream
  // cannot be rewritten, so only Write gives it the trials, at the end.
  void Offer();
  void Write(const Blend& blend);

  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }

 private:
  void Resume(const std::string& path);
  void TryToWrite(const Blend* blend);
  void WriteBoth(const Blend* blend) const;  // null while the search goes on

  Race& race_;
  std::string checkpoint_;
  std::string log_;
  std::string identity_;  // of the rows and the options
  double due_ = 0;
  bool failed_ = false;
  std::vector<std::string> notes_;
};

}  // namespace lamella
