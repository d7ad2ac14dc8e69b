#include "net/train/member_trainer.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/random.h"

namespace lamella::net {
namespace {

std::vector<std::uint32_t> EvenSample(std::span<const std::uint32_t> rows) {
  constexpr std::size_t kSampleRows = 256;
  std::vector<std::uint32_t> sample(std::min(kSampleRows, rows.size()));
  for (std::size_t i = 0; i < sample.size(); ++i) sample[i] = rows[i * rows.size() / sample.size()];
  return sample;
}

}  // namespace

MemberTrainer::MemberTrainer(const MemberGroup& group, MemberInit init, std::size_t threads)
    : options_(group.options),
      seed_(init.seed),
      control_{.threads = threads},
      pool_(control_),
      row_count_(init.rows.size()),
      sample_rows_(EvenSample(init.rows)),
      objective_(group.make_objective(std::move(init), pool_)),
      order_(objective_->samples()),
      batch_size_(BatchSize(options_, order_.size())),
      optimizer_(options_, objective_->parameters(), objective_->MakeConstraints()) {}

void MemberTrainer::Advance(std::size_t chunks, double min_progress, double rate_factor) {
  if (options_.schedule == Schedule::kInverseScaling) {
    rate_factor /= std::pow(epoch_ * static_cast<double>(row_count_) + 1, *options_.power_t);
  }
  if (done_ == 0) Shuffle();
  for (; chunks > 0 && !EpochIsDone(); --chunks) {
    const std::size_t batch_begin = done_ / batch_size_ * batch_size_;
    const std::size_t batch_end = std::min(batch_begin + batch_size_, order_.size());
    const auto rest = order_.subspan(done_, batch_end - done_);
    if (done_ == batch_begin) {
      optimizer_.NextStep(std::max(Progress(), min_progress), rate_factor);
      scale_ = 1 / static_cast<float>(objective_->RowsIn(rest));
    }
    const auto chunk = rest.first(std::min(rest.size(), objective_->SamplesPerChunk()));
    done_ += chunk.size();
    loss_ +=
        objective_->Accumulate(chunk, scale_, done_ == batch_end ? &optimizer_.sink() : nullptr);
    if (done_ < batch_end) continue;
    stepped_ = true;
    if (!std::isfinite(loss_)) done_ = order_.size();
  }
}

double MemberTrainer::Progress() const {
  return (epoch_ + static_cast<double>(done_) / static_cast<double>(order_.size())) /
         static_cast<double>(*options_.epochs);
}

double MemberTrainer::EndEpoch() {
  ++epoch_;
  done_ = 0;
  return std::exchange(loss_, 0) / static_cast<double>(row_count_);
}

void MemberTrainer::Serialize(Archive& archive, int epochs) {
  archive.Serialize(objective_->parameters(), stepped_);
  objective_->Serialize(archive);
  optimizer_.Serialize(archive);
  // The order of the samples is not saved. Each epoch shuffles the last, so loading replays them.
  for (; epoch_ < epochs; ++epoch_) Shuffle();
}

void MemberTrainer::Shuffle() {
  if (!options_.keep_order) Random(seed_, Purpose::kShuffle, epoch_).Shuffle(order_);
}

Floats& MemberTrainer::Result() {
  objective_->UpdateDerived(optimizer_.result());
  return optimizer_.result();
}

}  // namespace lamella::net
