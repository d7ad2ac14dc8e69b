#pragma once

// A Trainer makes models from one split of a dataset. It fits the encoders, selects features and
// encodes the rows once, and can then run the learner on them any number of times. Every fit to
// rows in memory goes through a Trainer: that of `train`, each restart, each fold of `cv`, each
// trial of `tune`, and each candidate of a wrapper feature selection.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "pipeline/model/predictions.h"
#include "pipeline/train/preprocessing.h"
#include "pipeline/train/run_context.h"

namespace lamella {

// What may differ between the fits of one Trainer.
struct FitRequest {
  std::uint64_t seed = 0;
  std::optional<double> seconds;     // the time limit of this fit
  const Learner* learner = nullptr;  // in place of the plan's. It must have the same traits
  WarmStart* warm_start = nullptr;   // shared with the fits before and after this one
};

// A model, with what its fit revealed.
struct FitResult {
  std::shared_ptr<ModelImpl> model;
  FitReport report;
  // These three become the fields of the same name in Trained.
  std::vector<std::size_t> support;
  std::optional<Evaluation> progressive;
  std::optional<Restarts> restarts;
  // The training rows that members of an ensemble held out, and those members' predictions.
  Rows out_of_fold_rows;
  Predicted out_of_fold;
  Diagnostics diagnostics;
};

// Makes a model from the encoders and a predictor that was fitted to `rows` rows of `source`.
// Throws Diverged, or Interrupted if the fit was cancelled before it had a predictor.
FitResult MakeModel(const TrainPlan& plan, const Preprocessor& encoders, FittedPredictor fitted,
                    std::size_t rows, const Source& source);

struct TrainerSetup {
  // Whether the members of an ensemble each stop early on a fold of the training rows. The
  // validation rows are then not shown to the learner.
  bool member_folds = false;
  double selection_time = 0.5;  // the share of the remaining time that --select may take
  // Encoders that are already fitted. The trainer then fits none, and selects no features.
  std::optional<Preprocessing> preprocessing;
};

class Trainer {
 public:
  // Keeps references to the first four. A split with no training rows stands for all the dataset's
  // rows, which saves a copy. The plan's validation file, if any, replaces the validation rows.
  Trainer(const TrainPlan& plan, RunContext& context, const Dataset& data, const Split& split,
          TrainerSetup setup = {});

  // For a model that the user will keep: warns of leaks that would inflate its score, and lets the
  // model recognise its training rows later. `scored` says whether a score will be reported.
  void CheckForLeaks(bool scored);

  // Runs the learner once. Throws as MakeModel does.
  [[nodiscard]] FitResult Fit(const FitRequest& request) const;

  [[nodiscard]] Predicted PredictValidation(const ModelImpl& model) const {
    return model.PredictQuietly(validation_table(), validation_rows(), context_.pool);
  }

  [[nodiscard]] const TrainPlan& plan() const { return plan_; }
  [[nodiscard]] RunContext& context() const { return context_; }
  [[nodiscard]] const Dataset& data() const { return data_; }
  [[nodiscard]] const Preprocessing& preprocessing() const { return preprocessing_; }
  [[nodiscard]] const Rows& training_rows() const {
    return split_.training.size() > 0 ? split_.training : data_.rows;
  }
  [[nodiscard]] const Rows& validation_rows() const {
    return file_ ? file_rows_ : split_.validation;
  }
  [[nodiscard]] const Table& validation_table() const { return file_ ? *file_ : data_.table; }
  [[nodiscard]] bool member_folds() const { return member_folds_; }
  // Whether the learner sees the validation rows, to choose when to stop.
  [[nodiscard]] bool stops_on_validation() const {
    return plan_.traits().UsesValidation() && !member_folds_ && validation_rows().size() > 0;
  }

 private:
  void ReadValidationFile();
  void Encode();
  [[nodiscard]] FitResult FitOnline(const FitRequest& request) const;
  [[nodiscard]] FittedPredictor RunBatchLearner(const FitRequest& request) const;

  const TrainPlan& plan_;
  RunContext& context_;
  const Dataset& data_;
  const Split& split_;
  bool member_folds_;
  Preprocessing preprocessing_;
  std::optional<Table> file_;  // the contents of the validation file
  Rows file_rows_;
  Examples training_;
  std::optional<Examples> validation_;
};

}  // namespace lamella
