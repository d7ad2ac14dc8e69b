#pragma once

// ValidationLogits holds an ensemble's logits for the rows that its members have not trained on,
// and from them calibrates its probabilities and chooses the epochs to keep. The ensemble has one
// or more groups of members. Member k of every group holds out fold k, and a row is scored by the
// mean of the groups' logits. Each group may keep a different epoch, so there are both the current
// logits and those of the kept epoch.

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/archive.h"
#include "base/parallel/thread_pool.h"
#include "learner/learner.h"
#include "net/train/objective.h"

namespace lamella::net {

// For each output unit, the factor on its logit: one over the temperature of its head.
using InverseTemperatures = std::vector<float>;

class ValidationLogits {
 public:
  // Which groups should keep the current epoch in place of the one that they kept before.
  struct Choice {
    IndexRange groups;  // the groups that take the current epoch
    double loss;        // the validation loss that results
  };

  // Keeps references to the first two. `folds` lists rows of the examples. If `out_of_fold` is
  // true, no two folds share a row, and Predictions() is available.
  ValidationLogits(std::span<const MemberGroup> groups, const Examples& examples,
                   std::span<const std::vector<std::uint32_t>> folds, bool out_of_fold);

  // Computes the current logits of one member. Threads may do so for different members at once.
  void Forward(std::size_t group, std::size_t fold, const Floats& parameters, ThreadPool& pool);

  // Calibrates a group's predictions by temperature scaling: multiplies its current logits by the
  // factors that minimise their loss, and returns those factors.
  InverseTemperatures Calibrate(std::size_t group);

  // Returns the choice with the least loss, among each group alone and all groups together.
  [[nodiscard]] Choice Choose() const;
  void Keep(const Choice& choice);

  // Like Calibrate(), for the mean of all the groups' kept logits. Requires several groups.
  InverseTemperatures CalibrateKept();

  // Returns the out-of-fold predictions of the kept epochs.
  [[nodiscard]] OutOfFold Predictions() const;

  // Saves or loads the state between epochs. `has_kept` says whether Keep() had been called when
  // the state was saved.
  void Serialize(Archive& archive, bool has_kept);

 private:
  using Logits = std::vector<float>;  // rows x units

  [[nodiscard]] const Outputs& outputs() const { return groups_[0].net.outputs(); }

  // Calls use(first row, mean logits of `groups`) for each block of rows. Those in `current`
  // contribute their current logits to the mean, and the others their kept logits.
  template <class Use>
  void ForEachBlock(IndexRange groups, IndexRange current, const Use& use) const;

  std::span<const MemberGroup> groups_;
  const Examples& examples_;
  std::vector<std::uint32_t> rows_;             // one fold after another
  std::vector<std::size_t> fold_starts_ = {0};  // within `rows_`
  std::vector<Logits> current_;                 // for each group
  std::vector<Logits> kept_;  // likewise, but none for a single group without out-of-fold rows
};

}  // namespace lamella::net
