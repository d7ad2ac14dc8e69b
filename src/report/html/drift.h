#pragma once

// A Drift measures data drift: how far each input column of new rows is from its distribution in
// training, which the model keeps as a ColumnDistribution.

#include <map>
#include <string>
#include <vector>

#include "pipeline/model/single_model.h"

namespace lamella::report {

struct Drift {
  double distance = 0;  // the total variation distance, from 0 to 1
  std::string how;      // the change in words; empty if it is small or within sampling noise
};

// By column name.
using Drifts = std::map<std::string, Drift, std::less<>>;

// Measures every column whose distribution the model recorded.
Drifts DriftsIn(const ModelImpl& model, const Table& table, const Rows& rows, ThreadPool& pool);

// Returns the columns that have clearly drifted, the furthest first.
std::vector<std::string> Drifted(const Drifts& drifts);

}  // namespace lamella::report
