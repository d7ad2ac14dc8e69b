#pragma once

// A Stopwatch measures the wall-clock time since its construction, on a monotonic clock.

#include <chrono>

namespace lamella {

class Stopwatch {
 public:
  [[nodiscard]] double Seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace lamella
