#pragma once

// The Predictors of fitted feed-forward nets: an ensemble that predicts targets, and an autoencoder
// that detects outliers.

#include <memory>
#include <vector>

#include "learner/learner.h"
#include "net/ensemble_group.h"

namespace lamella::net {

// The predictor averages the members' logits, and then applies the output activation.
std::unique_ptr<const Predictor> MakePredictor(std::vector<EnsembleGroup> groups);

// How well an autoencoder reproduces its inputs, as a root mean square error.
struct ReconstructionError {
  double overall;    // over all the rows
  double threshold;  // the largest error of a row that counts as an inlier

  // Measures the examples, and sets the threshold so that `outlier_fraction` of them lie above it.
  static ReconstructionError Of(const EnsembleGroup& group, const Examples& examples,
                                double outlier_fraction, ThreadPool& pool);
  // Reads the values that the autoencoder's predictor saved.
  static ReconstructionError From(const Tensors& tensors);
};

// The predictor's decision value is the threshold minus a row's error, and so is negative for an
// outlier.
std::unique_ptr<const Predictor> MakeAutoencoder(std::vector<EnsembleGroup> groups,
                                                 ReconstructionError error);

}  // namespace lamella::net
