#pragma once

// A Route is a precomputed copy of one example's values from one matrix to another. Concatenation,
// column selection and the patches of a convolution are all routes, which the kernels in
// kernels/spatial.h follow forward for values and backward for gradients.

#include <cstddef>
#include <span>
#include <vector>

#include "ir/program.h"
#include "kernels/spatial.h"

namespace lamella::net {

// Values are numbered within an example: in a matrix of `cols` columns, value v lies in the
// example's row v / cols.
class Route {
 public:
  Route() = default;
  Route(std::size_t from_cols, std::size_t to_cols) : from_cols_(from_cols), to_cols_(to_cols) {}

  // Sends `count` consecutive values, starting at `from`, to those starting at `to`.
  void Add(std::size_t from, std::size_t to, std::size_t count);

  // Merges adjacent runs. Call it after the last Add.
  void Compact();

  [[nodiscard]] std::span<const kernels::CopyRun> runs() const { return runs_; }

  // Exports the copy into `rows` rows. A value that no run reaches is zero.
  [[nodiscard]] ops::Value Lower(ops::Value from, std::size_t rows) const;

 private:
  std::size_t from_cols_ = 0;
  std::size_t to_cols_ = 0;
  std::vector<kernels::CopyRun> runs_;
};

}  // namespace lamella::net
