#pragma once

// The ActiveSet holds the variables that shrinking has not removed, with their current gradients.
// It measures their violation of the KKT conditions, and selects the solver's next working set.
// variable.h defines the problem, its groups and their multipliers.

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "svm/kernel/row_source.h"
#include "svm/solver/variable.h"

namespace lamella::svm {

class ActiveSet {
 public:
  // One active variable.
  struct Entry {
    double gradient;
    std::uint32_t variable;
    std::uint32_t row;
    std::uint8_t group;
    // Whether the variable is below its upper bound (LIBSVM's I_up), and above its lower (I_low).
    bool can_increase;
    bool can_decrease;
    bool retained;  // whether it stays in the working set for the next round

    void UpdateStatus(const Variable& now) {
      can_increase = now.value < now.upper;
      can_decrease = now.value > now.lower;
    }
  };

  // The bounds on a group's multiplier. The group is optimal when max_low <= min_up.
  struct Bounds {
    double max_low = -std::numeric_limits<double>::infinity();  // the largest gradient in I_low
    double min_up = std::numeric_limits<double>::infinity();    // the smallest gradient in I_up
  };

  // The entries must be in the order of their variables.
  explicit ActiveSet(std::vector<Entry> entries = {});

  // Returns the positions of at most `size` entries, ordered by group: the retained entries, and
  // the worst violators. With `shrink`, it first removes entries that are at a bound and far from
  // violating, since they are unlikely to move again.
  std::vector<std::uint32_t> SelectWorkingSet(std::size_t size, bool shrink);

  // Returns the variables that would be violators, or set a bound, if gradients were off by
  // `reach`.
  [[nodiscard]] std::vector<std::uint32_t> NearViolators(double reach) const;

  // Keeps only the entries of one row in `every`.
  void Subsample(std::size_t every);

  // Keeps only the entries at `positions`, and returns their new positions.
  std::vector<std::uint32_t> KeepOnly(std::span<const std::uint32_t> positions);

  // Returns the entries' rows, each once.
  [[nodiscard]] RowList rows() const { return rows_; }

  // Adds changes[i] to the gradient of each entry whose row is rows()[i].
  void Add(const double* changes);

  [[nodiscard]] std::size_t size() const { return entries_.size(); }
  Entry& operator[](std::size_t position) { return entries_[position]; }

  // Returns the maximal KKT violation over both groups, or NaN if a gradient is not finite.
  [[nodiscard]] double gap() const { return gap_; }
  [[nodiscard]] const Bounds& bounds(std::size_t group) const { return bounds_.at(group); }

  // Estimates a group's multiplier (LIBSVM's rho): the mean gradient of its free variables, or the
  // middle of its bounds if none is free.
  [[nodiscard]] double Multiplier(std::size_t group) const;

 private:
  void Shrink();
  [[nodiscard]] std::vector<std::uint32_t> Violators(std::size_t size) const;
  void ListRows();
  template <class Visit>
  void UpdateBounds(const Visit& visit);

  std::vector<Entry> entries_;
  std::vector<std::uint32_t> rows_;
  std::array<Bounds, 2> bounds_;
  double gap_ = 0;
};

}  // namespace lamella::svm
