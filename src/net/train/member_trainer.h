#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "net/optim/optimizer.h"
#include "net/train/objective.h"

namespace lamella::net {

// One net of an ensemble in training. It moves a little at a time, so that many can keep abreast.
class MemberTrainer {
 public:
  // Keeps a reference to the cohort. Requires that no option is still "auto".
  MemberTrainer(const MemberGroup& cohort, MemberInit given, std::size_t threads);

  // Takes at most so many chunks of lessons, and stops at the end of its epoch. The schedule is at
  // least `haste` of the way through, and `rate_factor` multiplies its learning rate.
  void Advance(std::size_t chunks, double haste, double rate_factor = 1);
  [[nodiscard]] std::size_t WorkPerChunk() const { return course_->WorkPerChunk(); }

  [[nodiscard]] bool HasStepped() const { return stepped_; }
  [[nodiscard]] bool EpochIsDone() const { return done_ == order_.size(); }
  // Of the planned epochs.
  [[nodiscard]] double Fraction() const;
  // Returns the mean loss of the rows as they were met.
  double EndEpoch();

  Floats& parameters() { return course_->parameters(); }
  // Those to predict with.
  Floats& Result();

  // The mean loss of enough training rows to tell a sound net from a ruined one.
  double ProbeLoss(Floats& parameters) { return course_->Loss(parameters, probe_); }
  Objective& objective() { return *course_; }

  // Between epochs, of which it has had so many.
  void Serialize(Archive& archive, int epochs);

  ThreadPool& pool() { return pool_; }

 private:
  void Shuffle();

  const Options& options_;

  const std::uint64_t seed_;
  const Control control_;
  ThreadPool pool_;
  std::size_t rows_;
  std::vector<std::uint32_t> probe_;
  std::unique_ptr<Objective> course_;
  std::span<std::uint32_t> order_;  // of the lessons
  std::size_t batch_;
  Optimizer optimizer_;

  int epoch_ = 0;
  std::size_t done_ = 0;  // lessons of this epoch
  float scale_ = 0;       // one over the rows of this batch
  double loss_ = 0;
  bool stepped_ = false;
};

}  // namespace lamella::net
