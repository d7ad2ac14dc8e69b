#include "pipeline/forecast/rollout.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/machine.h"
#include "pipeline/forecast/forecast_shocks.h"

namespace lamella {
namespace {

using Step = Timeline::Step;

// What a forecast knows of one target at its origin.
struct TargetHistory {
  std::vector<Spike> spikes;
  std::vector<double> without_spikes;    // empty if there are none
  std::optional<std::size_t> shift_lag;  // that a naive forecast repeats, after a level shift
};

// Where a forecast starts. A single step from the history as it stands needs only `step`.
struct ForecastOrigin {
  Step step;
  std::vector<TargetHistory> targets;
  std::vector<ForecastBounds> bounds;  // for each of the rule's numbers

  [[nodiscard]] std::span<const double> Known(const Timeline& timeline, std::size_t column) const {
    if (column < targets.size() && !targets[column].spikes.empty()) {
      return targets[column].without_spikes;
    }
    return std::span(timeline.series()[step.series].known[column]).first(step.at + 1);
  }

  // The step that gives a relative series its size, which a spike would inflate.
  [[nodiscard]] Step BeforeSpikes() const {
    Step before = step;
    for (const TargetHistory& target : targets) {
      if (!target.spikes.empty()) before.at = std::min(before.at, target.spikes[0].at - 1);
    }
    return before;
  }

  void FitBounds(const Timeline& timeline) {
    for (std::size_t column = 0; column < timeline.rule().Numbers().size(); ++column) {
      bounds.emplace_back(Known(timeline, column), timeline.rule().season);
    }
  }
};

std::vector<float> MemoriesAt(const Forecaster& model, const Timeline& timeline,
                              std::span<const Step> origins, ThreadPool& pool) {
  if (!model.IsStateful() || origins.empty()) return {};
  Rows rows;
  for (const auto [series, at] : origins) {
    rows.indices.push_back(timeline.series()[series].rows[at]);
  }
  EncodingWarnings said_before;
  return model.predictor->Require<Stateful>().FinalStates(
      model.preprocessor.EncodeInputs(timeline.Unrolled(), rows, pool, said_before), pool);
}

// For each origin: steps x the rule's numbers. Each prediction becomes a lag of the next, within
// its bounds, which a single step does not need. The other numbers follow the linear path, or else
// stay as they last were, as categories do.
std::vector<std::vector<double>> Project(const Forecaster& model, const Timeline& timeline,
                                         std::span<const ForecastOrigin> origins, std::size_t steps,
                                         ThreadPool& pool, EncodingWarnings& warnings) {
  const std::size_t width = timeline.rule().Numbers().size();
  const std::size_t followed =
      model.preprocessor.path.columns.empty() ? model.targets().size() : width;
  RequireMemory(160 * static_cast<double>(origins.size() * steps * width), "the forecast",
                "ask for fewer --steps");
  std::vector<std::vector<double>> paths(origins.size(), std::vector<double>(steps * width));
  const auto value = [&](std::size_t i, std::size_t column, std::size_t at) {
    const std::size_t last = origins[i].step.at;
    if (at > last && column < followed) {
      return origins[i].bounds[column].Clamp(paths[i][(at - last - 1) * width + column], at - last);
    }
    return origins[i].Known(timeline, column)[std::min(at, last)];
  };
  std::vector<Step> next(origins.size());
  std::vector<Step> sized_at(origins.size());
  std::ranges::transform(origins, next.begin(), &ForecastOrigin::step);
  std::ranges::transform(origins, sized_at.begin(), &ForecastOrigin::BeforeSpikes);
  std::vector<float> memories = MemoriesAt(model, timeline, next, pool);
  for (std::size_t done = 0; done < steps && !next.empty(); ++done) {
    for (Step& step : next) ++step.at;
    const Table table = timeline.RowsAt(next, sized_at, value);
    const Rows rows = Rows::AllOf(table);
    const auto predicted = model.StepEach(table, memories, pool, warnings);
    for (std::size_t column = 0; column < followed; ++column) {
      std::vector<double> values =
          column < predicted.size() ? predicted[column].values : std::vector<double>(rows.size());
      if (column >= predicted.size()) {
        model.preprocessor.path.Complete(timeline.rule(), table, rows, column, values);
      }
      for (std::size_t i = 0; i < paths.size(); ++i) paths[i][done * width + column] = values[i];
    }
  }
  return paths;
}

// The next values by the target's own past alone. They are NaN if there is no such line.
std::vector<double> Autoregress(const Forecaster& model, std::size_t target,
                                std::span<const double> known, double size,
                                const ForecastBounds& bounds, std::size_t steps) {
  const std::vector<double>& line = model.autoregressions[target];
  std::vector<double> next(steps, line.empty() ? NAN : line.back() * size);
  for (std::size_t done = 0; done < steps && !line.empty(); ++done) {
    const std::size_t at = known.size() + done;
    for (std::size_t i = 0; const std::size_t lag : model.series().past[target].lags) {
      next[done] += line[i++] * (lag <= done ? next[done - lag] : known[at - std::min(at, lag)]);
    }
    next[done] = bounds.Clamp(next[done], done + 1);
  }
  return next;
}

// How many steps up to an origin are searched for spikes and level shifts.
std::size_t RecentSteps(const SeriesEncoder& rule, Step origin) {
  constexpr std::size_t kBeyondLags = 48;
  return std::min(origin.at, rule.LongestLag() + kBeyondLags);
}

// For each origin and target: the one-step predictions of the recent steps. Origins that are close
// share theirs.
std::vector<std::vector<std::vector<double>>> RecentPredictions(const Forecaster& model,
                                                                const Timeline& timeline,
                                                                std::span<const Step> origins,
                                                                ThreadPool& pool) {
  std::map<std::pair<std::size_t, std::size_t>, std::size_t> places;
  std::vector<ForecastOrigin> earlier;
  std::vector<std::vector<std::size_t>> places_of_origins;
  for (const Step origin : origins) {
    std::vector<std::size_t>& own = places_of_origins.emplace_back();
    for (std::size_t at = origin.at - RecentSteps(timeline.rule(), origin); at < origin.at; ++at) {
      const auto [place, added] = places.try_emplace({origin.series, at}, earlier.size());
      if (added) earlier.push_back({{origin.series, at}});
      own.push_back(place->second);
    }
  }
  EncodingWarnings said_before;
  const auto predicted = Project(model, timeline, earlier, 1, pool, said_before);
  std::vector all(origins.size(), std::vector<std::vector<double>>(model.targets().size()));
  for (std::size_t i = 0; i < origins.size(); ++i) {
    for (std::size_t target = 0; target < model.targets().size(); ++target) {
      for (const std::size_t place : places_of_origins[i]) {
        all[i][target].push_back(predicted[place][target]);
      }
    }
  }
  return all;
}

TargetHistory HistoryOf(const Timeline& timeline, Step origin, std::size_t target,
                        std::span<const double> predicted) {
  const SeriesEncoder& rule = timeline.rule();
  const Timeline::Series& own = timeline.series()[origin.series];
  const auto actual = std::span(own.actual[target]).first(origin.at + 1);
  const auto known = std::span(own.known[target]).first(origin.at + 1);
  std::vector<double> errors(predicted.size());
  std::ranges::transform(actual.last(errors.size()), predicted, errors.begin(), std::minus());
  // Columns that are known ahead cause changes of their own, which would hide a shift.
  const std::span<const double> unexplained = rule.ahead.empty() ? known : errors;
  if (const auto lag =
          LagAfterShift(unexplained, errors, Guesses::kRounding * Unrest(known), rule.season)) {
    return {.shift_lag = lag};
  }
  TargetHistory history{FindSpikes(actual, predicted, rule.season)};
  if (!history.spikes.empty()) history.without_spikes.assign(known.begin(), known.end());
  for (const auto [first, replacement] : history.spikes) {
    // The gaps after a spike were filled with it.
    for (std::size_t at = first; at == first || (at < actual.size() && std::isnan(actual[at]));
         ++at) {
      history.without_spikes[at] = replacement;
    }
  }
  return history;
}

std::vector<ForecastOrigin> OriginsAt(const Forecaster& model, const Timeline& timeline,
                                      std::span<const Step> steps, ThreadPool& pool) {
  const auto predicted = RecentPredictions(model, timeline, steps, pool);
  std::vector<ForecastOrigin> origins;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    ForecastOrigin& origin = origins.emplace_back(ForecastOrigin{steps[i]});
    for (std::size_t target = 0; target < model.targets().size(); ++target) {
      origin.targets.push_back(HistoryOf(timeline, steps[i], target, predicted[i][target]));
    }
    origin.FitBounds(timeline);
  }
  return origins;
}

// A naive forecast after a level shift would drop the effects of the columns that are known ahead.
// These projections show those effects, since they start before the recent steps. Each is steps x
// the rule's numbers, under the place of its origin.
std::map<std::size_t, std::vector<double>> ProjectWithoutShifts(
    const Forecaster& model, const Timeline& timeline, std::span<const ForecastOrigin> origins,
    std::size_t steps, ThreadPool& pool) {
  const SeriesEncoder& rule = timeline.rule();
  std::map<std::size_t, std::vector<double>> paths;
  std::vector<ForecastOrigin> earlier;
  std::size_t longest = 0;
  const auto has_shift = [](const TargetHistory& target) { return target.shift_lag.has_value(); };
  for (std::size_t i = 0; i < origins.size(); ++i) {
    if (rule.ahead.empty() || std::ranges::none_of(origins[i].targets, has_shift)) continue;
    const Step step = origins[i].step;
    earlier.emplace_back(ForecastOrigin{{step.series, step.at - RecentSteps(rule, step)}})
        .FitBounds(timeline);
    longest = std::max(longest, RecentSteps(rule, step));
    paths[i] = {};
  }
  EncodingWarnings said_before;
  auto projected = Project(model, timeline, earlier, longest + steps, pool, said_before);
  for (std::size_t k = 0; auto& [place, path] : paths) path = std::move(projected[k++]);
  return paths;
}

// How far before the origin the value lies that a naive forecast with this lag repeats.
std::size_t StepsBack(std::size_t steps, std::size_t lag) { return RoundUp(steps, lag) - steps; }

// For each step. `path` is from Project, and `unshifted` from ProjectWithoutShifts, or empty.
std::vector<Guesses> GuessesOf(const Forecaster& model, const Timeline& timeline,
                               const ForecastOrigin& origin, std::size_t target,
                               std::span<const double> path, std::span<const double> unshifted) {
  const SeriesEncoder& rule = timeline.rule();
  const std::size_t width = rule.Numbers().size();
  const auto [series, last] = origin.step;
  const Timeline::Series& own = timeline.series()[series];
  const TargetHistory& history = origin.targets[target];
  const auto known = origin.Known(timeline, target);
  Guesses guesses{.unrest = Unrest(known),
                  .size = rule.relative ? own.sizes[target][origin.BeforeSpikes().at] : 1,
                  .bounds = origin.bounds[target],
                  // A column that is known ahead may rightly cause a record, and a short history
                  // shows no range.
                  .bounded = rule.ahead.empty() && last + 1 >= rule.history};
  if (!history.spikes.empty()) {
    guesses.spike = history.spikes.back().at;
    if (known.back() != own.known[target][last]) guesses.rival = own.known[target][last];
  }
  const auto line =
      Autoregress(model, target, known, guesses.size, guesses.bounds, path.size() / width);
  const auto without_shift = [&](std::size_t at) {
    const std::size_t first = last + 1 - RecentSteps(rule, origin.step);
    return unshifted.empty() ? 0 : unshifted[(at - first) * width + target];
  };
  // Effects that were learned at the old level must not turn a series of amounts negative.
  const double lowest = guesses.bounds.lowest() >= 0 ? 0 : -HUGE_VAL;
  std::vector<Guesses> all;
  for (std::size_t steps = 1; steps <= line.size(); ++steps) {
    const double projected = path[(steps - 1) * width + target];
    const double naive = std::isnan(known.back()) ? projected : known.back();
    const auto or_naive = [&](double value) { return std::isfinite(value) ? value : naive; };
    guesses.values = {projected, or_naive(line[steps - 1]), naive,
                      or_naive(NaiveForecast(known, steps, rule.season))};
    if (const auto lag = history.shift_lag) {
      const double effect =
          without_shift(last + steps) - without_shift(last - StepsBack(steps, *lag));
      guesses.fallback = std::max(NaiveForecast(known, steps, *lag) + effect, lowest);
    }
    all.push_back(guesses);
  }
  return all;
}

}  // namespace

double NaiveForecast(std::span<const double> known, std::size_t steps, std::size_t lag) {
  const std::size_t back = StepsBack(steps, lag);
  const double repeated = back < known.size() ? known[known.size() - 1 - back] : NAN;
  return std::isnan(repeated) ? known.back() : repeated;
}

std::vector<std::vector<Guesses>> GuessFrom(const Forecaster& model, const Timeline& timeline,
                                            std::span<const Step> last_steps, std::size_t steps,
                                            ThreadPool& pool, EncodingWarnings& warnings) {
  const std::size_t targets = model.targets().size();
  const std::vector<ForecastOrigin> origins = OriginsAt(model, timeline, last_steps, pool);
  const auto paths = Project(model, timeline, origins, steps, pool, warnings);
  auto unshifted = ProjectWithoutShifts(model, timeline, origins, steps, pool);
  std::vector<std::vector<Guesses>> all(origins.size(), std::vector<Guesses>(steps * targets));
  for (std::size_t i = 0; i < origins.size(); ++i) {
    for (std::size_t target = 0; target < targets; ++target) {
      const auto own = GuessesOf(model, timeline, origins[i], target, paths[i], unshifted[i]);
      for (std::size_t done = 0; done < steps; ++done) all[i][done * targets + target] = own[done];
    }
  }
  return all;
}

}  // namespace lamella
