#pragma once

#include <vector>

#include "lamella/selection/tune.h"
#include "pipeline/train/job.h"

namespace lamella {

// A learner in a search.
struct Family {
  TrainOptions options;  // for any one of its fits
  LearnerTraits traits;
  SearchSpace space;            // without the options that were given
  std::vector<Settings> cells;  // of the user's grid
};

// Those that the options name or imply, with the likeliest to win first. Throws UsageError for a
// wrong call, and needs no data.
std::vector<Family> FamiliesFor(const TrainOptions& training, const TuneOptions& options);

// Without those that were only implied and do not suit the targets. The others are asked for
// probabilities where the search needs them.
std::vector<Family> SuitedToTargets(std::vector<Family> families, const Labelled& data,
                                    const TrainOptions& training, const TuneOptions& options);

}  // namespace lamella
