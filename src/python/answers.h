#pragma once

// Predictions as a list of arrays, with one for each target.

#include <nanobind/nanobind.h>

#include <span>
#include <vector>

#include "lamella/lamella.h"

namespace lamella::python {

// Its values, or the indices of its classes.
nanobind::list AnswersOf(std::vector<TargetPredictions> targets);

// Its classes' probabilities, or else their scores.
nanobind::list RatingsOf(std::span<const TargetPredictions> targets,
                         std::span<const TargetInfo> infos);

}  // namespace lamella::python
