#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "svm/kernel/vectors.h"
#include "svm/solver/variable.h"

namespace lamella::svm {

// The variables whose gradients are kept up to date, and the choice of those to work on.
class ActiveSet {
 public:
  struct Member {
    double gradient;
    std::uint32_t variable;
    std::uint32_t row;
    std::uint8_t group;
    bool can_rise;
    bool can_fall;
    bool stays;  // in the working set

    void Follow(const Variable& now) {
      can_rise = now.value < now.upper;
      can_fall = now.value > now.lower;
    }
  };

  // Where a group's level may lie. Until the group is optimal, the floor is above the ceiling.
  struct Bounds {
    double floor = -std::numeric_limits<double>::infinity();   // the most gradient that can fall
    double ceiling = std::numeric_limits<double>::infinity();  // the least that can rise
  };

  // The members must be in the order of their variables.
  void Reset(std::vector<Member> members);

  // Returns the positions of at most `size` members, by group: those that stay, and the worst
  // violators. With `shrink`, it first drops the members that lie at a bound and well away from
  // the level, since they are unlikely to move again.
  std::vector<std::uint32_t> Choose(std::size_t size, bool shrink);

  // The variables that would be violators, or set a bound, if gradients were off by `reach`.
  [[nodiscard]] std::vector<std::uint32_t> Near(double reach) const;

  // Keeps the members of one row in every so many.
  void Thin(std::size_t every);

  // Drops all but the members at these positions, and returns where they are now.
  std::vector<std::uint32_t> KeepOnly(std::span<const std::uint32_t> positions);

  // The members' rows, each once.
  [[nodiscard]] RowList rows() const { return rows_; }

  // Adds one number for each of those rows to the gradients.
  void Add(const double* changes);

  [[nodiscard]] std::size_t size() const { return members_.size(); }
  Member& operator[](std::size_t position) { return members_[position]; }

  // NaN if a gradient is not finite.
  [[nodiscard]] double gap() const { return gap_; }
  [[nodiscard]] const Bounds& bounds(std::size_t group) const { return bounds_.at(group); }

  // The mean gradient of the group's free variables, or else the middle of its bounds.
  [[nodiscard]] double Level(std::size_t group) const;

 private:
  void Shrink();
  [[nodiscard]] std::vector<std::uint32_t> Violators(std::size_t size) const;
  void ListRows();
  template <class Visit>
  void Measure(const Visit& visit);

  std::vector<Member> members_;
  std::vector<std::uint32_t> rows_;
  std::array<Bounds, 2> bounds_;
  double gap_ = 0;
};

}  // namespace lamella::svm
