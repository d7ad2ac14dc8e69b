#include "lamella/selection/cross_validate.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <utility>

#include "base/bind.h"
#include "base/distributions.h"
#include "base/fail.h"
#include "base/random.h"
#include "base/strings.h"
#include "pipeline/api/answers.h"
#include "pipeline/model/scorer.h"
#include "pipeline/model/selection_metric.h"
#include "pipeline/train/checks/dependent_rows.h"
#include "pipeline/train/checks/leaks.h"
#include "pipeline/train/parallel_fits.h"
#include "pipeline/train/training.h"
#include "selection/folds.h"

namespace lamella {
namespace {

constexpr double kSignificance = 0.05;

// Returns the first, whose job stands for the whole.
const TrainOptions& Checked(std::span<const TrainOptions> contenders, const CvOptions& options) {
  if (contenders.empty()) Fail<UsageError>("name a learner to cross-validate");
  Validate(CvOptions(options).Declare());
  if (options.repeats > 1 &&
      (IsForward(options.folds) || options.folds.count == FoldOptions::kLeaveOneOut)) {
    Fail<UsageError>("--repeats deals the rows again at random, and these folds would be the same");
  }
  for (const TrainOptions& contender : contenders) {
    CheckFolds(options.folds, contender);
    if (!contender.checkpoint.empty() || !contender.resume.empty() ||
        std::holds_alternative<std::filesystem::path>(contender.validation)) {
      Fail<UsageError>(
          "cv makes its own splits and keeps no model, so it takes no --checkpoint, --resume or "
          "--validation FILE");
    }
    const Control none;
    if (!Job(contender, none).traits.IsSupervised()) {
      Fail<UsageError>("cv needs a target, which --one-class and --autoencode lack");
    }
  }
  return contenders[0];
}

// One contender on one fold.
struct Run {
  Predicted predicted;
  Evaluation evaluation;
  FitReport report;
  double seconds = 0;
};

class CrossValidation {
 public:
  CrossValidation(Job& job, const Table& table, std::span<const TrainOptions> contenders,
                  const CvOptions& options)
      : job_(job),
        contenders_(contenders),
        options_(options),
        data_(job, table, left_out_),
        targets_(WithBaselines(data_.targets, data_.values, data_.rows)),
        firsts_(contenders.size()) {
    for (const TrainOptions& contender : contenders) {
      const Job own(contender, job.pool.control());
      RequireLearnable(own, data_.targets);
      probabilities_ &= own.traits.probabilities;
    }
    for (std::int64_t repeat = 0; repeat < options.repeats; ++repeat) {
      const std::uint64_t seed = job.options.seed;
      repeats_.emplace_back(data_, options.folds,
                            repeat == 0 ? seed : Random(seed, Purpose::kSplit, repeat).Bits());
    }
    folds_ = repeats_[0].size();
    result_ = {table.source(), table.rows(), folds_, repeats_.size(), repeats_[0].method()};
    result_.metric = SelectionMetricFor(data_.rows).NameOfScore();
    if (folds_ == data_.rows.size() && options.metric && HigherIsBetter(*options.metric) &&
        options.metric != Metric::kAccuracy) {
      Fail<UsageError>("--metric {} means nothing on a fold of one row", result_.metric);
    }
  }

  CrossValidated Finish(OutputFile* output) {
    const std::size_t fits = folds_ * repeats_.size();
    std::vector<Run> runs(fits * contenders_.size());
    const std::size_t lanes = LanesFor(job_.pool, data_.table, data_.rows.size());
    std::atomic<std::size_t> begun = 0;
    ParallelFits(
        job_.pool, lanes, runs.size(),
        [&](std::size_t i, const Control& control) {
          std::optional<double> seconds = job_.TimeLeft();
          const std::size_t rounds = (runs.size() - begun++ + lanes - 1) / lanes;
          if (seconds) seconds = std::max(*seconds / static_cast<double>(rounds), 1e-3);
          runs[i] = RunOne(i / fits, i % fits, seconds, control);
        },
        [&] {
          return Progress{
              .fraction = static_cast<double>(begun) / static_cast<double>(runs.size() + lanes),
              .seconds = job_.clock.Seconds(),
              .stage = fmt::format("fit {}/{}", std::max<std::size_t>(begun, 1), runs.size())};
        });

    Rows scored{{}, data_.rows.weights};
    for (std::size_t fold = 0; fold < fits; ++fold) {
      for (const std::uint32_t row : SplitAt(fold).validation) {
        scored.indices.push_back(row);
        result_.scored.push_back({row, fold});
      }
    }
    std::vector<double> losses;
    losses.reserve(contenders_.size());
    for (std::size_t i = 0; i < contenders_.size(); ++i) {
      losses.push_back(Pool(i, std::span(runs).subspan(i * fits, fits), scored));
    }
    result_.best = std::ranges::min_element(losses) - losses.begin();
    Compare(runs, losses);
    Annotate();
    if (output != nullptr) Write(*output);
    return std::move(result_);
  }

 private:
  struct First {
    std::optional<Model> model;
    std::vector<std::string> notes;
    std::vector<std::string> doubts;
  };

  [[nodiscard]] Split SplitAt(std::size_t fold) const {
    return repeats_[fold / folds_][fold % folds_];
  }

  [[nodiscard]] SelectionMetric SelectionMetricFor(const Rows& rows) const {
    const std::optional<Metric> metric = options_.metric ? options_.metric : ImpliedMetric();
    return {targets_, data_.values, rows, probabilities_ && metric, metric};
  }

  // Learners are compared by what their threshold is for. Otherwise the judge takes accuracy, or
  // with a rare class the AUC, which a fold of one row does not have.
  [[nodiscard]] std::optional<Metric> ImpliedMetric() const {
    if (!probabilities_) return std::nullopt;
    if (folds_ == data_.rows.size()) {
      const bool rare = !targets_[0].classes.empty() && HasRareClass(targets_[0].baseline);
      return rare ? std::optional(Metric::kLogLoss) : std::nullopt;
    }
    const std::optional<Aim> aim = job_.options.threshold_for;
    if (!aim) return std::nullopt;
    return aim == Aim::kF1         ? Metric::kF1
           : aim == Aim::kAccuracy ? Metric::kAccuracy
                                   : Metric::kBalancedAccuracy;
  }

  Run RunOne(std::size_t contender, std::size_t fold, std::optional<double> seconds,
             const Control& control) try {
    TrainOptions options = contenders_[contender];
    options.time_limit = seconds;
    Job job(std::move(options), control);
    job.scores = false;
    const Split split = SplitAt(fold);
    const Trained trained = TrainOnRows(job, data_.Only(split.training));
    job.pool.StopIfCancelled();
    const ModelImpl& model = trained.model.impl();
    EncodingWarnings expected;
    Run run{model.Predict(data_.table, split.validation, job.pool, expected),
            {},
            trained.fit,
            job.clock.Seconds()};
    Scorer scorer(model);
    scorer.Add(data_.table, split.validation, run.predicted);
    run.evaluation = scorer.Finish(data_.table.source());
    run.evaluation.notes.clear();
    ScaleConfusion(run.evaluation, 0);
    if (fold == 0) firsts_[contender] = {trained.model, job.notes, job.doubts};
    return run;
  } catch (const Interrupted&) {
    throw;
  } catch (const UsageError&) {
    throw;
  } catch (const Error& error) {
    Fail("{}, fold {}: {}", contenders_[contender].learner, fold % folds_ + 1, error.what());
  }

  // A factor of 0 drops the matrices.
  static void ScaleConfusion(Evaluation& evaluation, double factor) {
    for (auto& target : evaluation.targets) {
      auto* classes = std::get_if<Compared<ClassScores>>(&target);
      if (classes == nullptr) continue;
      for (ClassScores* scores : {&classes->model, &classes->baseline}) {
        if (factor == 0) scores->confusion = {};
        for (std::vector<double>& row : scores->confusion) {
          for (double& cell : row) cell *= factor;
        }
      }
    }
  }

  // Adds the contender to the result, and returns its loss.
  double Pool(std::size_t index, std::span<Run> runs, const Rows& scored) {
    const std::string& learner = contenders_[index].learner;
    const bool namesakes = std::ranges::count(contenders_, learner, &TrainOptions::learner) > 1;
    Contender own{namesakes ? fmt::format("{} {}", learner, index + 1) : learner};
    std::size_t unfinished = 0;
    StopReason worst = StopReason::kEpochs;
    for (Run& run : runs) {
      AppendRows(own.predictions, run.predicted);
      own.folds.push_back(std::move(run.evaluation));
      own.seconds += run.seconds;
      unfinished += FellShort(run.report.stop) ? 1 : 0;
      worst = Worse(worst, run.report.stop);
    }
    if (unfinished > 0) {
      result_.doubts.push_back(fmt::format(
          "{} fell short in {} of {} (stop reason: {}), so it may be better than it seems",
          own.name, unfinished, Count(runs.size(), "fold"), Name(worst)));
    }

    // The folds' own baselines would be unfair: leaving a row out shifts each away from that row.
    const ModelInfo& first = firsts_[index].model->info();
    const ModelSchema all{
        .info = {.targets = data_.Describe(), .has_probabilities = first.has_probabilities},
        .targets = WithBaselines(data_.targets, data_.values, scored)};
    PredictionScorer scorer(all);
    scorer.Record(data_.table, scored, own.predictions);
    own.pooled = scorer.Finish(data_.table.source());
    own.pooled.rows /= repeats_.size();
    own.pooled.notes.clear();
    ScaleConfusion(own.pooled, 1 / static_cast<double>(repeats_.size()));
    own.targets = all.info.targets;

    const SelectionMetric judge = SelectionMetricFor(scored);
    const double loss = judge.Loss(own.predictions);
    own.score = judge.ScoreOf(loss);
    result_.contenders.push_back(std::move(own));
    return loss;
  }

  void Compare(std::span<const Run> runs, std::span<const double> losses) {
    const std::size_t fits = runs.size() / contenders_.size();
    if (contenders_.size() == 1) return;
    std::vector<std::vector<double>> differences(contenders_.size());
    double held_out = 0;
    double teaching = 0;
    for (std::size_t fold = 0; fold < fits; ++fold) {
      const Split split = SplitAt(fold);
      held_out += static_cast<double>(split.validation.size());
      teaching += static_cast<double>(split.training.size());
      const SelectionMetric judge = SelectionMetricFor(split.validation);
      const auto loss_of =
          [&](std::size_t contender) {  // the RMSE of one row would be its absolute error
            const double loss = judge.Loss(runs[contender * fits + fold].predicted);
            return judge.metric() == Metric::kRmse && folds_ == data_.rows.size() ? loss * loss
                                                                                  : loss;
          };
      for (std::size_t i = 0; i < differences.size(); ++i) {
        differences[i].push_back(loss_of(i) - loss_of(result_.best));
      }
    }
    for (std::size_t i = 0; i < differences.size(); ++i) {
      if (i == result_.best) continue;
      const double p_value = CorrectedPValue(differences[i], held_out / teaching);
      result_.comparisons.push_back(
          {i, losses[i] - losses[result_.best], p_value,
           p_value * static_cast<double>(differences.size() - 1) < kSignificance});
    }
  }

  [[nodiscard]] std::vector<std::string> LoneClasses() const {
    const Strata strata = data_.strata();
    std::vector<std::size_t> counts(strata.count);
    for (const std::size_t row : data_.rows) ++counts[strata.of(row)];
    std::vector<std::string> lone;
    for (std::size_t k = 0; k < data_.targets[0].classes.size(); ++k) {
      if (counts[k] == 1) lone.push_back(data_.targets[0].classes[k]);
    }
    if (lone.empty()) return {};
    return {
        fmt::format("a class of one row cannot be both learned and scored, which drags down the "
                    "log-loss, the AUC and the balanced accuracy: {}",
                    QuotedList(lone))};
  }

  // What training had to say comes from the first fold alone.
  void Annotate() {
    std::vector<std::string>& doubts = result_.doubts;
    Append(doubts, data_.Doubts());
    EncodingWarnings expected;
    const Preprocessor& first = firsts_[0].model->impl().Components()[0].model.preprocessor;
    const Inputs inputs = first.EncodeInputs(data_.table, data_.rows, job_.pool, expected);
    Append(doubts,
           Duplicates(first, HashRows(inputs, job_.pool), repeats_[0].sides(), inputs, job_.pool));
    if (!IsForward(options_.folds)) {
      Append(doubts, DependentRows(first, data_, data_.rows, job_.pool));
    }
    Append(doubts, LoneClasses());
    result_.notes = data_.table.source().notes;
    Append(result_.notes, left_out_.Notes());
    Append(result_.notes, doubts);
    Append(doubts, firsts_[0].doubts);
    for (const std::string& note : firsts_[0].notes) {
      result_.notes.push_back(std::ranges::count(doubts, note) > 0 ? note
                                                                   : "in the first fold, " + note);
    }
  }

  void Write(OutputFile& output) {
    constexpr std::size_t kUnscored = SIZE_MAX;
    const PredictOptions options{.keep = options_.keep, .verbatim = options_.verbatim};
    const ModelInfo& info = firsts_[0].model->info();
    const auto is_alike = [&](const First& first) {
      return first.model->info().has_probabilities == info.has_probabilities;
    };
    const bool alike = std::ranges::all_of(firsts_, is_alike);
    ModelInfo common{.targets = info.targets, .has_probabilities = alike && info.has_probabilities};
    const auto own_cells = [&](std::string learner, std::string repeat, std::string fold) {
      std::vector<std::string> cells;
      if (contenders_.size() > 1) cells.push_back(std::move(learner));
      if (repeats_.size() > 1) cells.push_back(std::move(repeat));
      cells.push_back(std::move(fold));
      return cells;
    };
    Answers answers(common, options);
    answers.WriteHeader(own_cells("learner", "repeat", "fold"));
    answers.KeepFrom(data_.table);
    const std::size_t each = result_.scored.size() / repeats_.size();
    for (std::size_t block = 0; block < contenders_.size() * repeats_.size(); ++block) {
      const Contender& contender = result_.contenders[block / repeats_.size()];
      const std::size_t repeat = block % repeats_.size();
      std::vector<std::size_t> places(data_.table.rows(), kUnscored);
      for (std::size_t i = repeat * each; i < (repeat + 1) * each; ++i) {
        places[result_.scored[i].row] = i;
      }
      const auto without_fold = own_cells(contender.name, std::to_string(repeat + 1), "");
      for (std::size_t row = 0; const std::size_t place : places) {
        answers.WriteSkippedAbove(data_.table, row, without_fold);
        const auto cells = own_cells(
            contender.name, std::to_string(repeat + 1),
            place == kUnscored ? "" : std::to_string(result_.scored[place].fold % folds_ + 1));
        if (place == kUnscored) {
          answers.WriteUnanswered(row++, cells);
        } else {
          answers.WriteRow(row++, cells, contender.predictions, place);
        }
      }
      answers.WriteSkippedAbove(data_.table, places.size(), without_fold);
      output.Write(answers.Take());
    }
    Append(result_.notes, answers.Notes());
  }

  Job& job_;
  std::span<const TrainOptions> contenders_;
  const CvOptions& options_;
  LeftOut left_out_;
  const Labelled data_;
  const std::vector<TargetEncoder> targets_;  // with the class shares of all the rows
  bool probabilities_ = true;                 // whether all give them
  std::vector<Folds> repeats_;
  std::size_t folds_ = 0;
  std::vector<First> firsts_;  // what each contender made of the first fold
  CrossValidated result_;
};

}  // namespace

CrossValidated CrossValidate(const std::filesystem::path& data,
                             std::span<const TrainOptions> contenders, const CvOptions& options,
                             OutputFile* output, const Control& control) {
  if (output == nullptr && !options.keep.empty()) {
    Fail<UsageError>("--keep goes with -o, which writes the predictions");
  }
  Job job(Checked(contenders, options), control);
  const Table table = ReadForFolds(job, data, options.folds, options.keep);
  return CrossValidation(job, table, contenders, options).Finish(output);
}

CrossValidated CrossValidate(const Table& table, std::span<const TrainOptions> contenders,
                             const CvOptions& options, const Control& control) {
  Job job(Checked(contenders, options), control);
  return CrossValidation(job, table, contenders, options).Finish(nullptr);
}

}  // namespace lamella
