#pragma once

#include <memory>

#include "learner/learner.h"

namespace lamella::linear {

// A level costs only one weight for each unit.
inline constexpr std::size_t kMostLevels = 250'000;

// Those that solve a convex problem to a tolerance.
std::unique_ptr<Learner> MakeLogistic();
std::unique_ptr<Learner> MakeLinearSvm();

// Those that learn a row at a time.
std::unique_ptr<Learner> MakePerceptron();
std::unique_ptr<Learner> MakeWinnow();
std::unique_ptr<Learner> MakeLms();
std::unique_ptr<Learner> MakeStreamingLogistic();

}  // namespace lamella::linear
