#pragma once

// The training loss of one net as a function of its parameters. An Objective knows nothing of
// optimizers, and the training loop knows a net only through one. It can be used in two ways:
// - Loss() and LossAndGradient() evaluate it at any parameters that the caller chooses.
// - Accumulate() works at the objective's own parameters(), and hands each piece of the gradient to
//   a sink while the piece is still in cache. Gradient descent uses this faster, fused path.
//
// Batches are made of samples. A sample is a row for a feed-forward net, and a sequence, or a
// truncated part of one, for a recurrent net.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "base/aligned.h"
#include "base/archive.h"
#include "base/parallel/thread_pool.h"
#include "features/examples.h"
#include "net/architecture.h"
#include "net/optim/constraints.h"
#include "net/optim/gradient.h"
#include "net/options.h"

namespace lamella::net {

class Objective {
 public:
  // Keeps references to all three.
  Objective(const Architecture& net, const Examples& examples, ThreadPool& pool)
      : architecture_(net), data_(examples), threads_(pool) {}
  virtual ~Objective() = default;

  // Returns the weighted mean loss of some rows of the examples, without dropout or penalties. It
  // first calls UpdateDerived() on `at`, and leaves the objective's own state alone.
  double Loss(Floats& at, std::span<const std::uint32_t> rows);

  // Moves parameters() to `at`, writes the gradient of the batch's weighted mean loss to
  // `gradient`, and returns that loss. Dropout and gradient clipping apply if the options ask for
  // them.
  double LossAndGradient(std::span<const float> at, std::span<const std::uint32_t> batch,
                         std::span<float> gradient);

  // Adds `scale` times the gradient of the chunk's weighted losses to that of the batch, and
  // returns the sum of those losses. `sink` is null until the batch's last chunk, and then receives
  // the whole gradient. The sink may update parameters().
  virtual double Accumulate(std::span<const std::uint32_t> chunk, float scale,
                            const GradientSink* sink) = 0;

  // The current parameters: the net's buffer, followed by any that only training has.
  virtual Floats& parameters() = 0;
  // Returns the constraints that an optimizer must keep. The first parameters satisfy them.
  [[nodiscard]] virtual Constraints MakeConstraints() const { return {}; }
  // Recomputes the entries of a parameter buffer that are functions of its other entries, such as
  // the tables of numeric embeddings.
  virtual void UpdateDerived(Floats& /*buffer*/) {}

  // All the training samples, at first in the order of the file. The caller may shuffle them.
  virtual std::span<std::uint32_t> samples() = 0;
  // Returns the number of rows whose loss these samples include.
  [[nodiscard]] virtual std::size_t RowsIn(std::span<const std::uint32_t> batch) const = 0;

  // The most samples that Accumulate() takes at once, and about how many multiplications their
  // forward pass costs.
  [[nodiscard]] virtual std::size_t SamplesPerChunk() const = 0;
  [[nodiscard]] virtual std::size_t WorkPerChunk() const = 0;

  // Saves or loads any state besides the parameters. Call it only between batches.
  virtual void Serialize(Archive& archive) = 0;

 private:
  // Drops whatever is cached about parameters(), after something other than a sink changed them.
  virtual void InvalidateCaches() {}

  const Architecture& architecture_;
  const Examples& data_;
  ThreadPool& threads_;
};

// What the objective of one ensemble member is made from.
struct MemberInit {
  const Examples& examples;
  std::vector<std::uint32_t> rows;  // the rows that this member trains on
  std::uint64_t seed;
  Floats start;  // the parameters to start from, or empty for random ones
};

// The training loop's view of some ensemble members that share their architecture and options.
struct MemberGroup {
  const Options& options;
  const Architecture& net;
  std::vector<Floats>& members;  // the parameters of each member: to start from, and as trained
  std::function<std::unique_ptr<Objective>(MemberInit, ThreadPool&)> make_objective;
};

// Returns the number of samples in a batch, given how many there are in all.
inline std::size_t BatchSize(const Options& options, std::size_t samples) {
  return *options.batch == kFullBatch ? samples : std::min<std::size_t>(*options.batch, samples);
}

}  // namespace lamella::net
