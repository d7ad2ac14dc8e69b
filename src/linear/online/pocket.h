#pragma once

// The pocket algorithm (Gallant, 1990) keeps the weights that have made the fewest errors on a
// sample of binary rows. Winnow needs it on data that is not linearly separable, where its weights
// never settle and the last ones are a matter of luck.

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "linear/online/update_rule.h"

namespace lamella::linear {

class Pocket {
 public:
  // Copies the rows.
  explicit Pocket(std::span<const Sample> samples);

  // Keeps `head` if it makes no more errors than the best so far, and returns the best.
  const Head& Offer(Head head);

  // Saves or loads the pocket for a checkpoint. `like` is any head of the right shape.
  void Serialize(Archive& archive, const Head& like);

  // Removes the head's kDisjunction record, unless it is short and right for 98% of the sample.
  void CheckDisjunction(Head& head) const;

 private:
  struct StoredRow {
    // The features that are 1.
    std::vector<std::uint32_t> on;
    float target;
    double weight;
  };

  std::vector<StoredRow> rows_;
  double errors_ = std::numeric_limits<double>::infinity();
  Head best_;
};

}  // namespace lamella::linear
