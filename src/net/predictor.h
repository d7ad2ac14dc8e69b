#pragma once

#include <memory>
#include <vector>

#include "learner/learner.h"
#include "net/ensemble_group.h"

namespace lamella::net {

// It gives the output units the mean of the members' sums.
std::unique_ptr<const Predictor> MakePredictor(std::vector<EnsembleGroup> groups);

// How well a net that gives back its inputs does so: by a row's root mean square error.
struct ReconstructionError {
  double usual;  // that of all the rows
  double most;   // of an inlier

  // With that share of these rows as outliers.
  static ReconstructionError Of(const EnsembleGroup& group, const Examples& examples, double share,
                                ThreadPool& pool);
  static ReconstructionError From(const Tensors& tensors);
};

// It tells inliers from outliers, by how far a row's error is below the most.
std::unique_ptr<const Predictor> MakeAutoencoder(std::vector<EnsembleGroup> groups,
                                                 ReconstructionError misfit);

}  // namespace lamella::net
