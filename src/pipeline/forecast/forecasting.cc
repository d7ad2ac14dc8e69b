#include "pipeline/forecast/forecasting.h"

#include <algorithm>
#include <cmath>
#include <numeric>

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
constexpr Blend kAlone = {1, 0, 0, 0};

// A level shift may not last and a spike may, so the interval holds both outcomes.
Outlook OutlookOf(const Guesses& guesses, std::span<const Forecaster::Horizon> horizons,
                  std::size_t steps, double share) {
  const std::size_t measured = std::min(steps, horizons.size());
  const Blend& blend = measured == 0 ? kAlone : horizons[measured - 1].blend;
  const double blended = guesses.Bounded(guesses.Blended(blend), steps);
  Outlook outlook{.value = guesses.Forecast(blend, steps),
                  .naive = guesses.fallback.has_value(),
                  .spike = guesses.spike};
  const double moved = std::abs(blended - guesses.Blended(blend));
  outlook.clamped = !outlook.naive && moved > Guesses::kRounding * guesses.unrest;
  if (measured == 0) return outlook;
  const double growth = std::sqrt(static_cast<double>(steps) / static_cast<double>(measured));
  const double error = guesses.unrest * QuantileOf(horizons[measured - 1].errors, share);
  // A level shift in the validation rows inflates both factors of that error.
  const double margin = std::min(growth * error, 2 * guesses.bounds.range());
  const auto [low, high] = std::minmax({outlook.value, blended, guesses.rival.value_or(blended)});
  outlook.interval = {low - margin, high + margin};
  return outlook;
}

struct Outcome {
  Guesses guesses;
  double actual;
  double naive;  // the baselines, which repeat spikes too
  double seasonal;
};

// For each target and horizon.
std::vector<std::vector<std::vector<Outcome>>> TryFrom(const Forecaster& model,
                                                       const Timeline& timeline, const Rows& rows,
                                                       std::size_t steps, ThreadPool& pool) {
  std::vector<Step> origins;
  for (const std::size_t row : rows.Sample(kMostOrigins)) {
    const auto [series, at] = timeline.StepOf(row);
    if (at > 0) origins.push_back({series, at - 1});
  }
  const std::size_t targets = model.targets().size();
  steps = std::min(
      steps, std::ranges::max_element(timeline.series(), {}, &Timeline::Series::size)->size());
  EncodingWarnings said_before;
  const auto guesses = GuessFrom(model, timeline, origins, steps, pool, said_before);
  std::vector trials(targets, std::vector<std::vector<Outcome>>(steps));
  for (std::size_t i = 0; i < origins.size(); ++i) {
    const Timeline::Series& own = timeline.series()[origins[i].series];
    const std::size_t count = targets * std::min(steps, own.size() - 1 - origins[i].at);
    for (std::size_t k = 0; k < count; ++k) {
      const double actual = own.actual[k % targets][origins[i].at + 1 + k / targets];
      const auto known = std::span(own.known[k % targets]).first(origins[i].at + 1);
      if (std::isnan(actual) || std::isnan(known.back())) continue;
      trials[k % targets][k / targets].push_back(
          {guesses[i][k], actual, known.back(),
           NaiveForecast(known, k / targets + 1, timeline.rule().season)});
    }
  }
  return trials;
}

// In units of each series' size.
double RmseOf(std::span<const Outcome> outcomes, const Blend& blend) {
  double squares = 0;
  for (const auto& [guesses, actual, naive, seasonal] : outcomes) {
    squares += std::pow(InSizes(actual - guesses.Blended(blend), guesses.size), 2);
  }
  return std::sqrt(squares / static_cast<double>(outcomes.size()));
}

// A spike that no forecast came near would alone choose the blend. So for that choice, an actual
// value counts only as far as the bounds or the boldest forecast reach.
std::vector<Outcome> WithinReach(std::vector<Outcome> outcomes, std::size_t steps) {
  for (Outcome& outcome : outcomes) {
    const double bounded = outcome.guesses.bounds.Clamp(outcome.actual, steps);
    const auto [low, high] = std::ranges::minmax(outcome.guesses.values);
    outcome.actual = std::clamp(outcome.actual, std::min(low, bounded), std::max(high, bounded));
  }
  return outcomes;
}

// In tenths that add up to one.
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
  std::vector<double> errors(blends.size());
  std::ranges::transform(blends, errors.begin(),
                         [&](const Blend& blend) { return RmseOf(outcomes, blend); });
  return blends[std::ranges::min_element(errors) - errors.begin()];
}

// Quantiles of the absolute errors so many steps ahead, if enough origins had moved.
std::vector<double> ErrorsOf(std::span<const Outcome> outcomes, const Blend& blend,
                             std::size_t steps) {
  std::vector<double> errors;
  for (const auto& [guesses, actual, naive, seasonal] : outcomes) {
    if (guesses.unrest > 0) {
      errors.push_back(std::abs(actual - guesses.Forecast(blend, steps)) / guesses.unrest);
    }
  }
  return ErrorQuantiles(std::vector<double>(errors.size()),
                        {errors, std::vector<double>(errors.size(), 1)});
}

Backtest::AtHorizon Summarise(const Forecaster& model, std::size_t target, std::size_t steps,
                              std::span<const Outcome> outcomes) {
  double squares = 0;
  double naive_squares = 0;
  double seasonal_squares = 0;
  double covered = 0;
  for (const auto& [guesses, actual, naive, seasonal] : outcomes) {
    const Outlook outlook = OutlookOf(guesses, model.horizons[target], steps, Backtest::kShare);
    const auto& interval = outlook.interval;
    squares += std::pow(actual - outlook.value, 2);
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
  const SeriesEncoder& rule = timeline.rule();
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

// A blank is a value like any other in a column that mostly has one, such as holidays.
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
           WhichSeries(timeline, series), Quoted(name), timeline.Spelled({series, at}));
    }
  }
}

// Names the forecasts that are not simply the blend's. `outlooks` are those of each series.
std::vector<std::string> NotesOnOutlooks(const Timeline& timeline,
                                         std::span<const std::vector<Outlook>> outlooks) {
  std::vector<std::string> notes;
  const auto note = [&](bool Outlook::*flag, std::string_view treatment) {
    const auto has_flag = [&](const auto& own) { return std::ranges::any_of(own, flag); };
    const std::size_t count = std::ranges::count_if(outlooks, has_flag);
    if (count == 0) return;
    const std::size_t first = std::ranges::find_if(outlooks, has_flag) - outlooks.begin();
    notes.push_back(fmt::format("the forecast of {}{} {}", WhichSeries(timeline, first),
                                count > 1 ? fmt::format(", like {} more,", count - 1) : "",
                                treatment));
  };
  note(&Outlook::naive,
       "follows its last values, since they are at a new level that the model has not learned; "
       "if they stand for missing values, name them in --missing");
  note(&Outlook::clamped, "was kept within the range and the trend of its history");
  return notes;
}

// Names the latest spike of the first series that has one.
std::vector<std::string> NotesOnSpikes(const Timeline& timeline,
                                       std::span<const std::vector<Outlook>> outlooks) {
  std::vector<std::string> notes;
  for (std::size_t target = 0; target < timeline.rule().targets; ++target) {
    const auto has_spike = [&](const auto& own) { return own[target].spike.has_value(); };
    const std::size_t count = std::ranges::count_if(outlooks, has_spike);
    if (count == 0) continue;
    const std::size_t first = std::ranges::find_if(outlooks, has_spike) - outlooks.begin();
    const std::size_t at = *outlooks[first][target].spike;
    const Timeline::Series& own = timeline.series()[first];
    notes.push_back(fmt::format(
        "the forecast passes over {} in column {} ({}), which is far outside the rest of its "
        "series{}",
        NumberToString(own.actual[target][at]), Quoted(timeline.rule().past[target].column),
        timeline.table().Where(own.rows[at]),
        count > 1 ? fmt::format(", and over spikes in {} more series", count - 1) : ""));
  }
  return notes;
}

std::vector<std::string> ColumnsOfForecast(const ModelInfo& model, bool intervals) {
  std::vector<std::string> names;
  const auto add = [&](const char* word, const TargetInfo& target) {
    names.push_back(model.targets.size() > 1 ? word + ("_" + target.name) : word);
  };
  for (const TargetInfo& target : model.targets) add("prediction", target);
  for (std::size_t i = 0; intervals && i < model.targets.size(); ++i) {
    for (const char* end : {"lower", "upper"}) add(end, model.targets[i]);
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
      BindNumber("steps", steps, Between(1, 100'000), "How many steps to go on for."),
      BindNumber("interval", interval, {.high = 0.99, .excludes_low = true, .excludes_high = false},
                 "The share of the actual values that the columns lower and upper should hold. "
                 "Auto is 0.9, if rows were held out in training.")};
}

std::vector<std::vector<Outlook>> LookAhead(const Forecaster& model, const Timeline& timeline,
                                            std::span<const Step> origins, std::size_t steps,
                                            double share, ThreadPool& pool,
                                            EncodingWarnings& warnings) {
  const SeriesEncoder& rule = timeline.rule();
  std::vector<std::vector<Outlook>> all;
  for (const std::vector<Guesses>& guesses :
       GuessFrom(model, timeline, origins, steps, pool, warnings)) {
    std::vector<Outlook>& own = all.emplace_back();
    for (std::size_t k = 0; k < guesses.size(); ++k) {
      own.push_back(
          OutlookOf(guesses[k], model.horizons[k % rule.targets], k / rule.targets + 1, share));
    }
  }
  return all;
}

// The first step is the model's alone, so that it agrees with a prediction, unless that did far
// worse.
std::vector<std::vector<Forecaster::Horizon>> MeasureHorizons(const Forecaster& model,
                                                              const Timeline& timeline,
                                                              const Rows& rows, std::size_t steps,
                                                              ThreadPool& pool) {
  std::vector<std::vector<Forecaster::Horizon>> all;
  for (const auto& trials : TryFrom(model, timeline, rows, steps, pool)) {
    std::vector<Forecaster::Horizon>& own = all.emplace_back();
    for (std::size_t done = 0; done < trials.size(); ++done) {
      const std::vector<Outcome> outcomes = WithinReach(trials[done], done + 1);
      Blend blend = BestBlend(outcomes);
      if (done == 0 && RmseOf(outcomes, kAlone) < 1.25 * RmseOf(outcomes, blend)) {
        blend = kAlone;
      }
      std::vector<double> errors = ErrorsOf(trials[done], blend, done + 1);
      if (errors.empty() && own.empty()) break;
      if (errors.empty()) continue;
      own.resize(done + 1, {blend, std::move(errors)});  // also for any that regular gaps hid
    }
  }
  return all;
}

Backtest BacktestOn(const Forecaster& model, const Timeline& timeline, const Rows& rows,
                    std::size_t steps, ThreadPool& pool) {
  Backtest backtest{std::min(rows.size(), kMostOrigins)};
  for (const auto& horizons : TryFrom(model, timeline, rows, steps, pool)) {
    const std::size_t target = backtest.targets.size();
    std::vector<Backtest::AtHorizon>& own = backtest.targets.emplace_back();
    for (std::size_t i = 0; i < horizons.size(); ++i) {
      if (!horizons[i].empty()) {
        own.push_back(Summarise(model, target, i + 1, horizons[i]));
      }
    }
  }
  return backtest;
}

Forecasts ForecastFrom(const Forecaster& model, const Timeline& timeline,
                       const ForecastOptions& options, ThreadPool& pool) {
  Validate(ForecastOptions(options).Declare());
  const SeriesEncoder& rule = timeline.rule();
  RefuseIf(
      rule.use.classes,
      "forecast is for quantities; for the next class, predict a row with its time and no target");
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
  for (const std::string& name : rule.ahead) {
    if (std::ranges::count(model.preprocessor.inputs.features, name, &FeatureColumn::column) > 0) {
      RequireFuture(timeline, name, origins, steps);
    } else {
      forecasts.notes.push_back(
          fmt::format("the forecast does not depend on {}, since training set that column aside",
                      Quoted(name)));
    }
  }
  EncodingWarnings warnings;
  const auto outlooks = LookAhead(model, timeline, origins, steps,
                                  options.interval.value_or(Backtest::kShare), pool, warnings);
  Append(forecasts.notes, warnings.Notes());
  Append(forecasts.notes, NotesOnSpikes(timeline, outlooks));
  Append(forecasts.notes, NotesOnOutlooks(timeline, outlooks));
  for (const auto [series, last] : origins) {
    if (!rule.sequence.empty()) {
      forecasts.sequences.resize(steps * (series + 1), NameOfSeries(timeline, series));
    }
    for (std::size_t k = 0; k < steps * targets; ++k) {
      const std::size_t ahead = k / targets + 1;
      if (k % targets == 0) {
        forecasts.times.push_back(timeline.Spelled({series, last + ahead}));
      }
      Forecasts::OfTarget& own = forecasts.targets[k % targets];
      const Outlook& outlook = outlooks[series][k];
      own.values.push_back(outlook.value);
      if (measured == 0) continue;
      own.lower.push_back(outlook.interval->first);
      own.upper.push_back(outlook.interval->second);
    }
  }
  if (measured == 0) {
    forecasts.notes.emplace_back(
        "there are no intervals, since fewer than 20 rows were held out in training");
  }
  if (measured > 0 && steps > measured) {
    forecasts.notes.push_back(
        fmt::format("the intervals were measured for {}, and widen by a rule beyond; --horizon in "
                    "training measures more",
                    Count(measured, "step")));
  }
  return forecasts;
}

Rows WithHistory(const Timeline& timeline, Rows rows, std::vector<std::string>& notes) {
  const std::size_t count = std::erase_if(rows.indices, [&](std::size_t row) {
    const auto [series, at] = timeline.StepOf(row);
    const Timeline::Series& own = timeline.series()[series];
    return at < std::clamp<std::size_t>(own.size() / 2, 1, timeline.rule().history) ||
           std::isnan(own.known[0][at - 1]);
  });
  if (count > 0) {
    notes.push_back(fmt::format("took {} at the start only as history", Count(count, "row")));
  }
  return rows;
}

Rows RowsToScore(const Timeline& timeline, Rows rows, std::vector<std::string>& notes) {
  const Clock& clock = timeline.rule().clock;
  const double end = clock.NearestPlace(timeline.rule().end);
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
  return WithHistory(timeline, std::move(rows), notes);
}

}  // namespace lamella
