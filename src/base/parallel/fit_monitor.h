#pragma once

// FitMonitor supervises work that is made of many sub-problems, such as the class pairs of an SVM
// or the folds of a cross-validation. It enforces the deadline, passes the caller's cancellation on
// to every thread, and reports progress.

#include <atomic>
#include <cstddef>
#include <functional>
#include <optional>
#include <thread>

#include "base/parallel/thread_pool.h"
#include "base/stopwatch.h"

namespace lamella {

// Any thread may call any function. A Control's callbacks may run only on the caller's thread, so
// only the thread that created the monitor polls them, and the others read what that thread found.
class FitMonitor {
 public:
  // Keeps a reference to `control`. The time limit counts from this moment.
  explicit FitMonitor(const Control& control, std::optional<double> time_limit = std::nullopt)
      : control_(control), time_limit_(time_limit) {}

  // Returns whether the work should stop. On the creating thread it first checks the deadline and
  // the cancellation, and reports progress if a report is due.
  bool ShouldStop();

  // Returns what the last ShouldStop() found, without polling.
  [[nodiscard]] bool stopped() const { return stopped_; }
  // Returns whether the caller asked to stop, as opposed to the deadline having passed.
  [[nodiscard]] bool cancelled() const { return cancelled_; }
  // Returns whether so long has passed since the stop that even a rough result is not worth waiting
  // for.
  [[nodiscard]] bool GracePeriodOver() const;

  // Progress is the number of finished problems over the number of planned problems.
  void AddPlanned(std::size_t problems) { planned_ += problems; }
  void AddFinished(std::size_t problems) { finished_ += problems; }
  // Records the optimality gap and the completed fraction of the problem that the creating thread
  // is solving. Calls from other threads are ignored.
  void ReportGap(double gap, double fraction);

  // Calls job(i) for i in 0 .. count - 1, each on whichever thread is free, and keeps polling until
  // the last job ends. A job that throws stops the monitor, and its exception is rethrown.
  void ForEach(ThreadPool& pool, std::size_t count, const std::function<void(std::size_t)>& job);

 private:
  [[nodiscard]] bool OnCreatingThread() const { return std::this_thread::get_id() == creator_; }

  const Stopwatch clock_;
  const std::thread::id creator_ = std::this_thread::get_id();
  const Control& control_;
  std::optional<double> time_limit_;  // in seconds
  std::atomic<bool> stopped_ = false;
  std::atomic<bool> cancelled_ = false;
  std::atomic<double> stopped_at_ = 0;
  std::atomic<std::size_t> planned_ = 0;
  std::atomic<std::size_t> finished_ = 0;
  double fraction_ = 0;  // of the creating thread's current problem
  Progress progress_;
};

}  // namespace lamella
