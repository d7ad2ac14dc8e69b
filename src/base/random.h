#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

namespace lamella {

enum class Purpose : std::uint64_t {
  kSplit = 1,
  kWeights,
  kShuffle,
  kDropout,
  kEmbedding,
  kMember,
  kRestart,
  kSample,
  kSearch,
};

// SplitMix64. A stream is keyed by the work that it serves and never by the thread that runs it,
// so results do not depend on how work is shared out.
class Random {
 public:
  Random(std::uint64_t seed, Purpose purpose, std::uint64_t item = 0)
      : state_(Mix(Mix(Mix(seed) + static_cast<std::uint64_t>(purpose)) + item)) {}

  std::uint64_t Bits() { return Mix(state_ += 0x9e3779b97f4a7c15); }

  // Uniform on [0, 1).
  double Uniform() { return static_cast<double>(Bits() >> 11) * 0x1p-53; }

  // Uniform on 0 .. count - 1.
  std::size_t Below(std::size_t count) {
    return static_cast<std::size_t>(Uniform() * static_cast<double>(count));
  }

  // std::shuffle would differ between standard libraries.
  template <class T>
  void Shuffle(std::span<T> items) {
    for (std::size_t n = items.size(); n > 1; --n) std::swap(items[n - 1], items[Below(n)]);
  }

  static std::uint64_t Mix(std::uint64_t x) {
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    return x ^ (x >> 31);
  }

 private:
  std::uint64_t state_;
};

}  // namespace lamella
