#pragma once

// MemberTrainer runs mini-batch gradient descent on one member of an ensemble: it joins the
// member's Objective to an Optimizer. It advances a few chunks (parts of a batch) at a time, so
// that the members can take turns and stay at the same epoch.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/archive.h"
#include "base/parallel/thread_pool.h"
#include "net/optim/optimizer.h"
#include "net/train/objective.h"

namespace lamella::net {

class MemberTrainer {
 public:
  // Keeps references into the group. Requires that no option is still "auto".
  MemberTrainer(const MemberGroup& group, MemberInit init, std::size_t threads);

  // Trains on at most `chunks` chunks, and stops at the end of the epoch. The learning-rate
  // schedule is taken to be at least `min_progress` of the way through, and `rate_factor`
  // multiplies the learning rate.
  void Advance(std::size_t chunks, double min_progress, double rate_factor = 1);

  [[nodiscard]] bool HasStepped() const { return stepped_; }
  [[nodiscard]] bool EpochIsDone() const { return done_ == order_.size(); }
  // Returns the fraction of the planned epochs that is done.
  [[nodiscard]] double Progress() const;
  // Starts the next epoch, and returns the mean training loss of the one that ended.
  double EndEpoch();

  // Returns the parameters to predict with, which are the running average if one is kept.
  Floats& Result();

  // Returns the loss on a small sample of the training rows, enough to tell if a net has diverged.
  double SampleLoss(Floats& parameters) { return objective_->Loss(parameters, sample_rows_); }

  // Saves or loads the state between epochs. `epochs` is the number finished.
  void Serialize(Archive& archive, int epochs);

  Objective& objective() { return *objective_; }
  ThreadPool& pool() { return pool_; }

 private:
  void Shuffle();

  const Options& options_;
  const std::uint64_t seed_;
  const Control control_;
  ThreadPool pool_;
  std::size_t row_count_;
  std::vector<std::uint32_t> sample_rows_;
  std::unique_ptr<Objective> objective_;
  std::span<std::uint32_t> order_;  // the objective's samples, in the order of this epoch
  std::size_t batch_size_;
  Optimizer optimizer_;

  int epoch_ = 0;
  std::size_t done_ = 0;  // samples of this epoch
  float scale_ = 0;       // one over the number of rows in the current batch
  double loss_ = 0;       // summed over this epoch
  bool stepped_ = false;  // whether the optimizer has ever finished a step
};

}  // namespace lamella::net
