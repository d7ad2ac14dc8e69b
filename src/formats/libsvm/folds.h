#pragma once

// A FoldSplitter assigns rows to cross-validation folds exactly as LIBSVM does with glibc's
// unseeded rand(), so that a search over options sees the same scores with either program.

#include <array>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <vector>

#include "base/append.h"
#include "base/parallel/thread_pool.h"

namespace lamella::libsvm {

class FoldSplitter {
 public:
  FoldSplitter() { initstate_r(1, state_.data(), state_.size(), &generator_); }
  FoldSplitter(const FoldSplitter&) = delete;
  FoldSplitter& operator=(const FoldSplitter&) = delete;
  ~FoldSplitter() = default;

  // Shuffles each stratum and divides it evenly among `count` folds. Returns each fold's rows.
  std::vector<std::vector<std::uint32_t>> Split(std::vector<std::vector<std::uint32_t>> strata,
                                                std::size_t count) {
    std::vector<std::vector<std::uint32_t>> folds(count);
    for (std::vector<std::uint32_t>& rows : strata) {
      for (std::size_t i = 0; i < rows.size(); ++i) {
        std::int32_t drawn = 0;
        random_r(&generator_, &drawn);
        std::swap(rows[i], rows[i + static_cast<std::size_t>(drawn) % (rows.size() - i)]);
      }
      for (std::size_t fold = 0; fold < count; ++fold) {
        const IndexRange part = IndexRange::Even(rows.size(), fold, count);
        Append(folds[fold], std::span(rows).subspan(part.begin, part.size()));
      }
    }
    return folds;
  }

 private:
  alignas(std::int32_t) std::array<char, 128> state_{};
  random_data generator_{};
};

}  // namespace lamella::libsvm
