#pragma once

// Wrapper feature selection, like scikit-learn's SequentialFeatureSelector. It adds or removes one
// attribute at a time, and scores each candidate subset by cross-validating the learner itself on
// the training rows. A subset must beat a smaller one by more than its standard error to be chosen.

#include <optional>
#include <vector>

#include "pipeline/train/preprocessing.h"
#include "pipeline/train/run_context.h"

namespace lamella {

struct SelectedAttributes {
  std::vector<Attribute> attributes;
  bool in_time = true;  // false if the time limit ended the search early
};

// Searches forward or backward, as the plan says, among the attributes of `preprocessing`, which
// was fitted on `rows`.
SelectedAttributes SelectByWrapper(const TrainPlan& plan, RunContext& context, const Dataset& data,
                                   const Rows& rows, const Preprocessing& preprocessing,
                                   std::optional<double> seconds);

}  // namespace lamella
