#include "pipeline/forecasting.h"

#include <algorithm>
#include <cmath>

#include "base/bind.h"
#include "base/fail.h"
#include "base/machine.h"
#include "base/strings.h"
#include "data/names.h"
#include "data/numbers.h"
#include "learner/decisions.h"

namespace lamella {
namespace {

using Step = Timeline::Step;

constexpr std::size_t kMostOrigins = 2000;

// One forecast of a target whose outcome is known.
struct Outcome {
  Step origin;
  double error;  // actual - forecast
  double actual;
};

// For each target and horizon.
using Trials = std::vector<std::vector<std::vector<Outcome>>>;

Trials TryFrom(const ModelParts& model, const Timeline& timeline, const Rows& rows,
               std::size_t steps, Team& team) {
  std::vector<Step> origins;
  for (const std::size_t row : rows.Sample(kMostOrigins)) {
    const auto [series, at] = timeline.StepOf(row);
    if (at > 0) origins.push_back({series, at - 1});
  }
  const std::size_t targets = model.targets.size();
  steps = std::min(
      steps, std::ranges::max_element(timeline.series(), {}, &Timeline::Series::size)->size());
  const std::vector<std::vector<double>> paths = Project(model, timeline, origins, steps, team);
  Trials trials(targets, std::vector<std::vector<Outcome>>(steps));
  for (std::size_t i = 0; i < origins.size(); ++i) {
    const Timeline::Series& own = timeline.series()[origins[i].series];
    const std::size_t count = targets * std::min(steps, own.size() - 1 - origins[i].at);
    for (std::size_t k = 0; k < count; ++k) {
      const double actual = own.actual[k % targets][origins[i].at + 1 + k / targets];
      if (std::isnan(actual) || std::isnan(own.known[k % targets][origins[i].at])) continue;
      trials[k % targets][k / targets].push_back({origins[i], actual - paths[i][k], actual});
    }
  }
  return trials;
}

Backtest::AtHorizon Summarise(const Timeline& timeline, std::size_t target, std::size_t steps,
                              std::span<const Outcome> outcomes) {
  const std::size_t season = timeline.rule().season;
  const auto margins = MarginsAt(timeline.rule(), target, steps, Backtest::kShare);
  std::array<double, 3> squares{};
  double covered = 0;
  for (const auto& [origin, error, actual] : outcomes) {
    const std::vector<double>& known = timeline.series()[origin.series].known[target];
    const std::size_t back = RoundUp(steps, season) - steps;
    const double seasonal = known[origin.at - std::min(back, origin.at)];
    squares[0] += error * error;
    squares[1] += std::pow(actual - known[origin.at], 2);
    squares[2] += std::pow(actual - (std::isnan(seasonal) ? known[origin.at] : seasonal), 2);
    covered += margins && error >= margins->first && error <= margins->second ? 1 : 0;
  }
  const auto count = static_cast<double>(outcomes.size());
  for (double& sum : squares) sum = std::sqrt(sum / count);
  return {steps,
          outcomes.size(),
          squares[0],
          squares[1],
          season > 1 ? std::optional(squares[2]) : std::nullopt,
          margins ? std::optional(covered / count) : std::nullopt};
}

std::string NameOfSeries(const Timeline& timeline, std::size_t series) {
  const Table& table = timeline.table();
  const Column& column = *table.Find(timeline.rule().sequence);
  return std::string((*AsText(table, column))[timeline.series()[series].rows[0]]);
}

// For messages.
std::string WhichSeries(const Timeline& timeline, std::size_t series) {
  const std::string& file = timeline.table().source().name;
  return timeline.rule().sequence.empty()
             ? file
             : fmt::format("the series {} of {}", Quoted(NameOfSeries(timeline, series)), file);
}

Step LastKnown(const Timeline& timeline, std::size_t series) {
  const SeriesRule& rule = timeline.rule();
  const Timeline::Series& own = timeline.series()[series];
  const auto is_blank = [&](std::size_t at) {
    return std::ranges::all_of(std::span(own.actual).first(rule.targets),
                               [&](const auto& values) { return std::isnan(values[at]); });
  };
  std::size_t length = own.size();
  while (length > 0 && is_blank(length - 1)) --length;
  // A short series among many was learned from with what it had.
  if (const std::size_t fewest = rule.sequence.empty() ? rule.history : 1; length < fewest) {
    Fail("{} is too short: it has {} up to its last target, and a forecast needs {}",
         WhichSeries(timeline, series), Count(length, "step"), fewest);
  }
  return {series, length - 1};
}

void RequireFuture(const Timeline& timeline, std::span<const Step> origins, std::size_t steps) {
  const Table& table = timeline.table();
  for (const std::string& name : timeline.rule().ahead) {
    const auto cells = AsText(table, RequireColumn(table, name, "which is known ahead"));
    for (const auto [series, last] : origins) {
      for (std::size_t at = last + 1; at <= last + steps; ++at) {
        if (timeline.HasRowAt({series, at}) &&
            !(*cells)[timeline.series()[series].rows[at]].empty())
          continue;
        Fail("{} has no {} for {}; add a row for each step to come, with that column and no target",
             WhichSeries(timeline, series), Quoted(name),
             timeline.rule().clock.Spelled(timeline.TimeAt({series, at})));
      }
    }
  }
}

}  // namespace

std::optional<std::pair<double, double>> MarginsAt(const SeriesRule& rule, std::size_t target,
                                                   std::size_t steps, double share) {
  if (rule.errors.empty() || rule.errors[target].empty()) return std::nullopt;
  const std::size_t measured = std::min(steps, rule.errors[target].size());
  const auto [below, above] =
      TargetInfo{.errors = rule.errors[target][measured - 1]}.Interval(share);
  const double more = (std::sqrt(static_cast<double>(steps) / static_cast<double>(measured)) - 1) *
                      (above - below) / 2;
  return std::pair(below - more, above + more);
}

std::vector<Option> ForecastOptions::Declare() {
  return {
      BindNumber("steps", steps, Between(1, 100'000), "How many steps to go on for."),
      BindNumber("interval", interval, {.high = 0.99, .excludes_low = true, .excludes_high = false},
                 "The share of the actual values that the columns lower and upper should hold. "
                 "Auto is 0.9, "
                 "if rows were held out in training.")};
}

std::vector<std::vector<double>> Project(const ModelParts& model, const Timeline& timeline,
                                         std::span<const Step> origins, std::size_t steps,
                                         Team& team) {
  const std::size_t targets = model.targets.size();
  RequireMemory(64 * static_cast<double>(origins.size() * steps * targets), "the forecast",
                "ask for fewer --steps");
  std::vector<std::vector<double>> paths(origins.size());
  const auto value = [&](std::size_t i, std::size_t column, std::size_t at) {
    const auto [series, last] = origins[i];
    if (at > last && column < targets) return paths[i][(at - last - 1) * targets + column];
    return timeline.series()[series].known[column][std::min(at, last)];
  };
  std::vector<Step> next(origins.begin(), origins.end());
  for (std::size_t done = 0; done < steps && !next.empty(); ++done) {
    for (Step& step : next) ++step.at;
    const Table table = timeline.RowsAt(next, value);
    Surprises unsaid;
    for (const TargetPredictions& predicted :
         model.Predict(table, Rows::AllOf(table), team, unsaid)) {
      for (std::size_t i = 0; i < paths.size(); ++i) paths[i].push_back(predicted.values[i]);
    }
  }
  return paths;
}

std::vector<std::vector<std::vector<double>>> ErrorsByHorizon(const ModelParts& model,
                                                              const Timeline& timeline,
                                                              const Rows& rows, std::size_t steps,
                                                              Team& team) {
  std::vector<std::vector<std::vector<double>>> all;
  for (const auto& horizons : TryFrom(model, timeline, rows, steps, team)) {
    std::vector<std::vector<double>>& own = all.emplace_back();
    for (const std::vector<Outcome>& outcomes : horizons) {
      std::vector<double> errors(outcomes.size());
      std::ranges::transform(outcomes, errors.begin(), &Outcome::error);
      std::vector<double> quantiles = ErrorQuantiles(
          std::vector<double>(errors.size()), {errors, std::vector<double>(errors.size(), 1)});
      if (quantiles.empty()) break;
      own.push_back(std::move(quantiles));
    }
  }
  return all;
}

Backtest BacktestOn(const ModelParts& model, const Timeline& timeline, const Rows& rows,
                    std::size_t steps, Team& team) {
  Backtest backtest{std::min(rows.size(), kMostOrigins)};
  for (const auto& horizons : TryFrom(model, timeline, rows, steps, team)) {
    const std::size_t target = backtest.targets.size();
    std::vector<Backtest::AtHorizon>& own = backtest.targets.emplace_back();
    for (std::size_t i = 0; i < horizons.size(); ++i) {
      if (!horizons[i].empty()) own.push_back(Summarise(timeline, target, i + 1, horizons[i]));
    }
  }
  return backtest;
}

Forecasts ForecastFrom(const ModelParts& model, const Timeline& timeline,
                       const ForecastOptions& options, Team& team) {
  Validate(ForecastOptions(options).Declare());
  const SeriesRule& rule = timeline.rule();
  const auto steps = static_cast<std::size_t>(options.steps);
  const std::size_t targets = model.targets.size();
  const bool measured =
      !rule.errors.empty() &&
      std::ranges::none_of(rule.errors, [](const auto& own) { return own.empty(); });
  if (options.interval && !measured) {
    Fail(
        "the model has no intervals, since fewer than 20 rows were held out; train it with "
        "--validation");
  }
  std::vector<Step> origins(timeline.series().size());
  for (std::size_t i = 0; i < origins.size(); ++i) origins[i] = LastKnown(timeline, i);
  RequireFuture(timeline, origins, steps);

  Forecasts forecasts{.targets = std::vector<Forecasts::OfTarget>(targets)};
  const std::vector<std::vector<double>> paths = Project(model, timeline, origins, steps, team);
  for (const auto [series, last] : origins) {
    if (!rule.sequence.empty())
      forecasts.sequences.resize(steps * (series + 1), NameOfSeries(timeline, series));
    for (std::size_t k = 0; k < steps * targets; ++k) {
      const std::size_t ahead = k / targets + 1;
      if (k % targets == 0)
        forecasts.times.push_back(rule.clock.Spelled(timeline.TimeAt({series, last + ahead})));
      Forecasts::OfTarget& own = forecasts.targets[k % targets];
      own.values.push_back(paths[series][k]);
      if (!measured) continue;
      const auto [below, above] =
          *MarginsAt(rule, k % targets, ahead, options.interval.value_or(Backtest::kShare));
      own.lower.push_back(own.values.back() + below);
      own.upper.push_back(own.values.back() + above);
    }
  }
  if (measured && steps > rule.errors[0].size()) {
    forecasts.notes.push_back(
        fmt::format("the intervals were measured for {}, and widen by a rule beyond; --horizon in "
                    "training measures more",
                    Count(rule.errors[0].size(), "step")));
  }
  return forecasts;
}

Rows WithHistory(const Timeline& timeline, Rows rows) {
  std::erase_if(rows.indices, [&](std::size_t row) {
    const auto [series, at] = timeline.StepOf(row);
    const Timeline::Series& own = timeline.series()[series];
    return at < std::clamp<std::size_t>(own.size() / 2, 1, timeline.rule().history) ||
           std::isnan(own.known[0][at - 1]);
  });
  return rows;
}

Rows RowsToScore(const Timeline& timeline, Rows rows, std::vector<std::string>& notes) {
  const Clock& clock = timeline.rule().clock;
  const double end = std::round(clock.PlaceOf(timeline.rule().end));
  const auto is_old = [&](std::size_t row) {
    const auto [series, at] = timeline.StepOf(row);
    return static_cast<double>(timeline.series()[series].first) + static_cast<double>(at) <= end;
  };
  const std::string until = clock.Spelled(timeline.rule().end);
  if (std::ranges::all_of(rows, is_old)) {
    notes.push_back(fmt::format(
        "no row is after {}, where training ended, so expect worse on new rows", until));
  } else if (const std::size_t old = std::erase_if(rows.indices, is_old); old > 0) {
    notes.push_back(fmt::format("took {} up to {}, where training ended, only as history",
                                Count(old, "row"), until));
  }
  Rows later = WithHistory(timeline, rows);
  if (later.size() < rows.size()) {
    notes.push_back(fmt::format("took {} at the start only as history",
                                Count(rows.size() - later.size(), "row")));
  }
  return later;
}

}  // namespace lamella
