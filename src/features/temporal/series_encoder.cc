#include "features/temporal/series_encoder.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/bind.h"
#include "base/fail.h"
#include "base/strings.h"
#include "data/column_lookup.h"
#include "data/parse/numbers.h"
#include "features/temporal/timeline.h"

namespace lamella {
namespace {

constexpr std::size_t kFewestSteps = 12;
constexpr std::size_t kUsualLags = 36;
constexpr std::size_t kMostUsualLags = 96;
constexpr std::size_t kLagsOfClasses = 8;
constexpr std::size_t kLagsOfOthers = 2;
// In the order of kCycles.
constexpr std::array<double, 3> kCycleSeconds = {365.25 * 86'400, 7 * 86'400, 86'400};

std::vector<std::vector<double>> DistinctTimes(const Table& table, const SeriesEncoder& rule) {
  const std::vector<double> times = rule.clock.TimesIn(table);
  const std::vector<std::uint32_t> owners = SequenceOfRows(table, rule.sequence);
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
    if (steps >= 2 && steps <= SeriesEncoder::kLongestLag &&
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

// The steps that may shape the rule.
std::size_t BeforeValidation(std::size_t steps) { return steps - steps * 3 / 10; }

std::vector<std::size_t> FirstLags(std::size_t count) {
  std::vector<std::size_t> lags(count);
  std::iota(lags.begin(), lags.end(), 1);
  return lags;
}

void FitLags(const Timeline::Series& longest, const SeriesOptions& options, SeriesEncoder& rule) {
  const std::size_t steps = longest.size();
  std::vector<std::size_t> seasons = CalendarSeasons(rule.clock);
  std::erase_if(seasons, [&](std::size_t season) { return 2 * season > steps; });
  if (options.season) seasons = {static_cast<std::size_t>(*options.season)};
  if (seasons.empty() && rule.use.classes) seasons = {1};
  if (seasons.empty()) {
    seasons = {SeasonIn(std::span(longest.known[0]).first(BeforeValidation(steps)))};
  }
  rule.season = seasons[0];
  const std::size_t usual =
      rule.use.classes ? kLagsOfClasses : std::clamp(2 * rule.season, kUsualLags, kMostUsualLags);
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
  if (rule.use.recurrent && (rule.use.classes || !options.linear_path)) {
    for (SeriesEncoder::Past& past : rule.past) past.lags = {1};
  }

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

// In one unit, the errors on the largest series would drown those on the least.
bool HaveUnlikeSizes(const Timeline& timeline) {
  constexpr double kWidestRatio = 4;
  for (std::size_t target = 0; target < timeline.rule().targets; ++target) {
    std::vector<double> sizes;
    for (const Timeline::Series& own : timeline.series()) {
      const double size = own.sizes[target][BeforeValidation(own.size()) - 1];
      if (size > 0) sizes.push_back(size);
    }
    if (!sizes.empty() && std::ranges::max(sizes) > kWidestRatio * std::ranges::min(sizes)) {
      return true;
    }
  }
  return false;
}

}  // namespace

std::vector<Option> SeriesOptions::DeclareSequences() {
  return {
      BindColumn("sequence", sequence,
                 "The column that tells many sequences or series in one file apart."),
      BindChoice(
          "label-per", label_per,
          {{"auto", std::nullopt}, {"sequence", LabelPer::kSequence}, {"step", LabelPer::kStep}},
          "What a recurrent net gives a label to. Auto is the sequence, unless the target changes "
          "within one.")};
}

std::vector<Option> SeriesOptions::Declare() {
  const auto longest = Between(1, SeriesEncoder::kLongestLag);
  std::vector<Option> options = {
      BindColumns(
          "time", time,
          "Take the rows as a series, and learn the next step from those before. It names a "
          "date or a number, a date and its hour, or a year, a month and so on. Of sequences "
          "with labels, it only orders the steps."),
      BindColumns(
          "ahead", ahead,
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
  std::ranges::copy(DeclareSequences(), std::inserter(options, options.begin() + 1));
  return options;
}

SeriesEncoder SeriesEncoder::Begin(const Table& table, std::span<const ColumnInfo> columns,
                                   std::span<const std::string> targets,
                                   const SeriesOptions& options, Use use) {
  SeriesEncoder rule{
      .clock = Clock::For(table, options.time), .targets = targets.size(), .use = use};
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
  for (const std::string& target : targets) rule.past.push_back({target, use.classes});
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
  std::ranges::stable_sort(std::span(rule.past).subspan(rule.targets), {}, &Past::category);

  std::vector<std::vector<double>> times = DistinctTimes(table, rule);
  if (rule.clock.NeedsLocalTimes(times)) {
    rule.clock.form->local = true;
    times = DistinctTimes(table, rule);
  }
  const std::size_t fewest = kFewestSteps + options.lags.value_or(0);
  if (times[0].size() < fewest) {
    Fail("{} is too short for a series: it has {}, and needs {}", table.source().name,
         Count(times[0].size(), "distinct time"), fewest);
  }
  rule.clock.FitStep(times, options.step);
  return rule;
}

void SeriesEncoder::Fit(const Timeline& timeline, const SeriesOptions& options) {
  end = TimeOfLastTarget(timeline);
  relative = !use.classes && HaveUnlikeSizes(timeline);
  FitLags(*std::ranges::max_element(timeline.series(), {}, &Timeline::Series::size), options,
          *this);
}

std::size_t SeriesEncoder::LongestLag() const {
  std::size_t longest = 0;
  for (const Past& own : past) longest = std::max(longest, std::ranges::max(own.lags));
  return longest;
}

std::span<const SeriesEncoder::Past> SeriesEncoder::Numbers() const {
  return {past.begin(), std::ranges::find(past, true, &Past::category)};
}

std::string SeriesEncoder::NameOf(Cycle cycle) const {
  return fmt::format("{} of {}", InfoOf(cycle).name,
                     clock.columns.size() > 1 ? "the time" : clock.columns[0]);
}

std::vector<ColumnInfo> SeriesEncoder::Added() const {
  std::vector<ColumnInfo> added;
  for (const Past& own : past) {
    for (const std::size_t lag : own.lags) {
      const ColumnKind kind = own.category ? ColumnKind::kCategory : ColumnKind::kNumber;
      added.push_back({own.NameAt(lag), use.recurrent && lag > 1 ? ColumnKind::kPast : kind});
    }
    if (relative && !own.category) added.push_back({own.NameOfSize(), ColumnKind::kIgnored});
  }
  for (const Cycle cycle : cycles) added.push_back({NameOf(cycle), ColumnKind::kCategory});
  return added;
}

void SeriesEncoder::AddColumns(std::span<const double> times, const History& before,
                               Table& table) const {
  const auto add = [&](const std::string& name, auto cells) {
    if (std::ranges::count(table.columns(), name, &Column::name) > 0) {
      Fail("{} has a column {}, which is the name of one that a series adds; rename it",
           table.source().name, Quoted(name));
    }
    table.Add({name, std::move(cells)});
  };
  const auto add_numbers = [&](const std::string& name, const auto& of_row) {
    NumberColumn cells;
    for (std::size_t row = 0; row < times.size(); ++row) cells.values.push_back(of_row(row));
    add(name, std::move(cells));
  };
  const auto add_words = [&](const std::string& name, const auto& of_row) {
    TextColumn cells;
    for (std::size_t row = 0; row < times.size(); ++row) {
      cells.codes.push_back(cells.levels.Add(of_row(row)));
    }
    add(name, std::move(cells));
  };
  for (std::size_t column = 0; const Past& own : past) {
    const auto size = [&](std::size_t row) { return relative ? before.size(row, column) : 1; };
    for (const std::size_t lag : own.lags) {
      const auto word = [&](std::size_t row) { return before.word(row, column, lag); };
      const auto number = [&](std::size_t row) {
        return InSizes(before.number(row, column, lag), size(row));
      };
      own.category ? add_words(own.NameAt(lag), word) : add_numbers(own.NameAt(lag), number);
    }
    if (relative && !own.category) add_numbers(own.NameOfSize(), size);
    ++column;
  }
  for (const Cycle cycle : cycles) {
    add_words(NameOf(cycle), [&](std::size_t row) {
      return std::to_string(StepIn(cycle, times[row]) + (cycle == Cycle::kHour ? 0 : 1));
    });
  }
}

const NumberColumn* SeriesEncoder::SizesIn(const Table& table, std::size_t column) const {
  if (!relative) return nullptr;
  return &std::get<NumberColumn>(
      RequireColumn(table, past[column].NameOfSize(), "which a series adds").cells);
}

Sequences SeriesEncoder::In(const Table& table) const {
  std::vector<double> places = clock.TimesIn(table);
  for (double& place : places) place = clock.NearestPlace(place);
  return {SequenceOfRows(table, sequence), places, Sequences::Ties::kOneStep};
}

PastCells::PastCells(const SeriesEncoder& rule, std::size_t column, const Table& table,
                     EncodingWarnings& warnings) {
  const Column& cells =
      RequireColumn(table, rule.past[column].column, "whose past the model needs");
  if (rule.past[column].category) {
    words = AsText(table, cells);
    // In any other column a gap is a level.
    gaps.resize(words->levels.size());
    for (std::size_t code = 0; column < rule.targets && code < gaps.size(); ++code) {
      gaps[code] = IsMissingValue(words->levels[code], table.source().habits.style.missing) &&
                   std::ranges::count(rule.past[column].not_gaps, words->levels[code]) == 0;
    }
    return;
  }
  numbers = AsNumbers(table, cells, {}, true);
  warnings.AddUnparsedCells(table, cells.name, *numbers);
}

double PastCells::operator[](std::size_t row) const {
  if (numbers) return std::isfinite(numbers->values[row]) ? numbers->values[row] : NAN;
  return gaps[words->codes[row]] ? NAN : static_cast<double>(words->codes[row]);
}

}  // namespace lamella
