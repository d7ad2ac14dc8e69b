#pragma once

#include <cstdint>

#include "features/examples.h"
#include "net/options.h"

namespace lamella::net {

// The options with a value for each that was "auto", but for the smoothing. It goes by the shape of
// the rows alone.
Options Resolved(Options options, const Examples& training);

// Smoothed labels need a temperature to undo them, and that needs held-out rows.
void ResolveSmoothing(Options& options, const Examples& training, bool holds_out);

// The folds to deal the rows into. There may be more than the members hold out.
std::size_t FoldCount(const Options& options, std::size_t rows);

// The same for an ensemble whose size the caller chose, perhaps as one of several. Its members hold
// out just enough rows between them to choose the epoch.
std::size_t SparingFoldCount(const Options& options, std::size_t rows);

}  // namespace lamella::net
