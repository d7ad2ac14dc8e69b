#include "net/train/member_trainer.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "base/random.h"

namespace lamella::net {
namespace {

std::vector<std::uint32_t> ProbeOf(std::span<const std::uint32_t> rows) {
  constexpr std::size_t kProbeRows = 256;
  std::vector<std::uint32_t> probe(std::min(kProbeRows, rows.size()));
  for (std::size_t i = 0; i < probe.size(); ++i) probe[i] = rows[i * rows.size() / probe.size()];
  return probe;
}

}  // namespace

MemberTrainer::MemberTrainer(const MemberGroup& cohort, MemberInit given, std::size_t threads)
    : options_(cohort.options),

      seed_(given.seed),
      control_{.threads = threads},
      pool_(control_),
      rows_(given.rows.size()),
      probe_(ProbeOf(given.rows)),
      course_(cohort.make_objective(std::move(given), pool_)),
      order_(course_->samples()),
      batch_(BatchSize(options_, order_.size())),
      optimizer_(options_, course_->parameters(), course_->Mask()) {}

void MemberTrainer::Advance(std::size_t chunks, double haste, double rate_factor) {
  if (options_.schedule == Schedule::kInverseScaling) {
    rate_factor /= std::pow(epoch_ * static_cast<double>(rows_) + 1, *options_.power_t);
  }
  if (done_ == 0) Shuffle();
  for (; chunks > 0 && !EpochIsDone(); --chunks) {
    const std::size_t first = done_ / batch_ * batch_;
    const std::size_t end = std::min(first + batch_, order_.size());
    const auto rest = std::span(order_).subspan(done_, end - done_);
    if (done_ == first) {
      optimizer_.NextStep(std::max(Fraction(), haste), rate_factor);
      scale_ = 1 / static_cast<float>(course_->RowsIn(rest));
    }
    const auto chunk = rest.first(std::min(rest.size(), course_->SamplesPerChunk()));
    done_ += chunk.size();
    loss_ += course_->Accumulate(chunk, scale_, done_ == end ? &optimizer_.sink() : nullptr);
    if (done_ < end) continue;
    stepped_ = true;
    if (!std::isfinite(loss_)) done_ = order_.size();
  }
}

double MemberTrainer::Fraction() const {
  return (epoch_ + static_cast<double>(done_) / static_cast<double>(order_.size())) /
         static_cast<double>(*options_.epochs);
}

double MemberTrainer::EndEpoch() {
  ++epoch_;
  done_ = 0;
  return std::exchange(loss_, 0) / static_cast<double>(rows_);
}

void MemberTrainer::Serialize(Archive& archive, int epochs) {
  archive.Serialize(parameters(), stepped_);
  course_->Serialize(archive);
  optimizer_.Serialize(archive);
  for (; epoch_ < epochs; ++epoch_) Shuffle();  // each epoch's order comes from the last
}

void MemberTrainer::Shuffle() {
  if (!options_.keep_order) Random(seed_, Purpose::kShuffle, epoch_).Shuffle(std::span(order_));
}

Floats& MemberTrainer::Result() {
  course_->UpdateDerived(optimizer_.result());
  return optimizer_.result();
}

}  // namespace lamella::net
