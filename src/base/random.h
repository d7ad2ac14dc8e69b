#pragma once

// Random is the library's only source of random numbers. Its streams are reproducible on any
// platform and with any number of threads.

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

namespace lamella {

// What a stream is used for. Streams of one seed with different purposes are independent. The
// values affect trained models, so add new ones at the end.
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

// A SplitMix64 generator. A stream is keyed by a seed, a purpose and an item (such as an epoch or a
// trial of the search), and never by the thread that draws from it.
class Random {
 public:
  Random(std::uint64_t seed, Purpose purpose, std::uint64_t item = 0)
      : state_(Mix(Mix(Mix(seed) + static_cast<std::uint64_t>(purpose)) + item)) {}

  std::uint64_t Bits() { return Mix(state_ += 0x9e3779b97f4a7c15); }

  // Returns a number that is uniform on [0, 1).
  double Uniform() { return static_cast<double>(Bits() >> 11) * 0x1p-53; }

  // Returns an integer that is uniform on 0 .. count - 1.
  std::size_t Below(std::size_t count) {
    return static_cast<std::size_t>(Uniform() * static_cast<double>(count));
  }

  // Does a Fisher-Yates shuffle. std::shuffle would differ between standard libraries.
  template <class T>
  void Shuffle(std::span<T> items) {
    for (std::size_t n = items.size(); n > 1; --n) std::swap(items[n - 1], items[Below(n)]);
  }

  // The output function of SplitMix64, which also serves as a hash of an integer.
  static std::uint64_t Mix(std::uint64_t x) {
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    return x ^ (x >> 31);
  }

 private:
  std::uint64_t state_;
};

}  // namespace lamella
