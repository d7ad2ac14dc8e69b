#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "features/examples.h"
#include "features/rows.h"
#include "lamella/data/table.h"

namespace lamella {

// An input for each index that training saw. Values are only multiplied, so zeros stay zeros.
class SparseEncoder {
 public:
  // The indices ascend. Factors beyond theirs are for spare inputs, which other indices share.
  SparseEncoder(std::vector<std::uint32_t> indices, std::vector<float> factors,
                std::optional<std::size_t> width, bool selected = false);

  // With `scale`, each index is divided by its largest size, unless the rows have a length of 1.
  // With `whole_width`, the columns of a matrix that are all zero get inputs too, up to four
  // million.
  static SparseEncoder Fit(const SparseColumn& column, const Rows& rows, bool scale,
                           bool whole_width, std::size_t spare);

  // With some of its indices, in any order. It passes over all others without a word.
  [[nodiscard]] SparseEncoder Only(std::vector<std::uint32_t> indices) const;
  [[nodiscard]] bool selected() const { return selected_; }

  // As in SparseColumn.
  [[nodiscard]] std::optional<std::size_t> width() const { return width_; }
  [[nodiscard]] std::uint32_t FirstIndex() const {
    return !indices_.empty() && indices_[0] == 0 ? 0 : 1;
  }
  [[nodiscard]] const std::vector<std::uint32_t>& indices() const { return indices_; }
  [[nodiscard]] const std::vector<float>& factors() const { return factors_; }

  // Entries that have no input go to `unknown`, unless they are within the width.
  SparseColumn Encode(const SparseColumn& column, const Rows& rows, Strays& unknown) const;

 private:
  struct Use {
    std::uint32_t input = kNoCategory;
    float factor = 0;
  };

  [[nodiscard]] Use UseOf(std::uint32_t index) const;
  [[nodiscard]] bool IsUnexpected(std::uint32_t unused_index) const {
    return width_ ? unused_index > *width_ : !selected_;
  }

  std::vector<std::uint32_t> indices_;
  std::vector<float> factors_;
  std::optional<std::size_t> width_;
  bool selected_;
  std::vector<Use> low_uses_;  // of each low index
};

}  // namespace lamella
