#pragma once

// Hyperparameter search: Tune() cross-validates many trials within a time limit, and returns a
// model that is the best trial or a weighted average of several. A trial is one learner with one
// choice of settings. The trials come from the caller's grid, or else from each learner's built-in
// ranges.

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "lamella/base/diagnostic.h"
#include "lamella/learner/metric.h"
#include "lamella/pipeline/train.h"
#include "lamella/selection/folds.h"

namespace lamella {

struct TuneOptions {
  // One dimension of a grid: a learner's option, and the values to try for it.
  struct Axis {
    std::string option;
    std::vector<std::string> values;
  };

  // The learners to search, in place of TrainOptions::learner. If it is empty, the search takes
  // those of mlp, svm, logistic and linear-svm that suit the target.
  std::vector<std::string> learners;
  std::vector<Axis> grid;
  std::vector<Settings> cells;  // an explicit list of trials for one learner, in place of a grid
  FoldOptions folds;
  std::optional<Metric> metric;  // the metric by which trials are ranked
  bool drops = true;             // whether to prune trials that are weak on their first folds
  std::string log;               // a CSV file of the trials, kept up to date during the search

  // Whether the caller has listed the trials, so that the search may end before its time limit.
  [[nodiscard]] bool IsFinite() const { return !grid.empty() || !cells.empty(); }
  std::vector<Option> Declare();  // includes `folds`, and omits `learners` and `cells`
};

// The summary of one trial.
struct Trial {
  std::string learner;
  Settings settings;            // the options that the search chose
  std::size_t folds = 0;        // the number that it was tried on
  std::optional<double> score;  // its mean over those folds
  double seconds = 0;
  std::string fault;  // why it failed; empty if it did not
  double share = 0;   // its weight in the final model
};

// What a search found. These scores chose the model, so they are optimistic.
struct Searched {
  std::string metric;
  std::string method;     // such as "5 stratified folds"
  std::size_t rows = 0;   // the number that the search used
  std::size_t folds = 0;  // the number that the chosen trials were compared on
  std::vector<Trial> trials;
  std::optional<double> score;  // of the chosen trials' weighted mean, on those folds
  // The score of the first learner's defaults, if they were tried on those folds.
  std::optional<double> default_score;
};

// The result of Tune().
struct Tuned {
  Model model;
  Source source;
  std::size_t rows = 0;  // the number that were read
  Searched search;
  // Unbiased scores, on rows that the search never saw.
  std::optional<Evaluation> validation;
  bool refitted = false;  // whether the model was then fitted on those rows too
  bool interrupted = false;
  double seconds = 0;
  std::vector<std::string> notes;   // the text of all the diagnostics
  std::vector<std::string> doubts;  // the text of the warnings among them
  Diagnostics diagnostics;
};

// Returns the options of a learner that a search would vary, each with its range in words.
Settings RangesOfLearner(std::string_view name, const Settings& settings = {});

// Searches until there is just enough time left for the final fits. `training` must have a time
// limit. Its validation rows give the final score. Its checkpoint file saves the search, and a
// later call with the same data and options resumes from that file.
//
// When cancelled, both return the best model so far, and throw Interrupted if there is none.
Tuned Tune(const std::filesystem::path& data, const TrainOptions& training,
           const TuneOptions& options = {}, const Control& control = {});
Tuned Tune(const Table& table, const TrainOptions& training, const TuneOptions& options = {},
           const Control& control = {});

}  // namespace lamella
