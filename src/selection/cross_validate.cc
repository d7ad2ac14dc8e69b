#include "lamella/selection/cross_validate.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "base/append.h"
#include "base/bind.h"
#include "base/distributions.h"
#include "base/fail.h"
#include "base/random.h"
#include "base/strings.h"
#include "pipeline/api/prediction_writer.h"
#include "pipeline/model/scorer.h"
#include "pipeline/train/checks/leaks.h"
#include "pipeline/train/fit_and_score.h"
#include "pipeline/train/parallel_fits.h"
#include "selection/folds.h"

namespace lamella {
namespace {

// A learner that holds out no rows has no distributions. If they are to be ranked, it holds some
// out to calibrate them.
TrainOptions WithCalibrationRows(TrainOptions contender, std::optional<Metric> metric) {
  constexpr double kFraction = 0.2;
  if ((metric == Metric::kCrps || metric == Metric::kLogLikelihood) &&
      std::holds_alternative<std::monostate>(contender.validation) &&
      TrainPlan(contender).traits().validation == ValidationUse::kUnused) {
    contender.validation = kFraction;
  }
  return contender;
}

// Checks the options, and returns a plan for each contender.
std::vector<TrainPlan> PlansFor(std::span<const TrainOptions> contenders,
                                const CvOptions& options) {
  RefuseIf(contenders.empty(), "name a learner to cross-validate");
  Validate(CvOptions(options).Declare());
  RefuseIf(options.repeats > 1 &&
               (IsForward(options.folds) || options.folds.count == FoldOptions::kLeaveOneOut),
           "--repeats splits the rows again at random, and these folds would be the same");
  std::vector<TrainPlan> plans;
  for (const TrainOptions& contender : contenders) {
    CheckFolds(options.folds, contender);
    RefuseIf(!contender.checkpoint.empty() || !contender.resume.empty() ||
                 std::holds_alternative<std::filesystem::path>(contender.validation),
             "cv makes its own splits and keeps no model, so it takes no --checkpoint, --resume or "
             "--validation FILE");
    plans.push_back(TrainPlan(WithCalibrationRows(contender, options.metric)).ForInnerFit());
    RefuseIf(!plans.back().traits().IsSupervised(),
             "cv needs a target, which --one-class and --autoencode lack");
  }
  return plans;
}

// The confusion matrices of the model and the baseline, for every target with classes.
std::vector<std::vector<std::vector<double>>*> ConfusionMatricesOf(Evaluation& evaluation) {
  std::vector<std::vector<std::vector<double>>*> matrices;
  for (auto& target : evaluation.targets) {
    if (auto* classes = std::get_if<Compared<ClassScores>>(&target)) {
      Append(matrices, {&classes->model.confusion, &classes->baseline.confusion});
    }
  }
  return matrices;
}

Evaluation ScorePredictions(const ModelSchema& schema, const Table& table, const Rows& rows,
                            const Predicted& predicted) {
  PredictionScorer scorer(schema);
  scorer.Record(table, rows, predicted);
  return ScoresOf(scorer, table.source());
}

// The outcome of one contender on one fold.
struct FoldRun {
  Rows validation;
  std::size_t training_rows = 0;
  Predicted predicted;  // for the validation rows
  Evaluation evaluation;
  StopReason stop = StopReason::kEpochs;
  double seconds = 0;
};

// One call of CrossValidate. Folds are counted through all the repeats.
class CrossValidator {
 public:
  CrossValidator(std::span<const TrainPlan> plans, RunContext& context, const Table& table,
                 const CvOptions& options)
      : plans_(plans),
        context_(context),
        options_(options),
        data_(Dataset::Load(plans[0], table, context.diagnostics)),
        targets_(WithBaselines(data_.targets, data_.values, data_.rows)),
        first_fits_(plans.size()),
        result_{table.source(), table.rows()} {
    for (const TrainPlan& plan : plans) {
      plan.RequireLearnable(data_.targets);
      probabilities_ &= plan.traits().probabilities;
    }
    const std::uint64_t seed = plans[0].seed();
    for (std::int64_t repeat = 0; repeat < options.repeats; ++repeat) {
      DescribedFolds made = MakeFolds(
          data_, options.folds, repeat == 0 ? seed : Random(seed, Purpose::kSplit, repeat).Bits());
      if (repeat == 0) result_.method = made.method;
      repeats_.push_back(std::move(made.folds));
    }
    result_.folds = repeats_[0].count;
    result_.repeats = repeats_.size();
    result_.metric = MetricFor(data_.rows).NameOfScore();
    if (HasFoldsOfOneRow() && options.metric && !IsMeanOverRows(*options.metric)) {
      Fail<UsageError>("--metric {} means nothing on a fold of one row", result_.metric);
    }
  }

  CrossValidated Run(OutputFile* output) {
    RunAllFolds();
    Rows scored{{}, data_.rows.weights};
    for (std::size_t fold = 0; const FoldRun& run : runs_[0]) {
      Append(scored.indices, run.validation.indices);
      for (const std::size_t row : run.validation) result_.scored.push_back({row, fold});
      ++fold;
    }
    std::vector<double> losses(plans_.size());
    for (std::size_t i = 0; i < losses.size(); ++i) losses[i] = AddContender(i, scored);
    result_.best = std::ranges::min_element(losses) - losses.begin();
    if (plans_.size() > 1) CompareWithBest(losses);
    CheckSplit();
    AddDiagnostics(result_, data_.table.source().diagnostics);
    AddDiagnostics(result_, context_.diagnostics);
    // Every fold has much the same to say, so only the first is reported.
    for (Diagnostic diagnostic : first_fits_[0]->diagnostics) {
      if (diagnostic.severity == Severity::kNote) {
        diagnostic.message = Message("in the first fold, ") + diagnostic.message;
      }
      AddDiagnostic(result_, std::move(diagnostic));
    }
    if (output != nullptr) WritePredictions(*output);
    return std::move(result_);
  }

 private:
  [[nodiscard]] bool HasFoldsOfOneRow() const { return result_.folds == data_.rows.size(); }

  [[nodiscard]] SelectionMetric MetricFor(const Rows& rows) const {
    const std::optional<Metric> metric = options_.metric ? options_.metric : ImpliedMetric();
    return {targets_, data_.values, rows, probabilities_ && metric, metric};
  }

  // Learners are compared by the metric that their options ask for. Without one,
  // SelectionMetric takes accuracy, or the AUC if a class is rare. A fold of one row has no AUC, so
  // the log-loss takes its place.
  [[nodiscard]] std::optional<Metric> ImpliedMetric() const {
    if (const std::optional<Metric> asked = MetricAskedFor(targets_)) return asked;
    if (!probabilities_) return std::nullopt;
    if (HasFoldsOfOneRow()) {
      const bool rare = !targets_[0].classes.empty() && HasRareClass(targets_[0].baseline);
      return rare ? std::optional(Metric::kLogLoss) : std::nullopt;
    }
    const std::optional<Aim> aim = plans_[0].options().threshold_for;
    if (!aim) return std::nullopt;
    return aim == Aim::kF1         ? Metric::kF1
           : aim == Aim::kAccuracy ? Metric::kAccuracy
                                   : Metric::kBalancedAccuracy;
  }

  // Each fit gets an equal share of the time that is left when it begins.
  void RunAllFolds() {
    const std::size_t folds = result_.folds * repeats_.size();
    const std::size_t fits = folds * plans_.size();
    runs_.assign(plans_.size(), std::vector<FoldRun>(folds));
    const std::size_t workers = LanesFor(context_.pool, data_.table, data_.rows.size());
    std::atomic<std::size_t> begun = 0;
    ParallelFits(
        context_.pool, workers, fits,
        [&](std::size_t i, const Control& control) {
          std::optional<double> seconds = context_.TimeLeft();
          const std::size_t rounds = (fits - begun++ + workers - 1) / workers;
          if (seconds) *seconds /= static_cast<double>(rounds);
          runs_[i / folds][i % folds] = RunFold(i / folds, i % folds, seconds, control);
        },
        [&] {
          return Progress{
              .fraction = static_cast<double>(begun) / static_cast<double>(fits + workers),
              .seconds = context_.clock.Seconds(),
              .stage = fmt::format("fit {}/{}", std::max<std::size_t>(begun, 1), fits)};
        });
  }

  FoldRun RunFold(std::size_t contender, std::size_t fold, std::optional<double> seconds,
                  const Control& control) try {
    const Stopwatch clock;
    Split split = repeats_[fold / result_.folds][fold % result_.folds];
    FoldRun run{std::move(split.validation), split.training.size()};
    Trained trained =
        InnerFit(plans_[contender], data_.Subset(std::move(split.training)), seconds, control);
    const ModelImpl& model = trained.model.impl();
    ThreadPool pool(control);
    run.predicted = model.PredictQuietly(data_.table, run.validation, pool);
    run.stop = trained.fit.stop;
    run.seconds = clock.Seconds();
    run.evaluation = ScorePredictions(model.schema(), data_.table, run.validation, run.predicted);
    for (auto* matrix : ConfusionMatricesOf(run.evaluation)) *matrix = {};
    if (fold == 0) first_fits_[contender] = std::move(trained);
    return run;
  } catch (const Interrupted&) {
    throw;
  } catch (const UsageError&) {
    throw;
  } catch (const Error& error) {
    Fail("{}, fold {}: {}", plans_[contender].options().learner, fold % result_.folds + 1, error);
  }

  // Pools a contender's folds into the result, and returns its loss on all the `scored` rows.
  double AddContender(std::size_t index, const Rows& scored) {
    const auto learner_of = [](const TrainPlan& plan) { return plan.options().learner; };
    const std::string learner = learner_of(plans_[index]);
    const bool ambiguous = std::ranges::count(plans_, learner, learner_of) > 1;
    Contender own{ambiguous ? fmt::format("{} {}", learner, index + 1) : learner,
                  data_.DescribeTargets()};
    std::size_t unfinished = 0;
    StopReason worst = StopReason::kEpochs;
    for (FoldRun& run : runs_[index]) {
      AppendRows(own.predictions, run.predicted);
      own.folds.push_back(std::move(run.evaluation));
      own.seconds += run.seconds;
      unfinished += FellShort(run.stop) ? 1 : 0;
      worst = Worse(worst, run.stop);
    }
    if (unfinished > 0) {
      context_.diagnostics.push_back(
          Warning("unfinished-fit",
                  "{} fell short in {} of {} (stop reason: {}), so it may be better than it seems",
                  own.name, unfinished, Count(own.folds.size(), "fold"), Name(worst)));
    }

    // The baseline is fitted on all the scored rows. Each fold's own baseline would look too poor,
    // because leaving a row out moves the mean away from that row.
    const ModelSchema pooled{
        .info = {.targets = own.targets,
                 .has_probabilities = first_fits_[index]->model.info().has_probabilities},
        .targets = WithBaselines(data_.targets, data_.values, scored)};
    own.pooled = ScorePredictions(pooled, data_.table, scored, own.predictions);
    own.pooled.rows /= repeats_.size();
    for (auto* matrix : ConfusionMatricesOf(own.pooled)) {
      for (std::vector<double>& row : *matrix) {
        for (double& cell : row) cell *= 1 / static_cast<double>(repeats_.size());
      }
    }

    const SelectionMetric metric = MetricFor(scored);
    const double loss = metric.Loss(own.predictions);
    own.score = metric.ScoreOf(loss);
    result_.contenders.push_back(std::move(own));
    return loss;
  }

  // Tests the best contender against each other one, with Bonferroni's correction.
  void CompareWithBest(std::span<const double> losses) {
    constexpr double kSignificance = 0.05;
    std::vector<std::vector<double>> differences(plans_.size());
    double validation_rows = 0;
    double training_rows = 0;
    for (std::size_t fold = 0; fold < runs_[0].size(); ++fold) {
      validation_rows += static_cast<double>(runs_[0][fold].validation.size());
      training_rows += static_cast<double>(runs_[0][fold].training_rows);
      const SelectionMetric metric = MetricFor(runs_[0][fold].validation);
      // The RMSE of one row is its absolute error, so it is squared to rank as the pooled RMSE
      // does.
      const bool squares = metric.metric() == Metric::kRmse && HasFoldsOfOneRow();
      const auto loss_of = [&](std::size_t contender) {
        const double loss = metric.Loss(runs_[contender][fold].predicted);
        return squares ? loss * loss : loss;
      };
      for (std::size_t i = 0; i < differences.size(); ++i) {
        differences[i].push_back(loss_of(i) - loss_of(result_.best));
      }
    }
    for (std::size_t i = 0; i < differences.size(); ++i) {
      if (i == result_.best) continue;
      const double p_value = CorrectedPValue(differences[i], validation_rows / training_rows);
      result_.comparisons.push_back(
          {i, losses[i] - losses[result_.best], p_value,
           p_value * static_cast<double>(differences.size() - 1) < kSignificance});
    }
  }

  // Warns of whatever makes the folds' scores misleading.
  void CheckSplit() {
    ThreadPool& pool = context_.pool;
    const Preprocessor& encoders = first_fits_[0]->model.impl().Components()[0].model.preprocessor;
    const Inputs inputs =
        encoders.EncodeInputs(data_.table, data_.rows, pool, EncodingWarnings::Discard());
    Append(context_.diagnostics,
           CheckDuplicates(encoders, inputs, nullptr, repeats_[0].numbers, pool));
    if (!IsForward(options_.folds)) {
      Append(context_.diagnostics, CheckDependentRows(encoders, data_, data_.rows, pool));
    }

    const Strata strata = data_.strata();
    std::vector<std::size_t> counts(strata.count);
    for (const std::size_t row : data_.rows) ++counts[strata.of(row)];
    std::vector<std::string> singletons;
    for (std::size_t k = 0; k < data_.targets[0].classes.size(); ++k) {
      if (counts[k] == 1) singletons.push_back(data_.targets[0].classes[k]);
    }
    if (singletons.empty()) return;
    context_.diagnostics.push_back(
        Warning("singleton-class",
                "a class of one row cannot be both learned and scored, which drags down the "
                "log-loss, the AUC and the balanced accuracy: {}",
                QuotedList(singletons)));
  }

  // Writes a block of CSV rows for each contender and repeat, in line with the rows of the data.
  void WritePredictions(OutputFile& output) {
    constexpr std::size_t kUnscored = SIZE_MAX;
    const PredictOptions options{.keep = options_.keep, .verbatim = options_.verbatim};
    const bool probabilities = std::ranges::all_of(
        first_fits_, [](const auto& fit) { return fit->model.info().has_probabilities; });
    const ModelInfo common{.targets = first_fits_[0]->model.info().targets,
                           .has_probabilities = probabilities};
    const auto own_cells = [&](std::string learner, std::string repeat, std::string fold) {
      std::vector<std::string> cells;
      if (plans_.size() > 1) cells.push_back(std::move(learner));
      if (repeats_.size() > 1) cells.push_back(std::move(repeat));
      cells.push_back(std::move(fold));
      return cells;
    };
    PredictionWriter writer(common, options);
    writer.WriteHeader(own_cells("learner", "repeat", "fold"));
    writer.KeepFrom(data_.table);
    const std::size_t each = result_.scored.size() / repeats_.size();
    for (std::size_t block = 0; block < plans_.size() * repeats_.size(); ++block) {
      const Contender& contender = result_.contenders[block / repeats_.size()];
      const std::size_t repeat = block % repeats_.size();
      std::vector<std::size_t> places(data_.table.rows(), kUnscored);  // among the predictions
      for (std::size_t i = repeat * each; i < (repeat + 1) * each; ++i) {
        places[result_.scored[i].row] = i;
      }
      const auto without_fold = own_cells(contender.name, std::to_string(repeat + 1), "");
      for (std::size_t row = 0; const std::size_t place : places) {
        writer.WriteSkippedAbove(data_.table, row, without_fold);
        if (place == kUnscored) {
          writer.WriteUnpredicted(row++, without_fold);
          continue;
        }
        std::vector<std::string> cells = without_fold;
        cells.back() = std::to_string(result_.scored[place].fold % result_.folds + 1);
        writer.WriteRow(row++, cells, contender.predictions, place);
      }
      writer.WriteSkippedAbove(data_.table, places.size(), without_fold);
      output.Write(writer.Take());
    }
    AddDiagnostics(result_, writer.Notes());
  }

  std::span<const TrainPlan> plans_;
  RunContext& context_;
  const CvOptions& options_;
  const Dataset data_;
  const std::vector<TargetEncoder> targets_;  // with the class frequencies of all the rows
  bool probabilities_ = true;                 // whether every contender predicts probabilities
  std::vector<Folds> repeats_;
  std::vector<std::vector<FoldRun>> runs_;          // by contender and then by fold
  std::vector<std::optional<Trained>> first_fits_;  // each contender's fit for the first fold
  CrossValidated result_;
};

}  // namespace

CrossValidated CrossValidate(const std::filesystem::path& data,
                             std::span<const TrainOptions> contenders, const CvOptions& options,
                             OutputFile* output, const Control& control) {
  RefuseIf(output == nullptr && !options.keep.empty(),
           "--keep goes with -o, which writes the predictions");
  const std::vector<TrainPlan> plans = PlansFor(contenders, options);
  RunContext context(control, contenders[0].time_limit);
  const Table table = ReadForFolds(plans[0], data, options.folds, context.pool, options.keep);
  return CrossValidator(plans, context, table, options).Run(output);
}

CrossValidated CrossValidate(const Table& table, std::span<const TrainOptions> contenders,
                             const CvOptions& options, const Control& control) {
  const std::vector<TrainPlan> plans = PlansFor(contenders, options);
  RunContext context(control, contenders[0].time_limit);
  return CrossValidator(plans, context, table, options).Run(nullptr);
}

}  // namespace lamella
