#pragma once

// These functions do the work of LIBSVM's svm-train, svm-predict and svm-scale, with the same
// defaults, files and printed lines. Comments give each option's flag. A data file may be gzipped,
// or "-" for standard input.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "lamella/base/control.h"
#include "lamella/base/output_file.h"

namespace lamella::libsvm {

// The text that LIBSVM's program would print.
struct Printed {
  std::string lines;                  // on standard output, unless it is quiet
  std::string result;                 // on standard output, always
  std::vector<std::string> warnings;  // on standard error
};

// The options of svm-train.
struct TrainOptions {
  std::int64_t type = 0;                           // -s
  std::int64_t kernel = 2;                         // -t
  std::int64_t degree = 3;                         // -d
  double gamma = 0;                                // -g; 0 is one over the highest index
  double coef0 = 0;                                // -r
  double cost = 1;                                 // -c
  double nu = 0.5;                                 // -n
  double epsilon = 0.1;                            // -p
  double cache = 100;                              // -m
  double tolerance = 1e-3;                         // -e
  bool shrinking = true;                           // -h
  bool probability = false;                        // -b
  std::vector<std::pair<double, double>> weights;  // -wLABEL WEIGHT
};

// The result of svm-train.
struct Trained {
  std::vector<std::string> model;  // the text of the model file, in pieces
  Printed printed;
  bool interrupted = false;  // if true, the model is the best found before the interruption
};

Trained Train(const std::filesystem::path& data, const TrainOptions& options,
              const Control& control = {});

// Does the work of svm-train -v. The folds are those of LIBSVM built with the GNU C library.
Printed CrossValidate(const std::filesystem::path& data, const TrainOptions& options,
                      std::int64_t folds, const Control& control = {});

// Does the work of svm-predict. The caller must then call output.Commit().
Printed Predict(const std::filesystem::path& data, const std::filesystem::path& model,
                bool probability, OutputFile& output, const Control& control = {});

struct Interval {
  double lower;
  double upper;
};

// The options of svm-scale.
struct ScaleOptions {
  Interval inputs = {-1, 1};        // -l, -u
  std::optional<Interval> targets;  // -y
  std::filesystem::path save;       // -s
  std::filesystem::path restore;    // -r
};

// Does the work of svm-scale. The caller must then call output.Commit().
Printed Scale(const std::filesystem::path& data, const ScaleOptions& options, OutputFile& output,
              const Control& control = {});

}  // namespace lamella::libsvm
