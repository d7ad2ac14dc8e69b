#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "lamella/base/control.h"
#include "lamella/base/diagnostic.h"
#include "lamella/base/error.h"
#include "lamella/base/options.h"
#include "lamella/data/read.h"
#include "lamella/data/table.h"
#include "lamella/features/series_options.h"
#include "lamella/features/task.h"
#include "lamella/features/text_options.h"
#include "lamella/learner/fit_report.h"
#include "lamella/pipeline/model.h"

namespace lamella {

// Overrides for the way that columns are treated.
struct ColumnOptions {
  std::vector<std::string> ignore;
  std::vector<std::string> numbers;
  std::vector<std::string> categories;
  std::vector<std::string> dates;
  std::vector<std::string> symbols;
  std::vector<std::string> text;
  std::vector<std::string> images;
  std::vector<std::size_t> image_size;  // the width, and the height if it differs
  std::optional<bool> colour;
  std::vector<std::string> slopes;  // items such as "dy_dx=x"
  // A table in memory needs Table::Windowed first.
  std::string window;
  std::int64_t window_size = 7;
  bool plain_numbers = false;  // then no column of numbers is taken for an id or a date

  std::vector<Option> Declare();  // all but `plain_numbers`
};

// A way to choose among the columns.
enum class Select { kFilter, kForward, kBackward };

struct TrainOptions {
  std::vector<std::string> targets;  // only a table needs one
  std::string learner = "mlp";
  Settings settings;      // the learner's own options
  KernelFunction kernel;  // for svm, in place of a built-in one
  std::optional<Task> task;
  // Automatic, or a fraction of the rows (0 for none), or a file.
  std::variant<std::monostate, double, std::filesystem::path> validation;
  std::string validation_labels;
  std::string group;
  std::string weight;
  std::vector<std::string> class_weight;  // {"balanced"}, or items such as "yes=5"
  std::optional<Aim> threshold_for;
  std::optional<Select> select;
  std::optional<std::int64_t> select_count;
  std::int64_t restarts = 1;
  bool mixes_restarts = false;
  bool scale = true;
  std::optional<bool> keeps_outliers;  // by default, only if nothing is scaled
  std::int64_t seed = 0;
  std::optional<double> time_limit;
  std::string checkpoint;  // a file to write between epochs
  std::string resume;      // and one to go on from
  ColumnOptions columns;
  TextOptions text;
  SeriesOptions series;
  ReadOptions read;

  // For each target, or none: its classes, exactly as the table spells them and in the order
  // wanted. The rows may lack some.
  std::vector<std::vector<std::string>> labels;
  Settings tags;                // which the model just keeps for the caller
  bool scores_training = true;  // whether Trained::training is wanted

  std::string trace;  // a file to write

  // For the online learners.
  std::optional<Model> from;  // to go on from
  bool more_to_come = false;  // whether to leave room for what later rows bring, as in a stream
  std::vector<std::string> classes;
  double buffer = 16;  // megabytes

  std::vector<Option> Declare();  // those that a command line can give, but for `settings`
};

// Runs that differ only in their seed.
struct Restarts {
  std::string metric;
  std::vector<double> scores;       // of those that ended soundly
  std::optional<std::size_t> kept;  // or else they were mixed
};

struct Trained {
  Model model;
  Source source;
  std::size_t rows = 0;  // that were read
  FitReport fit;
  // On rows that were held out of a fit. They chose a net's epoch.
  std::optional<Evaluation> validation;
  bool out_of_fold = false;  // each was scored by the members that held it out
  bool refitted = false;     // after that score, on all the rows
  // If none were held out: on the training rows, or on 20,000 of them.
  std::optional<Evaluation> training;
  // Of an online learner: on each row of its first epoch, just before it learned from it.
  std::optional<Evaluation> progressive;
  std::optional<Restarts> restarts;
  std::vector<std::size_t> support;  // the table's row for each of an SVM's vectors
  std::vector<std::string> notes;
  std::vector<std::string> doubts;  // those of the notes that say that data may be misunderstood
  Diagnostics diagnostics;
};

// Training could not go on, as at a bad line late in a stream.
class Unfinished : public Error {
 public:
  Unfinished(const Message& message, std::optional<Model> best)
      : Error(message, "unfinished"), best_(std::move(best)) {}

  // The best sound model from before that, if there was one.
  [[nodiscard]] const std::optional<Model>& best() const { return best_; }

 private:
  std::optional<Model> best_;
};

class Diverged : public Unfinished {
 public:
  using Unfinished::Unfinished;
};

// When cancelled, these return the best model so far, without scores, and with fit.stop set to
// kInterrupted. They throw Interrupted if there is none yet.
Trained Train(const std::filesystem::path& data, const TrainOptions& options,
              const Control& control = {});
Trained Train(const Table& table, const TrainOptions& options, const Control& control = {});

struct DataInfo {
  Source source;
  std::size_t rows = 0;
  std::vector<ColumnInfo> columns;
  std::vector<std::string> notes;
  Diagnostics diagnostics;
};

// How training would see a file.
DataInfo Inspect(const std::filesystem::path& data, const ColumnOptions& columns = {},
                 const ReadOptions& read = {}, const Control& control = {});

}  // namespace lamella
