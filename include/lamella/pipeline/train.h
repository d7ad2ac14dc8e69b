#pragma once

// Training: Train() takes a file or a Table and TrainOptions, and returns a Model with its scores.
// It infers the kind of each column, encodes the rows, holds some out, fits the learner and checks
// for leakage. Most fields below are also options of `lamella train`, which docs/options.md lists.

#include <cstddef>
#include <cstdint>
#include <filesystem>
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

// Overrides for the kinds that would be inferred for columns. Each list has names of columns.
struct ColumnOptions {
  std::vector<std::string> ignore;
  std::vector<std::string> numbers;
  std::vector<std::string> categories;
  std::vector<std::string> dates;
  std::vector<std::string> symbols;  // strings of one length, such as DNA
  std::vector<std::string> text;
  std::vector<std::string> images;
  std::vector<std::size_t> image_size;  // the width, and the height if it differs
  std::optional<bool> colour;  // whether images keep three channels; by default, if any has colour
  // Columns with known derivatives of the target, as items COLUMN=INPUT. For example, "dy_dx=x"
  // says that the column dy_dx holds the derivative with respect to the input x.
  std::vector<std::string> slopes;
  // A text column to slide a window over, as in NETtalk: each letter becomes a row, whose inputs
  // are the `window_size` letters centred on it. A table in memory needs Table::Windowed first.
  std::string window;
  std::int64_t window_size = 7;
  // A column that the predicted mean is proportional to, such as the years that a policy ran. It is
  // an offset under a log link.
  std::string exposure;
  bool plain_numbers = false;  // if set, no column of numbers is taken for an id or a date

  std::vector<Option> Declare();  // binds every field but `plain_numbers`
};

// The methods of feature selection: a filter by mutual information, or a sequential search that
// adds or removes one column at a time and cross-validates the learner.
enum class Select { kFilter, kForward, kBackward };

struct TrainOptions {
  std::vector<std::string> targets;  // the columns to predict; LIBSVM, IDX and images need none
  std::string learner = "mlp";       // one of LearnerNames()
  Settings settings;                 // the learner's own options, such as {{"hidden", "64,64"}}
  KernelFunction kernel;             // for svm, in place of a built-in kernel
  std::optional<Task> task;          // by default, inferred from each target's values
  // The validation rows: chosen automatically, or a fraction of the rows (0 for none), or a file.
  std::variant<std::monostate, double, std::filesystem::path> validation;
  std::string validation_labels;  // the file of labels for an IDX validation file
  std::string group;              // a column whose equal values stay on one side of any split
  std::string weight;             // a column of sample weights
  std::vector<std::string> class_weight;  // {"balanced"}, or items such as "yes=5"
  std::optional<Aim> threshold_for;       // the metric to tune a binary decision threshold for
  std::string threshold;                  // a probability of the second of two classes, or CLASS=P
  std::vector<std::string> costs;         // of errors, as items ACTUAL:PREDICTED=X
  std::vector<std::string> monotone;      // items COLUMN=up or COLUMN=down
  std::optional<Select> select;
  std::optional<std::int64_t> select_count;  // how many columns feature selection keeps
  std::int64_t restarts = 1;                 // the number of runs, each from its own seed
  bool mixes_restarts = false;               // whether to average those runs, or keep the best
  bool scale = true;                         // whether numeric inputs and targets are standardised
  // Whether to train on rows that have an outlier. The default is no, unless `scale` is off.
  std::optional<bool> keeps_outliers;
  std::int64_t seed = 0;
  std::optional<double> time_limit;  // in seconds
  std::string checkpoint;            // a file to save the state in, between epochs
  std::string resume;                // a checkpoint to resume from
  ColumnOptions columns;
  TextOptions text;
  SeriesOptions series;
  ReadOptions read;

  // Empty, or the classes of each target, spelled exactly as in the table and in the order wanted.
  // The rows need not have every class.
  std::vector<std::vector<std::string>> labels;
  Settings tags;                // stored in the model for the caller's own use
  bool scores_training = true;  // whether to compute Trained::training

  std::string trace;  // a CSV file to record the course of training in

  // The rest are for the online learners.
  std::optional<Model> from;  // a model to continue training
  // Whether later calls will continue this model, as with scikit-learn's partial_fit. The encoders
  // then leave room for new categories and words.
  bool more_to_come = false;
  std::vector<std::string> classes;  // all the classes, in case the first rows lack some
  double buffer = 16;                // the megabytes of rows to hold in memory

  // Binds the fields that a command line can give, except `settings` and the nested structs.
  std::vector<Option> Declare();
};

// The outcome of several runs that differed only in their seed.
struct Restarts {
  std::string metric;
  std::vector<double> scores;       // of each run that did not diverge
  std::optional<std::size_t> kept;  // an index into `scores`; empty if the runs were averaged
};

// The result of Train().
struct Trained {
  Model model;
  Source source;
  std::size_t rows = 0;  // the number that were read
  FitReport fit;
  // Scores on held-out rows. A net also uses those rows for early stopping.
  std::optional<Evaluation> validation;
  // Whether those are out-of-fold scores: the model is an ensemble of nets that each held out one
  // fold, and each row was scored by the nets that held it out.
  bool out_of_fold = false;
  bool refitted = false;  // whether the model was then fitted again on all the rows
  // If no rows were held out: scores on the training rows, or on 20,000 of them.
  std::optional<Evaluation> training;
  // For an online learner: scores on each row of the first epoch, just before it was learned.
  std::optional<Evaluation> progressive;
  std::optional<Restarts> restarts;
  std::vector<std::size_t> support;  // the table's row for each of an SVM's support vectors
  std::vector<std::string> notes;    // the text of all the diagnostics
  std::vector<std::string> doubts;   // the text of the warnings among them
  Diagnostics diagnostics;
};

// Thrown when training cannot go on but may have a model to show, as after a bad line late in a
// stream.
class Unfinished : public Error {
 public:
  Unfinished(const Message& message, std::optional<Model> best)
      : Error(message, "unfinished"), best_(std::move(best)) {}

  // The best usable model from before the failure, if there was one.
  [[nodiscard]] const std::optional<Model>& best() const { return best_; }

 private:
  std::optional<Model> best_;
};

// Thrown when the weights or the loss stop being finite.
class Diverged : public Unfinished {
 public:
  using Unfinished::Unfinished;
};

// Both throw UsageError for wrong options, and Error for bad data. When cancelled, they return the
// best model so far, without scores, and with fit.stop set to kInterrupted. They throw Interrupted
// if there is no model yet.
Trained Train(const std::filesystem::path& data, const TrainOptions& options,
              const Control& control = {});
Trained Train(const Table& table, const TrainOptions& options, const Control& control = {});

// The result of Inspect().
struct DataInfo {
  Source source;
  std::size_t rows = 0;
  std::vector<ColumnInfo> columns;
  std::vector<std::string> notes;
  Diagnostics diagnostics;
};

// Reads a file and reports the kind that training would infer for each column.
DataInfo Inspect(const std::filesystem::path& data, const ColumnOptions& columns = {},
                 const ReadOptions& read = {}, const Control& control = {});

}  // namespace lamella
