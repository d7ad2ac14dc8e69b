#include "svm/solver/active_set.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/append.h"

namespace lamella::svm {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Shrinking keeps a variable that would move if the multiplier were this fraction of the way from
// the middle of its bounds to their end. A value of 1 is safer, but it is cheaper to let gradient
// reconstruction correct the mistakes.
constexpr double kShrinkMargin = 0.3;

// Keeps the `size` highest of a stream of scores. Most scores are rejected by one comparison.
class TopK {
 public:
  struct Item {
    double score;
    std::uint32_t position;

    bool operator<(const Item& other) const {
      return score > other.score || (score == other.score && position > other.position);
    }
  };

  TopK(std::size_t size, double above) : size_(size), threshold_(above) {}

  void Offer(double score, std::uint32_t position) {
    if (!(score > threshold_)) return;
    items_.push_back({score, position});
    if (items_.size() == 3 * size_) threshold_ = Cut(size_).back().score;
  }

  [[nodiscard]] std::size_t size() const { return items_.size(); }

  // Keeps and returns the `count` highest so far. The last is the lowest of them.
  const std::vector<Item>& Cut(std::size_t count) {
    const auto last = static_cast<std::ptrdiff_t>(count) - 1;
    if (count > 0) std::nth_element(items_.begin(), items_.begin() + last, items_.end());
    items_.resize(count);
    return items_;
  }

 private:
  std::size_t size_;
  double threshold_;
  std::vector<Item> items_;
};

}  // namespace

// Calls visit(entry) for each entry, and recomputes the bounds and the gap in the same pass.
template <class Visit>
void ActiveSet::UpdateBounds(const Visit& visit) {
  Bounds first;
  Bounds second;
  double check = 0;
  for (Entry& entry : entries_) {
    visit(entry);
    const auto widen = [&entry](Bounds& bounds) {
      if (entry.gradient > bounds.max_low && entry.can_decrease) bounds.max_low = entry.gradient;
      if (entry.gradient < bounds.min_up && entry.can_increase) bounds.min_up = entry.gradient;
    };
    entry.group == 0 ? widen(first) : widen(second);
    check += entry.gradient;
  }
  bounds_ = {first, second};
  gap_ = std::max({first.max_low - first.min_up, second.max_low - second.min_up, 0.0});
  if (!std::isfinite(check)) gap_ = std::numeric_limits<double>::quiet_NaN();
}

ActiveSet::ActiveSet(std::vector<Entry> entries) : entries_(std::move(entries)) {
  ListRows();
  UpdateBounds([](const Entry&) {});
}

void ActiveSet::Add(const double* changes) {
  std::size_t at = 0;
  UpdateBounds([&](Entry& entry) {
    at += entry.row == rows_[at] ? 0 : 1;
    entry.gradient += changes[at];
  });
}

void ActiveSet::ListRows() {
  rows_.resize(entries_.size());
  std::ranges::transform(entries_, rows_.begin(), &Entry::row);
  rows_.erase(std::unique(rows_.begin(), rows_.end()), rows_.end());
}

void ActiveSet::Shrink() {
  std::size_t kept = 0;
  std::array<Bounds, 2> near = bounds_;
  for (Bounds& bounds : near) {
    const double inward = (1 - kShrinkMargin) * (bounds.max_low - bounds.min_up) / 2;
    if (inward > 0) bounds = {bounds.max_low - inward, bounds.min_up + inward};
  }
  for (const Entry entry : entries_) {
    const Bounds& bounds = near[entry.group];
    const double rise = entry.can_increase ? bounds.max_low - entry.gradient : -kInfinity;
    const double fall = entry.can_decrease ? entry.gradient - bounds.min_up : -kInfinity;
    entries_[kept] = entry;
    kept += std::max(rise, fall) >= 0 ? 1 : 0;
  }
  if (kept == entries_.size()) return;
  entries_.resize(kept);
  ListRows();
}

std::vector<std::uint32_t> ActiveSet::SelectWorkingSet(std::size_t size, bool shrink) {
  if (shrink && entries_.size() > size) Shrink();
  std::vector<std::uint32_t> chosen;
  if (entries_.size() <= size) {
    chosen.resize(entries_.size());
    std::iota(chosen.begin(), chosen.end(), 0);
  } else {
    chosen = Violators(size);
  }
  std::ranges::stable_partition(chosen, [&](std::uint32_t at) { return entries_[at].group == 0; });
  return chosen;
}

std::vector<std::uint32_t> ActiveSet::Violators(std::size_t size) const {
  // Each group has a list of variables that should increase, and one of those that should decrease.
  std::array<TopK, 4> lists = {TopK(size, -bounds_[0].max_low), TopK(size, bounds_[0].min_up),
                               TopK(size, -bounds_[1].max_low), TopK(size, bounds_[1].min_up)};
  std::vector<std::uint32_t> chosen;
  for (std::uint32_t position = 0; position < entries_.size(); ++position) {
    const Entry& entry = entries_[position];
    const Bounds& bounds = bounds_[entry.group];
    if (entry.retained) {
      chosen.push_back(position);
    } else if (entry.can_increase &&
               (!entry.can_decrease || 2 * entry.gradient < bounds.max_low + bounds.min_up)) {
      lists[2 * entry.group].Offer(-entry.gradient, position);
    } else if (entry.can_decrease) {
      lists[2 * entry.group + 1].Offer(entry.gradient, position);
    }
  }
  // Each list gets an equal quota, and what a short list leaves unused goes to the others.
  std::ranges::stable_sort(lists, {}, &TopK::size);
  for (std::size_t i = 0; i < lists.size(); ++i) {
    const std::size_t quota =
        std::min(lists[i].size(), (size - chosen.size()) / (lists.size() - i));
    for (const TopK::Item& item : lists[i].Cut(quota)) chosen.push_back(item.position);
  }
  std::ranges::sort(chosen);
  return chosen;
}

std::vector<std::uint32_t> ActiveSet::NearViolators(double reach) const {
  std::vector<std::uint32_t> near;
  for (const Entry& entry : entries_) {
    const auto [low, high] = std::minmax(bounds_[entry.group].max_low, bounds_[entry.group].min_up);
    if ((entry.can_increase && entry.gradient <= high + reach) ||
        (entry.can_decrease && entry.gradient >= low - reach)) {
      near.push_back(entry.variable);
    }
  }
  return near;
}

void ActiveSet::Subsample(std::size_t every) {
  std::vector<Entry> entries;
  std::size_t at = 0;
  for (const Entry& entry : entries_) {
    at += entry.row == rows_[at] ? 0 : 1;
    if (at % every == 0) entries.push_back(entry);
  }
  *this = ActiveSet(std::move(entries));
}

std::vector<std::uint32_t> ActiveSet::KeepOnly(std::span<const std::uint32_t> positions) {
  std::vector<std::uint32_t> sorted(positions.begin(), positions.end());
  std::ranges::sort(sorted);
  *this = ActiveSet(Gathered(entries_, sorted));
  return Mapped(positions, [&](std::uint32_t position) -> std::uint32_t {
    return std::ranges::lower_bound(sorted, position) - sorted.begin();
  });
}

double ActiveSet::Multiplier(std::size_t group) const {
  double sum = 0;
  double count = 0;
  for (const Entry& entry : entries_) {
    if (entry.group != group || !entry.can_increase || !entry.can_decrease) continue;
    sum += entry.gradient;
    ++count;
  }
  if (count > 0) return sum / count;
  const Bounds& bounds = bounds_.at(group);
  if (std::isinf(bounds.max_low)) return std::isinf(bounds.min_up) ? 0 : bounds.min_up;
  return std::isinf(bounds.min_up) ? bounds.max_low : (bounds.max_low + bounds.min_up) / 2;
}

}  // namespace lamella::svm
