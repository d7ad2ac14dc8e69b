#pragma once

#include <memory>
#include <vector>

#include "learner/learner.h"
#include "net/ensemble_group.h"

namespace lamella::net {

// It gives the output units the mean of the members' sums.
std::unique_ptr<const Predictor> MakePredictor(std::vector<EnsembleGroup> breeds);

// How well a net that gives back its inputs does so: by a row's root mean square error.
struct Misfit {
  double usual;  // that of all the rows
  double most;   // of an inlier

  // With that share of these rows as outliers.
  static Misfit Of(const EnsembleGroup& breed, const Examples& examples, double share,
                   ThreadPool& pool);
  static Misfit From(const Tensors& tensors);
};

// It tells inliers from outliers, by how far a row's error is below the most.
std::unique_ptr<const Predictor> MakeAutoencoder(std::vector<EnsembleGroup> breeds, Misfit misfit);

}  // namespace lamella::net
