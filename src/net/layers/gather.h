#pragma once

// The layers that only move and add values: `columns(...)` selects some of the data's columns,
// `join(...)` concatenates its sources, and `sum(...)` adds them element by element. One class
// implements all three, as the sum of what a Route brings from each source.

#include <cstddef>
#include <vector>

#include "net/graph/builder.h"

namespace lamella::net {

// Returns a layer that has the values of `source` in `rows` matrix rows for each example. That is
// the source itself if it is already laid out so, and otherwise a gather that this function adds.
const Layer& WithRows(GraphBuilder& builder, const Layer& source, std::size_t rows);

// Likewise returns a layer that has the values of all the sources, in order, in a single row.
const Layer& AsOneRow(GraphBuilder& builder, const std::vector<const Layer*>& sources);

}  // namespace lamella::net
