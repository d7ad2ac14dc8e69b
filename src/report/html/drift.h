#pragma once

#include <map>
#include <string>

#include "pipeline/model/single_model.h"

namespace lamella::report {

// How a column differs from training.
struct Drift {
  double distance = 0;  // as in Profile
  std::string how;      // in words, if it is more than chance and worth telling
};

using Drifts = std::map<std::string, Drift, std::less<>>;

// Of the columns that have a profile.
Drifts DriftsIn(const ModelImpl& model, const Table& table, const Rows& rows, ThreadPool& pool);

// The columns that have a `how`, the furthest first.
std::vector<std::string> Drifted(const Drifts& drifts);

}  // namespace lamella::report
