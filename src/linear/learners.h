#pragma once

// These functions create the learners of the linear family, which all produce a linear predictor.

#include <memory>

#include "learner/learner.h"

namespace lamella::linear {

// The limit on a column's categories is high, since each costs only one weight for each unit.
inline constexpr std::size_t kMaxCategories = 250'000;

// These batch learners solve a regularised convex problem to a tolerance.
std::unique_ptr<Learner> MakeLogistic();
std::unique_ptr<Learner> MakeLinearSvm();

// These online learners update their weights after each row, and so can train on a stream.
std::unique_ptr<Learner> MakePerceptron();
std::unique_ptr<Learner> MakeWinnow();
std::unique_ptr<Learner> MakeLms();
std::unique_ptr<Learner> MakeStreamingLogistic();

}  // namespace lamella::linear
