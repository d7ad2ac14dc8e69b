#include "net/member.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/random.h"
#include "net/start.h"

namespace lamella::net {
namespace {

constexpr std::size_t kProbeRows = 256;

Floats StartOf(const Network& network, const Options& options, const Curves& curves,
               std::uint64_t seed) {
  Floats parameters = FirstParameters(network, seed, options.initial_range, curves.BufferSize());
  curves.Randomise(parameters);
  return parameters;
}

}  // namespace

Member::Member(const Network& network, const Options& options, Selection training,
               std::uint64_t seed, std::size_t threads, const Floats& start)
    : network_(network),
      options_(options),
      examples_(*training.examples),
      seed_(seed),
      control_{.threads = threads},
      team_(control_),
      order_(std::move(training.rows)),
      probe_(std::min(kProbeRows, order_.size())),
      batch_(*options.batch == kFullBatch ? order_.size()
                                          : std::min<std::size_t>(*options.batch, order_.size())),
      curves_(network.embedding(), network.BufferSize(), seed, options.bend),
      parameters_(start.size() > 0 ? Floats(std::span(start))
                                   : StartOf(network, options, curves_, seed)),
      backprop_(network, parameters_, examples_, team_,
                {batch_, static_cast<float>(*options.dropout), seed, *options.precision,
                 static_cast<float>(options.slope_weight.value_or(0))},
                &curves_),
      optimizer_(options, parameters_,
                 MaskOf(network, parameters_.size(),
                        start.size() > 0 && options.prune > 0 && !options.prunes_units ? &start
                                                                                       : nullptr)) {
  for (std::size_t i = 0; i < probe_.size(); ++i) {
    probe_[i] = order_[i * order_.size() / probe_.size()];
  }
}

void Member::Advance(std::size_t chunks, double haste) {
  if (done_ == 0) Shuffle();
  for (; chunks > 0 && !EpochIsDone(); --chunks) {
    const std::size_t first = done_ / batch_ * batch_;
    const std::size_t end = std::min(first + batch_, order_.size());
    if (done_ == first) optimizer_.NextStep(std::max(Fraction(), haste));
    const auto chunk = std::span(order_).subspan(done_, std::min(end - done_, chunk_rows()));
    done_ += chunk.size();
    loss_ += backprop_.Add(chunk, 1 / static_cast<float>(end - first),
                           done_ == end ? &optimizer_.sink() : nullptr);
    if (done_ < end) continue;
    stepped_ = true;
    if (!std::isfinite(loss_)) done_ = order_.size();
  }
}

double Member::Fraction() const {
  return (epoch_ + static_cast<double>(done_) / static_cast<double>(order_.size())) /
         static_cast<double>(*options_.epochs);
}

double Member::EndEpoch() {
  ++epoch_;
  done_ = 0;
  return std::exchange(loss_, 0) / static_cast<double>(order_.size());
}

void Member::Carry(Archive& archive, int epochs) {
  archive.Carry(parameters_, stepped_);
  backprop_.Carry(archive);
  optimizer_.Carry(archive);
  for (; epoch_ < epochs; ++epoch_) Shuffle();  // each epoch's order comes from the last
}

void Member::Shuffle() {
  if (!options_.keep_order) Random(seed_, Purpose::kShuffle, epoch_).Shuffle(std::span(order_));
}

const Floats& Member::Result() {
  curves_.DrawTables(optimizer_.result());
  return optimizer_.result();
}

double Member::ProbeLoss(const Floats& parameters) {
  return network_.MeanLoss(parameters, examples_, probe_, team_);
}

}  // namespace lamella::net
