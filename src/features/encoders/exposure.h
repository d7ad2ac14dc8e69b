#pragma once

// The column of --exposure, such as the years that a policy ran. The predicted mean is proportional
// to it, so its encoder adds nothing to the input vector, and fills Inputs::exposures instead.

#include <span>
#include <string>
#include <vector>

#include "features/input_encoder.h"
#include "features/rows.h"
#include "lamella/data/table.h"

namespace lamella {

// Throws BadRow at the first of `rows` whose exposure is missing or not above zero. Prediction is
// more lenient: it takes a missing exposure as 1, and gives a mean of zero for an exposure of zero.
void RequireExposures(const Table& table, const std::string& column, const Rows& rows);

// Returns what `encoder` gives as Inputs::exposures, without its other columns and its warnings.
std::vector<float> EncodeExposures(const InputEncoder& encoder, const Table& table,
                                   const Rows& rows, std::span<const std::string> missing);

// Returns what `encoder` divides each exposure by. It must have an exposure.
double ExposureScale(const InputEncoder& encoder);

}  // namespace lamella
