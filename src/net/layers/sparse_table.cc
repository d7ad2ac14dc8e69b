#include "net/layers/sparse_table.h"

#include <algorithm>

namespace lamella::net {
namespace {

// Multiplies the learning rate. It is twice that of a dense table, whose entries go on moving by
// their momentum between the batches that have them.
constexpr float kPace = 6;

}  // namespace

SparseTable::SparseTable(const Embedding& embedding, std::size_t column, std::size_t batch)
    : offset_(embedding.columns()[column].table),
      entries_in_line_(kernels::kPanel / embedding.width()) {
  touched_.reserve(batch);
}

void SparseTable::Touch(std::span<const kernels::EmbeddingIndex> places) {
  for (const kernels::EmbeddingIndex& place : places)
    touched_.push_back(place.entry / entries_in_line_);
}

void SparseTable::Step(float* gradient, const GradientSink& sink) {
  std::ranges::sort(touched_);
  touched_.erase(std::ranges::unique(touched_).begin(), touched_.end());
  for (const std::size_t line : touched_) {
    const std::span values(gradient + line * kernels::kPanel, kernels::kPanel);
    sink.take(
        {offset_ + line * kernels::kPanel, values, GradientPiece::Kind::kSparseWeights, kPace});
    std::ranges::fill(values, 0);
  }
  touched_.clear();
}

}  // namespace lamella::net
