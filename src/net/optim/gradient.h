#pragma once

// How a gradient travels from backpropagation to an optimizer. It is not stored whole: each piece
// is passed to a GradientSink as soon as it is complete, while it is still in cache.

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

namespace lamella::net {

// The gradient of a contiguous range of the flat parameter buffer.
struct GradientPiece {
  enum class Kind {
    kWeights,
    kBiases,         // which get neither weight decay nor an L2 penalty
    kSparseWeights,  // weights that get a step only from the batches that use them
  };

  std::size_t offset;  // of the range within the buffer
  std::span<const float> values;
  Kind kind;
  float rate_scale = 1;   // multiplies the learning rate
  float decay_scale = 1;  // multiplies the weight decay
};

// The receiver of a gradient.
struct GradientSink {
  // Receives each piece once. It may change that piece's parameters, and several threads may call
  // it at once for different pieces.
  std::function<void(const GradientPiece&)> take;
  // The flat buffers that `take` writes to, so that the caller can prefetch them.
  std::vector<const float*> buffers;
};

}  // namespace lamella::net
