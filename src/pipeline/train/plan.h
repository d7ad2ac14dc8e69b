#pragma once

// A TrainPlan says what a training run will do. It holds the checked options, the learner that they
// name, and the decisions that follow from both. A plan never changes once it is made, so threads
// can share one. Work that needs something different, such as a fold or a time series, derives a
// new plan. Whatever does change during a run is in a RunContext.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>

#include "lamella/pipeline/train.h"
#include "learner/online.h"
#include "pipeline/model/single_model.h"
#include "pipeline/train/column_plan.h"

namespace lamella {

// With fewer rows than this, none are held out unless --validation gives a fraction.
inline constexpr std::size_t kFewestRowsToSplit = 30;

class TrainPlan {
 public:
  // Throws UsageError if an option is out of range or conflicts with another. It reads no data.
  explicit TrainPlan(TrainOptions given);

  // The plan for one of the many fits inside a cross-validation, a search or a feature selection.
  // The caller scores such a fit itself, so the fit reports no score and touches no file. `members`
  // sets the size of a resizable ensemble.
  [[nodiscard]] TrainPlan ForInnerFit(std::optional<std::size_t> members = {}) const;
  // The plan for a table to which `series` has added the lagged columns of a time series.
  [[nodiscard]] TrainPlan ForSeries(std::shared_ptr<const SeriesEncoder> series, Task task) const;
  // The plan with other overrides for the columns.
  [[nodiscard]] TrainPlan WithColumns(ColumnOptions columns) const;

  [[nodiscard]] const TrainOptions& options() const { return options_; }
  [[nodiscard]] const Learner& learner() const { return *learner_; }
  [[nodiscard]] const LearnerTraits& traits() const { return traits_; }
  [[nodiscard]] std::uint64_t seed() const { return options_.seed; }
  [[nodiscard]] bool is_inner() const { return inner_; }
  [[nodiscard]] std::optional<std::size_t> members() const { return members_; }
  [[nodiscard]] bool is_recurrent() const { return learner_->As<SequenceLearner>() != nullptr; }
  [[nodiscard]] std::size_t buffer_bytes() const {
    return static_cast<std::size_t>(options_.buffer * 0x1p20);
  }

  // Each of these is null if it does not apply.
  [[nodiscard]] const OnlineLearner* online() const { return learner_->As<OnlineLearner>(); }
  [[nodiscard]] const SingleModel* continued() const;  // the model that --continue names
  [[nodiscard]] const std::shared_ptr<const SeriesEncoder>& series() const { return series_; }
  [[nodiscard]] const std::filesystem::path* validation_file() const {
    return std::get_if<std::filesystem::path>(&options_.validation);
  }
  [[nodiscard]] const double* validation_fraction() const {
    return std::get_if<double>(&options_.validation);
  }

  // How many of `rows` rows to hold out. `automatic` is the caller's number for --validation auto.
  [[nodiscard]] std::size_t HoldOutSize(std::size_t rows, std::size_t automatic) const;

  // The roles that the options give to the columns of a source.
  [[nodiscard]] ColumnPlan ColumnsOf(const Source& source) const;

  // Opens the training data so that each column is read as its role requires.
  [[nodiscard]] std::unique_ptr<Reader> Open(const std::filesystem::path& data) const;

  // Opens the validation file for encoders that were fitted on `training`. Returns null if there is
  // no such file.
  std::unique_ptr<Reader> OpenValidationFile(const Preprocessor& encoders, const Source& training,
                                             Diagnostics& diagnostics) const;

  // Throws UsageError if the learner or the options do not suit these targets.
  void RequireLearnable(std::span<const TargetEncoder> targets) const;

 private:
  TrainOptions options_;
  std::shared_ptr<const Learner> learner_;
  LearnerTraits traits_;
  std::shared_ptr<const SeriesEncoder> series_;
  bool inner_ = false;
  std::optional<std::size_t> members_;
};

// Returns the options without the files that belong to a whole run: the checkpoints, the trace and
// the validation file.
TrainOptions WithoutFiles(TrainOptions options);

// Whether any option is given that only makes sense for a forecast, such as --lags.
bool HasForecastOptions(const SeriesOptions& given);

}  // namespace lamella
