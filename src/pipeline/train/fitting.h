#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "pipeline/model/selection_metric.h"
#include "pipeline/train/checks/outlier_rows.h"
#include "pipeline/train/job.h"

namespace lamella {

// One run of a learner.
struct Attempt {
  std::uint64_t seed;
  std::optional<double> seconds;
  bool by_folds = false;             // as in FitContext, like `warmth`
  const Learner* learner = nullptr;  // in place of the job's, with the same needs
  WarmStart* warm_start = nullptr;
};

// A model, with what its making showed.
struct Fit {
  std::shared_ptr<ModelImpl> model;
  FitReport report;
  std::vector<std::size_t> support;  // as in Trained, like the next two
  std::optional<Evaluation> progressive;
  std::optional<Restarts> restarts;
  Rows held_out;  // by the members of a fit by folds
  Predicted out_of_fold;
  std::vector<std::string> notes;
};

// Makes models from some rows of a table. It fits the encoders and encodes the rows once, and can
// then learn from them any number of times.
class Fitting {
 public:
  // Whether the rows stand for many more, so that the encoders must leave room for what those
  // bring.
  enum class Rest { kNone, kToCome };

  // Fits the encoders, unless the job goes on from a model. Keeps a reference to the job, and for
  // all but Complete, to the data and the rows.
  Fitting(Job& job, const Labelled& data, const Rows& rows, Rest rest = Rest::kNone);

  // With the encoders of another, for just these attributes.
  Fitting(Job& job, const Fitting& other, const Rows& rows, std::span<const Attribute> attributes);

  // Drops the other attributes. It comes before Encode.
  void Keep(std::span<const Attribute> attributes);

  // With `watched`, the learner gets the validation rows if it can use some. They are encoded in
  // any case, so that their faults show before the long wait.
  void Encode(const Table& held_out, const Rows& validation, bool watched);

  // Encodes the next rows of a stream for an online learner.
  Examples EncodeChunk(const Table& table, const Rows& rows, ThreadPool& pool,
                       EncodingWarnings& warnings);

  // Looks for what would make a score too good, and has the model remember its rows. It comes after
  // Encode. It returns its doubts about the split, which `by_folds` says is one into folds.
  std::vector<std::string> Screen(bool by_folds);

  // Requires Encode. Throws as Complete does.
  [[nodiscard]] Fit Learn(const Attempt& attempt) const;

  // Takes a predictor that was fitted to so many rows. Throws Diverged, or Interrupted if the fit
  // was cancelled before it had one.
  [[nodiscard]] Fit Complete(FittedPredictor fitted, std::size_t rows, const Source& source) const;

  // By the loss that the learner lowers, or the nearest to it.
  [[nodiscard]] SelectionMetric SelectionMetricFor(const Table& table, const Rows& rows) const;

  [[nodiscard]] Job& job() const { return job_; }
  [[nodiscard]] const Labelled& data() const { return data_; }
  [[nodiscard]] const Rows& rows() const { return rows_; }
  [[nodiscard]] const Preprocessor& encoders() const { return encoders_; }
  [[nodiscard]] const std::vector<double>& class_weights() const { return class_weights_; }
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }
  [[nodiscard]] const std::vector<std::string>& doubts() const { return doubts_; }  // among those

 private:
  void Doubt(const std::vector<std::string>& notes);
  void FitTargets(bool sample);
  void FitTarget(std::size_t target, const Rows& rows);
  void FitInputs(bool sample);
  OutlierRows FindOutliers(const Table& table, const Rows& rows, OutlierRows::Search search,
                           ThreadPool& pool, EncodingWarnings& notes) const;
  void RefitWithoutOutliers();
  void FitPath();
  [[nodiscard]] EncoderOptions NeedsOfInputs(std::size_t spare = 0) const;
  [[nodiscard]] Fit LearnOnline(const Attempt& attempt) const;
  [[nodiscard]] FittedPredictor LearnAtOnce(const Attempt& attempt) const;

  Job& job_;
  const Labelled& data_;
  const Rows& rows_;
  Preprocessor encoders_;
  EncoderOptions encoder_options_;
  std::vector<double> class_weights_;
  OutlierRows outliers_;
  EncodingWarnings outlier_notes_;
  Examples training_;
  std::optional<Examples> validation_;
  bool watched_ = false;
  std::vector<std::string> notes_;
  std::vector<std::string> doubts_;
};

}  // namespace lamella
