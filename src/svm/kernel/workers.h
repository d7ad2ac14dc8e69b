#pragma once

// Workers runs the parallel loops of one SVM problem on a ThreadPool. It gives each thread its own
// scratch tiles, uses only as many threads as a loop's cost justifies, and polls for cancellation.

#include <algorithm>
#include <cstddef>
#include <functional>
#include <tuple>
#include <utility>
#include <vector>

#include "base/parallel/thread_pool.h"
#include "svm/kernel/kernel_tile.h"

namespace lamella::svm {

class Workers {
 public:
  // One thread's scratch memory.
  struct alignas(64) Workspace {
    template <class T>
    KernelTile<T>& tile() {
      return std::get<KernelTile<T>>(tiles);
    }

    std::tuple<KernelTile<float>, KernelTile<double>> tiles;
    Aligned<double> lines;  // for a job that keeps more lines than a tile does
  };

  // Uses at most `size` threads. With a size of 1 it never uses the pool's workers, so it can run
  // inside one of the pool's jobs. `should_stop` is called only on the thread that calls this
  // object.
  Workers(ThreadPool& pool, std::size_t size, std::function<bool()> should_stop)
      : pool_(pool), workspaces_(size), should_stop_(std::move(should_stop)) {}

  // Uses the whole pool, and stops when the pool's caller cancels.
  explicit Workers(ThreadPool& pool)
      : Workers(pool, pool.size(), [&pool] { return pool.control().Cancelled(); }) {}

  // Suspends cancellation until the end of a scope.
  class Uninterruptible {
   public:
    explicit Uninterruptible(Workers& workers) : workers_(workers) { ++workers_.uninterruptible_; }
    ~Uninterruptible() { --workers_.uninterruptible_; }
    Uninterruptible(const Uninterruptible&) = delete;
    Uninterruptible& operator=(const Uninterruptible&) = delete;

   private:
    Workers& workers_;
  };

  // Calls job(i, workspace) for i in 0 .. count - 1, each on whichever thread is free. `cycles`
  // estimates the total cost. Throws Interrupted if told to stop.
  template <class Job>
  void ForEach(std::size_t count, double cycles, const Job& job) {
    constexpr double kCyclesPerThread = 40'000;
    const auto worth = static_cast<std::size_t>(std::min(cycles / kCyclesPerThread, 1e6));
    const std::size_t threads =
        std::clamp<std::size_t>(std::min(worth, count), 1, workspaces_.size());
    WorkQueue queue(count);
    pool_.Run(threads, [&](std::size_t thread) {
      queue.Drain([&](std::size_t i) {
        if (thread == 0) ThrowIfStopped();
        job(i, workspaces_[thread]);
      });
    });
  }

  // Calls job(range, workspace) in the same way, for each range of 64 indices in 0 .. count - 1.
  template <class Job>
  void ForEachTile(std::size_t count, double cycles, const Job& job) {
    using kernels::kTileWidth;
    ForEach(RoundUp(count, kTileWidth) / kTileWidth, cycles,
            [&](std::size_t i, Workspace& workspace) {
              job(IndexRange{i * kTileWidth, std::min(count, (i + 1) * kTileWidth)}, workspace);
            });
  }

  void ThrowIfStopped() const {
    if (uninterruptible_ == 0 && should_stop_()) throw Interrupted();
  }

 private:
  ThreadPool& pool_;
  std::vector<Workspace> workspaces_;
  std::function<bool()> should_stop_;
  int uninterruptible_ = 0;
};

}  // namespace lamella::svm
