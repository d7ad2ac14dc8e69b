#pragma once

// The Objective of a feed-forward net. Its samples are rows, and its gradient comes from Backprop.

#include <cstdint>
#include <span>
#include <vector>

#include "net/graph/backprop.h"
#include "net/layers/embedding_trainer.h"
#include "net/train/objective.h"

namespace lamella::net {

class FeedForwardObjective : public Objective {
 public:
  // Keeps references to the network, the examples and the pool. If the options prune weights, the
  // objective's mask holds at zero every weight that is zero in `init.start`. Throws UsageError if
  // the examples have monotone constraints that the net cannot keep.
  FeedForwardObjective(const Network& network, const Options& options, MemberInit init,
                       ThreadPool& pool);

  Floats& parameters() override { return parameters_; }
  [[nodiscard]] Constraints MakeConstraints() const override;

  std::span<std::uint32_t> samples() override { return rows_; }
  [[nodiscard]] std::size_t RowsIn(std::span<const std::uint32_t> batch) const override {
    return batch.size();
  }
  [[nodiscard]] std::size_t SamplesPerChunk() const override { return backprop_.chunk_rows(); }
  [[nodiscard]] std::size_t WorkPerChunk() const override {
    return SamplesPerChunk() * network_.WorkForRow();
  }

  double Accumulate(std::span<const std::uint32_t> chunk, float scale,
                    const GradientSink* sink) override {
    return backprop_.Add(chunk, scale, sink);
  }
  void UpdateDerived(Floats& buffer) override {
    // A buffer that ends with the net's own parameters has nothing to derive the tables from.
    if (buffer.size() == parameters_.size()) embedding_.BuildTables(buffer);
  }
  void Serialize(Archive& archive) override { backprop_.Serialize(archive); }

 private:
  void InvalidateCaches() override { backprop_.InvalidateCaches(); }

  [[nodiscard]] Floats RandomParameters(const Options& options, std::uint64_t seed) const;

  const Network& network_;
  std::span<const std::int8_t> monotone_;  // see Examples::monotone
  std::vector<std::uint32_t> rows_;
  bool pruned_;  // whether the zeros of the first parameters are pruned weights
  EmbeddingTrainer embedding_;
  Floats parameters_;
  Backprop backprop_;
};

}  // namespace lamella::net
