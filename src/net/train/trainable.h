#pragma once

// What gradient descent needs of a net, be it feed-forward or recurrent.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "base/archive.h"
#include "features/examples.h"
#include "net/optim/gradient.h"
#include "net/options.h"
#include "net/outputs.h"

namespace lamella::net {

// A net's shape. It holds no parameters, so that one net serves many sets of them.
class Trainable {
 public:
  virtual ~Trainable() = default;

  [[nodiscard]] virtual const Outputs& outputs() const = 0;

  // Floats in a flat buffer. Those that only pad a panel are zero, and training keeps them so.
  [[nodiscard]] virtual std::size_t BufferSize() const = 0;

  // Multiplies the sums of each output unit by its factor.
  virtual void ScaleOutputs(std::span<const float> factors, Floats& parameters) const = 0;

  // Hands `use` the output units' sums for a block of rows, and the block's place among `all`. It
  // may do so on several threads. Throws Interrupted if cancelled.
  using UseSums = std::function<void(std::size_t first, kernels::View sums)>;
  virtual void Sums(const Floats& parameters, const Inputs& inputs,
                    std::span<const std::uint32_t> all, ThreadPool& pool,
                    const UseSums& use) const = 0;

  // The weighted mean loss of some examples, without dropout or penalty.
  [[nodiscard]] double MeanLoss(const Floats& parameters, const Examples& examples,
                                std::span<const std::uint32_t> rows, ThreadPool& pool) const;
};

// The parameters of one net in training, and their gradient on its lessons. Batches are made of
// lessons: rows, or for a recurrent net stretches of a sequence.
class Course {
 public:
  virtual ~Course() = default;

  virtual Floats& parameters() = 0;
  // 0 for each parameter that must stay zero, and 1 for the others; or empty.
  [[nodiscard]] virtual Floats Mask() const { return {}; }

  // In the file's order. It gives them just once.
  virtual std::vector<std::uint32_t> TakeLessons() = 0;
  [[nodiscard]] virtual std::size_t RowsIn(std::span<const std::uint32_t> lessons) const = 0;

  // A batch is taken in chunks of at most so many lessons, whose forward pass takes about so many
  // multiplications.
  [[nodiscard]] virtual std::size_t LessonsInChunk() const = 0;
  [[nodiscard]] virtual std::size_t WorkInChunk() const = 0;

  // Adds `scale` times the gradient of the weighted losses, and returns their sum. `sink` is null
  // until the batch's last chunk, and then receives the whole gradient.
  virtual double Add(std::span<const std::uint32_t> lessons, float scale,
                     const GradientSink* sink) = 0;

  // Makes its parameters, or their average, fit to predict with.
  virtual void Complete(Floats& /*result*/) {}

  virtual void Serialize(Archive& archive) = 0;  // between batches
};

// What one member of an ensemble begins with.
struct Enrolment {
  const Examples& examples;
  std::vector<std::uint32_t> rows;
  std::uint64_t seed;
  Floats start;  // the parameters to go on from, or none
};

// Members that are alike.
struct Cohort {
  const Options& options;
  const Trainable& net;
  std::vector<Floats>& members;  // their parameters, once they are fitted
  std::function<std::unique_ptr<Course>(Enrolment, ThreadPool&)> enrol;
};

inline std::size_t BatchOf(const Options& options, std::size_t lessons) {
  return *options.batch == kFullBatch ? lessons : std::min<std::size_t>(*options.batch, lessons);
}

}  // namespace lamella::net
