#include "pipeline/fitting.h"

#include <algorithm>
#include <utility>

#include "base/fail.h"
#include "pipeline/class_weights.h"
#include "pipeline/kernel_columns.h"
#include "pipeline/online_run.h"

namespace lamella {
namespace {

// For each column that may bring new indices or terms. Each has a weight for every output.
std::size_t SpareInputs(const TargetShape& targets, std::size_t columns) {
  // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): there is always a target
  return std::clamp<std::size_t>((1 << 20) / OutputWidth(targets) / columns, 1 << 8, 1 << 18);
}

Settings PreparationOf(TrainOptions options) {
  TrainOptions usual;
  Settings all = Values(options.text.Declare());
  all.merge(Values(options.columns.Declare()));
  Settings defaults = Values(usual.text.Declare());
  defaults.merge(Values(usual.columns.Declare()));
  defaults.merge(Values(usual.Declare()));
  const Settings given = Values(options.Declare());
  for (const char* name : {"scale", "class-weight", "threshold-for"}) all[name] = given.at(name);
  std::erase_if(all, [&](const auto& item) { return defaults.at(item.first) == item.second; });
  return all;
}

}  // namespace

Fitting::Fitting(Job& job, const Labelled& data, Rows rows, Rest rest)
    : job_(job), data_(data), rows_(std::move(rows)) {
  if (job.from() != nullptr) {
    *model_ = *job.from();
    model_->predictor = nullptr;
    for (TargetInfo& target : model_->info.targets) {
      target.errors.clear();  // they were of the old weights
    }
  } else {
    model_->habits = data.table.source().habits;
    model_->kernel_matrix = job.needs.kernel_matrix;
    model_->info.preparation = PreparationOf(job.options);
    model_->info.tags = job.options.tags;
    FitTargets(job.options.more_to_come);
    FitInputs(rest == Rest::kToCome || job.options.more_to_come);
  }
  if (job.options.class_weight.empty()) return;
  const std::vector<TargetEncoder>& targets = model_->targets;
  if (targets.size() > 1 || targets[0].classes.empty() || targets[0].one_class) {
    Fail<UsageError>("--class-weight needs a single target with classes; use --weight instead");
  }
  class_weights_ = ClassWeights(job.options.class_weight, targets[0]);
}

void Fitting::Doubt(const std::vector<std::string>& notes) {
  Append(notes_, notes);
  Append(doubts_, notes);
}

void Fitting::FitTargets(bool sample) {
  model_->targets = data_.targets;
  for (std::size_t i = 0; i < data_.targets.size(); ++i) {
    // Later rows may differ, and one of several targets may have no use for its other classes.
    const TargetEncoder& target = data_.targets[i];
    const bool excused = sample || (target.given && data_.targets.size() > 1);
    if (job_.options.classes.empty() && (!excused || target.classes.size() == 1)) {
      model_->targets[i].RequireVariety(data_.table, data_.values[i], rows_);
    }
    model_->targets[i].Fit(data_.values[i], rows_, job_.options.scale, job_.needs.resists_outliers,
                           !job_.needs.through_origin);
  }
}

void Fitting::FitInputs(bool sample) {
  const Table& table = data_.table;
  const Needs& needs = job_.needs;
  // A constant is wanted in a kernel matrix, and by a learner that is followed by hand or by a
  // peer.
  const bool as_they_are = !job_.options.scale && (job_.online() != nullptr || needs.distances);
  const bool literal = needs.kernel_matrix || needs.binary_inputs || as_they_are;
  std::vector<ColumnInfo>& columns = model_->info.columns;
  const ColumnPlan plan = job_.PlanFor(table.source());
  columns = plan.Survey(table, rows_, job_.team, data_.quantities());
  std::vector<const ColumnInfo*> inputs;
  std::size_t open_ended = 1;
  for (ColumnInfo& column : columns) {
    if (column.kind == ColumnKind::kConstant) {
      const bool numbers = std::holds_alternative<NumberColumn>(table.Find(column.name)->cells);
      if (sample || (numbers && literal)) {
        column.kind = numbers ? ColumnKind::kNumber : ColumnKind::kCategory;
      }
    }
    if (IsInput(column.kind)) inputs.push_back(&column);
    open_ended += column.kind == ColumnKind::kText || column.kind == ColumnKind::kCategory ? 1 : 0;
  }
  notes_ = NotesOn(columns);
  if (std::ranges::count(columns, ColumnKind::kId, &ColumnInfo::kind) > 0) doubts_ = {notes_[0]};
  Doubt(plan.Doubts(table, columns));
  if (inputs.empty()) {
    Fail("{} ({}) has no column to learn from{}", table.source().name, table.source().description,
         notes_.empty() ? "" : ": Lamella " + notes_[0]);
  }
  const InputNeeds input_needs{.scale = job_.options.scale && !needs.kernel_matrix,
                               .centre = !needs.through_origin,
                               .binary = needs.binary_inputs,
                               .text = job_.options.text,
                               .most_terms = needs.most_terms,
                               .most_levels = needs.most_levels,
                               .spare = sample ? SpareInputs(model_->ClassCounts(), open_ended) : 0,
                               .whole_width = as_they_are || sample,
                               .poll = [this] { job_.team.StopIfCancelled(); }};
  model_->inputs.rules.resize(inputs.size());
  const auto fit = [&](std::size_t i, bool text) {
    if (text != (inputs[i]->kind == ColumnKind::kText)) return;
    model_->inputs.rules[i] =
        FitInputRule(table, *table.Find(inputs[i]->name), *inputs[i], rows_, input_needs);
  };
  job_.team.ForEach(inputs.size(), [&](std::size_t i) { fit(i, false); });
  for (std::size_t i = 0; i < inputs.size(); ++i) fit(i, true);
  model_->inputs.FitPool(table, rows_, input_needs);
}

void Fitting::Learn(const Table& held_out, const Rows& validation, bool by_folds) {
  const Table& table = data_.table;
  const OnlineLearner* online = job_.online();
  // An online learner's scores need the rows' own weights, so it applies those of the classes
  // itself.
  const auto class_weights = online != nullptr ? std::span<const double>() : class_weights_;
  Surprises surprises;
  Surprises expected;  // held-out rows of the same table have rare levels of their own
  std::vector<std::uint32_t> own_inputs;
  if (job_.needs.kernel_matrix) own_inputs = OwnInputs(table, rows_, model_->inputs);
  Examples training = model_->Encode(table, rows_, class_weights, job_.team, surprises);
  training.own_inputs = std::move(own_inputs);
  std::optional<Examples> watched;
  if (validation.size() > 0) {
    watched = model_->Encode(held_out, validation, class_weights, job_.team,
                             &held_out == &table ? expected : surprises);
    if (!job_.needs.held_out_rows) watched.reset();  // their faults have shown before the long wait
  }
  Doubt(surprises.Notes());
  Complete(online != nullptr ? LearnOnline(training)
                             : LearnAtOnce(training, watched ? &*watched : nullptr, by_folds),
           training.rows(), table.source());
}

Fitted Fitting::LearnOnline(const Examples& training) {
  OnlineRun run(job_, *model_, training, training.rows(), class_weights_);
  run.Load(training, data_.table, rows_);
  std::optional<StopReason> stop;
  if (job_.checkpoints) {
    Fingerprint rows;
    rows.Add(training);
    rows.AddAll(class_weights_);
    stop = run.Resume(*job_.checkpoints->Begin(rows));
  }
  Fitted fitted = run.Finish(stop ? *stop : run.RunOnLoaded());
  progressive_ = run.Progressive(notes_);
  return fitted;
}

Fitted Fitting::LearnAtOnce(const Examples& training, const Examples* validation, bool by_folds) {
  const auto seed = static_cast<std::uint64_t>(job_.options.seed);
  const auto folds = [&](std::size_t count) {
    std::vector<std::uint8_t> dealt =
        DealFolds(rows_, count, data_.strata(), data_.groups.get(), seed);
    if (by_folds) SpareFromFolds(rows_, data_.strata(), data_.groups.get(), dealt);
    return dealt;
  };
  Checkpoint* checkpoint = nullptr;
  if (job_.checkpoints) {
    Fingerprint rows;
    rows.Add(training);
    if (validation != nullptr) rows.Add(*validation);
    if (by_folds) rows.AddAll(folds(2));
    checkpoint = job_.checkpoints->Begin(rows);
  }
  const Stopwatch clock;
  Fitted fitted = dynamic_cast<const BatchLearner&>(*job_.learner)
                      .Fit(training, validation,
                           {seed, job_.TimeLeft(), job_.team, folds, by_folds, checkpoint});
  fitted.report.seconds = clock.Seconds();
  return fitted;
}

void Fitting::Complete(Fitted fitted, std::size_t rows, const Source& source) {
  const TrainOptions& options = job_.options;
  report_ = fitted.report;
  out_of_fold_ = std::move(fitted.out_of_fold);
  ModelInfo& info = model_->info;
  for (const std::size_t row : fitted.support) support_.push_back(rows_.indices[row]);
  info.curves = std::move(fitted.curves);
  info.learner = options.learner;
  info.settings = std::move(fitted.settings);
  info.seed = options.seed;
  info.training_rows += rows - (out_of_fold_.learned ? 0 : out_of_fold_.rows.size());
  info.stop_reason = Name(report_.stop);
  if (fitted.predictor) model_->Complete(std::move(fitted.predictor));
  if (report_.stop == StopReason::kDiverged) {
    throw Diverged(fmt::format("training on {} diverged by epoch {}; try a lower --learning-rate{}",
                               source.name, std::max(report_.epochs, 1),
                               options.scale ? "" : ", or --scale auto"),
                   model_->predictor ? std::optional(Model(model_)) : std::nullopt);
  }
  if (!model_->predictor) throw Interrupted();
}

}  // namespace lamella
