#pragma once

// Call runs library code for Python: without the GIL, but still interruptible by Ctrl-C.

#include <nanobind/nanobind.h>

#include <chrono>
#include <cstdint>
#include <optional>

#include "lamella/lamella.h"

namespace lamella::python {

namespace nb = nanobind;

// scikit-learn's n_jobs, which may be None.
using Jobs = std::optional<std::int64_t>;

// One call into the library. It runs without the GIL, and takes it back only to look for signals
// and to report progress. Whatever Python raises then, such as KeyboardInterrupt, stops the work.
class Call {
 public:
  // `show` is None, or a function that takes the fraction of the work done and a line of text.
  explicit Call(Jobs jobs, nb::handle show = nb::none());
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  // Returns work(control). If the work fails after Python has raised, Python's exception wins.
  template <class Work>
  auto Run(const Work& work) {
    try {
      const nb::gil_scoped_release released;
      return work(control_);
    } catch (const Error&) {
      Raise();
      throw;
    }
  }

  // Like Run, but raises Python's exception even if the work returned a partial result.
  template <class Work>
  auto RunWhole(const Work& work) {
    auto result = Run(work);
    Raise();
    return result;
  }

  // Returns the exception that Python raised during the work, or None. Raise throws it, if any.
  [[nodiscard]] nb::object raised() const;
  void Raise() const;

 private:
  using Clock = std::chrono::steady_clock;

  // Returns whether the time `due` has come, and if so moves it a tenth of a second ahead.
  static bool IsDue(Clock::time_point& due);
  bool ShouldStop();
  void Show(const Progress& progress);

  Control control_;
  nb::handle show_;
  Clock::time_point next_signal_check_;
  Clock::time_point next_report_;
  std::optional<nb::python_error> raised_;
};

}  // namespace lamella::python
