#include "pipeline/train/splitter.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <span>
#include <utility>

#include "base/append.h"
#include "base/random.h"
#include "data/parse/numbers.h"
#include "features/categories/matcher.h"
#include "features/encoders/text.h"
#include "learner/learner.h"

namespace lamella {
namespace {

// Calls `is_held_out` once for each row, in order.
template <class Predicate>
Split Partition(const Rows& rows, Predicate is_held_out) {
  Split split{{{}, rows.weights}, {{}, rows.weights}};
  split.training.indices.reserve(rows.size());
  for (const std::uint32_t row : rows) {
    (is_held_out(row) ? split.validation : split.training).indices.push_back(row);
  }
  return split;
}

// Makes a fold of the rows that share each label. In forward folds the lowest label becomes 0.
Folds FoldsFromLabels(const Rows& rows, std::vector<std::uint32_t> labels, bool forward) {
  std::vector<std::uint32_t> numbers(labels.empty() ? 0 : std::ranges::max(labels) + 1);
  for (const std::uint32_t label : labels) numbers[label] = 1;
  std::partial_sum(numbers.begin(), numbers.end(), numbers.begin());
  const std::uint32_t offset = forward ? 1 : 0;
  for (std::uint32_t& label : labels) label = numbers[label] - offset;
  return {rows, std::move(labels), numbers.empty() ? 0 : numbers.back() - offset, forward};
}

}  // namespace

Split Folds::operator[](std::size_t index) const {
  Split split{{{}, rows.weights}, {{}, rows.weights}};
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    if (forward && numbers[i] > index + 1) continue;
    (numbers[i] == index + 1 ? split.validation : split.training)
        .indices.push_back(rows.indices[i]);
  }
  return split;
}

Splitter::Splitter(const Rows& rows, Strata strata, const TextColumn* groups, std::uint64_t seed)
    : rows_(rows), strata_(std::move(strata)), groups_(groups), seed_(seed) {}

Splitter::Splitter(const Rows& rows, const std::vector<double>& times, Ties ties)
    : rows_(rows), ties_(ties) {
  std::vector<double> sorted = times;
  std::ranges::sort(sorted);
  time_ranks_ = Mapped(times, [&](double time) -> std::size_t {
    return std::ranges::lower_bound(sorted, time) - sorted.begin();
  });
}

std::vector<std::size_t> Splitter::StratumSizes() const {
  std::vector<std::size_t> sizes(strata_.count);
  for (const std::size_t row : rows_) ++sizes[strata_.of(row)];
  return sizes;
}

std::vector<std::uint32_t> Splitter::Permutation() const {
  std::vector<std::uint32_t> places(groups_ != nullptr ? groups_->levels.size() : rows_.size());
  std::iota(places.begin(), places.end(), 0);
  Random(seed_, Purpose::kSplit).Shuffle(std::span(places));
  return places;
}

Split Splitter::HoldOut(std::size_t wanted) const {
  if (!time_ranks_.empty()) return HoldOutLatest(wanted);
  return groups_ != nullptr ? HoldOutGroups(wanted) : HoldOutRows(wanted);
}

Split Splitter::HoldOutRows(std::size_t wanted) const {
  // Rounding the running total, and not each stratum's share, makes the shares add up to `wanted`.
  std::vector<std::size_t> left = StratumSizes();
  std::vector<std::size_t> needed(strata_.count);
  const auto rounded = [&](std::size_t count) {
    return (count * wanted + rows_.size() / 2) / rows_.size();
  };
  for (std::size_t stratum = 0, before = 0; stratum < strata_.count; before += left[stratum++]) {
    const std::size_t share = rounded(before + left[stratum]) - rounded(before);
    needed[stratum] = std::min(share, std::max<std::size_t>(left[stratum], 1) - 1);
  }
  // Selection sampling: taking each row with probability needed / left makes all subsets equally
  // likely.
  Random random(seed_, Purpose::kSplit);
  return Partition(rows_, [&](std::size_t row) {
    const std::size_t stratum = strata_.of(row);
    const bool taken = random.Below(left[stratum]--) < needed[stratum];
    needed[stratum] -= taken ? 1 : 0;
    return taken;
  });
}

Split Splitter::HoldOutGroups(std::size_t wanted) const {
  const std::vector<std::uint32_t> places = Permutation();
  const auto place_of = [&](std::size_t row) { return places[groups_->codes[row]]; };
  std::vector<std::uint32_t> ordered = rows_.indices;
  std::ranges::sort(ordered, {}, place_of);

  std::vector<std::size_t> left = StratumSizes();
  std::vector<bool> held_out(places.size());
  std::size_t held = 0;
  for (auto next = ordered.begin(); next != ordered.end() && held < wanted;) {
    const std::uint32_t place = place_of(*next);
    std::map<std::size_t, std::size_t> counts;  // the group's rows in each stratum
    std::size_t size = 0;
    for (; next != ordered.end() && place_of(*next) == place; ++next, ++size) {
      ++counts[strata_.of(*next)];
    }
    const auto empties_stratum = [&](const auto& count) {
      return count.second == left[count.first];
    };
    // The first group may overshoot `wanted`, as long as it leaves most rows for training. Each
    // later group must bring the total nearer to `wanted`.
    const bool fits = 2 * held + size <= 2 * wanted || (held == 0 && 2 * size <= rows_.size());
    if (!fits || std::ranges::any_of(counts, empties_stratum)) continue;
    for (const auto& [stratum, count] : counts) left[stratum] -= count;
    held_out[place] = true;
    held += size;
  }
  return Partition(rows_, [&](std::size_t row) { return held_out[place_of(row)]; });
}

Split Splitter::HoldOutLatest(std::size_t wanted) const {
  std::size_t first = rows_.size() - wanted;  // the lowest rank that is held out
  if (ties_ == Ties::kToValidation && wanted > 0) {
    std::size_t tied = 0;
    for (const std::size_t rank : time_ranks_) tied = std::max(tied, rank <= first ? rank : 0);
    first = tied > 0 ? tied : rows_.size();
  }
  return Partition(rows_, [&, rank = time_ranks_.begin()](std::size_t) mutable {
    return *rank++ >= std::max<std::size_t>(first, 1);
  });
}

Folds Splitter::KFold(std::size_t count) const {
  if (time_ranks_.empty()) {
    const std::vector<std::uint8_t> folds = AssignFolds(count);
    return FoldsFromLabels(rows_, {folds.begin(), folds.end()}, false);
  }
  // The times are cut into count + 1 blocks, since the first block is only trained on.
  const auto block_of = [&](std::size_t rank) -> std::uint32_t {
    return rank * (std::min(count, rows_.size()) + 1) / rows_.size();
  };
  return FoldsFromLabels(rows_, Mapped(time_ranks_, block_of), true);
}

Folds Splitter::LeaveOneOut() const {
  return FoldsFromLabels(
      rows_, groups_ != nullptr ? Gathered(groups_->codes, rows_) : rows_.indices, false);
}

// In a random order, each row or group joins the fold that has the fewest rows of its stratum. A
// tie goes to the fold with the fewest rows in all.
std::vector<std::uint8_t> Splitter::AssignFolds(std::size_t count) const {
  const std::vector<std::uint32_t> places = Permutation();
  const auto group_place = [&](std::size_t i) { return places[groups_->codes[rows_.indices[i]]]; };
  std::vector<std::uint32_t> order(rows_.size());
  if (groups_ == nullptr) {
    for (std::uint32_t i = 0; i < order.size(); ++i) order[places[i]] = i;
  } else {
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, group_place);
  }

  // These random reads have a loop of their own, so that their cache misses overlap.
  const auto strata_in_order =
      Mapped(order, [&](std::size_t i) -> std::uint32_t { return strata_.of(rows_.indices[i]); });

  std::vector<std::uint8_t> folds(rows_.size());
  std::vector<std::vector<std::size_t>> sizes(strata_.count, std::vector<std::size_t>(count));
  std::vector<std::size_t> totals(count);
  std::size_t fold = 0;
  for (std::size_t k = 0; k < order.size(); ++k) {
    std::vector<std::size_t>& own = sizes[strata_in_order[k]];
    if (groups_ == nullptr || k == 0 || group_place(order[k]) != group_place(order[k - 1])) {
      for (std::size_t other = fold = 0; other < count; ++other) {
        if (std::pair(own[other], totals[other]) < std::pair(own[fold], totals[fold])) fold = other;
      }
    }
    ++own[fold];
    ++totals[fold];
    folds[order[k]] = static_cast<std::uint8_t>(fold);
  }
  return folds;
}

std::vector<std::uint8_t> Splitter::AssignMemberFolds(std::size_t count) const {
  std::vector<std::uint8_t> folds = AssignFolds(count);
  const std::vector<std::size_t> sizes = StratumSizes();
  std::set<std::uint32_t> dominant_groups;
  if (groups_ != nullptr) {
    std::map<std::pair<std::uint32_t, std::size_t>, std::size_t> counts;  // by group and stratum
    for (const std::size_t row : rows_) {
      const std::size_t stratum = strata_.of(row);
      if (2 * ++counts[{groups_->codes[row], stratum}] > sizes[stratum]) {
        dominant_groups.insert(groups_->codes[row]);
      }
    }
  }
  for (std::size_t i = 0; i < rows_.size(); ++i) {
    const std::size_t row = rows_.indices[i];
    if (groups_ != nullptr ? dominant_groups.contains(groups_->codes[row])
                           : sizes[strata_.of(row)] == 1) {
      folds[i] = kNoFold;
    }
  }
  return folds;
}

Split SplitStreamChunk(const Table& table, const Rows& rows, const std::string& group,
                       double fraction, std::uint64_t seed) {
  const auto groups = group.empty() ? nullptr : AsText(table, *table.Find(group));
  return Partition(rows, [&](std::size_t row) {
    const std::size_t key = groups ? StableHash(LooseForm((*groups)[row])) : table.Line(row);
    return Random(seed, Purpose::kSplit, key).Uniform() < fraction;
  });
}

}  // namespace lamella
