#include "python/call.h"

#include <nanobind/stl/string.h>

#include <algorithm>
#include <cstdlib>

namespace lamella::python {
namespace {

constexpr auto kInterval = std::chrono::milliseconds(100);

std::optional<std::int64_t> ThreadsFor(Jobs jobs) {
  if (!jobs) {
    // joblib and Dask tell a worker its share of the CPUs in this way.
    const char* limit = std::getenv("OMP_NUM_THREADS");
    const std::int64_t share = limit != nullptr ? std::strtoll(limit, nullptr, 10) : 0;
    return share > 0 ? std::optional(share) : std::nullopt;
  }
  if (*jobs == -1) return std::nullopt;
  if (*jobs >= 0) return jobs;
  return std::max<std::int64_t>(static_cast<std::int64_t>(AvailableCpus()) + 1 + *jobs, 1);
}

}  // namespace

Call::Call(Jobs jobs, nb::handle show)
    : control_{.threads = ThreadsFor(jobs), .should_stop = [this] { return ShouldStop(); }},
      show_(show),
      next_signal_check_(Clock::now() + kInterval) {
  if (!show.is_none()) control_.on_progress = [this](const Progress& progress) { Show(progress); };
}

nb::object Call::raised() const { return raised_ ? nb::borrow(raised_->value()) : nb::none(); }

void Call::Raise() const {
  if (raised_) throw nb::python_error(*raised_);
}

bool Call::IsDue(Clock::time_point& due) {
  const Clock::time_point now = Clock::now();
  if (now < due) return false;
  due = now + kInterval;
  return true;
}

bool Call::ShouldStop() {
  if (!raised_ && IsDue(next_signal_check_)) {
    const nb::gil_scoped_acquire held;
    if (PyErr_CheckSignals() != 0) raised_.emplace();
  }
  return raised_.has_value();
}

void Call::Show(const Progress& progress) {
  if (raised_ || !IsDue(next_report_)) return;
  const nb::gil_scoped_acquire held;
  try {
    show_(progress.fraction, progress.Describe());
  } catch (nb::python_error& error) {
    raised_.emplace(std::move(error));
  }
}

}  // namespace lamella::python
