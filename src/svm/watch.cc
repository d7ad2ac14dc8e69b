#include "svm/watch.h"

#include <algorithm>

namespace lamella::svm {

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

bool Watch::OutOfPatience() const { return halted_ && clock_.Seconds() > halted_at_ + 0.3; }

}  // namespace lamella::svm
