#pragma once

#include <array>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <vector>

namespace lamella::libsvm {

// Deals rows into folds just as LIBSVM does with an unseeded rand(), so that a search over options
// sees the same scores under both.
class Dealer {
 public:
  Dealer() { initstate_r(1, state_.data(), state_.size(), &generator_); }
  Dealer(const Dealer&) = delete;
  Dealer& operator=(const Dealer&) = delete;
  ~Dealer() = default;

  // Shuffles each stratum, and gives every fold its share of each.
  std::vector<std::vector<std::uint32_t>> Deal(std::vector<std::vector<std::uint32_t>> strata,
                                               std::size_t count) {
    std::vector<std::vector<std::uint32_t>> folds(count);
    for (std::vector<std::uint32_t>& rows : strata) {
      for (std::size_t i = 0; i < rows.size(); ++i) {
        std::int32_t drawn = 0;
        random_r(&generator_, &drawn);
        std::swap(rows[i], rows[i + static_cast<std::size_t>(drawn) % (rows.size() - i)]);
      }
      for (std::size_t fold = 0; fold < count; ++fold) {
        for (std::size_t i = fold * rows.size() / count; i < (fold + 1) * rows.size() / count;
             ++i) {
          folds[fold].push_back(rows[i]);
        }
      }
    }
    return folds;
  }

 private:
  alignas(std::int32_t) std::array<char, 128> state_{};
  random_data generator_{};
};

}  // namespace lamella::libsvm
