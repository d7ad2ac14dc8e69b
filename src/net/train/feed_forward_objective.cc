#include "net/train/feed_forward_objective.h"

#include <utility>

#include "net/graph/backprop.h"
#include "net/graph/initialization.h"
#include "net/layers/embedding_trainer.h"

namespace lamella::net {
namespace {

class FeedForwardObjective : public Objective {
 public:
  FeedForwardObjective(const Network& network, const Options& options, MemberInit given,
                       ThreadPool& pool)
      : Objective(network, given.examples, pool),
        network_(network),
        rows_(std::move(given.rows)),
        pruned_(given.start.size() > 0 && options.prune > 0 && !options.prunes_units),
        curves_(network.embedding(), network.BufferSize(), given.seed, options.bend),
        parameters_(given.start.size() > 0 ? std::move(given.start) : Drawn(options, given.seed)),
        backprop_(
            network, parameters_, given.examples, pool,
            {BatchSize(options, rows_.size()), static_cast<float>(*options.dropout), given.seed,
             *options.precision, static_cast<float>(options.slope_weight.value_or(0))},
            &curves_) {}

  Floats& parameters() override { return parameters_; }
  [[nodiscard]] Floats Mask() const override {
    return MaskOf(network_, parameters_.size(), pruned_ ? &parameters_ : nullptr);
  }

  std::span<std::uint32_t> samples() override { return rows_; }
  [[nodiscard]] std::size_t RowsIn(std::span<const std::uint32_t> lessons) const override {
    return lessons.size();
  }
  [[nodiscard]] std::size_t SamplesPerChunk() const override { return backprop_.chunk_rows(); }
  [[nodiscard]] std::size_t WorkPerChunk() const override {
    return SamplesPerChunk() * network_.WorkForRow();
  }

  double Accumulate(std::span<const std::uint32_t> lessons, float scale,
                    const GradientSink* sink) override {
    return backprop_.Add(lessons, scale, sink);
  }
  void UpdateDerived(Floats& result) override {
    // A buffer that ends with the net's own parameters has nothing to derive the tables from.
    if (result.size() == parameters_.size()) curves_.BuildTables(result);
  }
  void Serialize(Archive& archive) override { backprop_.Serialize(archive); }

 private:
  [[nodiscard]] Floats Drawn(const Options& options, std::uint64_t seed) const {
    Floats drawn = InitialParameters(network_, seed, options.initial_range, curves_.BufferSize());
    curves_.Initialize(drawn);
    return drawn;
  }

  const Network& network_;
  std::vector<std::uint32_t> rows_;
  bool pruned_;
  EmbeddingTrainer curves_;
  Floats parameters_;
  Backprop backprop_;
};

}  // namespace

std::vector<MemberGroup> MemberGroupsOf(std::span<EnsembleGroup> groups) {
  std::vector<MemberGroup> cohorts;
  for (EnsembleGroup& group : groups) {
    cohorts.push_back(
        {group.options, group.network, group.members, [&group](MemberInit given, ThreadPool& pool) {
           return std::make_unique<FeedForwardObjective>(group.network, group.options,
                                                         std::move(given), pool);
         }});
  }
  return cohorts;
}

}  // namespace lamella::net
