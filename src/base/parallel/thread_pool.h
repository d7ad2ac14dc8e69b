#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

#include "lamella/base/control.h"
#include "lamella/base/error.h"

namespace lamella {

// The items from `begin` up to `end`.
struct IndexRange {
  // Part `part` of 0 .. count - 1, cut into `parts` nearly equal stretches.
  static IndexRange Even(std::size_t count, std::size_t part, std::size_t parts) {
    return {count * part / parts, count * (part + 1) / parts};
  }
  [[nodiscard]] std::size_t size() const { return end - begin; }

  std::size_t begin;
  std::size_t end;
};

// The calling thread and its helpers. Helpers start when first needed and end with the team, which
// lives for one call into the library. They spin briefly between jobs, because a training step is
// too short to pay for waking a thread.
class ThreadPool {
 public:
  // Keeps a reference to `control`.
  explicit ThreadPool(const Control& control);
  explicit ThreadPool(Control&&) = delete;
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] const Control& control() const { return control_; }

  // Throws Interrupted if the caller wants to stop. For the calling thread only.
  void StopIfCancelled() const {
    if (control_.Cancelled()) throw Interrupted();
  }

  // Runs job(0) .. job(members - 1) at once and waits for all; the caller is member 0. If several
  // throw, the lowest member's exception is passed on. Requires 1 <= members <= size().
  template <class Job>
  void Run(std::size_t members, const Job& job) {
    if (members == 1) return job(std::size_t{0});
    RunOnHelpers(members, std::cref(job));
  }

  // Calls job(i) for i in 0 .. count - 1, each member taking one stretch in order. It stops
  // if cancelled.
  template <class Job>
  void ForEach(std::size_t count, const Job& job) {
    const std::size_t members = count < size_ ? count : size_;
    if (members == 0) return;
    std::atomic<bool> cancelled = false;
    Run(members, [&](std::size_t member) {
      const IndexRange share = IndexRange::Even(count, member, members);
      for (std::size_t i = share.begin; i < share.end && !cancelled; ++i) {
        if (member == 0 && control_.Cancelled()) cancelled = true;
        job(i);
      }
    });
    if (cancelled) throw Interrupted();
  }

 private:
  struct Helper;

  void RunOnHelpers(std::size_t members, const std::function<void(std::size_t)>& job);

  const Control& control_;
  std::size_t size_;
  std::vector<std::unique_ptr<Helper>> helpers_;
};

}  // namespace lamella
