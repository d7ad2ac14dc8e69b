#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <optional>

#include "base/parallel/thread_pool.h"
#include "base/stopwatch.h"
#include "lamella/learner/fit_report.h"

namespace lamella {

// Keeps the time of a fit that solves many problems, reports its progress, and tells its threads
// when to halt.
class Watch {
 public:
  // Keeps a reference to `control`.
  Watch(const Control& control, std::optional<double> seconds)
      : control_(control), seconds_(seconds) {}

  // These two are for the caller's thread.
  bool Poll();
  // `fraction` is how far its problem has come.
  void Note(double gap, double fraction);

  // Calls job(i, on_caller) for i in 0 .. count - 1, each on whichever thread is free, and polls
  // until all are done. A job that throws halts the others.
  void ShareOut(ThreadPool& pool, std::size_t count,
                const std::function<void(std::size_t, bool)>& job);

  // These are for any thread.
  void Plan(std::size_t problems) { planned_ += problems; }
  void Finish(std::size_t problems) { finished_ += problems; }
  [[nodiscard]] bool halted() const { return halted_; }

  // Why it halted.
  [[nodiscard]] StopReason reason() const {
    return cancelled_ ? StopReason::kInterrupted : StopReason::kTimeLimit;
  }

  // Whether it halted so long ago that even a rough boundary is no longer worth the wait.
  [[nodiscard]] bool OutOfPatience() const;

 private:
  const Stopwatch clock_;
  const Control& control_;
  std::optional<double> seconds_;
  std::atomic<bool> halted_ = false;
  std::atomic<bool> cancelled_ = false;
  std::atomic<double> halted_at_ = 0;
  std::atomic<std::size_t> planned_ = 0;
  std::atomic<std::size_t> finished_ = 0;
  double fraction_ = 0;
  Progress progress_;
};

}  // namespace lamella
