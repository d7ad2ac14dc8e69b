#pragma once

// FlushSubnormals makes the current thread treat subnormal floats as zero (FTZ and DAZ on x86)
// until the end of a scope.

#include <cstdint>

namespace lamella::kernels {

// Adam's moments decay into the subnormal range wherever an input is nearly always zero, and
// arithmetic in that range is many times slower.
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
