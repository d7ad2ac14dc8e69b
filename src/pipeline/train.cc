#include "lamella/pipeline/train.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/bind.h"
#include "base/fail.h"
#include "base/stopwatch.h"
#include "base/strings.h"
#include "pipeline/fitting.h"
#include "pipeline/registry.h"
#include "pipeline/scorer.h"
#include "pipeline/usable_rows.h"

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

// The options with the role that the format implies for its labels, if they give them none.
TrainOptions WithLabels(TrainOptions options, const Source& source, const Needs& needs) {
  const bool labelled =
      source.format != Format::kTable && std::ranges::count(source.fields, kLabelColumn) > 0;
  if (!needs.target) {
    if (labelled) options.columns.ignore.emplace_back(kLabelColumn);
    return options;
  }
  if (!options.targets.empty()) return options;
  if (source.format == Format::kTable) {
    Fail<UsageError>("name the column to predict with --target; {} has {}", source.name,
                     QuotedList(source.fields));
  }
  if (!labelled) {
    Fail<UsageError>("{} is an IDX file, so name the file with its labels in --labels",
                     source.name);
  }
  options.targets = {kLabelColumn};
  return options;
}

// One run, from a table to a scored model. Its steps come in the order in which they are declared.
class Training {
 public:
  // Checks the options, before anything is read.
  Training(TrainOptions options, const Control& control)
      : options_(std::move(options)), team_(control) {
    Validate(TrainOptions(options_).Declare());
    learner_ = MakeLearner(options_.learner, options_.settings, options_.kernel);
    needs_ = learner_->needs();
    if (!needs_.target && (!options_.targets.empty() || options_.task)) {
      Fail<UsageError>("--one-class takes no --target or --task; --ignore leaves labels out");
    }
    if (!options_.validation_labels.empty() && ValidationFile() == nullptr) {
      Fail<UsageError>("--validation-labels goes with --validation FILE");
    }
    if (!options_.group.empty() && ValidationFile() != nullptr) {
      Fail<UsageError>(
          "--group shapes a split, and with --validation FILE there is none; use --ignore");
    }
  }

  Table Read(const std::filesystem::path& data) {
    const std::unique_ptr<Reader> reader = Reader::Open(data, options_.read, {options_.targets});
    PlanFor(reader->source()).Instruct(*reader, options_.task);
    return reader->ReadAll(team_);
  }

  Trained Run(const Table& table) {
    notes_ = table.source().notes;
    const ColumnPlan plan = PlanFor(table.source());
    Fitting::Job job{options_, *learner_, table, plan, {}, {}, team_};
    const Rows rows = ChooseTargets(job);
    Split split = HoldOut(job, rows);
    const bool refits = !needs_.held_out_rows && split.validation.size() > 0;

    Fitting first(job, split.training);
    const std::optional<Table> other =
        ReadValidationFile(*first.model(), table.source(), split.validation);
    const Table& held_out = other ? *other : table;
    first.Learn(held_out, split.validation, TimeLeft());
    Trained trained{Model(first.model()), table.source(), table.rows(), first.report()};
    std::vector<std::string> fit_notes = first.notes();
    try {
      if (trained.fit.stop != StopReason::kInterrupted) {
        Score(*first.model(), held_out, split, trained);
        if (refits) Refit(Fitting(job, rows), table, trained, fit_notes);
      }
    } catch (const Interrupted&) {
      trained.fit.stop = StopReason::kInterrupted;
    }
    Append(notes_, fit_notes);
    Append(notes_, Warnings(trained));
    trained.notes = std::move(notes_);
    return trained;
  }

 private:
  [[nodiscard]] const std::filesystem::path* ValidationFile() const {
    return std::get_if<std::filesystem::path>(&options_.validation);
  }

  [[nodiscard]] ColumnPlan PlanFor(const Source& source) const {
    return {source, WithLabels(options_, source, needs_)};
  }

  [[nodiscard]] std::optional<double> TimeLeft() const {
    if (!options_.time_limit) return std::nullopt;
    return *options_.time_limit - clock_.Seconds();
  }

  // Chooses the tasks, and returns the rows that can be learned from.
  Rows ChooseTargets(Fitting::Job& job) {
    const Table& table = job.table;
    LeftOut left_out;
    Rows rows = left_out.WithWeight(table, options_.weight);
    if (rows.size() == 0) Fail("{} has no rows with any weight", table.source().name);
    if (!needs_.target) job.targets = {TargetEncoder::OneClass()};
    for (const std::string& name : job.plan.targets()) {
      job.targets.push_back(TargetEncoder::Choose(table, *table.Find(name), rows, options_.task,
                                                  job.plan.IsLiteral(name)));
      Append(notes_, job.targets.back().Doubts(rows.size()));
    }
    job.values = ReadTargets(table, job.targets, {});
    left_out.RemoveGaps(table, job.values, rows);
    if (rows.size() == 0) Fail("{} has no rows with a target", table.source().name);
    Append(notes_, left_out.Notes());
    return rows;
  }

  Split HoldOut(const Fitting::Job& job, const Rows& rows) {
    const double* fraction = std::get_if<double>(&options_.validation);
    const bool asked = fraction != nullptr ? *fraction > 0 : needs_.held_out_rows;
    if (!asked || ValidationFile() != nullptr) return {rows, {}};
    const std::size_t wanted = RowsToHoldOut(options_, rows.size());
    const auto groups = job.groups();
    Split split = groups ? SplitGroups(rows, wanted, job.strata(), *groups, options_.seed)
                         : SplitRows(rows, wanted, job.strata(), options_.seed);
    if (split.validation.size() == 0) {
      notes_.push_back(fmt::format("held nothing out, since there are too few {}",
                                   groups && wanted > 0 ? "groups" : "rows"));
    }
    return split;
  }

  std::optional<Table> ReadValidationFile(const ModelParts& model, const Source& training,
                                          Rows& rows) {
    if (ValidationFile() == nullptr) return std::nullopt;
    ReadOptions read = options_.read;
    read.labels = options_.validation_labels;
    Table table = model.OpenLabelled(*ValidationFile(), read, options_.weight)->ReadAll(team_);
    LeftOut left_out;
    rows = left_out.WithWeight(table, options_.weight);
    left_out.RemoveGaps(table, ReadTargets(table, model.targets, {}), rows);
    if (rows.size() == 0) Fail("{} has no rows with a target", table.source().name);
    Append(notes_, table.source().notes);
    if (std::error_code absent;
        std::filesystem::equivalent(*ValidationFile(), training.name, absent)) {
      notes_.emplace_back(
          "the validation file is the training file, so no row was really held out");
    }
    Append(notes_, left_out.Notes());
    return table;
  }

  void Score(const ModelParts& model, const Table& table, const Split& split, Trained& trained) {
    const bool validated = split.validation.size() > 0;
    const auto score = [&](const Rows& rows) {
      Scorer scorer(model);
      scorer.Add(table, rows, team_);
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
    if (in_time) second.Learn(table, {}, TimeLeft());
    if (second.report().stop == StopReason::kInterrupted) throw Interrupted();
    if (!in_time || second.report().stop == StopReason::kTimeLimit) {
      fit_notes.emplace_back("had no time to fit again, so the model lacks the validation rows");
      return;
    }
    trained.model = Model(second.model());
    trained.fit = second.report();
    trained.refitted = true;
    fit_notes = second.notes();
  }

  [[nodiscard]] std::vector<std::string> Warnings(const Trained& trained) const {
    std::vector<std::string> notes;
    if (trained.fit.stop == StopReason::kStepLimit || trained.fit.stop == StopReason::kStalled) {
      notes.push_back(
          fmt::format("the solver did not converge; try a lower --cost{}",
                      options_.scale ? " or a wider --tolerance" : ", or --scale auto"));
    }
    const std::optional<Evaluation>& scores =
        trained.validation ? trained.validation : trained.training;
    if (scores && !BeatsBaseline(*scores)) {
      notes.emplace_back(
          "the model is no better than its baseline; the columns may say little about the target, "
          "or it may need more rows or other options");
    }
    return notes;
  }

  const Stopwatch clock_;
  TrainOptions options_;
  Team team_;
  std::unique_ptr<Learner> learner_;
  Needs needs_;
  std::vector<std::string> notes_;
};

}  // namespace

Trained Train(const std::filesystem::path& data, const TrainOptions& options,
              const Control& control) {
  Training training(options, control);
  return training.Run(training.Read(data));
}

Trained Train(const Table& table, const TrainOptions& options, const Control& control) {
  return Training(options, control).Run(table);
}

}  // namespace lamella
