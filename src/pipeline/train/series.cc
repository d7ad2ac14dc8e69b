#include "pipeline/train/series.h"

#include <algorithm>
#include <utility>

#include "base/fail.h"
#include "base/strings.h"
#include "data/parse/numbers.h"
#include "data/readers/registry.h"
#include "pipeline/forecast/forecasting.h"
#include "pipeline/train/training.h"

namespace lamella {
namespace {

// The rows from that share of the way on. Those of one time stay together.
Split SplitByTime(const Timeline& timeline, const Rows& rows, double share) {
  std::vector<double> times(rows.size());
  std::ranges::transform(rows, times.begin(),
                         [&](std::size_t row) { return timeline.TimeAt(timeline.StepOf(row)); });
  std::vector<double> sorted = times;
  std::ranges::sort(sorted);
  const auto first =
      static_cast<std::size_t>(std::round((1 - share) * static_cast<double>(rows.size())));
  if (first == rows.size() || sorted[first] == sorted[0]) return {rows, {}};
  Split split{{{}, rows.weights}, {{}, rows.weights}};
  for (std::size_t i = 0; i < rows.size(); ++i) {
    (times[i] < sorted[first] ? split.training : split.validation)
        .indices.push_back(rows.indices[i]);
  }
  return split;
}

// A short series holds out a larger share, since intervals need 20 rows. If even that gives too
// few, the last rows are worth more to the fit, except for a few that tell a net when to stop.
double UsualValidationShare(std::size_t rows, bool stops_early) {
  constexpr double kUsualShare = 0.15;
  constexpr std::size_t kFewestRowsToStopEarly = 36;
  const auto count = static_cast<double>(rows);
  const double share = std::clamp(24 / count, kUsualShare, 0.3);
  if (std::round(share * count) >= 20) return share;
  return stops_early && rows >= kFewestRowsToStopEarly ? kUsualShare : 0;
}

// Errors count in units of a series' size so far, so the row where one series leaps a thousandfold
// would outweigh all others. Its weight in the fit is lowered, but it is scored like any row.
Rows WithLeapsDiscounted(const Labelled& data, const SeriesEncoder& rule, Rows rows) {
  constexpr double kLargestRatio = 10;
  if (!rule.relative) return rows;
  const auto weights = std::make_shared<NumberColumn>();
  std::vector<const NumberColumn*> sizes(rule.targets);
  for (std::size_t i = 0; i < sizes.size(); ++i) sizes[i] = rule.SizesIn(data.table, i);
  for (std::size_t row = 0; row < data.table.rows(); ++row) {
    double ratio = kLargestRatio;
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      ratio = std::fmax(ratio, std::abs(InSizes(data.values[i][row], sizes[i]->values[row])));
    }
    weights->values.push_back(rows.Weight(row) * std::pow(kLargestRatio / ratio, 2));
  }
  rows.weights = weights;
  return rows;
}

// Classes, if the learner or any target calls for those.
Task TaskOf(const Job& job, const ColumnPlan& plan, const Table& table) {
  const auto has_classes = [&](const std::string& name) {
    return plan.IsLiteral(name) || TaskOfSeries(table, *table.Find(name)) == Task::kClassification;
  };
  if (job.options.task) return *job.options.task;
  const std::size_t count = std::ranges::count_if(plan.targets(), has_classes);
  RefuseIf(count > 0 && count < plan.targets().size(),
           "the targets of a series must be all classes or all quantities; give --task");
  const bool few =
      GuessTask(table, *table.Find(plan.targets()[0]), Rows::AllOf(table)) == Task::kClassification;
  return count > 0 || (job.traits.targets == AcceptedTargets::kClasses && few)
             ? Task::kClassification
             : Task::kRegression;
}

}  // namespace

Trained TrainOnSeries(Job& job, const Table& table) {
  const SeriesOptions& options = job.options.series;
  if (!TraitsOf(table.source()).named_columns) Fail<UsageError>("--time is for tables");
  RefuseIf(job.ValidationFile() != nullptr,
           "a series is validated on its own last rows, so --validation takes a fraction");
  RefuseIf(!job.options.group.empty() || job.options.mixes_restarts,
           "a series cannot go with --group or --restarts-keep mix");
  const ColumnPlan plan = job.PlanFor(table.source());
  job.options.task = TaskOf(job, plan, table);
  const std::vector<ColumnInfo> columns = plan.Survey(table, Rows::AllOf(table), job.pool);
  const auto rule = std::make_shared<SeriesEncoder>(SeriesEncoder::Begin(
      table, columns, plan.targets(), options,
      {job.options.task == Task::kClassification, job.learner->As<SequenceLearner>() != nullptr}));
  for (std::size_t i = 0; rule->use.classes && i < rule->targets; ++i) {
    const std::string& name = rule->past[i].column;
    const TargetEncoder target = TargetEncoder::Choose(table, *table.Find(name), Rows::AllOf(table),
                                                       job.options.task, plan.IsLiteral(name));
    std::ranges::copy_if(target.classes, std::back_inserter(rule->past[i].not_gaps),
                         [&](const std::string& label) { return IsMissingValue(label); });
  }
  const Timeline timeline(*rule, table);
  rule->Fit(timeline, options);
  const Table unrolled = timeline.Unrolled();
  job.series = rule;

  LeftOut left_out;
  const Labelled all(job, unrolled, left_out);
  const Labelled data = all.Only(WithHistory(timeline, all.rows, job.notes));
  if (data.rows.size() < 2) {
    Fail("{} has too few rows with a target and a past", table.source().name);
  }
  Append(job.notes, left_out.Notes());
  if (std::holds_alternative<std::monostate>(job.options.validation)) {
    job.options.validation = UsualValidationShare(data.rows.size(), job.traits.UsesValidation());
  }
  job.hold_out = [&](double share) {
    Split split = SplitByTime(timeline, data.rows, share);
    split.training = WithLeapsDiscounted(data, *rule, std::move(split.training));
    return split;
  };
  job.before_score = [&](ModelImpl& model, const Split& split) {
    dynamic_cast<Forecaster&>(model).Calibrate(timeline, unrolled, split.training, split.validation,
                                               job.traits.UsesValidation(), options.horizon,
                                               job.pool);
  };
  Trained trained = TrainOnRows(job, data);
  trained.source.fields = table.source().fields;
  trained.progressive.reset();  // it is of what the linear path leaves
  return trained;
}

}  // namespace lamella
