#pragma once

#include <cstddef>
#include <vector>

#include "base/parallel/thread_pool.h"
#include "base/stopwatch.h"

namespace lamella {

// Runs a job that recurs, and moves its shares towards the threads that finish first. Cores differ
// in speed, by design or because a neighbour shares them, and equal shares would wait for the
// slowest. The job's result must not depend on the shares.
class Balancer {
 public:
  explicit Balancer(std::size_t threads);

  [[nodiscard]] std::size_t threads() const { return members_.size(); }

  // Calls job(thread, share) on each thread, with shares that make up 0 .. count - 1.
  template <class Job>
  void Run(ThreadPool& pool, std::size_t count, const Job& job) {
    if (members_.size() == 1) return job(0, IndexRange{0, count});
    pool.Run(members_.size(), [&](std::size_t thread) {
      const Stopwatch clock;
      job(thread, ShareOf(thread, count));
      members_[thread].seconds = clock.Seconds();
    });
    Rebalance();
  }

 private:
  struct alignas(64) Member {
    double begin;  // fractions of the work
    double end;
    double seconds = 0;
  };

  [[nodiscard]] IndexRange ShareOf(std::size_t thread, std::size_t count) const;
  void Rebalance();

  std::vector<Member> members_;
};

}  // namespace lamella
