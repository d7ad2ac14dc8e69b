#include "pipeline/train/series.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/fail.h"
#include "base/strings.h"
#include "data/csv_writer.h"
#include "data/parse/numbers.h"
#include "pipeline/forecast/forecasting.h"
#include "pipeline/train/training.h"

namespace lamella {
namespace {

constexpr std::size_t kUsualHorizon = 24;

const SeriesEncoder& RuleOf(const ModelParts& model) {
  if (!model.series) Fail<UsageError>("this model is not of a series; train one with --time");
  return *model.series;
}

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

// Fits the path again, to what a net leaves. That spares the net from undoing a line that its own
// curve has made needless.
void RenewPath(const Labelled& data, ModelParts& model, ThreadPool& pool) {
  EncodingWarnings said_before;
  std::vector<TargetValues> targets;
  for (const auto& predicted : model.Predict(data.table, data.rows, pool, said_before)) {
    const std::size_t target = targets.size();
    std::vector<double> line(data.rows.size());
    model.path.Complete(*model.series, data.table, data.rows, target, line);
    const auto left = std::make_shared<NumberColumn>();
    for (std::size_t row = 0, i = 0; row < data.table.rows(); ++row) {
      const bool used = i < line.size() && data.rows.indices[i] == row;
      left->values.push_back(used ? data.values[target][row] - (predicted.values[i] - line[i])
                                  : NAN);
      i += used ? 1 : 0;
    }
    targets.emplace_back(left);
  }
  model.path = LinearPath::Fit(data.table, data.rows, model.path.columns, targets, *model.series);
}

std::vector<std::vector<double>> AutoregressionsOf(const Labelled& data,
                                                   const SeriesEncoder& rule) {
  std::vector<std::vector<double>> lines;
  for (std::size_t target = 0; target < rule.targets; ++target) {
    std::vector<std::string> names;
    for (const std::size_t lag : rule.past[target].lags) {
      names.push_back(rule.past[target].NameAt(lag));
    }
    const LinearPath path = LinearPath::Fit(data.table, data.rows, names, data.values, rule);
    const auto own = std::span(path.weights).subspan(target * (names.size() + 1), names.size() + 1);
    std::vector<double>& line = lines.emplace_back(own.begin(), own.end());
    line.back() -= std::inner_product(path.means.begin(), path.means.end(), own.begin(), 0.0);
  }
  return lines;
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
  if (table.source().format != Format::kTable) Fail<UsageError>("--time is for tables");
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
  job.before_score = [&](ModelParts& model, const Split& split) {
    if (rule->use.classes) return;
    if (!model.path.columns.empty()) {
      const Labelled training = data.Only(split.training);
      if (job.traits.UsesValidation()) RenewPath(training, model, job.pool);
      rule->autoregressions = AutoregressionsOf(training, *rule);
    }
    rule->horizons = MeasureHorizons(model, timeline, split.validation,
                                     options.horizon.value_or(kUsualHorizon), job.pool);
  };
  Trained trained = TrainOnRows(job, data);
  trained.source.fields = table.source().fields;
  trained.progressive.reset();  // it is of what the linear path leaves
  return trained;
}

Table ReadWhole(const ModelParts& model, const std::filesystem::path& data,
                const ReadOptions& options, ThreadPool& pool, std::span<const std::string> keep,
                const std::string& weight) {
  const std::unique_ptr<Reader> reader = model.Open(data, options);
  reader->ReadAs(ReadMode::kNumber, {&weight, weight.empty() ? 0U : 1U});
  reader->Require(keep, "which --keep names");
  reader->ReadAs(ReadMode::kText, keep);
  return reader->ReadAll(pool);
}

SeriesScores::SeriesScores(const ModelParts& model, const Table& table, const std::string& weight,
                           std::optional<std::size_t> steps, Scorer& scorer, ThreadPool& pool)
    : timeline(RuleOf(model), table) {
  const Table unrolled = timeline.Unrolled();
  model.RequireInputs(unrolled.source());
  source = unrolled.source();
  const Rows rows = RowsToScore(timeline, LeftOut().WithWeight(table, weight), source.notes);
  scorer.Add(unrolled, rows, pool);
  if (model.series->use.classes) return;
  const std::size_t measured = model.series->horizons[0].size();
  backtest = BacktestOn(model, timeline, rows,
                        steps.value_or(measured > 0 ? measured : kUsualHorizon), pool);
}

Forecasts Model::Forecast(const Table& table, const ForecastOptions& options,
                          const Control& control) const {
  ThreadPool pool(control);
  const Timeline timeline(RuleOf(*parts_), table);
  Forecasts forecasts = ForecastFrom(*parts_, timeline, options, pool);
  Append(forecasts.notes, timeline.Notes());
  return forecasts;
}

Written Model::Forecast(const std::filesystem::path& data, OutputFile& output,
                        const ForecastOptions& options, const Control& control) const {
  ThreadPool pool(control);
  RuleOf(*parts_);
  const Table table = ReadWhole(*parts_, data, options.read, pool);
  const Forecasts forecasts = Forecast(table, options, control);
  CsvWriter csv(false);
  for (const std::string& name : forecasts.columns) csv.Text(name);
  csv.EndRow();
  for (std::size_t row = 0; row < forecasts.times.size(); ++row) {
    if (!forecasts.sequences.empty()) csv.Text(forecasts.sequences[row]);
    csv.Text(forecasts.times[row]);
    for (const Forecasts::OfTarget& target : forecasts.targets) csv.Number(target.values[row]);
    for (const auto& [values, lower, upper] : forecasts.targets) {
      if (lower.empty()) continue;
      csv.Number(lower[row]);
      csv.Number(upper[row]);
    }
    csv.EndRow();
  }
  output.Write(csv.Take());
  Written written{forecasts.times.size(), table.source().notes};
  Append(written.notes, forecasts.notes);
  return written;
}

}  // namespace lamella
