#include "svm/solver/active_set.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace lamella::svm {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Shrinking keeps a member that would move if the level were this share of the way from the middle
// of its bounds to the end. All the way is safer, but checkpoints mend mistakes for less.
constexpr double kReach = 0.3;

// Keeps the `size` highest of a stream of scores. Most fail one comparison and cost no more.
class Highest {
 public:
  struct Item {
    double score;
    std::uint32_t position;

    bool operator<(const Item& other) const {
      return score > other.score || (score == other.score && position > other.position);
    }
  };

  Highest(std::size_t size, double above) : size_(size), bar_(above) {}

  void Offer(double score, std::uint32_t position) {
    if (!(score > bar_)) return;
    items_.push_back({score, position});
    if (items_.size() == 3 * size_) bar_ = Cut(size_).back().score;
  }

  [[nodiscard]] std::size_t size() const { return items_.size(); }

  // The highest `count` so far, of which the last is the lowest.
  const std::vector<Item>& Cut(std::size_t count) {
    const auto last = static_cast<std::ptrdiff_t>(count) - 1;
    if (count > 0) std::nth_element(items_.begin(), items_.begin() + last, items_.end());
    items_.resize(count);
    return items_;
  }

 private:
  std::size_t size_;
  double bar_;
  std::vector<Item> items_;
};

}  // namespace

// Calls visit(member) for each, and then takes it into the bounds.
template <class Visit>
void ActiveSet::Measure(const Visit& visit) {
  Bounds first;
  Bounds second;
  double check = 0;
  for (Member& member : members_) {
    visit(member);
    const auto widen = [&member](Bounds& bounds) {
      if (member.gradient > bounds.floor && member.can_fall) bounds.floor = member.gradient;
      if (member.gradient < bounds.ceiling && member.can_rise) bounds.ceiling = member.gradient;
    };
    member.group == 0 ? widen(first) : widen(second);
    check += member.gradient;
  }
  bounds_ = {first, second};
  gap_ = std::max({first.floor - first.ceiling, second.floor - second.ceiling, 0.0});
  if (!std::isfinite(check)) gap_ = std::numeric_limits<double>::quiet_NaN();
}

void ActiveSet::Reset(std::vector<Member> members) {
  members_ = std::move(members);
  ListRows();
  Measure([](const Member&) {});
}

void ActiveSet::Add(const double* changes) {
  std::size_t at = 0;
  Measure([&](Member& member) {
    at += member.row == rows_[at] ? 0 : 1;
    member.gradient += changes[at];
  });
}

void ActiveSet::ListRows() {
  rows_.resize(members_.size());
  std::ranges::transform(members_, rows_.begin(), &Member::row);
  rows_.erase(std::unique(rows_.begin(), rows_.end()), rows_.end());
}

void ActiveSet::Shrink() {
  std::size_t kept = 0;
  std::array<Bounds, 2> near = bounds_;
  for (Bounds& bounds : near) {
    const double inward = (1 - kReach) * (bounds.floor - bounds.ceiling) / 2;
    if (inward > 0) bounds = {bounds.floor - inward, bounds.ceiling + inward};
  }
  for (const Member member : members_) {
    const Bounds& bounds = near[member.group];
    const double rise = member.can_rise ? bounds.floor - member.gradient : -kInfinity;
    const double fall = member.can_fall ? member.gradient - bounds.ceiling : -kInfinity;
    members_[kept] = member;
    kept += std::max(rise, fall) >= 0 ? 1 : 0;
  }
  if (kept == members_.size()) return;
  members_.resize(kept);
  ListRows();
}

std::vector<std::uint32_t> ActiveSet::Choose(std::size_t size, bool shrink) {
  if (shrink && members_.size() > size) Shrink();
  std::vector<std::uint32_t> chosen;
  if (members_.size() <= size) {
    chosen.resize(members_.size());
    std::iota(chosen.begin(), chosen.end(), 0);
  } else {
    chosen = Violators(size);
  }
  std::ranges::stable_partition(chosen, [&](std::uint32_t at) { return members_[at].group == 0; });
  return chosen;
}

std::vector<std::uint32_t> ActiveSet::Violators(std::size_t size) const {
  // For each group, those that should rise and those that should fall.
  std::array<Highest, 4> lists = {
      Highest(size, -bounds_[0].floor), Highest(size, bounds_[0].ceiling),
      Highest(size, -bounds_[1].floor), Highest(size, bounds_[1].ceiling)};
  std::vector<std::uint32_t> chosen;
  for (std::uint32_t position = 0; position < members_.size(); ++position) {
    const Member& member = members_[position];
    const Bounds& bounds = bounds_[member.group];
    if (member.stays) {
      chosen.push_back(position);
    } else if (member.can_rise &&
               (!member.can_fall || 2 * member.gradient < bounds.floor + bounds.ceiling)) {
      lists[2 * member.group].Offer(-member.gradient, position);
    } else if (member.can_fall) {
      lists[2 * member.group + 1].Offer(member.gradient, position);
    }
  }
  // Each list gets an equal share of the places, and what a short one leaves goes to the others.
  std::ranges::stable_sort(lists, {}, &Highest::size);
  for (std::size_t i = 0; i < lists.size(); ++i) {
    const std::size_t share =
        std::min(lists[i].size(), (size - chosen.size()) / (lists.size() - i));
    for (const Highest::Item& item : lists[i].Cut(share)) chosen.push_back(item.position);
  }
  std::ranges::sort(chosen);
  return chosen;
}

std::vector<std::uint32_t> ActiveSet::Near(double reach) const {
  std::vector<std::uint32_t> near;
  for (const Member& member : members_) {
    const auto [low, high] =
        std::minmax(bounds_[member.group].floor, bounds_[member.group].ceiling);
    if ((member.can_rise && member.gradient <= high + reach) ||
        (member.can_fall && member.gradient >= low - reach)) {
      near.push_back(member.variable);
    }
  }
  return near;
}

void ActiveSet::Thin(std::size_t every) {
  std::vector<Member> members;
  std::size_t at = 0;
  for (const Member& member : members_) {
    at += member.row == rows_[at] ? 0 : 1;
    if (at % every == 0) members.push_back(member);
  }
  Reset(std::move(members));
}

std::vector<std::uint32_t> ActiveSet::KeepOnly(std::span<const std::uint32_t> positions) {
  std::vector<std::uint32_t> sorted(positions.begin(), positions.end());
  std::ranges::sort(sorted);
  std::vector<Member> members;
  std::vector<std::uint32_t> moved;
  for (std::size_t i = 0; i < sorted.size(); ++i) {
    members.push_back(members_[sorted[i]]);
    moved.push_back(std::ranges::lower_bound(sorted, positions[i]) - sorted.begin());
  }
  Reset(std::move(members));
  return moved;
}

double ActiveSet::Level(std::size_t group) const {
  double sum = 0;
  double count = 0;
  for (const Member& member : members_) {
    if (member.group != group || !member.can_rise || !member.can_fall) continue;
    sum += member.gradient;
    ++count;
  }
  if (count > 0) return sum / count;
  const Bounds& bounds = bounds_.at(group);
  if (std::isinf(bounds.floor)) return std::isinf(bounds.ceiling) ? 0 : bounds.ceiling;
  return std::isinf(bounds.ceiling) ? bounds.floor : (bounds.floor + bounds.ceiling) / 2;
}

}  // namespace lamella::svm
