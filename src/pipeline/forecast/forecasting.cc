#include "pipeline/forecast/forecasting.h"

#include <algorithm>
#include <cmath>

#include "base/append.h"
#include "base/bind.h"
#include "base/fail.h"
#include "base/strings.h"
#include "data/column_lookup.h"
#include "data/parse/numbers.h"
#include "learner/decisions.h"
#include "pipeline/forecast/rollout.h"

namespace lamella {
namespace {

using Blend = Forecaster::Blend;
using Step = Timeline::Step;

constexpr std::size_t kMostOrigins = 2000;
constexpr Blend kModelAlone = {1, 0, 0, 0};

// Blends the candidates, and adds the interval. A level shift may not last and a spike may, so the
// interval spans both outcomes.
ForecastPoint ForecastPointOf(const Candidates& candidates, const Forecaster& model,
                              std::size_t target, std::size_t steps, double share) {
  const std::span<const Forecaster::Horizon> horizons = model.horizons[target];
  const std::size_t measured = std::min(steps, horizons.size());
  const Blend& blend = measured == 0 ? kModelAlone : horizons[measured - 1].blend;
  const double blended = candidates.Bounded(candidates.Blended(blend), steps);
  ForecastPoint point{.value = candidates.Forecast(blend, steps),
                      .naive = candidates.fallback.has_value(),
                      .spike = candidates.spike};
  const double moved = std::abs(blended - candidates.Blended(blend));
  point.clamped = !point.naive && moved > Candidates::kRounding * candidates.volatility;
  if (measured == 0) return point;
  const double growth = std::sqrt(static_cast<double>(steps) / static_cast<double>(measured));
  const double error = candidates.volatility * QuantileOf(horizons[measured - 1].errors, share);
  // A level shift in the validation rows inflates both factors of the error, so it is capped.
  const double margin = std::min(growth * error, 2 * candidates.bounds.range());
  const auto [low, high] =
      std::minmax({point.value, blended, candidates.spike_value.value_or(blended)});
  const double least = model.info().targets[target].distribution.support.low;
  point.interval = {low < least ? low - margin : std::max(low - margin, least), high + margin};
  return point;
}

// One forecast of a backtest, with the value that it should have given.
struct Outcome {
  Candidates candidates;
  double actual;
  double naive;  // this baseline and the next repeat spikes too
  double seasonal;
};

// Forecasts from the step before each of a sample of `rows`. Returns the outcomes by target, and
// then by horizon.
std::vector<std::vector<std::vector<Outcome>>> BacktestOutcomes(const Forecaster& model,
                                                                const Timeline& timeline,
                                                                const Rows& rows, std::size_t steps,
                                                                ThreadPool& pool) {
  std::vector<Step> origins;
  for (const std::size_t row : rows.Sample(kMostOrigins)) {
    const auto [series, at] = timeline.StepOf(row);
    if (at > 0) origins.push_back({series, at - 1});
  }
  const std::size_t targets = model.targets().size();
  steps = std::min(
      steps, std::ranges::max_element(timeline.series(), {}, &Timeline::Series::size)->size());
  const auto candidates =
      RollOut(model, timeline, origins, steps, pool, EncodingWarnings::Discard());
  std::vector outcomes_by_horizon(targets, std::vector<std::vector<Outcome>>(steps));
  for (std::size_t i = 0; i < origins.size(); ++i) {
    const Timeline::Series& own = timeline.series()[origins[i].series];
    const std::size_t count = targets * std::min(steps, own.size() - 1 - origins[i].at);
    for (std::size_t k = 0; k < count; ++k) {
      const double actual = own.actual[k % targets][origins[i].at + 1 + k / targets];
      const auto known = std::span(own.filled[k % targets]).first(origins[i].at + 1);
      if (std::isnan(actual) || std::isnan(known.back())) continue;
      outcomes_by_horizon[k % targets][k / targets].push_back(
          {candidates[i][k], actual, known.back(),
           NaiveForecast(known, k / targets + 1, timeline.encoder().season)});
    }
  }
  return outcomes_by_horizon;
}

// Returns the RMSE of a blend, in units of each series' scale.
double RmseOf(std::span<const Outcome> outcomes, const Blend& blend) {
  double squares = 0;
  for (const auto& [candidates, actual, naive, seasonal] : outcomes) {
    squares += std::pow(DivideByScale(actual - candidates.Blended(blend), candidates.scale), 2);
  }
  return std::sqrt(squares / static_cast<double>(outcomes.size()));
}

// Clamps each actual value to the range of its bounds and its candidates. Otherwise one spike that
// no forecast came near would alone decide the blend.
std::vector<Outcome> Winsorized(std::vector<Outcome> outcomes, std::size_t steps) {
  for (Outcome& outcome : outcomes) {
    const double bounded = outcome.candidates.bounds.Clamp(outcome.actual, steps);
    const auto [low, high] = std::ranges::minmax(outcome.candidates.values);
    outcome.actual = std::clamp(outcome.actual, std::min(low, bounded), std::max(high, bounded));
  }
  return outcomes;
}

// Returns the blend with the least RMSE, among those whose weights are tenths that add up to 1.
Blend BestBlend(std::span<const Outcome> outcomes) {
  std::vector<Blend> blends;
  for (int own = 10; own >= 0; --own) {
    for (int naive = 10 - own; naive >= 0; --naive) {
      for (int seasonal = 10 - own - naive; seasonal >= 0; --seasonal) {
        blends.push_back(
            {own / 10.0, (10 - own - naive - seasonal) / 10.0, naive / 10.0, seasonal / 10.0});
      }
    }
  }
  const auto errors = Mapped(blends, [&](const Blend& blend) { return RmseOf(outcomes, blend); });
  return blends[std::ranges::min_element(errors) - errors.begin()];
}

// Returns quantiles of the absolute errors at one horizon, in units of the volatility. There are
// none unless enough origins had a volatility above zero.
std::vector<double> ErrorQuantilesOf(std::span<const Outcome> outcomes, const Blend& blend,
                                     std::size_t steps) {
  std::vector<double> errors;
  for (const auto& [candidates, actual, naive, seasonal] : outcomes) {
    if (candidates.volatility > 0) {
      errors.push_back(std::abs(actual - candidates.Forecast(blend, steps)) /
                       candidates.volatility);
    }
  }
  return ErrorQuantiles(std::vector<double>(errors.size()),
                        {errors, std::vector<double>(errors.size(), 1)});
}

// Scores the outcomes of one target at one horizon.
Backtest::AtHorizon Summarise(const Forecaster& model, std::size_t target, std::size_t steps,
                              std::span<const Outcome> outcomes) {
  double squares = 0;
  double naive_squares = 0;
  double seasonal_squares = 0;
  double covered = 0;
  for (const auto& [candidates, actual, naive, seasonal] : outcomes) {
    const ForecastPoint point = ForecastPointOf(candidates, model, target, steps, Backtest::kShare);
    const auto& interval = point.interval;
    squares += std::pow(actual - point.value, 2);
    naive_squares += std::pow(actual - naive, 2);
    seasonal_squares += std::pow(actual - seasonal, 2);
    if (interval && actual >= interval->first && actual <= interval->second) ++covered;
  }
  const auto count = static_cast<double>(outcomes.size());
  return {
      steps,
      outcomes.size(),
      std::sqrt(squares / count),
      std::sqrt(naive_squares / count),
      model.series().season > 1 ? std::optional(std::sqrt(seasonal_squares / count)) : std::nullopt,
      model.horizons[target].empty() ? std::nullopt : std::optional(covered / count)};
}

std::string NameOfSeries(const Timeline& timeline, std::size_t series) {
  const Table& table = timeline.table();
  const Column& column = *table.Find(timeline.encoder().sequence);
  return std::string((*AsText(table, column))[timeline.series()[series].rows[0]]);
}

// Names a series for a message.
std::string WhichSeries(const Timeline& timeline, std::size_t series) {
  const std::string& file = timeline.table().source().name;
  return timeline.encoder().sequence.empty()
             ? file
             : fmt::format("the series {} of {}", Quoted(NameOfSeries(timeline, series)), file);
}

// Returns the last step of a series that has a target. Later rows give only future inputs.
Step LastKnown(const Timeline& timeline, std::size_t series) {
  const SeriesEncoder& encoder = timeline.encoder();
  const Timeline::Series& own = timeline.series()[series];
  const auto is_blank = [&](std::size_t at) {
    return std::ranges::all_of(std::span(own.actual).first(encoder.targets),
                               [&](const auto& values) { return std::isnan(values[at]); });
  };
  std::size_t length = own.size();
  while (length > 0 && is_blank(length - 1)) --length;
  // One short series among many is accepted, since training also used such series.
  if (const std::size_t fewest = encoder.sequence.empty() ? encoder.history : 1; length < fewest) {
    Fail("{} is too short: it has {} up to its last target, and a forecast needs {}",
         WhichSeries(timeline, series), Count(length, "step"), fewest);
  }
  return {series, length - 1};
}

// Throws Error unless the column `name` has a value at each step to be forecast. A blank counts as
// a value in a column that is mostly blank, such as one of holidays.
void RequireFuture(const Timeline& timeline, const std::string& name, std::span<const Step> origins,
                   std::size_t steps) {
  const Table& table = timeline.table();
  const auto cells = AsText(table, RequireColumn(table, name, "which is known ahead"));
  const auto is_blank = [&](std::size_t row) { return (*cells)[row].empty(); };
  for (const auto [series, last] : origins) {
    const std::vector<std::uint32_t>& rows = timeline.series()[series].rows;
    const bool usual = std::cmp_greater(
        2 * std::ranges::count_if(std::span(rows).first(last + 1), is_blank), last);
    for (std::size_t at = last + 1; at <= last + steps; ++at) {
      if (timeline.HasRowAt({series, at}) && (usual || !is_blank(rows[at]))) continue;
      Fail("{} has no {} for {}; add a row for each step to come, with that column and no target",
           WhichSeries(timeline, series), Quoted(name), timeline.Format({series, at}));
    }
  }
}

// Reports the forecasts that are not simply the blend's value. `points` has those of each series.
void NoteAdjustments(const Timeline& timeline, std::span<const std::vector<ForecastPoint>> points,
                     Diagnostics& notes) {
  const auto note = [&](bool ForecastPoint::*flag, const char* code, const char* treatment) {
    const auto has_flag = [&](const auto& own) { return std::ranges::any_of(own, flag); };
    const std::size_t count = std::ranges::count_if(points, has_flag);
    if (count == 0) return;
    const std::size_t first = std::ranges::find_if(points, has_flag) - points.begin();
    notes.push_back(Note(code, "the forecast of {}{} {}", WhichSeries(timeline, first),
                         count > 1 ? fmt::format(", like {} more,", count - 1) : "", treatment));
  };
  note(&ForecastPoint::naive, "forecast-level-shift",
       "follows its last values, since they are at a new level that the model has not learned; "
       "if they stand for missing values, name them in --missing");
  note(&ForecastPoint::clamped, "forecast-clamped",
       "was kept within the range and the trend of its history");
}

// Reports, for each target, the latest spike of the first series that has one.
void NoteSpikes(const Timeline& timeline, std::span<const std::vector<ForecastPoint>> points,
                Diagnostics& notes) {
  for (std::size_t target = 0; target < timeline.encoder().targets; ++target) {
    const auto has_spike = [&](const auto& own) { return own[target].spike.has_value(); };
    const std::size_t count = std::ranges::count_if(points, has_spike);
    if (count == 0) continue;
    const std::size_t first = std::ranges::find_if(points, has_spike) - points.begin();
    const std::size_t at = *points[first][target].spike;
    const Timeline::Series& own = timeline.series()[first];
    notes.push_back(
        Note("forecast-spike",
             "the forecast passes over {} in column {} ({}), which is far outside the rest of its "
             "series{}",
             NumberToString(own.actual[target][at]),
             Quoted(timeline.encoder().lagged[target].column), timeline.table().Where(own.rows[at]),
             count > 1 ? fmt::format(", and over spikes in {} more series", count - 1) : ""));
  }
}

// Returns the header of a forecast, as Forecasts::columns describes it.
std::vector<std::string> ColumnsOfForecast(const ModelInfo& model, bool intervals) {
  const std::size_t targets = model.targets.size();
  std::vector<std::string> names(targets);
  for (std::size_t i = 0; i < targets; ++i) names[i] = OutputName(model, "prediction", i);
  for (std::size_t i = 0; intervals && i < targets; ++i) {
    for (const char* end : {"lower", "upper"}) names.push_back(OutputName(model, end, i));
  }
  const SeriesInfo& series = *model.series;
  for (std::string name : {series.time.size() == 1 ? series.time[0] : "time", series.sequence}) {
    while (std::ranges::count(names, name) > 0) name += '_';
    if (!name.empty()) names.insert(names.begin(), name);
  }
  return names;
}

}  // namespace

std::vector<Option> ForecastOptions::Declare() {
  return {
      BindNumber("steps", steps, Between(1, 100'000), "How many steps ahead to forecast."),
      BindNumber("interval", interval, {.high = 0.99, .excludes_low = true, .excludes_high = false},
                 "The coverage of the prediction interval. It is the share of actual values that "
                 "should lie between the columns lower and upper. Auto is 0.9, if rows were held "
                 "out in training.")};
}

std::vector<std::vector<ForecastPoint>> ForecastFromOrigins(
    const Forecaster& model, const Timeline& timeline, std::span<const Step> origins,
    std::size_t steps, double share, ThreadPool& pool, EncodingWarnings& warnings) {
  const SeriesEncoder& encoder = timeline.encoder();
  std::vector<std::vector<ForecastPoint>> all;
  for (const std::vector<Candidates>& candidates :
       RollOut(model, timeline, origins, steps, pool, warnings)) {
    std::vector<ForecastPoint>& own = all.emplace_back();
    for (std::size_t k = 0; k < candidates.size(); ++k) {
      own.push_back(ForecastPointOf(candidates[k], model, k % encoder.targets,
                                    k / encoder.targets + 1, share));
    }
  }
  return all;
}

// The first step uses the model alone, so that it agrees with Predict, unless that did far worse
// than the best blend.
std::vector<std::vector<Forecaster::Horizon>> MeasureHorizons(const Forecaster& model,
                                                              const Timeline& timeline,
                                                              const Rows& rows, std::size_t steps,
                                                              ThreadPool& pool) {
  std::vector<std::vector<Forecaster::Horizon>> all;
  for (const auto& outcomes_by_horizon : BacktestOutcomes(model, timeline, rows, steps, pool)) {
    std::vector<Forecaster::Horizon>& own = all.emplace_back();
    for (std::size_t done = 0; done < outcomes_by_horizon.size(); ++done) {
      const std::vector<Outcome> outcomes = Winsorized(outcomes_by_horizon[done], done + 1);
      Blend blend = BestBlend(outcomes);
      if (done == 0 && RmseOf(outcomes, kModelAlone) < 1.25 * RmseOf(outcomes, blend)) {
        blend = kModelAlone;
      }
      std::vector<double> errors = ErrorQuantilesOf(outcomes_by_horizon[done], blend, done + 1);
      if (errors.empty() && own.empty()) break;
      if (errors.empty()) continue;
      own.resize(done + 1, {blend, std::move(errors)});  // also fills horizons without outcomes
    }
  }
  return all;
}

Backtest BacktestOn(const Forecaster& model, const Timeline& timeline, const Rows& rows,
                    std::size_t steps, ThreadPool& pool) {
  Backtest backtest{};
  for (const auto& horizons : BacktestOutcomes(model, timeline, rows, steps, pool)) {
    const std::size_t target = backtest.targets.size();
    std::vector<Backtest::AtHorizon>& own = backtest.targets.emplace_back();
    for (std::size_t i = 0; i < horizons.size(); ++i) {
      backtest.origins = std::max(backtest.origins, horizons[i].size());
      if (!horizons[i].empty()) own.push_back(Summarise(model, target, i + 1, horizons[i]));
    }
  }
  return backtest;
}

Forecasts ForecastFrom(const Forecaster& model, const Timeline& timeline,
                       const ForecastOptions& options, ThreadPool& pool) {
  Validate(ForecastOptions(options).Declare());
  const SeriesEncoder& encoder = timeline.encoder();
  RefuseIf(encoder.use.classes,
           "forecast is for regression targets; for the next class, predict a row with its time "
           "and no target");
  const auto steps = static_cast<std::size_t>(options.steps);
  const std::size_t targets = model.targets().size();
  const std::size_t measured =
      std::ranges::min(model.horizons, {}, [](const auto& own) { return own.size(); }).size();
  if (options.interval && measured == 0) {
    Fail(
        "the model has no intervals, since fewer than 20 rows were held out; train it with "
        "--validation");
  }
  std::vector<Step> origins(timeline.series().size());
  for (std::size_t i = 0; i < origins.size(); ++i) origins[i] = LastKnown(timeline, i);

  Forecasts forecasts{.columns = ColumnsOfForecast(model.info(), measured > 0),
                      .targets = std::vector<Forecasts::OfTarget>(targets)};
  Diagnostics notes;
  for (const std::string& name : encoder.ahead) {
    if (std::ranges::count(model.preprocessor.inputs.features, name, &FeatureColumn::column) > 0) {
      RequireFuture(timeline, name, origins, steps);
    } else {
      notes.push_back(
          Note("unused-ahead-column",
               "the forecast does not depend on {}, since training set that column aside",
               Quoted(name)));
    }
  }
  EncodingWarnings warnings;
  const auto points = ForecastFromOrigins(
      model, timeline, origins, steps, options.interval.value_or(Backtest::kShare), pool, warnings);
  Append(notes, warnings.ToDiagnostics());
  NoteSpikes(timeline, points, notes);
  NoteAdjustments(timeline, points, notes);
  for (const auto [series, last] : origins) {
    if (!encoder.sequence.empty()) {
      forecasts.sequences.resize(steps * (series + 1), NameOfSeries(timeline, series));
    }
    for (std::size_t k = 0; k < steps * targets; ++k) {
      const std::size_t ahead = k / targets + 1;
      if (k % targets == 0) forecasts.times.push_back(timeline.Format({series, last + ahead}));
      Forecasts::OfTarget& own = forecasts.targets[k % targets];
      const ForecastPoint& point = points[series][k];
      own.values.push_back(point.value);
      if (measured == 0) continue;
      own.lower.push_back(point.interval->first);
      own.upper.push_back(point.interval->second);
    }
  }
  if (measured == 0) {
    notes.push_back(
        Note("no-intervals",
             "there are no intervals, since fewer than 20 rows were held out in training"));
  } else if (steps > measured) {
    notes.push_back(
        Note("intervals-extrapolated",
             "the intervals were measured for {}, and are extrapolated beyond; --horizon in "
             "training measures more",
             Count(measured, "step")));
  }
  AddDiagnostics(forecasts, notes);
  return forecasts;
}

Rows WithHistory(const Timeline& timeline, Rows rows, Diagnostics& notes) {
  const std::size_t count = std::erase_if(rows.indices, [&](std::size_t row) {
    const auto [series, at] = timeline.StepOf(row);
    const Timeline::Series& own = timeline.series()[series];
    return at < std::clamp<std::size_t>(own.size() / 2, 1, timeline.encoder().history) ||
           std::isnan(own.filled[0][at - 1]);
  });
  if (count > 0) {
    notes.push_back(
        Note("rows-as-history", "took {} at the start only as history", Count(count, "row")));
  }
  return rows;
}

Rows RowsToScore(const Timeline& timeline, Rows rows, Diagnostics& notes) {
  const Clock& clock = timeline.encoder().clock;
  const double end = clock.NearestPlace(timeline.encoder().end);
  const auto is_old = [&](std::size_t row) {
    const auto [series, at] = timeline.StepOf(row);
    return static_cast<double>(timeline.series()[series].first) + static_cast<double>(at) <= end;
  };
  // Rows at the end of a file often have only future inputs, and so nothing to score.
  const auto is_new_target = [&](std::size_t row) {
    const Step step = timeline.StepOf(row);
    const auto& actual = timeline.series()[step.series].actual;
    return !is_old(row) &&
           std::ranges::none_of(std::span(actual).first(timeline.encoder().targets),
                                [&](const auto& own) { return std::isnan(own[step.at]); });
  };
  const std::string until = clock.Format(timeline.encoder().end);
  if (std::ranges::none_of(rows, is_new_target)) {
    notes.push_back(Note("no-new-rows",
                         "no row is after {}, where training ended, so expect worse on new rows",
                         until));
  } else if (const std::size_t old = std::erase_if(rows.indices, is_old); old > 0) {
    notes.push_back(Note("rows-as-history",
                         "took {} up to {}, where training ended, only as history",
                         Count(old, "row"), until));
  }
  return WithHistory(timeline, std::move(rows), notes);
}

}  // namespace lamella
