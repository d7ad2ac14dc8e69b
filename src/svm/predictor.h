#pragma once

// These functions wrap trained SVMs, one Head for each target, as a Predictor.

#include <cstdint>
#include <memory>
#include <vector>

#include "learner/learner.h"
#include "svm/model.h"

namespace lamella::svm {

// The SVM of one target.
struct Head {
  SvmModel model;
  std::vector<std::uint32_t> support;  // indices into the support vectors that all heads share
  double gap = 0;                      // the largest final KKT violation among its boundaries
  std::vector<double> objectives;      // each boundary's dual objective; empty if any is unknown
};

// `vectors` holds the shared support vectors, with only dense and sparse features. For a
// precomputed kernel, each has a single feature: the index of its kernel column.
std::unique_ptr<const Predictor> MakePredictor(std::vector<Head> heads, Inputs vectors,
                                               ThreadPool& pool);

// Returns the heads of a predictor from MakePredictor, and nothing for any other predictor.
std::span<const Head> HeadsOf(const Predictor& predictor);

// Throws UsageError for a custom kernel, which no export can compute.
void RequireBuiltInKernel(const Kernel& kernel);

}  // namespace lamella::svm
