#include "net/optim/sparse_gradient.h"

#include <algorithm>

#include "kernels/simd/subnormals.h"
#include "kernels/sparse.h"

namespace lamella::net {

void SparseGradient::ListEntries(std::span<const std::uint32_t> rows) {
  entries_.clear();
  for (std::uint32_t place = 0; place < rows.size(); ++place) {
    for (std::size_t i = inputs_.sparse_starts[rows[place]];
         i < inputs_.sparse_starts[rows[place] + 1]; ++i) {
      entries_.push_back({inputs_.sparse_indices[i], place, inputs_.sparse_values[i]});
    }
  }
  std::ranges::sort(entries_, {}, [](const Entry& entry) {
    return std::uint64_t{entry.input} << 32 | entry.place;
  });
  starts_.clear();
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    if (i == 0 || entries_[i].input != entries_[i - 1].input) starts_.push_back(i);
  }
  starts_.push_back(entries_.size());
}

void SparseGradient::Add(std::span<const std::uint32_t> rows, kernels::ConstView deltas,
                         float* whole, ThreadPool& pool, std::size_t threads,
                         const GradientSink* sink) {
  const SparseWeights& layer = network_.sparse();
  ListEntries(rows);
  pool.Run(threads, [&](std::size_t thread) {
    const kernels::FlushSubnormals flush;
    Floats own(layer.stride);
    const IndexRange share = IndexRange::Even(starts_.size() - 1, thread, threads);
    for (std::size_t i = share.begin; i < share.end; ++i) {
      const std::size_t offset = layer.OffsetOf(entries_[starts_[i]].input);
      float* const sums = whole != nullptr ? whole + offset : own.data();
      for (std::size_t e = starts_[i]; e < starts_[i + 1]; ++e) {
        kernels::AddScaledRow(deltas.Rows(entries_[e].place, 1), entries_[e].value, sums);
      }
      if (whole != nullptr) continue;
      sink->take({offset, own, GradientPiece::Kind::kSparseWeights});
      std::ranges::fill(own, 0);
    }
  });
  if (whole == nullptr) return;

  for (std::size_t i = 0; i + 1 < starts_.size(); ++i) {
    waiting_.push_back(entries_[starts_[i]].input);
  }
  if (sink == nullptr) return;
  std::ranges::sort(waiting_);
  waiting_.erase(std::unique(waiting_.begin(), waiting_.end()), waiting_.end());
  const kernels::FlushSubnormals flush;
  for (const std::uint32_t input : waiting_) {
    const std::span sums(whole + layer.OffsetOf(input), layer.stride);
    sink->take({layer.OffsetOf(input), sums, GradientPiece::Kind::kSparseWeights});
    std::ranges::fill(sums, 0);
  }
  waiting_.clear();
}

}  // namespace lamella::net
