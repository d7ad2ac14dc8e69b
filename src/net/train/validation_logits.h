#pragma once

#include <bitset>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "learner/learner.h"
#include "net/train/objective.h"
#include "net/train/temperature.h"

namespace lamella::net {

// The last layer's sums for the rows that each member has not learned from: as they are now, and as
// they were at the epoch that each cohort keeps. The cohorts are judged by their mean.
class HeldOut {
 public:
  struct Choice {
    std::bitset<2> renewed;  // the cohorts that would keep this epoch
    double loss;
  };

  // Keeps references to the first two. Member k of each cohort holds out folds[k].
  HeldOut(std::span<const MemberGroup> cohorts, const Examples& examples,
          std::span<const std::vector<std::uint32_t>> folds);

  // Threads may do this for different members at once.
  void Forward(std::size_t cohort, std::size_t member, const Floats& parameters, ThreadPool& pool);

  // Multiplies a cohort's new sums by the sharpness that gives the least loss, and returns it.
  Sharpness Calibrate(std::size_t cohort);

  // The best use of the new sums.
  [[nodiscard]] Choice Choose() const;
  void Keep(const Choice& choice);
  [[nodiscard]] bool HasKept() const { return !kept_[0].empty(); }

  // The same as Calibrate, for the mean of the kept sums.
  Sharpness CalibrateKept();

  // From the kept sums. Requires that no two folds share a row.
  [[nodiscard]] OutOfFold Predictions() const;

  void Serialize(Archive& archive);

 private:
  using Sums = std::vector<float>;  // rows x units

  [[nodiscard]] const Outputs& outputs() const { return cohorts_[0].net.outputs(); }

  // Calls use(first, sums) for each block of rows, with the mean of the cohorts.
  template <class Use>
  void ForEachBlock(std::bitset<2> renewed, const Use& use) const;

  std::span<const MemberGroup> cohorts_;
  const Examples& examples_;
  std::vector<std::uint32_t> rows_;  // of one fold after another
  std::vector<std::size_t> starts_ = {0};
  std::vector<Sums> new_;  // for each cohort
  std::vector<Sums> kept_;
};

}  // namespace lamella::net
