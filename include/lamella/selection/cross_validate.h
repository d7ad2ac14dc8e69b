#pragma once

// Cross-validation: CrossValidate() estimates how well one or more ways to train will predict new
// rows, and tests whether the best of them is clearly better than the others. Each way to train is
// a TrainOptions, and is called a contender.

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
  std::int64_t repeats = 1;       // how many times to split the rows, each with a different seed
  std::optional<Metric> metric;   // the metric by which contenders are compared
  std::vector<std::string> keep;  // columns to copy into the CSV of predictions
  bool verbatim = false;          // whether that CSV leaves spreadsheet formulas unescaped

  std::vector<Option> Declare();  // includes the options of `folds`
};

// The results of one contender.
struct Contender {
  std::string name;  // its learner, with a number if another contender has the same one
  std::vector<TargetInfo> targets;
  // Scores of all its out-of-fold predictions together. The baseline is fitted on all those rows.
  Evaluation pooled;
  std::vector<Evaluation> folds;  // for each fold of each repeat, without confusion matrices
  double score = 0;               // the pooled value of the metric
  double seconds = 0;             // the total for all its fits
  std::vector<TargetPredictions> predictions;  // for the rows of CrossValidated::scored
};

// The best contender against another, by Nadeau and Bengio's corrected t-test on the folds.
struct Comparison {
  std::size_t other;  // an index into CrossValidated::contenders
  double lead;        // by how much the best is better, in the metric
  double p_value;     // two-sided, for the hypothesis that the two are equally good
  bool clear;         // whether that is below 0.05 after Bonferroni's correction
};

// The result of CrossValidate().
struct CrossValidated {
  // One out-of-fold prediction.
  struct Scored {
    std::size_t row;   // of the table
    std::size_t fold;  // counted through all the repeats
  };

  Source source;
  std::size_t rows = 0;   // the number that were read
  std::size_t folds = 0;  // in each repeat
  std::size_t repeats = 1;
  std::string method;  // such as "5 stratified folds"
  std::vector<Scored> scored;
  std::vector<Contender> contenders;
  std::string metric;
  std::size_t best = 0;  // an index into `contenders`
  std::vector<Comparison> comparisons;
  std::vector<std::string> notes;   // the text of all the diagnostics
  std::vector<std::string> doubts;  // the text of the warnings among them
  Diagnostics diagnostics;
};

// Makes a contender for each learner. Each of `options.settings` goes to the learners that have it.
std::vector<TrainOptions> ForEachLearner(const TrainOptions& options,
                                         std::span<const std::string> learners);

// Trains each contender from the start on each of the same folds: its encoders, its choice of
// columns and its epoch all come from that fold's training rows. The first contender decides how
// the data is read, which columns have roles, the seed of the folds, and the overall time limit.
//
// `output`, unless it is null, gets the predictions as CSV: for each contender and repeat, one row
// for each row of the data. The caller must then call its Commit().
CrossValidated CrossValidate(const std::filesystem::path& data,
                             std::span<const TrainOptions> contenders,
                             const CvOptions& options = {}, OutputFile* output = nullptr,
                             const Control& control = {});
CrossValidated CrossValidate(const Table& table, std::span<const TrainOptions> contenders,
                             const CvOptions& options = {}, const Control& control = {});

}  // namespace lamella
