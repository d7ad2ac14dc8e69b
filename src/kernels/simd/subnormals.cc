#include "kernels/simd/subnormals.h"

#include <hwy/detect_compiler_arch.h>

#if HWY_ARCH_X86
#include <pmmintrin.h>
#endif

namespace lamella::kernels {
namespace {

#if HWY_ARCH_X86
constexpr std::uint32_t kFlush = _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON;
std::uint32_t Mode() { return _mm_getcsr(); }
void SetMode(std::uint32_t mode) { _mm_setcsr(mode); }
#else  // Elsewhere the mode is left as it is.
constexpr std::uint32_t kFlush = 0;
std::uint32_t Mode() { return 0; }
void SetMode(std::uint32_t /*mode*/) {}
#endif

}  // namespace

FlushSubnormals::FlushSubnormals() : saved_(Mode()) { SetMode(saved_ | kFlush); }

FlushSubnormals::~FlushSubnormals() { SetMode(saved_); }

}  // namespace lamella::kernels
