#pragma once

// The two ways to decide which trials run on which folds. Both leave time for the last fits within
// the job's limit, and return how many folds the trials that are left can be compared on.

#include "selection/blend.h"

namespace lamella {

// The most that the last fits get, as a share of the time that the search began with.
inline constexpr double kShareForLastFits = 0.5;

// Every cell on the first fold, the better half on the next, and so on. Unless time runs out, the
// result does not depend on the threads.
std::size_t SearchGrid(Race& race, const Forecast& forecast, bool drops);

// The defaults, and then draws from the families' ranges. Each family's share of the time follows
// its share of the mixture so far.
std::size_t SearchRanges(Race& race, const Forecast& forecast, bool drops);

}  // namespace lamella
