#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "net/recurrent/recurrent.h"
#include "net/recurrent/tape.h"
#include "net/train/objective.h"

namespace lamella::net {

// Backpropagation through time. A lesson is a sequence or, if that is truncated, a stretch of one.
// Such a stretch starts from the context that the one before it last ended with: exactly the
// running one if they come singly and in order, and otherwise one that is at most an epoch old.
//
// Threads take fixed groups of lessons, whose gradients are summed in order. So their number does
// not change a result.
class ThroughTime : public Objective {
 public:
  struct Plan {
    std::size_t span;  // the most steps that an error goes back through
    double clip;       // the longest that a batch's gradient may be; 0 for any
  };

  // Keeps references to the net, the examples and the team. Throws Error if memory is short.
  ThroughTime(const Recurrent& net, const Options& options, const Plan& plan, MemberInit given,
              ThreadPool& pool);

  Floats& parameters() override { return parameters_; }
  std::span<std::uint32_t> samples() override { return order_; }
  [[nodiscard]] std::size_t RowsIn(std::span<const std::uint32_t> lessons) const override;
  [[nodiscard]] std::size_t SamplesPerChunk() const override { return group_ * partials_.size(); }
  [[nodiscard]] std::size_t WorkPerChunk() const override;
  double Accumulate(std::span<const std::uint32_t> lessons, float scale,
                    const GradientSink* sink) override;
  void Serialize(Archive& archive) override { archive.Serialize(starts_); }

 private:
  struct Lesson {
    IndexRange run_up;  // steps that no error reaches
    IndexRange steps;
    IndexRange marks;
    bool goes_on;  // in the next lesson
  };

  struct Partial {  // of one group
    Floats gradient;
    double loss = 0;
  };

  struct Worker {
    Tape tape;
    std::vector<Lane> lanes;
    std::vector<std::uint32_t> rows;
    std::vector<float> losses;
  };

  void CutLessons(std::size_t span);
  void Learn(IndexRange places, float scale, Worker& worker, Partial& partial);
  void HandOn(const GradientSink& sink);

  const Recurrent& net_;
  const Examples& examples_;
  ThreadPool& pool_;
  double clip_;
  std::vector<std::uint32_t> rows_;
  Marks marks_;
  std::vector<Lesson> lessons_;
  std::vector<std::uint32_t> order_;
  std::size_t longest_ = 0;  // of those, with its run-up
  std::size_t group_ = 0;
  Floats parameters_;
  Floats learns_;  // 1 for each parameter that does
  Floats gradient_;
  Floats starts_;                     // the context before each lesson, if any goes on
  std::vector<std::uint32_t> chunk_;  // its lessons, the longest first
  Floats contexts_;                   // of those
  std::vector<Partial> partials_;
  std::vector<Worker> workers_;
};

}  // namespace lamella::net
