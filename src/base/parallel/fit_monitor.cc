#include "base/parallel/fit_monitor.h"

#include <algorithm>
#include <chrono>

namespace lamella {

bool FitMonitor::ShouldStop() {
  constexpr double kSecondsBetweenReports = 0.1;
  if (!OnCreatingThread()) return stopped_;
  const double now = clock_.Seconds();
  if (control_.on_progress && now >= progress_.seconds + kSecondsBetweenReports) {
    const double fraction = (static_cast<double>(finished_) + fraction_) /
                            static_cast<double>(std::max<std::size_t>(planned_, 1));
    progress_.fraction = std::clamp(fraction, progress_.fraction, 1.0);
    progress_.seconds = now;
    control_.on_progress(progress_);
  }
  if (control_.Cancelled()) cancelled_ = true;
  if (!stopped_ && (cancelled_ || (time_limit_ && now >= *time_limit_))) {
    stopped_at_ = now;
    stopped_ = true;
  }
  return stopped_;
}

bool FitMonitor::GracePeriodOver() const {
  return stopped_ && clock_.Seconds() > stopped_at_ + 0.3;
}

void FitMonitor::ReportGap(double gap, double fraction) {
  if (!OnCreatingThread()) return;
  progress_.gap = gap;
  fraction_ = std::clamp(fraction, 0.0, 1.0);
}

void FitMonitor::ForEach(ThreadPool& pool, std::size_t count,
                         const std::function<void(std::size_t)>& job) {
  const std::size_t threads = std::clamp<std::size_t>(count, 1, pool.size());
  WorkQueue queue(count);
  std::atomic<std::size_t> working = threads;
  std::atomic<bool> failed = false;
  pool.Run(threads, [&](std::size_t thread) {
    try {
      queue.Drain(job);
    } catch (...) {
      const bool first = !failed.exchange(true);
      stopped_ = true;
      if (first) throw;  // a later exception may be only a reaction to the stop
    }
    --working;
    while (thread == 0 && working > 0 && !failed) {
      ShouldStop();
      std::this_thread::sleep_for(std::chrono::microseconds(100));
    }
  });
}

}  // namespace lamella
