#pragma once

// These functions wrap trained SVMs, one Head for each target, as a Predictor, and convert them to
// and from the named tensors of a model file. docs/model-file.md describes the tensors.

#include <cstdint>
#include <memory>
#include <span>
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

Tensors TensorsOf(std::span<const Head> heads, const Inputs& vectors);

// Fills in the heads and returns their shared support vectors. Each head's model must already have
// its formulation, its kernel, and the right sizes of support_counts and sigmoids. Throws Error if
// the tensors are inconsistent.
Inputs ReadTensors(const Tensors& tensors, const InputShape& inputs, std::span<Head> heads);

}  // namespace lamella::svm
