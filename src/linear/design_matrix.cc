#include "linear/design_matrix.h"

#include <algorithm>
#include <cmath>

namespace lamella::linear {

DesignMatrix::DesignMatrix(const Inputs& inputs, bool binary)
    : width_(inputs.shape.Width()),
      dense_width_(binary ? 0 : inputs.shape.numbers),
      dense_(inputs.numbers.data()),
      starts_(inputs.sparse_starts),
      indices_(inputs.sparse_indices.data()),
      values_(inputs.sparse_values.data()) {
  const auto is_missing = [](float value) { return std::isnan(value); };
  if (!binary && std::ranges::any_of(inputs.numbers, is_missing)) {
    own_dense_.assign(inputs.numbers.begin(), inputs.numbers.end());
    std::ranges::replace_if(own_dense_, is_missing, 0.0F);
    dense_ = own_dense_.data();
  }
  const InputShape& shape = inputs.shape;
  if (!binary && shape.sparse > 0 && shape.numbers + shape.sparse == width_) return;

  own_starts_ = {0};
  const auto add = [&](std::size_t input, float value) {
    if (binary && value <= 0) return;
    own_indices_.push_back(static_cast<std::uint32_t>(input - dense_width_));
    own_values_.push_back(binary ? 1 : value);
  };
  for (std::size_t row = 0; row < inputs.rows; ++row) {
    if (binary) inputs.ForEachNumber(row, add);
    inputs.ForEachIndicator(row, add);
    inputs.ForEachSparse(row, add);
    own_starts_.push_back(own_indices_.size());
  }
  starts_ = own_starts_;
  indices_ = own_indices_.data();
  values_ = own_values_.data();
}

}  // namespace lamella::linear
