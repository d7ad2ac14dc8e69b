#include "pipeline/fitting.h"

#include <algorithm>
#include <utility>

#include "base/fail.h"
#include "base/stopwatch.h"
#include "data/numbers.h"
#include "pipeline/class_weights.h"
#include "pipeline/kernel_columns.h"

namespace lamella {

Strata Fitting::Job::strata() const {
  if (targets[0].classes.empty()) return {};
  return {targets[0].classes.size(),
          [this](std::size_t row) { return static_cast<std::size_t>(values[0][row]); }};
}

std::shared_ptr<const TextColumn> Fitting::Job::groups() const {
  return options.group.empty() ? nullptr : AsText(table, *table.Find(options.group));
}

Fitting::Fitting(const Job& job, Rows rows) : job_(job), rows_(std::move(rows)) {
  model_->habits = job.table.source().habits;
  model_->kernel_matrix = job.learner.needs().kernel_matrix;
  FitTargets();
  FitInputs();
}

void Fitting::FitTargets() {
  std::vector<TargetEncoder>& targets = model_->targets = job_.targets;
  for (std::size_t i = 0; i < targets.size(); ++i) {
    targets[i].Fit(job_.table, job_.values[i], rows_, job_.options.scale,
                   job_.learner.needs().resists_outliers);
  }
  if (job_.options.class_weight.empty()) return;
  if (targets.size() > 1 || targets[0].classes.empty() || targets[0].one_class) {
    Fail<UsageError>("--class-weight needs a single target with classes; use --weight instead");
  }
  class_weights_ = ClassWeights(job_.options.class_weight, targets[0]);
}

void Fitting::FitInputs() {
  const Table& table = job_.table;
  const bool kernel_matrix = model_->kernel_matrix;
  std::vector<TargetValues> quantities;
  for (std::size_t i = 0; i < job_.targets.size(); ++i) {
    if (job_.targets[i].classes.empty()) quantities.push_back(job_.values[i]);
  }
  std::vector<ColumnInfo>& columns = model_->info.columns;
  columns = job_.plan.Survey(table, rows_, job_.team, quantities);
  std::vector<const ColumnInfo*> inputs;
  for (ColumnInfo& column : columns) {
    if (kernel_matrix && column.kind == ColumnKind::kConstant &&
        std::holds_alternative<NumberColumn>(table.Find(column.name)->cells)) {
      column.kind = ColumnKind::kNumber;
    }
    if (IsInput(column.kind)) inputs.push_back(&column);
  }
  notes_ = NotesOn(columns);
  if (inputs.empty()) {
    Fail("{} ({}) has no column to learn from{}", table.source().name, table.source().description,
         notes_.empty() ? "" : ": Lamella " + notes_[0]);
  }
  model_->inputs.rules.resize(inputs.size());
  job_.team.ForEach(inputs.size(), [&](std::size_t i) {
    model_->inputs.rules[i] = FitInputRule(table, *table.Find(inputs[i]->name), *inputs[i], rows_,
                                           job_.options.scale && !kernel_matrix);
  });
}

void Fitting::Learn(const Table& held_out, const Rows& validation, std::optional<double> seconds) {
  const Stopwatch clock;
  const TrainOptions& options = job_.options;
  const Table& table = job_.table;
  const Needs needs = job_.learner.needs();
  Surprises surprises;
  Surprises expected;  // held-out rows of the same table have rare levels of their own
  std::vector<std::uint32_t> own_inputs;
  if (needs.kernel_matrix) own_inputs = OwnInputs(table, rows_, model_->inputs);
  Examples training = model_->Encode(table, rows_, class_weights_, job_.team, surprises);
  training.own_inputs = std::move(own_inputs);
  std::optional<Examples> watched;
  if (validation.size() > 0) {
    watched = model_->Encode(held_out, validation, class_weights_, job_.team,
                             &held_out == &table ? expected : surprises);
    if (!needs.held_out_rows) watched.reset();  // their faults have shown before the long wait
  }
  Append(notes_, surprises.Notes());

  const auto seed = static_cast<std::uint64_t>(options.seed);
  const auto folds = [&](std::size_t count) {
    return DealFolds(rows_, count, job_.strata(), job_.groups().get(), seed);
  };
  const double encoded_at = clock.Seconds();
  if (seconds) *seconds -= encoded_at;
  Fitted fitted =
      job_.learner.Fit(training, watched ? &*watched : nullptr, {seed, seconds, job_.team, folds});
  report_ = fitted.report;
  report_.seconds = clock.Seconds() - encoded_at;

  ModelInfo& info = model_->info;
  info.learner = options.learner;
  info.settings = std::move(fitted.settings);
  info.seed = seed;
  info.training_rows = training.rows();
  info.stop_reason = Name(report_.stop);
  if (fitted.predictor) model_->Complete(std::move(fitted.predictor));
  if (report_.stop == StopReason::kDiverged) {
    throw Diverged(fmt::format("training on {} diverged by epoch {}; try a lower --learning-rate{}",
                               table.source().name, std::max(report_.epochs, 1),
                               options.scale ? "" : ", or --scale auto"),
                   model_->predictor ? std::optional(Model(model_)) : std::nullopt);
  }
  if (!model_->predictor) throw Interrupted();
}

}  // namespace lamella
