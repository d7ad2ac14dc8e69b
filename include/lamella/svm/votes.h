#pragma once

// An SVM for several classes has a decision function for each pair of classes (one against one).
// VoteScores turns those decisions into one score for each class.

#include <cstddef>
#include <span>
#include <vector>

namespace lamella {

// Returns each class's votes, plus its summed decisions squashed into (-1/3, 1/3). That is
// scikit-learn's decision_function_shape="ovr". `decisions` is one row of Model::Decide, with a
// value for each of the pairs (0, 1), (0, 2), ..., (1, 2), ...
std::vector<double> VoteScores(std::span<const double> decisions, std::size_t classes);

}  // namespace lamella
