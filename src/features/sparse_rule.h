#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "features/examples.h"
#include "features/rows.h"
#include "lamella/data/table.h"

namespace lamella {

// An input for each index that training saw. Values are only multiplied, so zeros stay zeros.
class SparseRule {
 public:
  // The indices ascend. Factors beyond theirs are for spare inputs, which other indices share.
  SparseRule(std::vector<std::uint32_t> indices, std::vector<float> factors);

  // With `scale`, each index is divided by its largest size, unless the rows have a length of 1.
  static SparseRule Fit(const SparseColumn& column, const Rows& rows, bool scale,
                        std::size_t spare);

  [[nodiscard]] const std::vector<std::uint32_t>& indices() const { return indices_; }
  [[nodiscard]] const std::vector<float>& factors() const { return factors_; }

  // Entries that have no input go to `unknown`.
  SparseColumn Encode(const SparseColumn& column, const Rows& rows, Strays& unknown) const;

 private:
  struct Use {
    std::uint32_t input = kNoLevel;
    float factor = 0;
  };

  [[nodiscard]] Use UseOf(std::uint32_t index) const;

  std::vector<std::uint32_t> indices_;
  std::vector<float> factors_;
  std::vector<Use> low_uses_;  // of each low index
};

}  // namespace lamella
