#include "net/optim/sparse_gradient.h"

#include <algorithm>

#include "kernels/simd/subnormals.h"
#include "kernels/sparse.h"

namespace lamella::net {

void SparseGradient::ListEntries(std::span<const std::uint32_t> rows) {
  entries_.clear();
  for (std::uint32_t row_in_chunk = 0; row_in_chunk < rows.size(); ++row_in_chunk) {
    for (std::size_t i = inputs_.sparse_starts[rows[row_in_chunk]];
         i < inputs_.sparse_starts[rows[row_in_chunk] + 1]; ++i) {
      entries_.push_back({inputs_.sparse_indices[i], row_in_chunk, inputs_.sparse_values[i]});
    }
  }
  std::ranges::sort(entries_, {}, [](const Entry& entry) {
    return std::uint64_t{entry.input} << 32 | entry.row_in_chunk;
  });
  starts_.clear();
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    if (i == 0 || entries_[i].input != entries_[i - 1].input) starts_.push_back(i);
  }
  starts_.push_back(entries_.size());
}

void SparseGradient::Add(std::span<const std::uint32_t> rows, kernels::ConstView deltas,
                         float* accumulator, ThreadPool& pool, std::size_t threads,
                         const GradientSink* sink) {
  const SparseWeights& layer = network_.sparse();
  ListEntries(rows);
  pool.Run(threads, [&](std::size_t thread) {
    const kernels::FlushSubnormals flush;
    Floats scratch(layer.stride);
    const IndexRange range = IndexRange::Even(starts_.size() - 1, thread, threads);
    for (std::size_t i = range.begin; i < range.end; ++i) {
      const std::size_t offset = layer.OffsetOf(entries_[starts_[i]].input);
      float* const gradient = accumulator != nullptr ? accumulator + offset : scratch.data();
      for (std::size_t e = starts_[i]; e < starts_[i + 1]; ++e) {
        kernels::AddScaledRow(deltas.Rows(entries_[e].row_in_chunk, 1), entries_[e].value,
                              gradient);
      }
      if (accumulator != nullptr) continue;
      sink->take({offset, scratch, GradientPiece::Kind::kSparseWeights});
      std::ranges::fill(scratch, 0);
    }
  });
  if (accumulator == nullptr) return;

  for (std::size_t i = 0; i + 1 < starts_.size(); ++i) {
    pending_.push_back(entries_[starts_[i]].input);
  }
  if (sink == nullptr) return;
  std::ranges::sort(pending_);
  pending_.erase(std::unique(pending_.begin(), pending_.end()), pending_.end());
  const kernels::FlushSubnormals flush;
  for (const std::uint32_t input : pending_) {
    const std::span gradient(accumulator + layer.OffsetOf(input), layer.stride);
    sink->take({layer.OffsetOf(input), gradient, GradientPiece::Kind::kSparseWeights});
    std::ranges::fill(gradient, 0);
  }
  pending_.clear();
}

}  // namespace lamella::net
