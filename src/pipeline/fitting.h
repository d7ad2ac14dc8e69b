#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "pipeline/job.h"

namespace lamella {

// Makes one model from some rows of a table: first its encoders, and then its predictor.
class Fitting {
 public:
  // Whether the rows stand for many more, so that the encoders must leave room for what those
  // bring.
  enum class Rest { kNone, kToCome };

  // Fits the encoders, unless the job goes on from a model. Keeps a reference to the job, and for
  // Learn, to the data.
  Fitting(Job& job, const Labelled& data, Rows rows, Rest rest = Rest::kNone);

  // Fits the predictor to those rows. Throws as Complete does.
  void Learn(const Table& held_out, const Rows& validation, bool by_folds = false);

  // Takes a predictor that was fitted to so many rows. Throws Diverged, or Interrupted if the fit
  // was cancelled before it had one.
  void Complete(Fitted fitted, std::size_t rows, const Source& source);

  [[nodiscard]] const std::shared_ptr<ModelParts>& model() const { return model_; }
  [[nodiscard]] const std::vector<double>& class_weights() const { return class_weights_; }
  [[nodiscard]] const OutOfFold& out_of_fold() const { return out_of_fold_; }
  [[nodiscard]] const FitReport& report() const { return report_; }
  [[nodiscard]] const std::optional<Evaluation>& progressive() const { return progressive_; }
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }
  [[nodiscard]] const std::vector<std::string>& doubts() const { return doubts_; }  // among those
  [[nodiscard]] const std::vector<std::size_t>& support() const { return support_; }

 private:
  void Doubt(const std::vector<std::string>& notes);
  void FitTargets(bool sample);
  void FitInputs(bool sample);
  Fitted LearnOnline(const Examples& training);
  Fitted LearnAtOnce(const Examples& training, const Examples* validation, bool by_folds);

  Job& job_;
  const Labelled& data_;
  Rows rows_;
  std::shared_ptr<ModelParts> model_ = std::make_shared<ModelParts>();
  std::vector<double> class_weights_;
  FitReport report_;
  OutOfFold out_of_fold_;
  std::optional<Evaluation> progressive_;
  std::vector<std::string> notes_;
  std::vector<std::string> doubts_;
  std::vector<std::size_t> support_;
};

}  // namespace lamella
