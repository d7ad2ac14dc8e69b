#include "lamella/selection/tune.h"

#include <algorithm>
#include <utility>

#include "base/append.h"
#include "base/diagnostics.h"
#include "base/strings.h"
#include "pipeline/model/scorer.h"
#include "pipeline/train/checks/leaks.h"
#include "pipeline/train/decision_rule.h"
#include "pipeline/train/fit_and_score.h"
#include "selection/final_fits.h"
#include "selection/folds.h"
#include "selection/journal.h"
#include "selection/search.h"

namespace lamella {
namespace {

// The plan by which the data is read and checked: that of the first family, with the user's
// validation file.
TrainPlan PlanForData(const Family& first, const TrainOptions& training) {
  TrainOptions options = first.plan.options();
  options.validation = training.validation;
  options.validation_labels = training.validation_labels;
  options.group = training.group;
  if (HasDecisionRule(options)) options.settings.merge(Settings(first.space.for_probabilities));
  return TrainPlan(std::move(options));
}

// The rows that give the final score: by default a fifth, and at most 10,000.
Split SetAside(const TrainPlan& plan, const Dataset& data, const FoldOptions& folds) {
  const std::size_t rows = data.rows.size();
  return SplitterFor(data, folds, plan.seed())
      .HoldOut(plan.HoldOutSize(rows, std::min<std::size_t>(rows / 5, 10'000)));
}

// One call of Tune. Its steps are declared in the order in which they run.
class Tuner {
 public:
  Tuner(const TrainPlan& plan, RunContext& context, const Table& table,
        std::vector<Family> families, const TrainOptions& training, const TuneOptions& options)
      : plan_(plan),
        context_(context),
        training_(training),
        options_(options),
        data_(Dataset::Load(plan, table, context.diagnostics)),
        split_(SetAside(plan, data_, options.folds)),
        searched_(data_.Subset(split_.training)),
        study_(context, searched_, SuitedToTargets(std::move(families), data_, training, options),
               options),
        costs_(study_, data_.rows.size()),
        journal_(study_, training, options) {
    study_.on_update = [this] { journal_.WriteIfDue(); };
  }

  Tuned Run() {
    CheckSplit();
    bool interrupted = false;
    try {
      Search();
      FitAndValidate();
    } catch (const Interrupted&) {
      journal_.Write(&blend_);
      if (!model_ && !study_.best) throw;
      interrupted = true;
    }
    if (validation_ && !BeatsBaseline(*validation_)) {
      context_.diagnostics.push_back(Note(
          "no-better-than-baseline",
          "the model is no better than its baseline; the columns may say little about the target"));
    }
    const Source& source = data_.table.source();
    Tuned tuned{
        model_ ? *model_ : *study_.best, source,    data_.table.rows(), Summary(),
        std::move(validation_),          refitted_, interrupted,        context_.clock.Seconds()};
    AddDiagnostics(tuned, source.diagnostics);
    AddDiagnostics(tuned, context_.diagnostics);
    return tuned;
  }

 private:
  // Warns of what would inflate the scores. It also reads any validation file, so that an error in
  // that file shows before the long search.
  void CheckSplit() {
    ThreadPool& pool = context_.pool;
    const Preprocessor encoders = FitPreprocessing(plan_, data_, searched_.rows, pool).encoders;
    if (!IsForward(options_.folds)) {
      Append(context_.diagnostics, CheckDependentRows(encoders, data_, data_.rows, pool));
    }
    if (const auto reader =
            plan_.OpenValidationFile(encoders, data_.table.source(), context_.diagnostics)) {
      file_ = reader->ReadAll(pool);
    }
    if (split_.validation.size() == 0 && !file_) return;
    const Inputs training =
        encoders.EncodeInputs(data_.table, searched_.rows, pool, EncodingWarnings::Discard());
    const Inputs validation = encoders.EncodeInputs(file_ ? *file_ : data_.table,
                                                    file_ ? Rows::AllOf(*file_) : split_.validation,
                                                    pool, EncodingWarnings::Discard());
    Append(context_.diagnostics, CheckDuplicates(encoders, training, &validation, {}, pool));
  }

  void Search() {
    const double for_final_fits = kShareForFinalFits * *context_.TimeLeft();
    const std::size_t folds =
        (options_.IsFinite() ? SearchGrid : SearchRanges)(study_, costs_, options_.drops);
    blend_ = BlendOf(study_, folds, costs_, std::min(for_final_fits, 0.9 * *context_.TimeLeft()));
    const std::vector<TrialState>& trials = study_.trials;
    const std::size_t untried = std::ranges::count_if(
        trials, [](const TrialState& trial) { return trial.folds_done() == 0 && !trial.failed(); });
    if (blend_.parts.empty()) {
      const auto usable = std::ranges::find_if(trials, [](const TrialState& trial) {
        return !trial.failed() || trial.failure == kTooSlow;
      });
      if (usable == trials.end()) std::rethrow_exception(study_.first_error);
      blend_ = {{{static_cast<std::size_t>(usable - trials.begin()), 1}}};
      WarnOfTime("no trial ended in time, so the model has the options of the first");
    } else if (trials[0].results[0] && trials[0].results[0]->truncated) {
      WarnOfTime("even the fit with the defaults was cut short, so there was little search");
    } else if (options_.IsFinite() && (untried > 0 || folds < study_.folds())) {
      WarnOfTime(
          fmt::format("time ran out with {} of the grid untried, and the others compared on {}",
                      Count(untried, "cell"), Count(folds, "fold")));
    }
    // A draw from a range is expected to fail now and then, but the user asked for each grid cell.
    const std::size_t failed = std::ranges::count_if(trials, &TrialState::failed);
    if (failed > 0 && options_.IsFinite()) {
      context_.diagnostics.push_back(
          Warning("failed-trials", "{} of the grid failed; the first: {}", Count(failed, "cell"),
                  std::ranges::find_if(trials, &TrialState::failed)->failure));
    }
    journal_.Write(&blend_);
  }

  void WarnOfTime(const std::string& what) {
    context_.diagnostics.push_back(Warning("search-out-of-time", "{}; raise --time-limit", what));
  }

  void FitAndValidate() {
    FinalFits fits(study_, blend_, costs_, training_.threshold_for);
    if (split_.validation.size() > 0) {
      model_ = fits.FitForValidation();
      validation_ = ScoreRows(model_->impl(), data_.table, split_.validation, context_.pool);
    }
    model_ = fits.FitAll(data_, !options_.IsFinite());
    refitted_ = split_.validation.size() > 0 && fits.complete();
    if (file_) ScoreFile();
  }

  void ScoreFile() try {
    Scorer scorer(model_->impl());
    scorer.Add(*file_, training_.weight, context_.pool);
    validation_ = scorer.Finish(file_->source());
    Append(context_.diagnostics, TakeDiagnostics(*validation_));
  } catch (const Interrupted&) {
    throw;
  } catch (const Error& error) {
    throw Unfinished(error.message(), model_);
  }

  [[nodiscard]] Searched Summary() const {
    const SelectionMetric& metric = study_.metric(0);
    Searched search{metric.NameOfScore(), study_.method(), searched_.rows.size(), blend_.folds,
                    TrialsOf(study_, blend_)};
    if (blend_.folds == 0) return search;
    search.score = metric.ScoreOf(blend_.loss);
    if (const TrialState& first = study_.trials[0];
        first.settings.empty() && first.folds_done() >= blend_.folds) {
      const Predicted predicted = Study::PredictionsOf(first, blend_.folds);
      search.default_score =
          metric.ScoreOf(study_.MetricFor(study_.RowsOf(blend_.folds)).Loss(predicted));
    }
    return search;
  }

  const TrainPlan& plan_;
  RunContext& context_;
  const TrainOptions& training_;
  const TuneOptions& options_;
  const Dataset data_;
  const Split split_;       // the search never sees these validation rows
  const Dataset searched_;  // the training rows of that split
  Study study_;
  const CostModel costs_;
  Journal journal_;
  Blend blend_;
  std::optional<Model> model_;  // first the fit for validation, and then the final one
  std::optional<Table> file_;   // the contents of --validation FILE
  std::optional<Evaluation> validation_;
  bool refitted_ = false;
};

}  // namespace

Tuned Tune(const std::filesystem::path& data, const TrainOptions& training,
           const TuneOptions& options, const Control& control) {
  std::vector<Family> families = FamiliesFor(training, options);
  const TrainPlan plan = PlanForData(families[0], training);
  RunContext context(control, training.time_limit);
  const Table table = ReadForFolds(plan, data, options.folds, context.pool);
  return Tuner(plan, context, table, std::move(families), training, options).Run();
}

Tuned Tune(const Table& table, const TrainOptions& training, const TuneOptions& options,
           const Control& control) {
  std::vector<Family> families = FamiliesFor(training, options);
  const TrainPlan plan = PlanForData(families[0], training);
  RunContext context(control, training.time_limit);
  return Tuner(plan, context, table, std::move(families), training, options).Run();
}

}  // namespace lamella
