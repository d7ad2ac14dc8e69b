#include "features/examples.h"

#include <cmath>

#include "kernels/layout.h"

namespace lamella {

void Inputs::Expand(std::span<const std::uint32_t> chosen, kernels::View out) const {
  kernels::GatherRows(numbers.data(), shape.numbers, chosen, out);
  if (out.cols == shape.numbers) return;
  for (std::size_t r = 0; r < chosen.size(); ++r) {
    const std::size_t row = chosen[r];
    std::size_t col = shape.numbers;
    for (const std::uint32_t number : shape.flagged) {
      out(r, col++) = std::isnan(numbers[row * shape.numbers + number]) ? 1 : 0;
    }
    for (std::size_t category = 0; category < shape.levels.size(); ++category) {
      const std::uint32_t code = codes[row * shape.levels.size() + category];
      if (code != kNoLevel) out(r, col + code) = 1;
      col += shape.levels[category];
    }
    if (shape.sparse == 0) continue;
    for (std::size_t i = sparse_starts[row]; i < sparse_starts[row + 1]; ++i) {
      out(r, col + sparse_indices[i]) = sparse_values[i];
    }
  }
}

}  // namespace lamella
