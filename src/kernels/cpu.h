#pragma once

#include <cstdint>

namespace lamella::kernels {

// While it lives, this thread treats subnormal floats as zero. Adam's moments decay into that range
// wherever an input is nearly always zero, and arithmetic there is many times slower.
class FlushSubnormals {
 public:
  FlushSubnormals();
  ~FlushSubnormals();
  FlushSubnormals(const FlushSubnormals&) = delete;
  FlushSubnormals& operator=(const FlushSubnormals&) = delete;

 private:
  std::uint32_t saved_;
};

}  // namespace lamella::kernels
