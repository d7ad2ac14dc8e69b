#include "net/train/trainable.h"

#include <numeric>

namespace lamella::net {

double Trainable::MeanLoss(const Floats& parameters, const Examples& examples,
                           std::span<const std::uint32_t> rows, ThreadPool& pool) const {
  std::vector<float> losses(rows.size());
  Sums(parameters, examples.inputs, rows, pool, [&](std::size_t first, kernels::View sums) {
    outputs().Differentiate(sums, examples, rows.subspan(first, sums.rows), 1,
                            std::span(losses).subspan(first));
  });
  return std::accumulate(losses.begin(), losses.end(), 0.0) / static_cast<double>(rows.size());
}

}  // namespace lamella::net
