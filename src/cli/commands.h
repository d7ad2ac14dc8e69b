#pragma once

// These are the program's commands. RunProgram parses the arguments into a Call and passes it to
// one of the other Run functions, which checks the output paths, calls the library, and prints the
// result. Every function here throws on failure, and throws UsageError for a wrong call.

#include <filesystem>
#include <initializer_list>
#include <span>
#include <string>
#include <vector>

#include "lamella/lamella.h"

namespace lamella::cli {

// The parsed arguments. A command reads only the fields that it declared in program.cc.
struct Call {
  std::string model;
  std::string data;
  std::string output;
  std::string net;  // the value of --net, before a file's name is replaced by its text
  std::vector<std::string> learners;  // the value of --learner in cv and tune
  bool json = false;
  bool quiet = false;
  Control control;
  TrainOptions train;
  CvOptions cv;
  TuneOptions tune;
  PredictOptions predict;
  ForecastOptions forecast;
  EvaluateOptions evaluate;
  ReportOptions report;
  ExportOptions exporting;

  // Returns the learners that were named, or else the default one.
  [[nodiscard]] std::vector<std::string> Learners() const {
    return learners.empty() ? std::vector{train.learner} : learners;
  }
};

// Throws UsageError if the output is one of the inputs.
void RefuseToOverwrite(const std::filesystem::path& output,
                       std::initializer_list<std::filesystem::path> inputs);

// Returns the path for the model of an unfinished run, chosen so that it replaces no file.
std::string PartialPath(const std::string& output);

// Runs the command that the arguments name, or prints the help that they ask for.
void RunProgram(int argc, char** argv, const Control& control);

void RunTrain(const Call& call);
void RunCv(const Call& call);
void RunTune(const Call& call);
void RunReport(const Call& call);
void RunExport(const Call& call);
void RunPredict(const Call& call);
void RunForecast(const Call& call);
void RunEvaluate(const Call& call);
void RunInspect(const Call& call);

// A replacement for svm-train, svm-predict or svm-scale, which parses its own arguments.
struct LibsvmProgram {
  const char* name;
  const char* purpose;                                               // one line for the help
  void (*run)(std::span<const std::string> words, Control control);  // `words` are its arguments
};

std::span<const LibsvmProgram> LibsvmPrograms();

}  // namespace lamella::cli
