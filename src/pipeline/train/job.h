#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/append.h"
#include "base/stopwatch.h"
#include "learner/online.h"
#include "pipeline/model/single_model.h"
#include "pipeline/model/usable_rows.h"
#include "pipeline/train/checkpoints.h"
#include "pipeline/train/column_plan.h"
#include "pipeline/train/split.h"

namespace lamella {

// The options for one of many fits to parts of a table that is in memory: with no files or time
// limit.
TrainOptions ForOneFit(TrainOptions options);

// What all the steps of one call of Train share.
class Job {
 public:
  // Checks the options, before anything is read.
  Job(TrainOptions given, const Control& control);

  // Opens the data so that each column is read as this run needs it.
  [[nodiscard]] std::unique_ptr<Reader> Open(const std::filesystem::path& data) const;

  [[nodiscard]] ColumnPlan PlanFor(const Source& source) const;
  [[nodiscard]] std::optional<double> TimeLeft() const;
  [[nodiscard]] const std::filesystem::path* ValidationFile() const;
  // Null if there is none. `training` is where the other rows are from.
  std::unique_ptr<Reader> OpenValidationFile(const Preprocessor& model, const Source& training);
  [[nodiscard]] std::size_t BufferBytes() const {
    return static_cast<std::size_t>(options.buffer * 0x1p20);
  }

  // Null for a learner that takes all its rows at once.
  [[nodiscard]] const OnlineLearner* online() const;
  // The model that it goes on from, or null.
  [[nodiscard]] const SingleModel* from() const;

  const Stopwatch clock;
  TrainOptions options;
  ThreadPool pool;
  std::unique_ptr<Learner> learner;
  LearnerTraits traits;
  std::optional<Checkpoints> checkpoints;  // if either file is named
  // These two are for a job that is part of a larger one.
  bool scores = true;                  // whether its own score is wanted
  std::optional<std::size_t> members;  // as in FitContext
  // And these for a series, once it has its lags: how to split it, and how to complete the
  // model that was fitted without the validation rows.
  std::shared_ptr<const SeriesEncoder> series;
  std::function<Split(double share)> hold_out;
  std::function<void(ModelImpl&, const Split&)> before_score;
  std::vector<std::string> notes;
  std::vector<std::string> doubts;  // among those
};

// Whether it is to learn each step from those before, and not to label rows or sequences.
bool IsSeries(const Job& job, const Table& table);

// Throws UsageError if the job's learner or options do not suit these targets.
void RequireLearnable(const Job& job, std::span<const TargetEncoder> targets);

// A table with its targets, which are chosen but not yet fitted, and the rows that can teach them.
struct Labelled {
  // Throws Error if there are no such rows. The table must outlive it.
  Labelled(const Job& job, const Table& data, LeftOut& left_out);

  [[nodiscard]] Labelled Only(Rows some) const;
  [[nodiscard]] std::vector<TargetInfo> Describe() const;  // just the names and classes
  [[nodiscard]] Strata strata() const;                     // the classes of the first target
  [[nodiscard]] std::vector<TargetValues> quantities() const;
  [[nodiscard]] std::vector<std::string> Doubts() const;

  const Table& table;
  std::shared_ptr<const TextColumn> groups;          // or null
  std::shared_ptr<const SequenceEncoder> sequences;  // or null. Then `rows` are those that count
  Rows rows;
  std::vector<TargetEncoder> targets;
  std::vector<TargetValues> values;
};

}  // namespace lamella
