#pragma once

// A Journal saves a search while it runs. It keeps two files up to date: the CSV log of the trials
// (--log), and the checkpoint with every trial's predictions (--checkpoint), from which a later run
// can resume.

#include <string>
#include <vector>

#include "selection/blend.h"

namespace lamella {

// Summarises the study's trials for the caller, each with its share of the blend.
std::vector<Trial> TrialsOf(const Study& study, const Blend& blend);

// While trials are running, the caller must hold the study's mutex. The journal's notes go to the
// study's RunContext.
class Journal {
 public:
  // Loads the results of the search that is resumed, if any, into `study`, and keeps a reference to
  // it. Throws Error if --resume names a different search, or if either file cannot be written.
  Journal(Study& study, const TrainOptions& training, const TuneOptions& options);

  // Writes both files, unless that would take over a fiftieth of the run's time. A log that is a
  // pipe or a terminal cannot be rewritten, so it waits for Write.
  void WriteIfDue();
  // Writes both files. `blend` is the result of the search, or null while the search goes on. A
  // failure is only noted, since a full disk must not end the search.
  void Write(const Blend* blend);

 private:
  void Resume(const std::string& path);
  void WriteBoth(const Blend* blend) const;

  Study& study_;
  std::string checkpoint_;
  std::string log_;
  std::string identity_;  // a checksum of the rows and the options
  double due_ = 0;        // the time of the next write
  bool failed_ = false;
};

}  // namespace lamella
