#pragma once

// LoadBalancer splits a job that recurs, such as a training step, into one range for each thread,
// and moves work towards the threads that finished first last time.

#include <cstddef>
#include <vector>

#include "base/parallel/thread_pool.h"
#include "base/stopwatch.h"

namespace lamella {

// Cores differ in speed, by design or because another process shares them, and equal ranges would
// wait for the slowest. The job's result must not depend on where the ranges are cut.
class LoadBalancer {
 public:
  explicit LoadBalancer(std::size_t threads);

  [[nodiscard]] std::size_t threads() const { return slots_.size(); }

  // Calls job(thread, range) on each thread, with ranges that partition 0 .. count - 1.
  template <class Job>
  void Run(ThreadPool& pool, std::size_t count, const Job& job) {
    if (slots_.size() == 1) return job(0, IndexRange{0, count});
    pool.Run(slots_.size(), [&](std::size_t thread) {
      const Stopwatch clock;
      job(thread, RangeOf(thread, count));
      slots_[thread].seconds = clock.Seconds();
    });
    Rebalance();
  }

 private:
  struct alignas(64) Slot {
    double begin;  // the thread's range, as fractions of the work
    double end;
    double seconds = 0;
  };

  [[nodiscard]] IndexRange RangeOf(std::size_t thread, std::size_t count) const;
  void Rebalance();

  std::vector<Slot> slots_;
};

}  // namespace lamella
