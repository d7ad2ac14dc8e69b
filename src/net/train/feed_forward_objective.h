#pragma once

// The Objective of a feed-forward net. Its samples are rows, and its gradient comes from Backprop.

#include <utility>
#include <vector>

#include "net/graph/backprop.h"
#include "net/graph/initialization.h"
#include "net/layers/embedding_trainer.h"
#include "net/train/objective.h"

namespace lamella::net {

class FeedForwardObjective : public Objective {
 public:
  // Keeps references to the network, the examples and the pool. If the options prune weights, the
  // objective's mask holds at zero every weight that is zero in `init.start`.
  FeedForwardObjective(const Network& network, const Options& options, MemberInit init,
                       ThreadPool& pool)
      : Objective(network, init.examples, pool),
        network_(network),
        rows_(std::move(init.rows)),
        pruned_(init.start.size() > 0 && options.prune > 0 && !options.prunes_units),
        embedding_(network.embedding(), network.BufferSize(), init.seed, options.bend),
        parameters_(init.start.size() > 0 ? std::move(init.start)
                                          : RandomParameters(options, init.seed)),
        backprop_(
            network, parameters_, init.examples, pool,
            {BatchSize(options, rows_.size()), static_cast<float>(*options.dropout), init.seed,
             *options.precision, static_cast<float>(options.slope_weight.value_or(0))},
            &embedding_) {}

  Floats& parameters() override { return parameters_; }
  [[nodiscard]] Floats Mask() const override {
    return MaskOf(network_, parameters_.size(), pruned_ ? &parameters_ : nullptr);
  }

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

  [[nodiscard]] Floats RandomParameters(const Options& options, std::uint64_t seed) const {
    Floats parameters =
        InitialParameters(network_, seed, options.initial_range, embedding_.BufferSize());
    embedding_.Initialize(parameters);
    return parameters;
  }

  const Network& network_;
  std::vector<std::uint32_t> rows_;
  bool pruned_;  // whether the zeros of the first parameters are pruned weights
  EmbeddingTrainer embedding_;
  Floats parameters_;
  Backprop backprop_;
};

}  // namespace lamella::net
