#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <tuple>
#include <utility>
#include <vector>

#include "base/parallel/thread_pool.h"
#include "svm/kernel/strip.h"

namespace lamella::svm {

// The threads that work on one problem, each with its own scratch memory.
class Crew {
 public:
  struct alignas(64) Bench {
    template <class T>
    Strip<T>& strip() {
      return std::get<Strip<T>>(strips);
    }

    std::tuple<Strip<float>, Strip<double>> strips;
  };

  // A crew of one leaves the team alone, so it can work inside one of the team's jobs. `halted` is
  // called only on the thread that calls the crew.
  Crew(ThreadPool& pool, std::size_t size, std::function<bool()> halted)
      : pool_(pool), benches_(size), halted_(std::move(halted)) {}

  // The whole team, until its caller cancels.
  explicit Crew(ThreadPool& pool)
      : Crew(pool, pool.size(), [&pool] { return pool.control().Cancelled(); }) {}

  // While it lives, the crew does not halt.
  class Shield {
   public:
    explicit Shield(Crew& crew) : crew_(crew) { ++crew_.shields_; }
    ~Shield() { --crew_.shields_; }
    Shield(const Shield&) = delete;
    Shield& operator=(const Shield&) = delete;

   private:
    Crew& crew_;
  };

  // Calls job(i, bench) for i in 0 .. count - 1, each on whichever thread is free. `cycles` is
  // about what they cost together. Throws Interrupted if the crew is halted.
  template <class Job>
  void ForEach(std::size_t count, double cycles, const Job& job) {
    constexpr double kWorthAThread = 40'000;
    const auto worth = static_cast<std::size_t>(std::min(cycles / kWorthAThread, 1e6));
    const std::size_t members = std::clamp<std::size_t>(std::min(worth, count), 1, benches_.size());
    WorkQueue queue(count);
    pool_.Run(members, [&](std::size_t member) {
      queue.Drain([&](std::size_t i) {
        if (member == 0) StopIfHalted();
        job(i, benches_[member]);
      });
    });
  }

  // The same, with job(rows, bench) for each strip of 0 .. count - 1.
  template <class Job>
  void ForEachStrip(std::size_t count, double cycles, const Job& job) {
    using kernels::kStrip;
    ForEach(RoundUp(count, kStrip) / kStrip, cycles, [&](std::size_t i, Bench& bench) {
      job(IndexRange{i * kStrip, std::min(count, (i + 1) * kStrip)}, bench);
    });
  }

  void StopIfHalted() const {
    if (shields_ == 0 && halted_()) throw Interrupted();
  }

 private:
  ThreadPool& pool_;
  std::vector<Bench> benches_;
  std::function<bool()> halted_;
  int shields_ = 0;
};

}  // namespace lamella::svm
