#pragma once

// ThreadPool runs all of the library's parallel work. ForEach splits work of even cost into fixed
// ranges, and a WorkQueue hands out work of uneven cost as threads become free. A job's result must
// never depend on which thread runs it, so that results are the same for any number of threads.

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

#include "lamella/base/control.h"
#include "lamella/base/error.h"

namespace lamella {

// The half-open range of indices [begin, end).
struct IndexRange {
  // Returns range number `part`, when 0 .. count - 1 is cut into `parts` nearly equal ranges.
  static IndexRange Even(std::size_t count, std::size_t part, std::size_t parts) {
    return {count * part / parts, count * (part + 1) / parts};
  }
  [[nodiscard]] std::size_t size() const { return end - begin; }

  std::size_t begin;
  std::size_t end;
};

// Hands out the indices 0 .. count - 1 to several threads, first come, first served. It suits jobs
// of uneven cost: make one queue, and call Drain on each thread of ThreadPool::Run.
class WorkQueue {
 public:
  explicit WorkQueue(std::size_t count) : count_(count) {}

  // Calls job(i) for each index that this thread claims. If a job throws, no thread claims another.
  template <class Job>
  void Drain(const Job& job) {
    try {
      for (std::size_t i = 0; (i = next_.fetch_add(1, std::memory_order_relaxed)) < count_;) job(i);
    } catch (...) {
      next_ = count_;
      throw;
    }
  }

 private:
  const std::size_t count_;
  std::atomic<std::size_t> next_ = 0;
};

// A fork-join pool, made of the calling thread and its workers. Workers start when first needed and
// end with the pool, which lives for one call into the library. They spin briefly between jobs,
// because a training step is too short to pay for waking a thread.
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

  // Throws Interrupted if the caller has cancelled. Only the calling thread may use it.
  void StopIfCancelled() const {
    if (control_.Cancelled()) throw Interrupted();
  }

  // Runs job(0) .. job(threads - 1) at once and waits for all of them; the calling thread runs
  // job(0). If several throw, the exception of the lowest index is rethrown. Requires 1 <= threads
  // <= size(). A job may call Run again only with threads == 1.
  template <class Job>
  void Run(std::size_t threads, const Job& job) {
    if (threads == 1) return job(std::size_t{0});
    RunOnWorkers(threads, std::cref(job));
  }

  // Calls job(i) for i in 0 .. count - 1, giving each thread one contiguous range. Throws
  // Interrupted if the caller cancels.
  template <class Job>
  void ForEach(std::size_t count, const Job& job) {
    const std::size_t threads = count < size_ ? count : size_;
    if (threads == 0) return;
    std::atomic<bool> cancelled = false;
    Run(threads, [&](std::size_t index) {
      const IndexRange range = IndexRange::Even(count, index, threads);
      for (std::size_t i = range.begin; i < range.end && !cancelled; ++i) {
        if (index == 0 && control_.Cancelled()) cancelled = true;
        job(i);
      }
    });
    if (cancelled) throw Interrupted();
  }

 private:
  struct Worker;

  void RunOnWorkers(std::size_t threads, const std::function<void(std::size_t)>& job);

  const Control& control_;
  std::size_t size_;
  std::vector<std::unique_ptr<Worker>> workers_;
};

}  // namespace lamella
