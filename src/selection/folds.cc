#include "selection/folds.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <vector>

#include "base/bind.h"
#include "base/fail.h"
#include "base/strings.h"
#include "data/bad_row.h"
#include "data/column_lookup.h"
#include "data/parse/dates.h"
#include "data/parse/numbers.h"

namespace lamella {
namespace {

constexpr std::size_t kDefaultFolds = 5;

// The time of each of the dataset's rows: its value in the named column, or else its position.
std::vector<double> TimesOf(const Dataset& data, const std::string& name) {
  std::vector<double> times(data.rows.begin(), data.rows.end());
  if (name.empty()) return times;
  const Table& table = data.table;
  const Column& column = RequireColumn(table, name, "which --order-by names");
  const auto* text = std::get_if<TextColumn>(&column.cells);
  const std::shared_ptr<const NumberColumn> numbers =
      text != nullptr && VoteOfDates(*text, table.source().habits.style)
          ? std::make_shared<NumberColumn>(ReadDates(table, column, InferDateForm(table, column)))
          : AsNumbers(table, column);
  for (std::size_t i = 0; const std::size_t row : data.rows) {
    times[i++] = numbers->values[row];
    if (!std::isfinite(numbers->values[row])) {
      throw BadRow(table, row,
                   "column {} has no date or number here, so --order-by cannot place the row",
                   Quoted(name));
    }
  }
  return times;
}

// A model cannot be fitted while the target is still constant, as it is before the first
// occurrence of a rare event. Such early forward folds become training rows. Returns their number.
std::uint32_t SkipConstantStart(const TargetValues& target, Folds& folds) {
  const std::vector<std::uint32_t>& rows = folds.rows.indices;
  const double first =
      target[rows[std::ranges::min_element(folds.numbers) - folds.numbers.begin()]];
  auto skipped = static_cast<std::uint32_t>(folds.count - 1);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (target[rows[i]] != first) skipped = std::min(skipped, folds.numbers[i]);
  }
  for (std::uint32_t& number : folds.numbers) number -= std::min(number, skipped);
  folds.count -= skipped;
  return skipped;
}

void RequireEnoughFolds(const Dataset& data, const FoldOptions& options, const Folds& folds) {
  if (std::cmp_greater_equal(
          folds.count, std::max<std::int64_t>(folds.forward ? 1 : 2, options.count.value_or(0)))) {
    return;
  }
  const char* unit = data.groups ? "groups" : "rows";
  const std::size_t wanted = options.count.value_or(kDefaultFolds);
  Fail("{} has too few {} for {}{}", data.table.source().name,
       folds.forward ? "distinct times" : unit, wanted > 0 ? Count(wanted, "fold") : "folds",
       folds.count > 1 ? MakeMessage("; give --folds {}", folds.count) : Message());
}

}  // namespace

bool IsForward(const FoldOptions& folds) {
  return folds.split == Splitting::kForward || !folds.order_by.empty();
}

void CheckFolds(const FoldOptions& folds, const TrainOptions& training) {
  Validate(FoldOptions(folds).Declare());
  RefuseIf(!training.series.time.empty(),
           "--time makes the rows a series, which cross-validation and a search do not take; give "
           "--order-by for folds that go forward in time, or train a forecaster and backtest it");
  RefuseIf(
      !folds.order_by.empty() && folds.split.value_or(Splitting::kForward) != Splitting::kForward,
      "--order-by goes with --split forward");
  RefuseIf(IsForward(folds) && !training.group.empty(),
           "a forward split goes by time, so it cannot also keep to --group");
  RefuseIf(IsForward(folds) && folds.count == FoldOptions::kLeaveOneOut,
           "a forward split needs a number of --folds");
  RefuseIf(!training.series.sequence.empty() && IsForward(folds),
           "whole sequences are split at random, with their steps in the file's order, so leave "
           "out --order-by and --split forward");
  RefuseIf(training.from || training.more_to_come || !training.trace.empty(),
           "--continue and --trace are for train, which makes one fit");
}

Table ReadForFolds(const TrainPlan& plan, const std::filesystem::path& data,
                   const FoldOptions& folds, ThreadPool& pool, std::span<const std::string> keep) {
  const std::unique_ptr<Reader> reader = plan.Open(data);
  reader->Require(keep, "which --keep names");
  reader->KeepSpellings(keep);
  if (!folds.order_by.empty()) {
    reader->Require({&folds.order_by, 1}, "which --order-by names");
    reader->KeepSpellings({&folds.order_by, 1});
  }
  return reader->ReadAll(pool);
}

Splitter SplitterFor(const Dataset& data, const FoldOptions& options, std::uint64_t seed) {
  if (IsForward(options)) return {data.rows, TimesOf(data, options.order_by)};
  return {data.rows, options.split == Splitting::kShuffled ? Strata() : data.strata(),
          data.groups.get(), seed};
}

DescribedFolds MakeFolds(const Dataset& data, const FoldOptions& options, std::uint64_t seed) {
  const std::size_t wanted = options.count.value_or(kDefaultFolds);
  const bool random = !IsForward(options);
  const bool leaves_one_out =
      random && (wanted == FoldOptions::kLeaveOneOut || wanted == data.rows.size());
  if (random && !leaves_one_out && wanted > Splitter::kMostRandomFolds) {
    Fail<UsageError>("--folds takes at most {}, or loo", Splitter::kMostRandomFolds);
  }
  const Splitter splitter = SplitterFor(data, options, seed);
  Folds folds = leaves_one_out ? splitter.LeaveOneOut() : splitter.KFold(wanted);
  RequireEnoughFolds(data, options, folds);

  std::string method;
  if (leaves_one_out) {
    method =
        fmt::format("{} of one {} each", Count(folds.count, "fold"), data.groups ? "group" : "row");
  } else if (random) {
    const bool stratified = options.split != Splitting::kShuffled && data.strata().count > 1;
    method = fmt::format("{} {} folds{}", folds.count, stratified ? "stratified" : "shuffled",
                         data.groups ? " of whole groups" : "");
  } else {
    const bool skipped = SkipConstantStart(data.values[0], folds) > 0;
    method = fmt::format("{} forward in {}{}", Count(folds.count, "fold"),
                         options.order_by.empty() ? "the file's order" : Quoted(options.order_by),
                         skipped ? " (from when the target first varies)" : "");
  }
  return {std::move(folds), std::move(method)};
}

}  // namespace lamella
