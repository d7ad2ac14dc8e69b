#include "pipeline/train/split.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <utility>
#include <vector>

#include "base/random.h"

namespace lamella {
namespace {

std::vector<std::size_t> Sizes(const Rows& rows, const Strata& strata) {
  std::vector<std::size_t> sizes(strata.count);
  for (const std::size_t row : rows) ++sizes[strata.of(row)];
  return sizes;
}

template <class HeldOut>
Split Partition(const Rows& rows, HeldOut held_out) {
  Split split{{{}, rows.weights}, {{}, rows.weights}};
  split.training.indices.reserve(rows.size());
  for (const std::uint32_t row : rows) {
    (held_out(row) ? split.validation : split.training).indices.push_back(row);
  }
  return split;
}

}  // namespace

Split SplitRows(const Rows& rows, std::size_t wanted, const Strata& strata, std::uint64_t seed) {
  // Rounding the running total, not each share, makes the shares add up.
  std::vector<std::size_t> left = Sizes(rows, strata);
  std::vector<std::size_t> needed(strata.count);
  const auto rounded = [&](std::size_t count) {
    return (count * wanted + rows.size() / 2) / rows.size();
  };
  for (std::size_t stratum = 0, before = 0; stratum < strata.count; before += left[stratum++]) {
    const std::size_t share = rounded(before + left[stratum]) - rounded(before);
    needed[stratum] = std::min(share, std::max<std::size_t>(left[stratum], 1) - 1);
  }
  // Selection sampling: taking each row with the chance needed / left makes all subsets as likely.
  Random random(seed, Purpose::kSplit);
  return Partition(rows, [&](std::size_t row) {
    const std::size_t stratum = strata.of(row);
    const bool taken = random.Below(left[stratum]--) < needed[stratum];
    needed[stratum] -= taken ? 1 : 0;
    return taken;
  });
}

Split SplitGroups(const Rows& rows, std::size_t wanted, const Strata& strata,
                  const TextColumn& groups, std::uint64_t seed) {
  std::vector<std::uint32_t> places(groups.levels.size());
  std::iota(places.begin(), places.end(), 0);
  Random(seed, Purpose::kSplit).Shuffle(std::span(places));
  const auto place_of = [&](std::size_t row) { return places[groups.codes[row]]; };
  std::vector<std::uint32_t> ordered = rows.indices;
  std::ranges::sort(ordered, {}, place_of);

  std::vector<std::size_t> left = Sizes(rows, strata);
  std::vector<bool> held_out(places.size());
  std::size_t held = 0;
  for (auto next = ordered.begin(); next != ordered.end() && held < wanted;) {
    const std::uint32_t place = place_of(*next);
    std::map<std::size_t, std::size_t> members;  // by stratum
    std::size_t size = 0;
    for (; next != ordered.end() && place_of(*next) == place; ++next, ++size) {
      ++members[strata.of(*next)];
    }
    const auto is_last = [&](const auto& member) { return member.second == left[member.first]; };
    // The first group may overshoot, so long as most rows are left; others must bring it nearer.
    const bool fits = 2 * held + size <= 2 * wanted || (held == 0 && 2 * size <= rows.size());
    if (!fits || std::ranges::any_of(members, is_last)) continue;
    for (const auto& [stratum, count] : members) left[stratum] -= count;
    held_out[place] = true;
    held += size;
  }
  return Partition(rows, [&](std::size_t row) { return held_out[place_of(row)]; });
}

Split SplitOff(const Rows& rows, std::size_t wanted, const Strata& strata, const TextColumn* groups,
               std::uint64_t seed) {
  return groups != nullptr ? SplitGroups(rows, wanted, strata, *groups, seed)
                           : SplitRows(rows, wanted, strata, seed);
}

// In a random order, each row or group joins the fold that has the least of its stratum, and then
// the fewest rows.
std::vector<std::uint8_t> DealFolds(const Rows& rows, std::size_t count, const Strata& strata,
                                    const TextColumn* groups, std::uint64_t seed) {
  std::vector<std::uint32_t> places(groups != nullptr ? groups->levels.size() : rows.size());
  std::iota(places.begin(), places.end(), 0);
  Random(seed, Purpose::kSplit).Shuffle(std::span(places));
  const auto place_of = [&](std::size_t i) {
    return places[groups != nullptr ? groups->codes[rows.indices[i]] : i];
  };
  std::vector<std::uint32_t> order(rows.size());
  if (groups == nullptr) {
    for (std::uint32_t i = 0; i < order.size(); ++i) order[places[i]] = i;
  } else {
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, place_of);
  }

  // Reads at random go in a loop of their own, where they need not wait for one another.
  std::vector<std::uint32_t> strata_in_order(rows.size());
  for (std::size_t k = 0; k < order.size(); ++k) {
    strata_in_order[k] = strata.of(rows.indices[order[k]]);
  }

  std::vector<std::uint8_t> folds(rows.size());
  std::vector<std::vector<std::size_t>> sizes(strata.count, std::vector<std::size_t>(count));
  std::vector<std::size_t> totals(count);
  std::size_t fold = 0;
  for (std::size_t k = 0; k < order.size(); ++k) {
    std::vector<std::size_t>& own = sizes[strata_in_order[k]];
    if (groups == nullptr || k == 0 || place_of(order[k]) != place_of(order[k - 1])) {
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

std::vector<Split> SplitsOf(const Rows& rows, std::span<const std::uint8_t> folds) {
  std::vector<Split> splits;
  for (const std::uint8_t fold : std::set(folds.begin(), folds.end())) {
    Split split =
        Partition(rows, [&, next = folds.begin()](std::size_t) mutable { return *next++ == fold; });
    if (split.training.size() > 0) splits.push_back(std::move(split));
  }
  return splits;
}

void SpareFromFolds(const Rows& rows, const Strata& strata, const TextColumn* groups,
                    std::span<std::uint8_t> folds) {
  std::vector<std::size_t> sizes(strata.count);
  std::map<std::pair<std::uint32_t, std::size_t>, std::size_t> parts;  // by group and stratum
  for (const std::size_t row : rows) {
    ++sizes[strata.of(row)];
    if (groups != nullptr) ++parts[{groups->codes[row], strata.of(row)}];
  }
  std::set<std::uint32_t> spared;
  for (const auto& [key, size] : parts) {
    if (2 * size > sizes[key.second]) spared.insert(key.first);
  }
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::size_t row = rows.indices[i];
    if (groups != nullptr ? spared.contains(groups->codes[row]) : sizes[strata.of(row)] == 1) {
      folds[i] = kNoFold;
    }
  }
}

}  // namespace lamella
