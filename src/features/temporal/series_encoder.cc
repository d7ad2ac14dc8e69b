#include "features/temporal/series_encoder.h"

#include <cmath>
#include <numeric>

#include "base/append.h"
#include "base/bind.h"
#include "base/fail.h"
#include "base/strings.h"
#include "data/column_lookup.h"
#include "data/parse/numbers.h"
#include "features/temporal/timeline.h"

namespace lamella {
namespace {

constexpr std::size_t kFewestSteps = 12;
constexpr std::size_t kDefaultLags = 36;
constexpr std::size_t kMostDefaultLags = 96;
constexpr std::size_t kLagsOfClasses = 8;
constexpr std::size_t kLagsOfOthers = 2;
// The length of each cycle, in the order of kCycles.
constexpr std::array<double, 3> kCycleSeconds = {365.25 * 86'400, 7 * 86'400, 86'400};

std::vector<std::vector<double>> DistinctTimes(const Table& table, const SeriesEncoder& encoder) {
  const std::vector<double> times = encoder.clock.TimesIn(table);
  const std::vector<std::uint32_t> sequence_ids = SequenceOfRows(table, encoder.sequence);
  std::vector<std::vector<double>> series(std::ranges::max(sequence_ids) + 1);
  for (std::size_t row = 0; const double time : times) series[sequence_ids[row++]].push_back(time);
  for (std::vector<double>& own : series) SortUnique(own);
  std::ranges::stable_sort(series, std::greater(), &std::vector<double>::size);
  return series;
}

// Returns the lengths in steps of a day, a week and a year, shortest first, leaving out any that is
// not close to a whole number.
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

// Returns the first lag at which the autocorrelation of the differenced series has a clear peak,
// unless a later peak is much higher. Returns 1 if there is no peak.
std::size_t DetectSeason(std::span<const double> values) {
  constexpr std::size_t kLongest = 400;
  std::vector<double> changes;
  for (std::size_t i = 1; i < std::min<std::size_t>(values.size(), 20'000); ++i) {
    if (!std::isnan(values[i - 1])) changes.push_back(values[i] - values[i - 1]);
  }
  const double mean =
      std::reduce(changes.begin(), changes.end()) / static_cast<double>(changes.size());
  for (double& change : changes) change -= mean;
  std::vector<double> autocovariances;
  for (auto later = changes.begin();
       autocovariances.size() < std::min(changes.size() / 3, kLongest); ++later) {
    autocovariances.push_back(std::inner_product(later, changes.end(), changes.begin(), 0.0));
  }
  std::size_t season = 1;
  for (std::size_t lag = 2; lag + 1 < autocovariances.size(); ++lag) {
    const bool peak =
        autocovariances[lag] > std::max(autocovariances[lag - 1], autocovariances[lag + 1]);
    const double least = season > 1 ? 1.2 * autocovariances[season] : 0.4 * autocovariances[0];
    if (peak && autocovariances[lag] > least) season = lag;
  }
  return season;
}

// Returns how many of a series' steps may be used to fit the encoder. The last 30% may be held out.
std::size_t BeforeValidation(std::size_t steps) { return steps - steps * 3 / 10; }

std::vector<std::size_t> FirstLags(std::size_t count) {
  std::vector<std::size_t> lags(count);
  std::iota(lags.begin(), lags.end(), 1);
  return lags;
}

void FitLags(const Timeline::Series& longest, const SeriesOptions& options,
             SeriesEncoder& encoder) {
  const std::size_t steps = longest.size();
  std::vector<std::size_t> seasons = CalendarSeasons(encoder.clock);
  std::erase_if(seasons, [&](std::size_t season) { return 2 * season > steps; });
  if (options.season) seasons = {static_cast<std::size_t>(*options.season)};
  if (seasons.empty() && encoder.use.classes) seasons = {1};
  if (seasons.empty()) {
    seasons = {DetectSeason(std::span(longest.filled[0]).first(BeforeValidation(steps)))};
  }
  encoder.season = seasons[0];
  const std::size_t usual = encoder.use.classes
                                ? kLagsOfClasses
                                : std::clamp(2 * encoder.season, kDefaultLags, kMostDefaultLags);
  encoder.history = options.lags.value_or(
      std::min(usual, std::max(steps / 6, std::min(encoder.season + 1, steps / 3))));
  std::vector<std::size_t> lags = FirstLags(encoder.history);
  for (const std::size_t season : seasons) {
    if (!options.lags && season > encoder.history && 10 * season <= steps &&
        season < 8 * encoder.season) {
      lags.push_back(season);
    }
  }
  for (std::size_t i = 0; i < encoder.targets; ++i) encoder.lagged[i].lags = lags;
  if (encoder.use.recurrent && (encoder.use.classes || !options.linear_path)) {
    for (SeriesEncoder::LaggedColumn& lagged : encoder.lagged) lagged.lags = {1};
  }

  for (const Cycle cycle : {Cycle::kMonth, Cycle::kWeekday, Cycle::kHour}) {
    const double period =
        kCycleSeconds.at(static_cast<std::size_t>(cycle)) / encoder.clock.SecondsInStep();
    if (period >= 2 && 2 * period <= static_cast<double>(steps)) encoder.cycles.push_back(cycle);
  }
}

double TimeOfLastTarget(const Timeline& timeline) {
  std::optional<double> last;
  for (std::size_t row = 0; row < timeline.table().rows(); ++row) {
    const Timeline::Step step = timeline.StepOf(row);
    if (std::isnan(timeline.series()[step.series].actual[0][step.at])) continue;
    last = std::max(last, std::optional(timeline.TimeAt(step)));
  }
  return last.value_or(timeline.encoder().clock.origin);
}

// Whether the series differ so much in scale that, in a common unit, the errors of the largest
// would drown those of the smallest.
bool ScalesDiffer(const Timeline& timeline) {
  constexpr double kWidestRatio = 4;
  for (std::size_t target = 0; target < timeline.encoder().targets; ++target) {
    std::vector<double> scales;
    for (const Timeline::Series& own : timeline.series()) {
      const double size = own.scales[target][BeforeValidation(own.size()) - 1];
      if (size > 0) scales.push_back(size);
    }
    if (!scales.empty() && std::ranges::max(scales) > kWidestRatio * std::ranges::min(scales)) {
      return true;
    }
  }
  return false;
}

}  // namespace

std::vector<Option> SeriesOptions::DeclareSequences() {
  return {
      BindColumn("sequence", sequence,
                 "The column that names each row's sequence. It tells apart the sequences or "
                 "series in one file."),
      BindChoice(
          "label-per", label_per,
          {{"auto", std::nullopt}, {"sequence", LabelPer::kSequence}, {"step", LabelPer::kStep}},
          "What a recurrent net predicts a target for. Auto is the sequence, unless the target "
          "changes within one.")};
}

std::vector<Option> SeriesOptions::Declare() {
  const auto longest = Between(1, SeriesEncoder::kLongestLag);
  std::vector<Option> options = {
      BindColumns("time", time,
                  "The time column, which makes the rows a series. The model then predicts each "
                  "step from the earlier ones. Name a date or a number; a date and its hour; or a "
                  "year, a month and so on. For labelled sequences it only orders the steps."),
      BindColumns("ahead", ahead,
                  "Columns that are known in advance. Examples are a holiday or a price. The model "
                  "sees only the lags of any other column."),
      BindText("step", "X|month|weekday", step,
               "The time between rows. It is in seconds for dates, and otherwise in the column's "
               "units. Auto is the commonest."),
      BindNumber("season", season, longest,
                 "The seasonal period in steps; 1 for none. Auto is a day, a week or a year, or "
                 "without dates the peak of the autocorrelation."),
      BindNumber("lags", lags, Between(1, 2000),
                 "How many earlier values of a target are inputs. Auto is two seasons, from 36 to "
                 "96, and fewer for a short series."),
      BindNumber("horizon", horizon, Between(1, 1000),
                 "Steps ahead to calibrate forecasts for. Auto is 24."),
      BindYesOrNo("linear-path", linear_path,
                  "Fit a linear model of the lags first. The learner then fits its residuals. "
                  "A loss with a log link never has one."),
  };
  std::ranges::copy(DeclareSequences(), std::inserter(options, options.begin() + 1));
  return options;
}

SeriesEncoder SeriesEncoder::Begin(const Table& table, std::span<const ColumnInfo> columns,
                                   std::span<const std::string> targets,
                                   const SeriesOptions& options, Use use) {
  SeriesEncoder encoder{
      .clock = Clock::For(table, options.time), .targets = targets.size(), .use = use};
  const auto own_name = [&](const std::string& name) {
    return RequireColumn(table, name, "which an option names").name;
  };
  encoder.clock.columns = Mapped(options.time, own_name);
  encoder.ahead = Mapped(options.ahead, own_name);
  if (!options.sequence.empty()) encoder.sequence = own_name(options.sequence);
  for (const std::string& target : targets) encoder.lagged.push_back({target, use.classes});
  for (const ColumnInfo& column : columns) {
    const bool known =
        column.name == encoder.sequence || std::ranges::count(encoder.ahead, column.name) > 0;
    if (column.kind == ColumnKind::kTarget && known) {
      Fail<UsageError>("{} is a target, so it cannot be known ahead", Quoted(column.name));
    }
    if (known) continue;
    if (column.kind == ColumnKind::kNumber) {
      encoder.lagged.push_back({column.name, false, FirstLags(kLagsOfOthers)});
    }
    if (column.kind == ColumnKind::kCategory) encoder.lagged.push_back({column.name, true, {1}});
  }
  std::ranges::stable_sort(std::span(encoder.lagged).subspan(encoder.targets), {},
                           &LaggedColumn::category);

  std::vector<std::vector<double>> times = DistinctTimes(table, encoder);
  if (encoder.clock.NeedsLocalTimes(times)) {
    encoder.clock.form->local = true;
    times = DistinctTimes(table, encoder);
  }
  const std::size_t fewest = kFewestSteps + options.lags.value_or(0);
  if (times[0].size() < fewest) {
    Fail("{} is too short for a series: it has {}, and needs {}", table.source().name,
         Count(times[0].size(), "distinct time"), fewest);
  }
  encoder.clock.FitStep(times, options.step);
  return encoder;
}

void SeriesEncoder::Fit(const Timeline& timeline, const SeriesOptions& options) {
  end = TimeOfLastTarget(timeline);
  relative = !use.classes && !use.log_link && ScalesDiffer(timeline);
  FitLags(*std::ranges::max_element(timeline.series(), {}, &Timeline::Series::size), options,
          *this);
}

std::size_t SeriesEncoder::LongestLag() const {
  std::size_t longest = 0;
  for (const LaggedColumn& own : lagged) longest = std::max(longest, own.LongestLag());
  return longest;
}

std::span<const SeriesEncoder::LaggedColumn> SeriesEncoder::Numbers() const {
  return {lagged.begin(), std::ranges::find(lagged, true, &LaggedColumn::category)};
}

std::string SeriesEncoder::NameOf(Cycle cycle) const {
  return fmt::format("{} of {}", InfoOf(cycle).name,
                     clock.columns.size() > 1 ? "the time" : clock.columns[0]);
}

std::string SeriesEncoder::LabelOf(Cycle cycle, std::uint32_t step) {
  return std::to_string(step + (cycle == Cycle::kHour ? 0 : 1));
}

bool SeriesEncoder::Skips(std::size_t column, std::string_view cell,
                          std::span<const std::string> missing) const {
  return column < targets && IsMissingValue(cell, missing) &&
         std::ranges::count(lagged[column].not_missing, cell) == 0;
}

std::vector<ColumnInfo> SeriesEncoder::AddedColumns() const {
  std::vector<ColumnInfo> added;
  for (const LaggedColumn& own : lagged) {
    for (const std::size_t lag : own.lags) {
      const ColumnKind kind = own.category ? ColumnKind::kCategory : ColumnKind::kNumber;
      added.push_back({own.NameAt(lag), use.recurrent && lag > 1 ? ColumnKind::kPast : kind});
    }
    if (relative && !own.category) added.push_back({own.NameOfScale(), ColumnKind::kIgnored});
  }
  for (const Cycle cycle : cycles) added.push_back({NameOf(cycle), ColumnKind::kCategory});
  return added;
}

void SeriesEncoder::AddColumns(std::span<const double> times, const Lookup& before,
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
    add(name, TextColumn::Of(times.size(), of_row));
  };
  std::vector<std::size_t> steps(times.size());
  for (std::size_t row = 0; row < steps.size(); ++row) steps[row] = before.steps_before(row);
  for (std::size_t column = 0; const LaggedColumn& own : lagged) {
    const auto scale = [&](std::size_t row) -> double {
      if (!relative) return 1;
      return steps[row] == 0 ? 0 : before.scale(row, column);
    };
    for (const std::size_t lag : own.lags) {
      const auto word = [&](std::size_t row) {
        return steps[row] == 0 ? "" : before.word(row, column, std::min(lag, steps[row]));
      };
      const auto number = [&](std::size_t row) -> double {
        if (steps[row] == 0) return NAN;
        return DivideByScale(before.number(row, column, std::min(lag, steps[row])), scale(row));
      };
      own.category ? add_words(own.NameAt(lag), word) : add_numbers(own.NameAt(lag), number);
    }
    if (relative && !own.category) add_numbers(own.NameOfScale(), scale);
    ++column;
  }
  for (const Cycle cycle : cycles) {
    add_words(NameOf(cycle),
              [&](std::size_t row) { return LabelOf(cycle, StepIn(cycle, times[row])); });
  }
}

const NumberColumn* SeriesEncoder::ScalesIn(const Table& table, std::size_t column) const {
  if (!relative) return nullptr;
  return &std::get<NumberColumn>(
      RequireColumn(table, lagged[column].NameOfScale(), "which a series adds").cells);
}

Sequences SeriesEncoder::In(const Table& table) const {
  std::vector<double> places = clock.TimesIn(table);
  for (double& place : places) place = clock.NearestPlace(place);
  return {SequenceOfRows(table, sequence), places, Sequences::Ties::kOneStep};
}

LaggedCells::LaggedCells(const SeriesEncoder& encoder, std::size_t column, const Table& table,
                         EncodingWarnings& warnings) {
  const Column& cells =
      RequireColumn(table, encoder.lagged[column].column, "whose past the model needs");
  if (!encoder.lagged[column].category) {
    numbers_ = AsNumbers(table, cells, {}, true);
    warnings.AddUnparsedCells(table, cells.name, *numbers_);
    return;
  }
  words_ = AsText(table, cells);
  for (std::size_t code = 0; code < words_->levels.size(); ++code) {
    skipped_.push_back(
        encoder.Skips(column, words_->levels[code], table.source().habits.style.missing));
  }
}

double LaggedCells::operator[](std::size_t row) const {
  if (numbers_) return std::isfinite(numbers_->values[row]) ? numbers_->values[row] : NAN;
  return skipped_[words_->codes[row]] ? NAN : static_cast<double>(words_->codes[row]);
}

}  // namespace lamella
