#include "pipeline/series.h"

#include <algorithm>
#include <utility>

#include "base/fail.h"
#include "base/strings.h"
#include "data/csv_writer.h"
#include "pipeline/forecasting.h"
#include "pipeline/training.h"

namespace lamella {
namespace {

constexpr std::size_t kUsualHorizon = 24;

const SeriesRule& RuleOf(const ModelParts& model) {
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
  if (first == rows.size() || sorted[first] == sorted[0]) return {};
  Split split{{{}, rows.weights}, {{}, rows.weights}};
  for (std::size_t i = 0; i < rows.size(); ++i) {
    (times[i] < sorted[first] ? split.training : split.validation)
        .indices.push_back(rows.indices[i]);
  }
  return split;
}

// A net has not learned from the latest rows, which say most about the next. So the path is fitted
// again, to what the net leaves of all the rows.
void RenewPath(const Labelled& data, ModelParts& model, Team& team) {
  Surprises said_before;
  std::vector<TargetValues> targets;
  for (const auto& predicted : model.Predict(data.table, data.rows, team, said_before)) {
    const std::size_t target = targets.size();
    const std::vector<double> line = model.path.At(data.table, data.rows, target);
    std::vector<double> left(data.table.rows());
    for (std::size_t i = 0; const std::size_t row : data.rows) {
      left[row] = data.values[target][row] - (predicted.values[i] - line[i]);
      ++i;
    }
    const auto column = std::make_shared<NumberColumn>();
    for (const double value : left) column->values.push_back(value);
    targets.emplace_back(column);
  }
  model.path = LinearPath::Fit(data.table, data.rows, model.path.columns, targets, *model.series);
}

void WriteHeader(const ModelInfo& model, const Forecasts& forecasts, CsvWriter& csv) {
  const SeriesInfo& series = *model.series;
  if (!series.sequence.empty()) csv.Text(series.sequence);
  csv.Text(series.time.size() == 1 ? series.time[0] : "time");
  const auto name = [&](const char* word, const TargetInfo& target) {
    csv.Text(model.targets.size() > 1 ? word + ("_" + target.name) : word);
  };
  for (const TargetInfo& target : model.targets) name("prediction", target);
  for (std::size_t i = 0; i < model.targets.size() && !forecasts.targets[i].lower.empty(); ++i) {
    for (const char* end : {"lower", "upper"}) name(end, model.targets[i]);
  }
  csv.EndRow();
}

}  // namespace

Trained TrainOnSeries(Job& job, const Table& table) {
  const SeriesOptions& options = job.options.series;
  if (table.source().format != Format::kTable) Fail<UsageError>("--time is for tables");
  const ColumnPlan plan = job.PlanFor(table.source());
  const std::vector<ColumnInfo> columns = plan.Survey(table, Rows::AllOf(table), job.team);
  const auto rule =
      std::make_shared<SeriesRule>(SeriesRule::Fit(table, columns, plan.targets(), options));
  const Timeline timeline(*rule, table);
  const Table unrolled = timeline.Unrolled();
  job.series = rule;

  LeftOut left_out;
  const Labelled all(job, unrolled, left_out);
  Rows rows = WithHistory(timeline, all.rows);
  std::erase_if(rows.indices,
                [&](std::size_t row) { return timeline.HasSpikeAt(timeline.StepOf(row)); });
  const Labelled data = all.Only(std::move(rows));
  if (data.rows.size() < 2) {
    Fail("{} has too few rows with a target and a past", table.source().name);
  }
  Append(job.notes, left_out.Notes());
  // Every learner holds rows out, and a short series a larger share, since that gives intervals.
  if (std::holds_alternative<std::monostate>(job.options.validation)) {
    job.options.validation = std::clamp(24 / static_cast<double>(data.rows.size()), 0.15, 0.3);
  }
  job.hold_out = [&](double share) { return SplitByTime(timeline, data.rows, share); };
  job.on_validation = [&](ModelParts& model, const Rows& held_out) {
    rule->horizons = MeasureHorizons(model, timeline, held_out,
                                     options.horizon.value_or(kUsualHorizon), job.team);
    if (job.needs.held_out_rows && !model.path.columns.empty()) RenewPath(data, model, job.team);
  };
  Trained trained = TrainOnRows(job, data);
  trained.source.fields = table.source().fields;
  trained.progressive.reset();  // it is of what the linear path leaves
  return trained;
}

Table ReadSeries(const ModelParts& model, const std::filesystem::path& data,
                 const ReadOptions& options, Team& team, std::span<const std::string> keep,
                 const std::string& weight) {
  RuleOf(model);
  const std::unique_ptr<Reader> reader = model.Open(data, options);
  reader->ReadAs(Reading::kNumber, {&weight, weight.empty() ? 0U : 1U});
  reader->Require(keep, "which --keep names");
  reader->ReadAs(Reading::kText, keep);
  return reader->ReadAll(team);
}

SeriesScores::SeriesScores(const ModelParts& model, const Table& table, const std::string& weight,
                           std::optional<std::size_t> steps, Scorer& scorer, Team& team)
    : timeline(RuleOf(model), table) {
  const Table unrolled = timeline.Unrolled();
  model.RequireInputs(unrolled.source());
  source = unrolled.source();
  const Rows rows = RowsToScore(timeline, LeftOut().WithWeight(table, weight), source.notes);
  scorer.Add(unrolled, rows, team);
  const std::size_t measured = model.series->horizons[0].size();
  backtest = BacktestOn(model, timeline, rows,
                        steps.value_or(measured > 0 ? measured : kUsualHorizon), team);
}

Forecasts Model::Forecast(const Table& table, const ForecastOptions& options,
                          const Control& control) const {
  Team team(control);
  const Timeline timeline(RuleOf(*parts_), table);
  Forecasts forecasts = ForecastFrom(*parts_, timeline, options, team);
  Append(forecasts.notes, timeline.Notes());
  return forecasts;
}

Written Model::Forecast(const std::filesystem::path& data, OutputFile& output,
                        const ForecastOptions& options, const Control& control) const {
  Team team(control);
  const Table table = ReadSeries(*parts_, data, options.read, team);
  const Forecasts forecasts = Forecast(table, options, control);
  CsvWriter csv(false);
  WriteHeader(info(), forecasts, csv);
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
