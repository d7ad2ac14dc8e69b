#include "learner/watch.h"

#include <algorithm>
#include <chrono>
#include <thread>

namespace lamella {

bool Watch::Poll() {
  constexpr double kSecondsBetweenReports = 0.1;
  const double now = clock_.Seconds();
  if (control_.on_progress && now >= progress_.seconds + kSecondsBetweenReports) {
    const double fraction = (static_cast<double>(finished_) + fraction_) /
                            static_cast<double>(std::max<std::size_t>(planned_, 1));
    progress_.fraction = std::clamp(fraction, progress_.fraction, 1.0);
    progress_.seconds = now;
    control_.on_progress(progress_);
  }
  if (control_.Cancelled()) cancelled_ = true;
  if (!halted_ && (cancelled_ || (seconds_ && now >= *seconds_))) {
    halted_at_ = now;
    halted_ = true;
  }
  return halted_;
}

void Watch::Note(double gap, double fraction) {
  progress_.gap = gap;
  fraction_ = std::clamp(fraction, 0.0, 1.0);
}

void Watch::ShareOut(ThreadPool& pool, std::size_t count,
                     const std::function<void(std::size_t, bool)>& job) {
  const std::size_t members = std::min(pool.size(), count);
  std::atomic<std::size_t> next = 0;
  std::atomic<std::size_t> working = members;
  std::atomic<bool> failed = false;
  pool.Run(members, [&](std::size_t member) {
    try {
      for (std::size_t i = 0; !failed && (i = next++) < count;) job(i, member == 0);
    } catch (...) {
      const bool first = !failed.exchange(true);
      halted_ = true;
      if (first) throw;  // any other may be only its echo
    }
    --working;
    while (member == 0 && working > 0 && !failed) {
      Poll();
      std::this_thread::sleep_for(std::chrono::microseconds(100));
    }
  });
}

bool Watch::OutOfPatience() const { return halted_ && clock_.Seconds() > halted_at_ + 0.3; }

}  // namespace lamella
