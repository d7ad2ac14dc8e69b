#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "linear/online/rule.h"

namespace lamella::linear {

// Keeps the weights that make the fewest errors on some rows of 0/1 inputs (Gallant, 1990). On rows
// that it cannot separate, Winnow never settles, and its last weights are a matter of luck.
class Pocket {
 public:
  // Copies the rows.
  explicit Pocket(std::span<const Lesson> lessons);

  // A tie goes to the later. Returns the best so far.
  const Head& Offer(Head head);

  // `like` gives the shape of a head.
  void Serialize(Archive& archive, const Head& like);

  // Removes the head's disjunction, unless it is right for nearly all those rows.
  void CheckDisjunction(Head& head) const;

 private:
  struct Kept {
    std::vector<std::uint32_t> on;
    float target;
    double weight;
  };

  std::vector<Kept> rows_;
  double errors_ = std::numeric_limits<double>::infinity();
  Head best_;
};

}  // namespace lamella::linear
