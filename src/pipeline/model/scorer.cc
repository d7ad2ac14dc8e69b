#include "pipeline/model/scorer.h"

#include <algorithm>

#include "base/append.h"
#include "base/diagnostics.h"
#include "base/fail.h"
#include "base/overloaded.h"
#include "base/strings.h"
#include "learner/decisions.h"
#include "learner/distributions/calibration.h"

namespace lamella {

PredictionScorer::PredictionScorer(const ModelSchema& schema)
    : naive_(schema.targets.size()),
      schema_(schema),
      predicted_(schema.targets.size()),
      actual_(schema.targets.size()) {}

Scorer::Scorer(const ModelImpl& model, Observer observer)
    : PredictionScorer(model.schema()), model_(model), observer_(std::move(observer)) {}

void Scorer::Add(const Table& table, const std::string& weight, ThreadPool& pool) {
  Rows rows = skipped_.WithWeight(table, weight);
  skipped_.KeepLabelled(table, schema_.TargetsIn(table), schema_.sequences.get(), rows);
  Add(table, rows, model_.Predict(table, rows, pool, encoding_warnings_));
}

void Scorer::Add(const Table& table, Rows rows, ThreadPool& pool) {
  skipped_.DropMissingTargets(table, schema_.TargetsIn(table), rows);
  Add(table, rows, model_.Predict(table, rows, pool, encoding_warnings_));
}

void Scorer::Add(const Table& table, const Rows& rows,
                 std::span<const TargetPredictions> predicted) {
  Record(table, rows, predicted);
  if (observer_) observer_(table, rows, predicted);
  for (std::size_t i = 0; i < naive_.size(); ++i) {
    Append(naive_[i], model_.NaivePredictions(table, rows, i));
  }
}

void Scorer::AddAll(Reader& reader, const std::string& weight, ThreadPool& pool) {
  for (Table chunk; (chunk = reader.ReadChunk(pool)).rows() > 0;) Add(chunk, weight, pool);
}

void PredictionScorer::Record(const Table& table, const Rows& rows,
                              std::span<const TargetPredictions> predicted) {
  const std::vector<TargetValues> values = schema_.TargetsIn(table);
  for (const std::size_t row : rows) weights_.push_back(rows.Weight(row));
  AppendRows(predicted_, predicted);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const bool has_classes = schema_.targets[i].Output().is_classification();
    Strays unknown;
    for (const std::size_t row : rows) {
      actual_[i].push_back(values[i][row]);
      if (has_classes && values[i][row] == TargetValues::kUnknownClass) {
        unknown.Add(row, values[i].Label(row));
      }
    }
    if (unknown.count > 0) unknown_class_ = unknown.words[0];
    encoding_warnings_.Add(kUnknownClass, table, schema_.targets[i].column, unknown);
  }
}

void PredictionScorer::Calibrate(std::optional<Aim> aim, std::vector<TargetInfo>& targets) {
  for (std::size_t i = 0; i < targets.size() && !weights_.empty(); ++i) {
    const OutputSpec output = schema_.targets[i].Output();
    if (!output.is_classification()) {
      Distributions& own = predicted_[i].distributions;
      targets[i].distribution =
          Calibrated(own, actual(i), schema_.targets[i].regression.power.has_value());
      // A distribution that the learner itself predicts is scored as the model will now give it.
      for (Distributions::Batch& batch : own.batches) {
        if (batch.model.available()) batch.model = targets[i].distribution;
      }
    }
    if (aim && output.classes() == 2 && schema_.info.has_probabilities) {
      targets[i].threshold =
          BestThreshold({predicted_[i].probabilities.data(), 2, 2}, actual(i), *aim);
    }
  }
}

Compared<RegressionScores> PredictionScorer::RegressionScoresOf(std::size_t target) const {
  const TargetPredictions& own = predicted_[target];
  const GroundTruth truth = actual(target);
  Compared<RegressionScores> scores{ScoreRegression(own.values, truth),
                                    ScoreRegression(baseline(target), truth)};
  if (const std::optional<double> power = schema_.targets[target].regression.power) {
    scores.model.deviance = MeanDeviance(*power, own.values, truth);
    scores.baseline.deviance = MeanDeviance(*power, baseline(target), truth);
  }
  if (own.distributions.available()) ScoreDistributions(own.distributions, truth, scores.model);
  return scores;
}

Evaluation PredictionScorer::Finish(const Source& source) const {
  if (weights_.empty()) Fail("{} has no rows with a target to score", source.name);
  Evaluation evaluation = WithDiagnostics(Evaluation{weights_.size()}, source.diagnostics);
  for (std::size_t i = 0; i < actual_.size(); ++i) {
    const TargetEncoder& target = schema_.targets[i];
    const GroundTruth actual{actual_[i], weights_};
    if (!target.Output().is_classification()) {
      evaluation.targets.emplace_back(RegressionScoresOf(i));
      continue;
    }
    if (std::ranges::max(actual.values) == TargetValues::kUnknownClass) {
      Fail(
          "{}: column {} has labels such as {}, but none of the model's classes, {}; spell them "
          "as in training",
          source.name, Quoted(target.column), Quoted(unknown_class_), QuotedList(target.classes));
    }
    const std::size_t classes = target.classes.size();
    const bool probable = schema_.info.has_probabilities;
    PredictedScores class_scores{ClassScoresIn(predicted_[i]).data(),
                                 classes,
                                 classes,
                                 probable,
                                 schema_.info.targets[i].threshold,
                                 {},
                                 schema_.info.targets[i].costs};
    // A threshold may have been set after the labels were chosen. Without one the labels stand,
    // since they may come from several models with thresholds of their own.
    if (!class_scores.threshold) class_scores.chosen = predicted_[i].labels;
    ClassScores scores = ScoreClasses(class_scores, actual);
    if (target.one_class) {
      evaluation.targets.emplace_back(OutlierScores{1 - scores.accuracy});
      continue;
    }
    const std::vector<float> shares(target.baseline.begin(), target.baseline.end());
    evaluation.targets.emplace_back(Compared<ClassScores>{
        std::move(scores),
        ScoreClasses({shares.data(), classes, 0, probable, {}, {}, class_scores.costs}, actual)});
  }
  AddDiagnostics(evaluation, skipped_.Notes());
  AddDiagnostics(evaluation, encoding_warnings_.ToDiagnostics());
  return evaluation;
}

void EvaluationSample::Add(const Table& table, const Rows& rows) {
  if (!whole_) return reservoir_.Add(table, rows.indices);
  kept_ = {table, rows};
}

std::pair<Table, Rows> EvaluationSample::Take(const std::string& weight) {
  if (!whole_) {
    kept_.first = reservoir_.ToTable();
    kept_.second = SkippedRows().WithWeight(kept_.first, weight);
  }
  return std::move(kept_);
}

void CopyCalibration(std::span<const TargetInfo> from, std::span<TargetInfo> to) {
  for (std::size_t i = 0; i < from.size(); ++i) {
    to[i].threshold = from[i].threshold;
    to[i].distribution = from[i].distribution;
  }
}

bool BeatsBaseline(const Evaluation& evaluation) {
  constexpr double kClearLead = 1.96;  // standard errors
  const Overloaded beats{
      [&](const Compared<ClassScores>& s) {
        return s.model.log_loss < s.baseline.log_loss ||
               s.model.balanced_accuracy > s.baseline.balanced_accuracy ||
               AucAboveChance(s.model, static_cast<double>(evaluation.rows)) > kClearLead;
      },
      [](const Compared<RegressionScores>& s) {
        return s.model.rmse < 0.995 * s.baseline.rmse ||
               s.model.deviance.value_or(0) < 0.995 * s.baseline.deviance.value_or(0);
      },
      [](const OutlierScores&) { return true; }};
  return std::ranges::all_of(evaluation.targets,
                             [&](const auto& target) { return std::visit(beats, target); });
}

}  // namespace lamella
