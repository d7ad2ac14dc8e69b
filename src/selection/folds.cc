#include "selection/folds.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "base/bind.h"
#include "base/fail.h"
#include "base/strings.h"
#include "data/bad_row.h"
#include "data/column_lookup.h"
#include "data/parse/dates.h"
#include "data/parse/numbers.h"

namespace lamella {
namespace {

constexpr std::size_t kUsualFolds = 5;
constexpr std::size_t kMostDealt = 250;

// Of each of the rows. Without a column it is the row's place.
std::vector<double> TimesOf(const Labelled& data, const std::string& name) {
  std::vector<double> times(data.rows.begin(), data.rows.end());
  if (name.empty()) return times;
  const Table& table = data.table;
  const Column& column = RequireColumn(table, name, "which --order-by names");
  const auto* text = std::get_if<TextColumn>(&column.cells);
  const std::shared_ptr<const NumberColumn> numbers =
      text != nullptr && VoteOfDates(*text, table.source().habits.style)
          ? std::make_shared<NumberColumn>(ReadDates(table, column, FormOfDates(table, column)))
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

// For each time, how many are earlier.
std::vector<std::size_t> RanksOf(const std::vector<double>& times) {
  std::vector<double> sorted = times;
  std::ranges::sort(sorted);
  std::vector<std::size_t> ranks(times.size());
  std::ranges::transform(times, ranks.begin(), [&](double time) {
    return std::ranges::lower_bound(sorted, time) - sorted.begin();
  });
  return ranks;
}

// Renumbers them from `first` without holes, and returns how many differ.
std::size_t Compact(std::vector<std::uint32_t>& sides, std::uint32_t first) {
  const std::set distinct(sides.begin(), sides.end());
  const std::vector sorted(distinct.begin(), distinct.end());
  for (std::uint32_t& side : sides) {
    side = first + (std::ranges::lower_bound(sorted, side) - sorted.begin());
  }
  return sorted.size();
}

Strata StrataFor(const Labelled& data, const FoldOptions& options) {
  return options.split == Splitting::kShuffled ? Strata() : data.strata();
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
           "whole sequences are dealt at random, with their steps in the file's order, so leave "
           "out --order-by and --split forward");
  RefuseIf(training.from || training.more_to_come || !training.trace.empty(),
           "--continue and --trace are for train, which makes one fit");
}

Table ReadForFolds(Job& job, const std::filesystem::path& data, const FoldOptions& folds,
                   std::span<const std::string> as_text) {
  const std::unique_ptr<Reader> reader = job.Open(data);
  reader->Require(as_text, "which --keep names");
  reader->KeepSpellings(as_text);
  if (!folds.order_by.empty()) {
    reader->Require({&folds.order_by, 1}, "which --order-by names");
    reader->KeepSpellings({&folds.order_by, 1});
  }
  return reader->ReadAll(job.pool);
}

Split SplitOff(const Labelled& data, const FoldOptions& options, std::size_t wanted,
               std::uint64_t seed) {
  if (!IsForward(options)) {
    return SplitOff(data.rows, wanted, StrataFor(data, options), data.groups.get(), seed);
  }
  Split split{{{}, data.rows.weights}, {{}, data.rows.weights}};
  for (std::size_t i = 0; const std::size_t rank : RanksOf(TimesOf(data, options.order_by))) {
    (rank + wanted >= data.rows.size() && rank > 0 ? split.validation : split.training)
        .indices.push_back(data.rows.indices[i++]);
  }
  return split;
}

Folds::Folds(const Labelled& data, const FoldOptions& options, std::uint64_t seed)
    : rows_(data.rows), forward_(IsForward(options)), size_(options.count.value_or(kUsualFolds)) {
  const std::size_t wanted = size_;
  if (forward_) {
    CutByTime(data, options);
  } else if (size_ == FoldOptions::kLeaveOneOut || size_ == rows_.size()) {
    LeaveOneOut(data);
  } else {
    Deal(data, options, seed);
  }
  if (size_ >= (forward_ ? 1 : 2) && (!options.count || size_ >= wanted)) {
    if (forward_) SkipMonotonousStart(data);
    return;
  }
  Fail("{} has too few {} for {}{}", data.table.source().name,
       forward_      ? "distinct times"
       : data.groups ? "groups"
                     : "rows",
       wanted > 0 ? Count(wanted, "fold") : "folds",
       size_ > 1 ? fmt::format("; give --folds {}", size_) : "");
}

// Rows of one time have one rank, and so stay together.
void Folds::CutByTime(const Labelled& data, const FoldOptions& options) {
  for (const std::size_t rank : RanksOf(TimesOf(data, options.order_by))) {
    sides_.push_back(rank * (std::min(size_, rows_.size()) + 1) / rows_.size());
  }
  size_ = Compact(sides_, 0) - 1;
  method_ =
      " forward in " + (options.order_by.empty() ? "the file's order" : Quoted(options.order_by));
}

// Nothing can be learned before a rare event has first come, so those folds only teach.
void Folds::SkipMonotonousStart(const Labelled& data) {
  const std::size_t earliest = rows_.indices[std::ranges::min_element(sides_) - sides_.begin()];
  auto skipped = static_cast<std::uint32_t>(size_ - 1);
  for (std::size_t i = 0; i < sides_.size(); ++i) {
    if (data.values[0][rows_.indices[i]] != data.values[0][earliest]) {
      skipped = std::min(skipped, sides_[i]);
    }
  }
  for (std::uint32_t& side : sides_) side -= std::min(side, skipped);
  size_ -= skipped;
  method_ =
      Count(size_, "fold") + method_ + (skipped > 0 ? " (from when the target first varies)" : "");
}

void Folds::LeaveOneOut(const Labelled& data) {
  for (const std::uint32_t row : rows_) {
    sides_.push_back(data.groups ? data.groups->codes[row] : row);
  }
  size_ = Compact(sides_, 1);
  method_ = fmt::format("{} of one {} each", Count(size_, "fold"), data.groups ? "group" : "row");
}

void Folds::Deal(const Labelled& data, const FoldOptions& options, std::uint64_t seed) {
  if (size_ > kMostDealt) Fail<UsageError>("--folds takes at most {}, or loo", kMostDealt);
  const Strata strata = StrataFor(data, options);
  const std::vector<std::uint8_t> dealt = DealFolds(rows_, size_, strata, data.groups.get(), seed);
  sides_.assign(dealt.begin(), dealt.end());
  size_ = Compact(sides_, 1);
  method_ = fmt::format("{} {} folds{}", size_, strata.count > 1 ? "stratified" : "shuffled",
                        data.groups ? " of whole groups" : "");
}

Split Folds::operator[](std::size_t fold) const {
  Split split{{{}, rows_.weights}, {{}, rows_.weights}};
  for (std::size_t i = 0; i < sides_.size(); ++i) {
    if (forward_ && sides_[i] > fold + 1) continue;
    (sides_[i] == fold + 1 ? split.validation : split.training).indices.push_back(rows_.indices[i]);
  }
  return split;
}

}  // namespace lamella
