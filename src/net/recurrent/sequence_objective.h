#pragma once

// SequenceObjective is the training loss of a recurrent net, with its gradient by backpropagation
// through time. Each sample is a segment: a whole sequence or, with truncation, a part of one. A
// segment starts from the state that the preceding segment last ended with. That is the exact
// running state if segments come singly and in order, and otherwise one at most an epoch old.
//
// Threads take fixed groups of segments, whose gradients are summed in order, so the number of
// threads does not change any result.

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "net/recurrent/recurrent_net.h"
#include "net/recurrent/sequence_layout.h"
#include "net/recurrent/unroller.h"
#include "net/train/objective.h"

namespace lamella::net {

class SequenceObjective : public Objective {
 public:
  struct Limits {
    std::size_t truncation;  // the most time steps that a gradient flows back through
    double max_norm;         // of a batch's gradient, or 0 for no clipping
  };

  // Keeps references to the net, the examples and the pool. Throws Error if memory is short.
  SequenceObjective(const RecurrentNet& net, const Options& options, const Limits& limits,
                    MemberInit init, ThreadPool& pool);

  Floats& parameters() override { return parameters_; }
  std::span<std::uint32_t> samples() override { return order_; }
  [[nodiscard]] std::size_t RowsIn(std::span<const std::uint32_t> batch) const override;
  [[nodiscard]] std::size_t SamplesPerChunk() const override {
    return group_size_ * groups_.size();
  }
  [[nodiscard]] std::size_t WorkPerChunk() const override {
    return SamplesPerChunk() * longest_ * net_.work_per_step();
  }
  double Accumulate(std::span<const std::uint32_t> chunk, float scale,
                    const GradientSink* sink) override;
  void Serialize(Archive& archive) override { archive.Serialize(initial_states_, chunks_done_); }

 private:
  struct Segment {
    Sequence burn_in;  // earlier steps, which only advance the state and have no readouts
    Sequence trained;
    bool continues;  // whether the next segment belongs to the same sequence
  };

  // The results for one group of a chunk's segments.
  struct Group {
    std::vector<AffineGradient> gradients;
    double loss = 0;
  };

  // The scratch memory of one thread.
  struct Worker {
    Unroller unroller;
    std::vector<Sequence> sequences;
    std::vector<std::uint32_t> rows;
    std::vector<float> losses;
  };

  void CutSegments(std::size_t truncation);
  void AllocateGradients();
  void RunGroup(std::size_t group, IndexRange positions, float scale, Worker& worker);
  void ClipNorm();  // scales the gradient down to a norm of at most max_norm_
  void ClipAndEmit(const GradientSink& sink);

  const RecurrentNet& net_;
  const Examples& examples_;
  ThreadPool& pool_;
  double max_norm_;
  float dropout_;
  std::uint64_t seed_;
  std::uint64_t chunks_done_ = 0;  // keys the dropout masks
  std::vector<std::uint32_t> rows_;
  Readouts readouts_;
  std::vector<Segment> segments_;
  std::vector<std::uint32_t> order_;
  std::size_t longest_ = 0;  // the most steps in a segment, counting its burn-in
  std::size_t group_size_ = 0;

  Floats parameters_;
  Floats gradient_;
  Floats trainable_;                   // 1 for each parameter, and 0 for padding
  std::vector<Affine> affines_;        // all that are not tied, in the order of the graph
  std::vector<GradientPiece> pieces_;  // their parts of gradient_
  Floats initial_states_;              // of each segment; empty if no sequence is cut
  std::vector<std::uint32_t> chunk_;   // the current chunk's segments, the longest first
  Floats states_;                      // the running state of each of them
  std::vector<Group> groups_;
  std::vector<Worker> workers_;
};

}  // namespace lamella::net
