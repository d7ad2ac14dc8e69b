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

// Measures the reconstruction errors of the examples, and sets a threshold that the fraction --nu
// of them exceed. The predictor's decision value is that threshold minus a row's error, and so is
// negative for an outlier. This cannot be cancelled, since even an interrupted fit needs it.
std::unique_ptr<const Predictor> MakeAutoencoder(std::vector<EnsembleGroup> groups,
                                                 const Examples& examples, std::size_t threads);

// Returns either kind of predictor, for groups that were restored from these tensors.
std::unique_ptr<const Predictor> RestorePredictor(std::vector<EnsembleGroup> groups,
                                                  const Tensors& tensors);

}  // namespace lamella::net
