#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "learner/learner.h"
#include "net/member.h"

namespace lamella::net {

// The last layer's sums for the rows that each member has not learned from.
class HeldOut {
 public:
  // Keeps a reference to the network. Each selection, of the same examples, is held out by so many
  // members in a row.
  HeldOut(const Network& network, std::vector<Selection> selections, std::size_t twins);

  // Threads may do this for different members at once.
  void Forward(std::size_t member, const Floats& parameters, Team& team);

  // Takes the mean of those that share a selection, which all that follows goes by.
  void Pool();

  // For each unit, the factor on its sums that gives the least loss: one over the temperature. It
  // is 1 but for a softmax under cross-entropy.
  [[nodiscard]] std::vector<float> FitSharpness() const;

  // With twins, it is an estimate for the whole ensemble: the gain from one to two is half of all
  // that averaging can bring.
  [[nodiscard]] double MeanLoss(std::span<const float> sharpness) const;

  // Requires that no two selections share a row.
  [[nodiscard]] OutOfFold Predictions() const;

 private:
  [[nodiscard]] float FitSharpness(std::size_t target, std::size_t first_unit) const;

  [[nodiscard]] double MeanLoss(std::span<const std::vector<float>> all,
                                std::span<const float> sharpness) const;

  const Network& network_;
  std::vector<Selection> selections_;
  std::size_t twins_;
  std::vector<std::vector<float>> own_sums_;  // for each member, rows x units
  std::vector<std::vector<float>> sums_;      // for each selection
};

}  // namespace lamella::net
