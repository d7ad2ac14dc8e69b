#pragma once

// What each command does once its arguments are parsed: it checks the output paths, calls the
// library, and prints the result. Every function here throws on failure.

#include <filesystem>
#include <initializer_list>
#include <string>
#include <vector>

#include "lamella/lamella.h"

namespace lamella::cli {

// The arguments that most commands share.
struct Call {
  std::string model;
  std::string data;
  std::string output;
  std::string net;  // the value of --net, before a file's name is replaced by its text
  std::vector<std::string> learners;  // the value of --learner in cv and tune
  bool json = false;
  bool quiet = false;
  Control control;
};

// Throws UsageError if the output is one of the inputs.
void RefuseToOverwrite(const std::filesystem::path& output,
                       std::initializer_list<std::filesystem::path> inputs);

// Returns the path for the model of an unfinished run, chosen so that it replaces no file.
std::string PartialPath(const std::string& output);

// Returns the learners that were named, or else the default one.
std::vector<std::string> Learners(const Call& call, const TrainOptions& training);

void RunTrain(const Call& call, TrainOptions options);
void RunCv(const Call& call, const TrainOptions& training, const CvOptions& options);
void RunTune(const Call& call, TrainOptions training, TuneOptions options);
void RunReport(const Call& call, ReportOptions options);
void RunExport(const Call& call, const ExportOptions& options);
void RunPredict(const Call& call, const PredictOptions& options);
void RunForecast(const Call& call, const ForecastOptions& options);
void RunEvaluate(const Call& call, const EvaluateOptions& options);
void RunInspect(const Call& call, const ColumnOptions& columns, const ReadOptions& read);

}  // namespace lamella::cli
