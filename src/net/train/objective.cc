#include "net/train/objective.h"

#include <numeric>

namespace lamella::net {

double Objective::Loss(Floats& at, std::span<const std::uint32_t> rows) {
  UpdateDerived(at);
  std::vector<float> losses(rows.size());
  architecture_.Logits(
      at, data_.inputs, rows, threads_, [&](std::size_t first, kernels::View logits) {
        architecture_.outputs().LossAndGradient(logits, data_, rows.subspan(first, logits.rows), 1,
                                                std::span(losses).subspan(first));
      });
  return std::accumulate(losses.begin(), losses.end(), 0.0) / static_cast<double>(rows.size());
}

double Objective::LossAndGradient(std::span<const float> at, std::span<const std::uint32_t> batch,
                                  std::span<float> gradient) {
  if (at.data() != parameters().data()) std::ranges::copy(at, parameters().begin());
  UpdateDerived(parameters());
  InvalidateCaches();
  std::ranges::fill(gradient, 0);
  const GradientSink collect{[&](const GradientPiece& piece) {
    std::ranges::copy(piece.values, &gradient[piece.offset]);
  }};
  const auto rows = static_cast<float>(RowsIn(batch));
  double loss = 0;
  while (!batch.empty()) {
    const auto chunk = batch.first(std::min(batch.size(), SamplesPerChunk()));
    batch = batch.subspan(chunk.size());
    loss += Accumulate(chunk, 1 / rows, batch.empty() ? &collect : nullptr);
  }
  return loss / rows;
}

}  // namespace lamella::net
