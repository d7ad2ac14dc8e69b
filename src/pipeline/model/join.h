#pragma once

// A model that is the weighted mean of others, each with encoders of its own.

#include <vector>

#include "pipeline/model/model_parts.h"

namespace lamella {

// Of members that are not joined themselves, whose shares add up to 1. They need the same columns
// and classes, and all or none have probabilities. Throws Error otherwise.
std::shared_ptr<ModelParts> Joined(std::vector<Model> members, std::vector<double> shares,
                                   std::size_t training_rows);

// Of any models that learned from the same rows, in proportion to their weights.
std::shared_ptr<ModelParts> Mixed(std::span<const Model> models, std::span<const double> weights);

// As the functions of ModelParts. A column's surprises are those of the member that had the fewest
// in it, since a level that is new to one may be known to the others.
std::vector<TargetPredictions> PredictJointly(const ModelParts& model, const Table& table,
                                              const Rows& rows, ThreadPool& pool,
                                              EncodingWarnings& warnings);
std::vector<double> DecideJointly(const ModelParts& model, const Table& table, ThreadPool& pool,
                                  EncodingWarnings& warnings);

}  // namespace lamella
