#pragma once

// A Prefetcher lists the matrices that the next piece of work needs, so that a matrix product can
// prefetch them a few cache lines at a time while it computes.

#include <algorithm>
#include <array>
#include <cstddef>

#include "kernels/panels.h"

namespace lamella::kernels {

// A cache line that another core has used can take 100 ns or more to arrive, which the hardware
// prefetcher does not hide. Spread over a product, the wait costs nothing.
class Prefetcher {
 public:
  // Both add a matrix to the list. Matrices after the first kCapacity are not prefetched.
  void WillRead(ConstView matrix) { Add({matrix, false}); }
  void WillWrite(ConstView matrix) { Add({matrix, true}); }

  // Spreads the lines evenly over this many calls of Step.
  void Pace(std::size_t steps) { floats_per_step_ = (lines_ / steps + 1) * kPanel; }

  // Prefetches the next few cache lines.
  void Step() {
    if (left_ == 0 && !NextPanel()) return;
    const std::size_t floats = std::min(left_, floats_per_step_);
    for (std::size_t i = 0; i < floats; i += kPanel) {
      write_ ? __builtin_prefetch(at_ + i, 1) : __builtin_prefetch(at_ + i, 0, 2);
    }
    at_ += floats;
    left_ -= floats;
  }

 private:
  static constexpr std::size_t kCapacity = 8;

  struct Entry {
    ConstView matrix;
    bool write = false;
  };

  void Add(const Entry& entry) {
    if (count_ == kCapacity) return;
    entries_[count_++] = entry;
    lines_ += entry.matrix.rows * PanelsIn(entry.matrix.cols);
  }

  bool NextPanel() {
    if (next_entry_ == count_) return false;
    const auto& [matrix, write] = entries_[next_entry_];
    at_ = &matrix(0, next_col_);
    left_ = matrix.rows * kPanel;
    write_ = write;
    next_col_ += kPanel;
    if (next_col_ >= matrix.cols) {
      next_col_ = 0;
      ++next_entry_;
    }
    return true;
  }

  std::array<Entry, kCapacity> entries_;
  std::size_t count_ = 0;
  std::size_t lines_ = 0;
  std::size_t floats_per_step_ = 0;
  std::size_t next_entry_ = 0;
  std::size_t next_col_ = 0;
  // The part of the current panel that is still to be prefetched.
  const float* at_ = nullptr;
  std::size_t left_ = 0;
  bool write_ = false;
};

}  // namespace lamella::kernels
