#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "learner/learner.h"
#include "svm/machine.h"

namespace lamella::svm {

// What was fitted to one target.
struct Head {
  Machine machine;
  std::vector<std::uint32_t> support;  // its support vectors, among those of all the heads
  double gap = 0;                      // the widest that any of its boundaries ended with
  std::vector<double> objectives;      // of each boundary, if all are known
};

// `vectors` has only dense and sparse inputs. For a precomputed kernel it has one: see kernel.h.
std::unique_ptr<const Predictor> MakePredictor(std::vector<Head> heads, Inputs vectors,
                                               ThreadPool& pool);

// None unless it is one of those.
std::span<const Head> HeadsOf(const Predictor& predictor);

}  // namespace lamella::svm
