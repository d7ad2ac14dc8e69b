#include "lamella/pipeline/train.h"

#include <algorithm>
#include <cmath>
#include <typeinfo>
#include <utility>

#include "base/fail.h"
#include "base/stopwatch.h"
#include "base/strings.h"
#include "pipeline/fitting.h"
#include "pipeline/scorer.h"
#include "pipeline/stream.h"

namespace lamella {
namespace {

constexpr std::size_t kFewestRowsToSplit = 30;
constexpr std::size_t kMostTrainingRowsScored = 20'000;
constexpr std::size_t kFewestRowsScored = 128;

std::size_t RowsToHoldOut(const TrainOptions& options, std::size_t rows) {
  if (const double* fraction = std::get_if<double>(&options.validation)) {
    return std::lround(*fraction * static_cast<double>(rows));
  }
  if (rows < kFewestRowsToSplit) return 0;
  return std::max(rows / 10, std::min<std::size_t>(rows / 5, 200));
}

// From a table to a scored model. Its steps come in the order in which they are declared.
class Training {
 public:
  explicit Training(Job& job) : job_(job), options_(job.options), notes_(job.notes) {}

  Trained Run(const Table& table, LeftOut left_out = {}) {
    if (job_.from() != nullptr) job_.from()->RequireInputs(table.source());
    const Labelled data(job_, table, left_out);
    job_.doubts = data.Doubts();
    Append(notes_, job_.doubts);
    if (options_.threshold_for &&
        std::ranges::none_of(
            data.targets, [](const TargetEncoder& target) { return target.classes.size() == 2; })) {
      Fail<UsageError>("--threshold-for needs a target with two classes");
    }
    Append(notes_, left_out.Notes());
    const bool by_folds = job_.needs.folds &&
                          std::holds_alternative<std::monostate>(options_.validation) &&
                          data.rows.size() >= kFewestRowsToSplit;
    Split split = by_folds ? Split() : HoldOut(data);
    const bool refits = !job_.needs.held_out_rows && split.validation.size() > 0;

    Fitting first(job_, data, by_folds ? data.rows : split.training);
    const std::optional<Table> other =
        ReadValidationFile(*first.model(), table.source(), split.validation);
    const Table& held_out = other ? *other : table;
    first.Learn(held_out, split.validation, by_folds);
    Trained trained{.model = Model(first.model()),
                    .source = table.source(),
                    .rows = table.rows(),
                    .fit = first.report(),
                    .progressive = first.progressive(),
                    .support = first.support()};
    Append(job_.doubts, first.doubts());
    std::vector<std::string> fit_notes = first.notes();
    try {
      if (trained.fit.stop != StopReason::kInterrupted) {
        if (first.out_of_fold().rows.empty()) {
          if (by_folds) {
            split.training = data.rows;
            notes_.push_back(fmt::format("held nothing out, since there are too few {}",
                                         data.groups ? "groups" : "rows of each class"));
          }
          Score(*first.model(), held_out, split, trained);
        } else {
          ScoreOutOfFold(first, data, trained);
        }
        if (refits) Refit(Fitting(job_, data, data.rows), table, trained, fit_notes);
      }
    } catch (const Interrupted&) {
      trained.fit.stop = StopReason::kInterrupted;
    }
    Append(notes_, fit_notes);
    return trained;
  }

 private:
  Split HoldOut(const Labelled& data) {
    const Rows& rows = data.rows;
    const double* fraction = std::get_if<double>(&options_.validation);
    const bool asked = fraction != nullptr ? *fraction > 0 : job_.needs.held_out_rows;
    if (!asked || job_.ValidationFile() != nullptr) return {rows, {}};
    const std::size_t wanted = RowsToHoldOut(options_, rows.size());
    const auto& groups = data.groups;
    Split split = groups ? SplitGroups(rows, wanted, data.strata(), *groups, options_.seed)
                         : SplitRows(rows, wanted, data.strata(), options_.seed);
    if (split.validation.size() == 0) {
      notes_.push_back(fmt::format("held nothing out, since there are too few {}",
                                   groups && wanted > 0 ? "groups" : "rows"));
    }
    return split;
  }

  std::optional<Table> ReadValidationFile(const ModelParts& model, const Source& training,
                                          Rows& rows) {
    const std::unique_ptr<Reader> reader = job_.OpenValidationFile(model, training);
    if (!reader) return std::nullopt;
    Table table = reader->ReadAll(job_.team);
    LeftOut left_out;
    rows = left_out.WithWeight(table, options_.weight);
    left_out.RemoveGaps(table, ReadTargets(table, model.targets, {}), rows);
    if (rows.size() == 0) Fail("{} has no rows with a target", table.source().name);
    Append(notes_, table.source().notes);
    Append(notes_, left_out.Notes());
    return table;
  }

  void ScoreOutOfFold(const Fitting& fitting, const Labelled& data, Trained& trained) {
    Rows rows{fitting.out_of_fold().rows, data.rows.weights};
    for (std::uint32_t& row : rows.indices) row = data.rows.indices[row];
    ModelParts& model = *fitting.model();
    Scorer scorer(model);
    scorer.Add(data.table, rows, model.Decode(fitting.out_of_fold().outputs, data.table, rows));
    scorer.Calibrate(options_.threshold_for, model.info.targets);
    trained.validation = scorer.Finish(data.table.source());
    trained.validation->notes.clear();
    trained.out_of_fold = true;
  }

  void Score(ModelParts& model, const Table& table, const Split& split, Trained& trained) {
    const bool validated = split.validation.size() > 0;
    if (!validated && !options_.scores_training) return;
    const auto score = [&](const Rows& rows) {
      Scorer scorer(model);
      scorer.Add(table, rows, job_.team);
      if (validated) scorer.Calibrate(options_.threshold_for, model.info.targets);
      return scorer.Finish(table.source());
    };
    std::size_t most = kMostTrainingRowsScored;
    if (!validated &&
        trained.fit.stop == StopReason::kTimeLimit) {  // as many as take half a second
      const Stopwatch trial;
      score(split.training.Sample(kFewestRowsScored));
      most = kFewestRowsScored *
             static_cast<std::size_t>(std::clamp(0.5 / trial.Seconds(), 1.0, 16.0));
    }
    Evaluation evaluation = score(validated ? split.validation : split.training.Sample(most));
    evaluation.notes.clear();  // encoding these rows for the fit has given them all
    (validated ? trained.validation : trained.training) = std::move(evaluation);
  }

  // A fit that is cut short does not replace the one that was scored.
  void Refit(Fitting second, const Table& table, Trained& trained,
             std::vector<std::string>& fit_notes) {
    const bool in_time = trained.fit.stop != StopReason::kTimeLimit;
    if (in_time) second.Learn(table, {});
    if (second.report().stop == StopReason::kInterrupted) throw Interrupted();
    if (!in_time || second.report().stop == StopReason::kTimeLimit) {
      fit_notes.emplace_back("had no time to fit again, so the model lacks the validation rows");
      return;
    }
    for (std::size_t i = 0; const TargetInfo& scored : trained.model.info().targets) {
      second.model()->info.targets[i].threshold = scored.threshold;
      second.model()->info.targets[i++].errors = scored.errors;
    }
    trained.model = Model(second.model());
    trained.fit = second.report();
    trained.progressive = second.progressive();
    trained.support = second.support();
    trained.refitted = true;
    fit_notes = second.notes();
  }

  Job& job_;
  const TrainOptions& options_;
  std::vector<std::string>& notes_;
};

Trained WithNotes(const Job& job, Trained trained) {
  std::vector<std::string>& notes = trained.notes = trained.source.notes;
  Append(notes, job.notes);
  trained.doubts = job.doubts;
  if (job.checkpoints && job.checkpoints->fault()) {
    notes.push_back("went on after a checkpoint failed: " + *job.checkpoints->fault());
  }
  if (trained.fit.stop == StopReason::kStepLimit || trained.fit.stop == StopReason::kStalled) {
    notes.push_back(
        fmt::format("the solver did not converge; try a lower --cost{}",
                    job.options.scale ? " or a wider --tolerance" : ", or --scale auto"));
  }
  std::optional<Evaluation> scores = trained.validation ? trained.validation : trained.training;
  if (!scores && trained.fit.epochs <= 1) scores = trained.progressive;
  const auto has_threshold = [](const TargetInfo& target) { return target.threshold.has_value(); };
  if (job.options.threshold_for &&
      std::ranges::none_of(trained.model.info().targets, has_threshold)) {
    notes.emplace_back(
        "chose no threshold, since that takes probabilities (for svm, --probability) for two "
        "classes, and held-out rows of a table that is in memory");
    trained.doubts.push_back(notes.back());
  }
  const auto* classes =
      scores ? std::get_if<Compared<ClassScores>>(scores->targets.data()) : nullptr;
  if (classes != nullptr && classes->model.rarer && classes->model.rarer->recall == 0 &&
      classes->model.log_loss && !job.options.threshold_for) {
    notes.emplace_back(
        "it finds no row of the rarer class; to trade accuracy for those, give --threshold-for f1 "
        "or --class-weight balanced");
  }
  if (scores && !BeatsBaseline(*scores)) {
    notes.emplace_back(
        "the model is no better than its baseline; the columns may say little about the target, "
        "or it may need more rows or other options");
  }
  return trained;
}

Trained TrainOnFeed(Job& job, Feed& feed) try {
  Table start = feed.ReadStart();
  if (!feed.ended()) return TrainOnStream(job, feed, std::move(start));
  Trained trained = Training(job).Run(start, feed.left_out());
  trained.rows = feed.rows();
  return trained;
} catch (const Error& error) {
  // Rows that a bad line cut short may be unfit for other reasons, but that line is the cause.
  if (feed.fault() && typeid(error) == typeid(Error)) throw Error(*feed.fault());
  throw;
}

Trained TrainOnline(Job& job, Feed feed) {
  Trained trained = TrainOnFeed(job, feed);
  if (!feed.fault() || trained.fit.stop == StopReason::kInterrupted) return trained;
  auto parts = std::make_shared<ModelParts>(trained.model.parts());
  parts->info.stop_reason = Name(StopReason::kBadInput);
  throw Unfinished(fmt::format("{}. It learned from the {} before that", *feed.fault(),
                               Count(trained.progressive ? trained.progressive->rows : 0, "row")),
                   Model(parts));
}

}  // namespace

Trained Train(const std::filesystem::path& data, const TrainOptions& options,
              const Control& control) {
  Job job(options, control);
  if (job.online() != nullptr) return WithNotes(job, TrainOnline(job, Feed(job, job.Open(data))));
  return WithNotes(job, Training(job).Run(job.Open(data)->ReadAll(job.team)));
}

Trained Train(const Table& table, const TrainOptions& options, const Control& control) {
  Job job(options, control);
  return WithNotes(job, Training(job).Run(table));
}

}  // namespace lamella
