#pragma once

#include <nanobind/nanobind.h>

#include <chrono>
#include <cstdint>
#include <optional>

#include "lamella/lamella.h"

namespace lamella::python {

namespace nb = nanobind;

// One call into the library. It runs without the GIL, and takes it back only to look for signals
// and to report progress. Whatever Python raises then, such as KeyboardInterrupt, stops the work.
class Call {
 public:
  // `jobs` is scikit-learn's n_jobs. `show` is None, or takes the share that is done and a line.
  explicit Call(std::optional<std::int64_t> jobs, nb::handle show = nb::none());
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() = default;

  // Returns work(control). If that fails after Python has raised something, this raises the same.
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

  // The same, for work whose result is of no use if it was cut short.
  template <class Work>
  auto RunWhole(const Work& work) {
    auto result = Run(work);
    Raise();
    return result;
  }

  // What Python raised while the work went on to a result, or None.
  [[nodiscard]] nb::object raised() const;
  void Raise() const;

 private:
  using Clock = std::chrono::steady_clock;

  // True ten times a second, and it then moves `due` on.
  static bool IsDue(Clock::time_point& due);
  bool ShouldStop();
  void Show(const Progress& progress);

  Control control_;
  nb::handle show_;
  Clock::time_point next_look_;
  Clock::time_point next_report_;
  std::optional<nb::python_error> raised_;
};

}  // namespace lamella::python
