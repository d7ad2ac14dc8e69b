#include "features/series_rule.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/bind.h"
#include "base/fail.h"
#include "base/strings.h"
#include "data/names.h"
#include "features/timeline.h"

namespace lamella {
namespace {

constexpr std::size_t kFewestSteps = 12;
constexpr std::size_t kUsualLags = 36;
constexpr std::size_t kMostUsualLags = 96;
constexpr std::size_t kLagsOfOthers = 2;
// In the order of kCycles.
constexpr std::array<double, 3> kCycleSeconds = {365.25 * 86'400, 7 * 86'400, 86'400};

std::vector<std::vector<double>> DistinctTimes(const Table& table, const SeriesRule& rule) {
  const std::vector<double> times = rule.clock.TimesIn(table);
  const std::vector<std::uint32_t> owners = SeriesOfRows(table, rule.sequence);
  std::vector<std::vector<double>> series(std::ranges::max(owners) + 1);
  for (std::size_t row = 0; row < times.size(); ++row) series[owners[row]].push_back(times[row]);
  for (std::vector<double>& own : series) {
    std::ranges::sort(own);
    own.erase(std::unique(own.begin(), own.end()), own.end());
  }
  std::ranges::stable_sort(series, std::greater(), &std::vector<double>::size);
  return series;
}

// The whole numbers of steps in a day, a week and a year, from the shortest.
std::vector<std::size_t> CalendarSeasons(const Clock& clock) {
  if (clock.unit == Clock::Unit::kNumber) return {};
  if (clock.unit == Clock::Unit::kWeekday) return {5};
  std::vector<std::size_t> seasons;
  for (const double cycle : kCycleSeconds) {
    const double steps = cycle / clock.SecondsInStep();
    if (steps >= 2 && steps <= SeriesRule::kLongestLag &&
        std::abs(steps - std::round(steps)) < 0.3) {
      seasons.insert(seasons.begin(), std::lround(steps));
    }
  }
  return seasons;
}

// The first distance at which the changes clearly repeat about as well as at any.
std::size_t SeasonIn(std::span<const double> values) {
  constexpr std::size_t kLongest = 400;
  std::vector<double> changes;
  for (std::size_t i = 1; i < std::min<std::size_t>(values.size(), 20'000); ++i) {
    if (!std::isnan(values[i - 1])) changes.push_back(values[i] - values[i - 1]);
  }
  const double mean =
      std::reduce(changes.begin(), changes.end()) / static_cast<double>(changes.size());
  for (double& change : changes) change -= mean;
  std::vector<double> echoes;
  for (auto later = changes.begin(); echoes.size() < std::min(changes.size() / 3, kLongest);
       ++later) {
    echoes.push_back(std::inner_product(later, changes.end(), changes.begin(), 0.0));
  }
  std::size_t season = 1;
  for (std::size_t lag = 2; lag + 1 < echoes.size(); ++lag) {
    const bool peak = echoes[lag] > std::max(echoes[lag - 1], echoes[lag + 1]);
    if (peak && echoes[lag] > (season > 1 ? 1.2 * echoes[season] : 0.4 * echoes[0])) season = lag;
  }
  return season;
}

std::vector<std::size_t> FirstLags(std::size_t count) {
  std::vector<std::size_t> lags(count);
  std::iota(lags.begin(), lags.end(), 1);
  return lags;
}

void FitLags(const Timeline::Series& longest, const SeriesOptions& options, SeriesRule& rule) {
  const std::size_t steps = longest.size();
  std::vector<std::size_t> seasons = CalendarSeasons(rule.clock);
  std::erase_if(seasons, [&](std::size_t season) { return 2 * season > steps; });
  if (options.season) seasons = {static_cast<std::size_t>(*options.season)};
  // The last rows are for validation.
  if (seasons.empty()) seasons = {SeasonIn(std::span(longest.known[0]).first(steps * 4 / 5))};
  rule.season = seasons[0];
  const std::size_t usual = std::clamp(2 * rule.season, kUsualLags, kMostUsualLags);
  rule.history = options.lags.value_or(
      std::min(usual, std::max(steps / 6, std::min(rule.season + 1, steps / 3))));
  std::vector<std::size_t> lags = FirstLags(rule.history);
  for (const std::size_t season : seasons) {
    if (!options.lags && season > rule.history && 10 * season <= steps &&
        season < 8 * rule.season) {
      lags.push_back(season);
    }
  }
  for (std::size_t i = 0; i < rule.targets; ++i) rule.past[i].lags = lags;

  for (const Cycle cycle : {Cycle::kMonth, Cycle::kWeekday, Cycle::kHour}) {
    const double period =
        kCycleSeconds.at(static_cast<std::size_t>(cycle)) / rule.clock.SecondsInStep();
    if (period >= 2 && 2 * period <= static_cast<double>(steps)) rule.cycles.push_back(cycle);
  }
}

double TimeOfLastTarget(const Timeline& timeline) {
  std::optional<double> last;
  for (std::size_t row = 0; row < timeline.table().rows(); ++row) {
    const Timeline::Step step = timeline.StepOf(row);
    if (std::isnan(timeline.series()[step.series].actual[0][step.at])) continue;
    last = std::max(last, std::optional(timeline.TimeAt(step)));
  }
  return last.value_or(timeline.rule().clock.origin);
}

// One model in one unit serves all the series, so its errors on the largest would drown the least.
void RequireLikeSizes(const Timeline& timeline) {
  constexpr double kWidestRatio = 100;
  for (std::size_t target = 0; target < timeline.rule().targets; ++target) {
    std::vector<double> sizes;
    for (const Timeline::Series& own : timeline.series()) {
      double size = 0;
      for (const double value : own.known[target]) size = std::fmax(size, std::abs(value));
      if (size > 0) sizes.push_back(size);
    }
    if (sizes.empty()) continue;
    const auto [least, most] = std::ranges::minmax(sizes);
    if (most <= kWidestRatio * least) continue;
    Fail(
        "{} reaches {:g} in one series and only {:g} in another, which is too unlike for one "
        "model; train them apart, or divide each by its size",
        Quoted(timeline.rule().past[target].column), most, least);
  }
}

}  // namespace

std::vector<Option> SeriesOptions::Declare() {
  const auto longest = Between(1, SeriesRule::kLongestLag);
  return {
      BindList("time", "COLUMN,...", time,
               "Take the rows as a series, and learn the next step from those before. It names a "
               "date or a number, a date and its hour, or a year, a month and so on."),
      BindText("sequence", "COLUMN", sequence,
               "The column that tells many series in one file apart."),
      BindList("ahead", "COLUMN,...", ahead,
               "Columns that are known ahead, such as a holiday or a price. Of any other it sees "
               "only the past."),
      BindText("step", "X|month|weekday", step,
               "The distance between rows: in seconds for dates, or in the column's units. Auto is "
               "the commonest."),
      BindNumber("season", season, longest,
                 "Steps after which the series repeats; 1 for none. Auto is a day, a week or a "
                 "year, or without dates what the changes show."),
      BindNumber("lags", lags, Between(1, 2000),
                 "How many earlier values of each target it sees. Auto is two seasons, from 36 to "
                 "96, and fewer for a short series."),
      BindNumber("horizon", horizon, Between(1, 1000),
                 "The steps ahead that intervals are measured for. Auto is 24."),
      BindYesOrNo("linear-path", linear_path,
                  "Whether a least-squares line through the lags comes first, and the learner "
                  "takes what it leaves."),
  };
}

SeriesRule SeriesRule::Fit(const Table& table, std::span<const ColumnInfo> columns,
                           std::span<const std::string> targets, const SeriesOptions& options) {
  SeriesRule rule{.clock = Clock::For(table, options.time), .targets = targets.size()};
  const auto own_names = [&](std::span<const std::string> names) {
    std::vector<std::string> own(names.size());
    std::ranges::transform(names, own.begin(), [&](const std::string& name) {
      return RequireColumn(table, name, "which an option names").name;
    });
    return own;
  };
  rule.clock.columns = own_names(options.time);
  rule.ahead = own_names(options.ahead);
  if (!options.sequence.empty()) rule.sequence = own_names({&options.sequence, 1})[0];
  for (const std::string& target : targets) rule.past.push_back({target});
  for (const ColumnInfo& column : columns) {
    const bool known =
        column.name == rule.sequence || std::ranges::count(rule.ahead, column.name) > 0;
    if (column.kind == ColumnKind::kTarget && known) {
      Fail<UsageError>("{} is a target, so it cannot be known ahead", Quoted(column.name));
    }
    if (known) continue;
    if (column.kind == ColumnKind::kNumber) {
      rule.past.push_back({column.name, false, FirstLags(kLagsOfOthers)});
    }
    if (column.kind == ColumnKind::kCategory) rule.past.push_back({column.name, true, {1}});
  }
  std::ranges::stable_sort(rule.past, {}, &Past::category);

  const std::vector<std::vector<double>> times = DistinctTimes(table, rule);
  const std::size_t fewest = kFewestSteps + options.lags.value_or(0);
  if (times[0].size() < fewest) {
    Fail("{} is too short for a series: it has {}, and needs {}", table.source().name,
         Count(times[0].size(), "distinct time"), fewest);
  }
  rule.clock.FitStep(times, options.step);
  const Timeline timeline(rule, table);
  rule.end = TimeOfLastTarget(timeline);
  RequireLikeSizes(timeline);
  FitLags(*std::ranges::max_element(timeline.series(), {}, &Timeline::Series::size), options, rule);
  rule.horizons.resize(rule.targets);
  return rule;
}

std::span<const SeriesRule::Past> SeriesRule::Numbers() const {
  return {past.begin(), std::ranges::find(past, true, &Past::category)};
}

std::string SeriesRule::NameOf(Cycle cycle) const {
  return fmt::format("{} of {}", InfoOf(cycle).name,
                     clock.columns.size() > 1 ? "the time" : clock.columns[0]);
}

std::vector<ColumnInfo> SeriesRule::Added() const {
  std::vector<ColumnInfo> added;
  for (const Past& own : past) {
    for (const std::size_t lag : own.lags) {
      added.push_back(
          {own.NameAt(lag), own.category ? ColumnKind::kCategory : ColumnKind::kNumber});
    }
  }
  for (const Cycle cycle : cycles) added.push_back({NameOf(cycle), ColumnKind::kCategory});
  return added;
}

}  // namespace lamella
