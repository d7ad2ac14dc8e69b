#pragma once

// What each command does, once its arguments are parsed. All throw on failure.

#include <string>

#include "lamella/lamella.h"

namespace lamella::cli {

// The arguments that most commands share.
struct Call {
  std::string model;
  std::string data;
  std::string output;
  bool json = false;
  bool quiet = false;
  Control control;
};

void RunTrain(const Call& call, const TrainOptions& options);
void RunPredict(const Call& call, const PredictOptions& options);
void RunEvaluate(const Call& call, const EvaluateOptions& options);
void RunInspect(const Call& call, const ColumnOptions& columns, const ReadOptions& read);

}  // namespace lamella::cli
