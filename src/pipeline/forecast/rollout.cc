#include "pipeline/forecast/rollout.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/append.h"
#include "base/machine.h"
#include "pipeline/forecast/shocks.h"

namespace lamella {
namespace {

using Step = Timeline::Step;

// What a forecast knows of one target at its origin.
struct TargetHistory {
  std::vector<Spike> spikes;
  std::vector<double> without_spikes;    // empty if there are none
  std::optional<std::size_t> shift_lag;  // after a level shift, the lag that the fallback repeats
};

// The start of a forecast. Predicting one step from the unaltered history needs only `step`.
struct ForecastOrigin {
  Step step;
  std::vector<TargetHistory> targets;
  std::vector<ForecastBounds> bounds;  // for each of the encoder's numeric columns

  [[nodiscard]] std::span<const double> Known(const Timeline& timeline, std::size_t column) const {
    if (column < targets.size() && !targets[column].spikes.empty()) {
      return targets[column].without_spikes;
    }
    return std::span(timeline.series()[step.series].filled[column]).first(step.at + 1);
  }

  // Returns the last step before any spike. The running scale is taken there, because a spike would
  // inflate it.
  [[nodiscard]] Step BeforeSpikes() const {
    Step before = step;
    for (const TargetHistory& target : targets) {
      if (!target.spikes.empty()) before.at = std::min(before.at, target.spikes[0].at - 1);
    }
    return before;
  }

  void FitBounds(const Timeline& timeline) {
    for (std::size_t column = 0; column < timeline.encoder().Numbers().size(); ++column) {
      bounds.emplace_back(Known(timeline, column), timeline.encoder().season);
    }
  }
};

std::vector<float> HiddenStatesAt(const Forecaster& model, const Timeline& timeline,
                                  std::span<const Step> origins, ThreadPool& pool) {
  if (!model.IsStateful() || origins.empty()) return {};
  const Rows rows{
      Mapped(origins, [&](Step own) { return timeline.series()[own.series].rows[own.at]; })};
  const Inputs inputs = model.preprocessor.EncodeForPrediction(timeline.WithLags(), rows, pool);
  return model.predictor->Require<Stateful>().FinalStates(inputs, pool);
}

// Returns, for each origin, steps x the encoder's numeric columns. Each prediction is clamped to
// its bounds and becomes a lag of the next. The numeric columns that are not targets follow the
// linear path if there is one. Otherwise they keep their last value, as categories do.
std::vector<std::vector<double>> Project(const Forecaster& model, const Timeline& timeline,
                                         std::span<const ForecastOrigin> origins, std::size_t steps,
                                         ThreadPool& pool, EncodingWarnings& warnings) {
  const std::size_t width = timeline.encoder().Numbers().size();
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
  std::vector<Step> next = Mapped(origins, &ForecastOrigin::step);
  const std::vector<Step> scaled_at = Mapped(origins, &ForecastOrigin::BeforeSpikes);
  std::vector<float> hidden = HiddenStatesAt(model, timeline, next, pool);
  for (std::size_t done = 0; done < steps && !next.empty(); ++done) {
    for (Step& step : next) ++step.at;
    const Table table = timeline.RowsAt(next, scaled_at, value);
    const Rows rows = Rows::AllOf(table);
    const auto predicted = model.StepEach(table, hidden, pool, warnings);
    for (std::size_t column = 0; column < followed; ++column) {
      std::vector<double> values =
          column < predicted.size() ? predicted[column].values : std::vector<double>(rows.size());
      if (column >= predicted.size()) {
        model.preprocessor.path.AddTo(timeline.encoder(), table, rows, column, values);
      }
      for (std::size_t i = 0; i < paths.size(); ++i) paths[i][done * width + column] = values[i];
    }
  }
  return paths;
}

// Returns the forecasts of the target's autoregression, or NaN if the model has none.
std::vector<double> Autoregress(const Forecaster& model, std::size_t target,
                                std::span<const double> known, double scale,
                                const ForecastBounds& bounds, std::size_t steps) {
  const std::vector<double>& line = model.autoregressions[target];
  std::vector<double> next(steps, line.empty() ? NAN : line.back() * scale);
  for (std::size_t done = 0; done < steps && !line.empty(); ++done) {
    const std::size_t at = known.size() + done;
    for (std::size_t i = 0; const std::size_t lag : model.series().lagged[target].lags) {
      next[done] += line[i++] * (lag <= done ? next[done - lag] : known[at - std::min(at, lag)]);
    }
    next[done] = bounds.Clamp(next[done], done + 1);
  }
  return next;
}

// How many steps up to an origin are searched for spikes and level shifts.
std::size_t RecentSteps(const SeriesEncoder& encoder, Step origin) {
  constexpr std::size_t kBeyondLags = 48;
  return std::min(origin.at, encoder.LongestLag() + kBeyondLags);
}

TargetHistory HistoryOf(const Timeline& timeline, Step origin, std::size_t target,
                        std::span<const double> predicted) {
  const SeriesEncoder& encoder = timeline.encoder();
  const Timeline::Series& own = timeline.series()[origin.series];
  const auto actual = std::span(own.actual[target]).first(origin.at + 1);
  const auto known = std::span(own.filled[target]).first(origin.at + 1);
  std::vector<double> errors(predicted.size());
  std::ranges::transform(actual.last(errors.size()), predicted, errors.begin(), std::minus());
  // Columns that are known ahead cause changes of their own, which would hide a shift.
  const std::span<const double> unexplained = encoder.ahead.empty() ? known : errors;
  if (const auto lag = LagAfterShift(unexplained, errors, Candidates::kRounding * Volatility(known),
                                     encoder.season)) {
    return {.shift_lag = lag};
  }
  TargetHistory history{FindSpikes(actual, predicted, encoder.season)};
  if (!history.spikes.empty()) history.without_spikes.assign(known.begin(), known.end());
  for (const auto [first, replacement] : history.spikes) {
    // The missing values after a spike were forward-filled with it, so they are replaced too.
    for (std::size_t at = first; at == first || (at < actual.size() && std::isnan(actual[at]));
         ++at) {
      history.without_spikes[at] = replacement;
    }
  }
  return history;
}

// Finds the shocks before each origin, from the one-step predictions of its recent steps. A step
// that is recent for several origins is predicted once.
std::vector<ForecastOrigin> OriginsAt(const Forecaster& model, const Timeline& timeline,
                                      std::span<const Step> steps, ThreadPool& pool) {
  std::map<std::pair<std::size_t, std::size_t>, std::size_t> places;
  std::vector<ForecastOrigin> earlier;
  std::vector<std::vector<std::size_t>> recent;  // for each origin, places among `earlier`
  for (const Step step : steps) {
    std::vector<std::size_t>& own = recent.emplace_back();
    for (std::size_t at = step.at - RecentSteps(timeline.encoder(), step); at < step.at; ++at) {
      const auto [place, added] = places.try_emplace({step.series, at}, earlier.size());
      if (added) earlier.push_back({{step.series, at}});
      own.push_back(place->second);
    }
  }
  const auto predicted = Project(model, timeline, earlier, 1, pool, EncodingWarnings::Discard());
  std::vector<ForecastOrigin> origins;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    ForecastOrigin& origin = origins.emplace_back(ForecastOrigin{steps[i]});
    for (std::size_t target = 0; target < model.targets().size(); ++target) {
      const auto own = Mapped(recent[i], [&](std::size_t k) { return predicted[k][target]; });
      origin.targets.push_back(HistoryOf(timeline, steps[i], target, own));
    }
    origin.FitBounds(timeline);
  }
  return origins;
}

// A naive forecast after a level shift would lose the effects of the columns that are known in
// advance. Projections that start before the recent steps, and so before the shift, show those
// effects. Returns such a projection, as from Project, under the index of each origin that needs
// one.
std::map<std::size_t, std::vector<double>> ProjectWithoutShifts(
    const Forecaster& model, const Timeline& timeline, std::span<const ForecastOrigin> origins,
    std::size_t steps, ThreadPool& pool) {
  const SeriesEncoder& encoder = timeline.encoder();
  std::map<std::size_t, std::vector<double>> paths;
  std::vector<ForecastOrigin> earlier;
  std::size_t longest = 0;
  const auto has_shift = [](const TargetHistory& target) { return target.shift_lag.has_value(); };
  for (std::size_t i = 0; i < origins.size(); ++i) {
    if (encoder.ahead.empty() || std::ranges::none_of(origins[i].targets, has_shift)) continue;
    const Step step = origins[i].step;
    earlier.emplace_back(ForecastOrigin{{step.series, step.at - RecentSteps(encoder, step)}})
        .FitBounds(timeline);
    longest = std::max(longest, RecentSteps(encoder, step));
    paths[i] = {};
  }
  auto projected =
      Project(model, timeline, earlier, longest + steps, pool, EncodingWarnings::Discard());
  for (std::size_t k = 0; auto& [place, path] : paths) path = std::move(projected[k++]);
  return paths;
}

// Returns how many steps before the origin the value lies that a naive forecast repeats.
std::size_t StepsBack(std::size_t steps, std::size_t lag) { return RoundUp(steps, lag) - steps; }

// Returns the candidates of one target for each step. `path` comes from Project, and `unshifted`
// from ProjectWithoutShifts, or is empty.
std::vector<Candidates> CandidatesOf(const Forecaster& model, const Timeline& timeline,
                                     const ForecastOrigin& origin, std::size_t target,
                                     std::span<const double> path,
                                     std::span<const double> unshifted) {
  const SeriesEncoder& encoder = timeline.encoder();
  const std::size_t width = encoder.Numbers().size();
  const auto [series, last] = origin.step;
  const Timeline::Series& own = timeline.series()[series];
  const TargetHistory& history = origin.targets[target];
  const auto known = origin.Known(timeline, target);
  Candidates candidates{
      .volatility = Volatility(known),
      .scale = encoder.relative ? own.scales[target][origin.BeforeSpikes().at] : 1,
      .bounds = origin.bounds[target],
      // A column that is known ahead may rightly cause a record, and a short history
      // shows no range.
      .bounded = encoder.ahead.empty() && last + 1 >= encoder.history};
  if (!history.spikes.empty()) {
    candidates.spike = history.spikes.back().at;
    if (known.back() != own.filled[target][last]) candidates.spike_value = own.filled[target][last];
  }
  const auto line =
      Autoregress(model, target, known, candidates.scale, candidates.bounds, path.size() / width);
  const auto without_shift = [&](std::size_t at) {
    const std::size_t first = last + 1 - RecentSteps(encoder, origin.step);
    return unshifted.empty() ? 0 : unshifted[(at - first) * width + target];
  };
  // Effects that were learned at the old level must not turn a non-negative series negative.
  const double lowest = candidates.bounds.lowest() >= 0 ? 0 : -HUGE_VAL;
  std::vector<Candidates> all;
  for (std::size_t steps = 1; steps <= line.size(); ++steps) {
    const double projected = path[(steps - 1) * width + target];
    const double naive = std::isnan(known.back()) ? projected : known.back();
    const auto or_naive = [&](double value) { return std::isfinite(value) ? value : naive; };
    candidates.values = {projected, or_naive(line[steps - 1]), naive,
                         or_naive(NaiveForecast(known, steps, encoder.season))};
    if (const auto lag = history.shift_lag) {
      const double effect =
          without_shift(last + steps) - without_shift(last - StepsBack(steps, *lag));
      candidates.fallback = std::max(NaiveForecast(known, steps, *lag) + effect, lowest);
    }
    all.push_back(candidates);
  }
  return all;
}

}  // namespace

double NaiveForecast(std::span<const double> history, std::size_t steps, std::size_t lag) {
  const std::size_t back = StepsBack(steps, lag);
  const double repeated = back < history.size() ? history[history.size() - 1 - back] : NAN;
  return std::isnan(repeated) ? history.back() : repeated;
}

std::vector<std::vector<Candidates>> RollOut(const Forecaster& model, const Timeline& timeline,
                                             std::span<const Step> last_steps, std::size_t steps,
                                             ThreadPool& pool, EncodingWarnings& warnings) {
  const std::size_t targets = model.targets().size();
  const std::vector<ForecastOrigin> origins = OriginsAt(model, timeline, last_steps, pool);
  const auto paths = Project(model, timeline, origins, steps, pool, warnings);
  auto unshifted = ProjectWithoutShifts(model, timeline, origins, steps, pool);
  std::vector<std::vector<Candidates>> all(origins.size(),
                                           std::vector<Candidates>(steps * targets));
  for (std::size_t i = 0; i < origins.size(); ++i) {
    for (std::size_t target = 0; target < targets; ++target) {
      const auto own = CandidatesOf(model, timeline, origins[i], target, paths[i], unshifted[i]);
      for (std::size_t done = 0; done < steps; ++done) all[i][done * targets + target] = own[done];
    }
  }
  return all;
}

}  // namespace lamella
