#pragma once

// A model that is the weighted mean of others, each with encoders of its own.

#include <vector>

#include "pipeline/model_parts.h"

namespace lamella {

// As the functions of ModelParts. A column's surprises are those of the member that had the fewest
// in it, since a level that is new to one may be known to the others.
std::vector<TargetPredictions> PredictJointly(const ModelParts& model, const Table& table,
                                              const Rows& rows, Team& team, Surprises& surprises);
std::vector<double> DecideJointly(const ModelParts& model, const Table& table, Team& team,
                                  Surprises& surprises);

}  // namespace lamella
