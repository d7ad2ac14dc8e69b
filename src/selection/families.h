#pragma once

// These functions decide which learners a search covers. A Family is one such learner, together
// with the options that the search may vary for it.

#include <vector>

#include "lamella/selection/tune.h"
#include "learner/search_space.h"
#include "pipeline/train/dataset.h"

namespace lamella {

struct Family {
  explicit Family(TrainOptions options);

  TrainPlan plan;               // for a fit with the learner's defaults and the user's settings
  SearchSpace space;            // without the options that the user has fixed
  std::vector<Settings> cells;  // the combinations in the user's grid, if there is one
};

// The families that the options name or imply, with the likeliest to win first. Throws UsageError
// for a wrong call. It needs no data.
std::vector<Family> FamiliesFor(const TrainOptions& training, const TuneOptions& options);

// Drops the implied families that cannot learn the dataset's targets. If the search needs class
// probabilities, it turns them on in the families where they are optional.
std::vector<Family> SuitedToTargets(std::vector<Family> families, const Dataset& data,
                                    const TrainOptions& training, const TuneOptions& options);

}  // namespace lamella
