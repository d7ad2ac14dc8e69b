// A random split gives an honest score only if the rows are independent. The steps of a time series
// and the visits of one patient are not, because each held-out row has a near copy in training.
// This check looks for such dependence.

#include <algorithm>
#include <cmath>
#include <optional>

#include "base/append.h"
#include "base/diagnostics.h"
#include "base/random.h"
#include "base/strings.h"
#include "data/parse/numbers.h"
#include "pipeline/train/checks/leaks.h"
#include "pipeline/train/checks/ranked_column.h"

namespace lamella {
namespace {

// A column with fewer distinct values than this is an ordinary category, not a time or a group.
constexpr std::size_t kFewestValues = 20;

// Pairs of rows count as similar if they differ by less than this share of the usual difference.
constexpr double kSimilar = 0.5;

// A column of numbers, dates, categories or ids, with its cells as numbers.
struct ScalarColumn {
  const ColumnInfo* info;
  std::shared_ptr<const NumberColumn> numbers;
  std::shared_ptr<const TextColumn> text;  // if there are no numbers

  double operator[](std::size_t row) const {
    if (numbers) return numbers->values[row];
    return (*text)[row].empty() ? NAN : static_cast<double>(text->codes[row]);
  }

  [[nodiscard]] bool IsCategorical() const { return text || info->kind == ColumnKind::kCategory; }

  // Whether the column could be an id or a counter, judging by these rows.
  [[nodiscard]] bool IsDiscrete(const Rows& rows) const {
    return info->kind != ColumnKind::kDate && std::ranges::none_of(rows, [&](std::size_t row) {
             return std::floor((*this)[row]) < (*this)[row];
           });
  }
};

std::vector<ScalarColumn> ScalarColumnsOf(const Preprocessor& encoders, const Table& table) {
  using enum ColumnKind;
  constexpr std::size_t kColumnsAtEachEnd = 128;  // where a wide table has its times and keys
  const std::vector<ColumnInfo>& all = encoders.info.columns;
  std::vector<ScalarColumn> columns;
  for (std::size_t i = 0; i < all.size(); ++i) {
    const ColumnInfo& info = all[i];
    if (info.kind == kNumber && std::min(i, all.size() - 1 - i) >= kColumnsAtEachEnd) continue;
    if (info.kind == kDate) {
      const auto date =
          std::ranges::find(encoders.inputs.features, info.name, &FeatureColumn::column);
      columns.push_back({&info, date->NumbersIn(table, {})});
    } else if (info.kind == kNumber || info.kind == kCategory || info.kind == kId) {
      const Column& column = *table.Find(info.name);
      const bool numbers =
          info.kind == kNumber || std::holds_alternative<NumberColumn>(column.cells);
      columns.push_back({&info, numbers ? AsNumbers(table, column) : nullptr,
                         numbers ? nullptr : AsText(table, column)});
    }
  }
  return columns;
}

// Some rows in a random order, with the ranks of their columns.
struct RankedSample {
  RankedSample(std::span<const ScalarColumn> all, Rows some, ThreadPool& pool)
      : columns(all), rows(std::move(some)), ranked(all.size(), {{}, false}) {
    Random(0, Purpose::kSample).Shuffle(std::span(rows.indices));
    pool.ForEach(all.size(), [&](std::size_t i) {
      ranked[i] = {Gathered(all[i], rows), all[i].IsCategorical()};
    });
  }

  std::span<const ScalarColumn> columns;
  Rows rows;
  std::vector<RankedColumn> ranked;
};

// Samples runs of adjacent rows from all over the table, so that a group whose rows are adjacent in
// the file stays whole in the sample.
Rows RunsOfRows(const Rows& rows, std::size_t most) {
  constexpr std::size_t kRuns = 32;
  if (rows.size() <= most) return rows;
  Rows runs;
  for (std::size_t run = 0; run < kRuns; ++run) {
    const std::size_t first = IndexRange::Even(rows.size(), run, kRuns).begin;
    Append(runs.indices, std::span(rows.indices).subspan(first, most / kRuns));
  }
  return runs;
}

// Returns how much these pairs differ in the target, as a share of the `usual` difference. Returns
// nothing unless that share is below `limit` and the pairs are too many for it to be luck.
std::optional<double> IfSimilar(const RankedColumn& target, const RowPairs& pairs, double usual,
                                double limit = kSimilar) {
  constexpr double kLeastEvidence = 15;  // the sum of the differences that chance would give
  if (usual * static_cast<double>(pairs.size()) < kLeastEvidence) return std::nullopt;
  const double share = target.MeanDifference(pairs) / usual;
  return share < limit ? std::optional(share) : std::nullopt;
}

std::string PerCent(double share) { return fmt::format("{:.0f}%", std::ceil(100 * share)); }

// Time series.

Diagnostic WarningOfTime(std::string_view neighbours, std::string_view target, double share,
                         const Message& remedy) {
  return Warning("rows-are-a-series",
                 "the rows look like a time series: {} differ in {} by only {} of what other pairs "
                 "do. A score on rows that were chosen at random then flatters a model that is to "
                 "predict later ones; {}",
                 neighbours, Quoted(target), PerCent(share), remedy);
}

Message RemedyForTime(std::string_view time, std::string_view series = "") {
  return MakeMessage("give --time {0}{1} to forecast, or --order-by {0} to cross-validate or tune",
                     Quoted(time),
                     series.empty() ? Message() : MakeMessage(" --sequence {}", Quoted(series)));
}

// The dates may be those of one series, or of one series for each value of a category.
std::optional<Diagnostic> SeriesByDate(const RankedSample& sample, std::size_t date,
                                       const RankedColumn& target, const std::string& name) {
  const RankedColumn& time = sample.ranked[date];
  const std::string& column = sample.columns[date].info->name;
  const std::string neighbours = "neighbours in " + Quoted(column);
  if (const auto share = IfSimilar(target, time.UnequalNeighbours(), target.by_chance())) {
    return WarningOfTime(neighbours, name, *share, RemedyForTime(column));
  }
  for (std::size_t i = 0; i < sample.columns.size(); ++i) {
    if (!sample.columns[i].IsDiscrete(sample.rows)) continue;
    const RankedColumn& series = sample.ranked[i];
    const double usual = target.MeanDifference(series.EqualNeighbours());
    if (const auto share = IfSimilar(target, time.UnequalNeighboursWithin(series), usual)) {
      const std::string& key = sample.columns[i].info->name;
      return WarningOfTime(fmt::format("{} with the same {}", neighbours, Quoted(key)), name,
                           *share, RemedyForTime(column, key));
    }
  }
  return std::nullopt;
}

// An order that is not known to be time needs stronger evidence, since a file may be sorted by
// anything. Over four times the distance a random walk moves twice as far, while noise moves no
// further, and a smooth or sorted target four times as far.
std::optional<double> IfRandomWalk(const RankedColumn& target, const RankedColumn& order) {
  const std::optional<double> share =
      IfSimilar(target, order.Neighbours(), target.by_chance(), kSimilar / 2);
  if (!share || target.categorical()) return std::nullopt;
  const double step = *share * target.by_chance();
  const double four_steps = target.MeanDifference(order.Neighbours(4));
  const double sixteen_steps = target.MeanDifference(order.Neighbours(16));
  const auto about_twice = [](double ratio) { return ratio > 1.5 && ratio < 2.7; };
  const bool walks = about_twice(four_steps / step) && about_twice(sixteen_steps / four_steps);
  return walks ? share : std::nullopt;
}

// The time may be a date, a count such as a timestamp, or just the order of the file.
std::optional<Diagnostic> SeriesIn(const RankedSample& sample, const Table& table,
                                   const RankedColumn& target, const std::string& name) {
  for (std::size_t i = 0; i < sample.columns.size(); ++i) {
    const ScalarColumn& column = sample.columns[i];
    if (sample.ranked[i].distinct() < kFewestValues || column.IsCategorical()) continue;
    if (column.info->kind == ColumnKind::kDate) {
      if (auto warning = SeriesByDate(sample, i, target, name)) return warning;
    } else if (const auto share = IfRandomWalk(target, sample.ranked[i]);
               share && column.IsDiscrete(sample.rows)) {
      return WarningOfTime("neighbours in " + Quoted(column.info->name), name, *share,
                           RemedyForTime(column.info->name));
    }
  }
  const auto lines =
      Mapped(sample.rows, [&](std::size_t row) { return static_cast<double>(table.Line(row)); });
  const std::optional<double> share = IfRandomWalk(target, {lines, false});
  if (!share) return std::nullopt;
  return WarningOfTime("adjacent rows", name, *share,
                       "give --time and a column of times to forecast, or --split forward to "
                       "cross-validate or tune");
}

// Groups.

// Counts the other inputs in which rows with the same key are similar, while rows with adjacent
// keys are not. That tells an id from a measurement, whose near values go with near values
// elsewhere.
std::size_t CountSimilarInputs(const RankedSample& sample, std::size_t key) {
  const RowPairs within = sample.ranked[key].EqualNeighbours();
  const RowPairs between = sample.ranked[key].UnequalNeighbours();
  std::size_t count = 0;
  for (std::size_t i = 0; i < sample.columns.size(); ++i) {
    const RankedColumn& input = sample.ranked[i];
    const double apart = input.MeanDifference(between);
    const bool similar =
        apart > kSimilar * input.by_chance() &&
        input.MeanDifference(within) < kSimilar * std::min(apart, input.by_chance());
    count += similar && i != key && IsInput(sample.columns[i].info->kind) ? 1 : 0;
  }
  return count;
}

// The columns that could name groups, those with the most values first: a patient's age is the same
// in all of that patient's rows too.
std::vector<std::size_t> PossibleKeys(const RankedSample& sample) {
  std::vector<std::size_t> keys;
  for (std::size_t i = 0; i < sample.columns.size(); ++i) {
    if (sample.ranked[i].distinct() >= kFewestValues && sample.columns[i].IsDiscrete(sample.rows)) {
      keys.push_back(i);
    }
  }
  std::ranges::stable_sort(keys, std::greater(),
                           [&](std::size_t key) { return sample.ranked[key].distinct(); });
  return keys;
}

std::optional<Diagnostic> GroupsIn(const RankedSample& sample, const Rows& all,
                                   const RankedColumn& target, const std::string& name) {
  constexpr std::size_t kInputsEnough = 3;  // to recognise a group by; or else a third of them
  const std::size_t inputs = std::ranges::count_if(
      sample.columns, [](const ScalarColumn& column) { return IsInput(column.info->kind); });
  for (const std::size_t key : PossibleKeys(sample)) {
    const auto share = IfSimilar(target, sample.ranked[key].EqualNeighbours(), target.by_chance());
    if (!share) continue;
    const ScalarColumn& column = sample.columns[key];
    const std::size_t others = inputs - (IsInput(column.info->kind) ? 1 : 0);
    const std::size_t similar = CountSimilarInputs(sample, key);
    if (similar == 0 || (similar < kInputsEnough && 3 * similar < others)) continue;
    // A few repeated rows are no groups, and only all the rows can tell how many share a key.
    if (4 * RankedColumn(Gathered(column, all), true).distinct() > 3 * all.size()) continue;
    return Warning("rows-are-groups",
                   "the rows look like groups: those with the same {0} are similar in {1}, and "
                   "differ in {2} by only {3} of what other pairs do. A score on rows that were "
                   "chosen at random then flatters a model that is to predict for new groups; give "
                   "--group {0} to keep each on one side of a split",
                   Quoted(column.info->name), Count(similar, "other input"), Quoted(name),
                   PerCent(*share));
  }
  return std::nullopt;
}

}  // namespace

Diagnostics CheckDependentRows(const Preprocessor& encoders, const Dataset& data, const Rows& rows,
                               ThreadPool& pool) {
  if (data.groups || data.sequences || encoders.series || encoders.habits.window ||
      encoders.kernel_matrix) {
    return {};
  }
  const std::vector<ScalarColumn> columns = ScalarColumnsOf(encoders, data.table);
  if (columns.empty()) return {};
  const RankedSample spread(columns, SampleForStatistics(rows, columns.size()), pool);
  const RankedSample runs(columns, RunsOfRows(rows, 2 * spread.rows.size()), pool);
  std::optional<Diagnostic> series;
  std::optional<Diagnostic> groups;
  for (std::size_t i = 0; const TargetEncoder& target : data.targets) {
    const auto ranked = [&](const RankedSample& sample) {
      return RankedColumn(Gathered(data.values[i], sample.rows),
                          target.Output().is_classification());
    };
    if (!series) series = SeriesIn(spread, data.table, ranked(spread), target.column);
    if (!groups) groups = GroupsIn(runs, rows, ranked(runs), target.column);
    ++i;
  }
  Diagnostics warnings;
  if (series) warnings.push_back(*series);
  if (groups) warnings.push_back(*groups);
  return warnings;
}

}  // namespace lamella
