#pragma once

// Merging of duplicate training rows. A net that trains on one full batch then gives exactly the
// same result for a repeated row as for a row with a sample weight, and for any order of the rows.

#include "features/examples.h"

namespace lamella::net {

// Returns each distinct row once, with the total weight of its duplicates. The rows are sorted by
// their values, so the result does not depend on their original order.
Examples MergeDuplicateRows(const Examples& examples);

}  // namespace lamella::net
