#pragma once

// Combines the logits of an ensemble's members into its predictions. Usually the heads decode the
// members' mean logits. But an ensemble of mixtures is one larger mixture, which has the components
// of every member.

#include <cstddef>
#include <span>
#include <vector>

#include "net/heads/outputs.h"

namespace lamella::net {

class EnsembleOutputs {
 public:
  // Keeps a reference to the heads.
  EnsembleOutputs(const Outputs& heads, std::size_t rows, std::size_t members);

  // Adds the next member's logits for some rows. Threads may add different rows at once.
  void Add(std::size_t first_row, kernels::ConstView logits);

  // Requires that the heads are not mixtures.
  [[nodiscard]] kernels::ConstView mean_logits() const { return mean_logits_.view(); }

  // Returns the predictions, row by row, once every member has been added to every row.
  [[nodiscard]] std::vector<float> Predictions() &&;

  // Does all of this in the export IR, given each member's logits.
  static ops::Value Lower(const Outputs& heads, std::span<const ops::Value> logits);

 private:
  const Outputs& heads_;
  std::size_t rows_;
  std::size_t members_;
  kernels::Panels mean_logits_;
  std::vector<float> mixtures_;
  std::vector<std::size_t> added_;  // for each row of `mixtures_`, the members so far
};

}  // namespace lamella::net
