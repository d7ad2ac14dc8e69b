#include "features/examples.h"

#include "kernels/layout.h"

namespace lamella {

void Inputs::Expand(std::span<const std::uint32_t> chosen, kernels::View out) const {
  kernels::GatherRows(numbers.data(), shape.numbers, chosen, out);
  if (out.cols == shape.numbers) return;
  const bool with_sparse = out.cols >= shape.Width();
  for (std::size_t r = 0; r < chosen.size(); ++r) {
    const auto put = [&](std::size_t input, float value) { out(r, input) = value; };
    ForEachIndicator(chosen[r], put);
    if (with_sparse) ForEachSparse(chosen[r], put);
  }
}

}  // namespace lamella
