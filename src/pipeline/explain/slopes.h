#pragma once

// Slopes between the user's units and a learner's.

#include <string>
#include <vector>

#include "pipeline/model/single_model.h"

namespace lamella {

// One item of --slopes: COLUMN=INPUT, or COLUMN=TARGET:INPUT.
struct SlopeItem {
  std::string column;
  std::string along;

  // Throws UsageError if one is malformed.
  static std::vector<SlopeItem> Parse(std::span<const std::string> items);
};

// Gives the examples, which the model encoded from these rows, the slopes in those columns.
void AddSlopes(std::span<const SlopeItem> items, const Preprocessor& model, const Table& table,
               const Rows& rows, EncodingWarnings& warnings, Examples& examples);

// The names of the slopes of each quantity along each column of numbers. Throws UsageError unless
// the model gives some.
std::vector<std::string> NamesOfSlopes(const ModelImpl& model);

// Rows x those.
std::vector<double> SlopesAt(const ModelImpl& model, const Table& table, ThreadPool& pool,
                             EncodingWarnings& warnings);

}  // namespace lamella
