#pragma once

// These are the two search policies, which decide which trials of a Study run on which folds. Both
// stop in time for the final fits, and return the number of folds on which the surviving trials can
// be compared. With `prunes`, a trial that is weak on its first folds does not run the others.

#include <cstddef>

#include "selection/blend.h"

namespace lamella {

// The largest share of a search's time that is reserved for the final fits.
inline constexpr double kShareForFinalFits = 0.5;

// Successive halving over the user's grid: every combination runs the first fold, the better half
// runs the next, and so on. Unless time runs out, the result does not depend on the number of
// threads.
std::size_t SearchGrid(Study& study, const CostModel& costs, bool prunes);

// Tries each family's defaults, and then settings that are drawn from its SearchSpace. A family's
// share of the time follows its share of the best blend so far.
std::size_t SearchRanges(Study& study, const CostModel& costs, bool prunes);

}  // namespace lamella
