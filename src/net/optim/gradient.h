#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

namespace lamella::net {

// The gradient for a stretch of the flat parameter buffer.
struct GradientPiece {
  enum class Kind { kWeights, kBiases, kSparseWeights };

  std::size_t offset;
  std::span<const float> values;
  Kind kind;
  float pace = 1;   // multiplies the learning rate
  float decay = 1;  // and this the weight decay
};

// Where a gradient goes.
struct GradientSink {
  // May be called on several threads at once, for different pieces. It may change the parameters
  // of the piece that it is given.
  std::function<void(const GradientPiece&)> take;
  // The flat buffers that it writes to, so that they can be fetched in good time.
  std::vector<const float*> buffers;
};

}  // namespace lamella::net
