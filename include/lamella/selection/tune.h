#pragma once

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
  struct Axis {
    std::string option;
    std::vector<std::string> values;
  };

  // In place of TrainOptions::learner. With none, it takes one of each family that suits the
  // target.
  std::vector<std::string> learners;
  std::vector<Axis> grid;
  std::vector<Settings> cells;  // in place of a grid, for one learner
  FoldOptions folds;
  std::optional<Metric> metric;
  bool drops = true;
  std::string log;

  [[nodiscard]] bool IsFinite() const { return !grid.empty() || !cells.empty(); }
  std::vector<Option> Declare();  // with those of `folds`, but for `learners` and `cells`
};

struct Trial {
  std::string learner;
  Settings settings;            // those that the search chose
  std::size_t folds = 0;        // that it was tried on
  std::optional<double> score;  // its mean over those
  double seconds = 0;
  std::string fault;  // why it could not go on, if it could not
  double share = 0;   // in the model
};

// What a search found. Its scores chose the model, so they flatter it.
struct Searched {
  std::string metric;
  std::string method;  // such as "5 stratified folds"
  std::size_t rows = 0;
  std::size_t folds = 0;  // that the chosen trials were compared on
  std::vector<Trial> trials;
  std::optional<double> score;  // of the model's trials together, on those folds
  std::optional<double>
      default_score;  // of the first learner's defaults, if they were tried on them
};

struct Tuned {
  Model model;
  Source source;
  std::size_t rows = 0;  // that were read
  Searched search;
  // On rows that chose nothing. Unless they were a file's, the model was then fitted to them too.
  std::optional<Evaluation> validation;
  bool refitted = false;
  bool interrupted = false;
  double seconds = 0;
  std::vector<std::string> notes;
  std::vector<std::string> doubts;  // as in Trained
  Diagnostics diagnostics;
};

// The options that a search varies unless they are given, each with its range in words.
Settings RangesOfLearner(std::string_view name, const Settings& settings = {});

// Searches until there is just time left for the last fits. `training` needs a time limit. Its
// validation rows give the final score. Its checkpoint is that of the search, which goes on from
// there if that was the same search.
//
// When cancelled, these return the best model so far, and throw Interrupted if there is none.
Tuned Tune(const std::filesystem::path& data, const TrainOptions& training,
           const TuneOptions& options = {}, const Control& control = {});
Tuned Tune(const Table& table, const TrainOptions& training, const TuneOptions& options = {},
           const Control& control = {});

}  // namespace lamella
