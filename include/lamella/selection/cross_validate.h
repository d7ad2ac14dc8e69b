#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lamella/base/diagnostic.h"
#include "lamella/learner/metric.h"
#include "lamella/pipeline/train.h"
#include "lamella/selection/folds.h"

namespace lamella {

struct CvOptions {
  FoldOptions folds;
  std::int64_t repeats = 1;
  std::optional<Metric> metric;
  std::vector<std::string> keep;  // these two are as in PredictOptions
  bool verbatim = false;

  std::vector<Option> Declare();  // with those of `folds`
};

// How one way to train fared.
struct Contender {
  std::string name;  // its learner, with a number if there are two of those
  std::vector<TargetInfo> targets;
  // Of all its predictions together. The baseline knows all those rows' targets.
  Evaluation pooled;
  std::vector<Evaluation> folds;               // repeat by repeat, without their confusion matrices
  double score = 0;                            // pooled, by the metric
  double seconds = 0;                          // that its fits took together
  std::vector<TargetPredictions> predictions;  // for CrossValidated::scored
};

// The best contender against another, by Nadeau and Bengio's corrected t-test on the folds.
struct Comparison {
  std::size_t other;
  double lead;     // in the metric
  double p_value;  // of so large a lead for either, if they were equally good
  bool clear;      // whether that is below 0.05, shared among the comparisons
};

struct CrossValidated {
  struct Scored {
    std::size_t row;
    std::size_t fold;  // counted through all the repeats
  };

  Source source;
  std::size_t rows = 0;  // that were read
  std::size_t folds = 0;
  std::size_t repeats = 1;
  std::string method;  // such as "5 stratified folds"
  std::vector<Scored> scored;
  std::vector<Contender> contenders;
  std::string metric;
  std::size_t best = 0;
  std::vector<Comparison> comparisons;
  std::vector<std::string> notes;
  std::vector<std::string> doubts;  // as in Trained
  Diagnostics diagnostics;
};

// The options for each of some learners. A setting goes to those that have it.
std::vector<TrainOptions> ForEachLearner(const TrainOptions& options,
                                         std::span<const std::string> learners);

// Trains each contender from the start on each of the same folds: its encoders, its choice of
// columns and its epoch all come from that fold's training rows. The first says how the data is
// read, which columns have roles, the seed of the folds, and the time limit of the whole.
//
// `output`, unless it is null, gets the predictions as CSV: for each contender and repeat, a row
// for each of the data's. The caller commits it.
CrossValidated CrossValidate(const std::filesystem::path& data,
                             std::span<const TrainOptions> contenders,
                             const CvOptions& options = {}, OutputFile* output = nullptr,
                             const Control& control = {});
CrossValidated CrossValidate(const Table& table, std::span<const TrainOptions> contenders,
                             const CvOptions& options = {}, const Control& control = {});

}  // namespace lamella
