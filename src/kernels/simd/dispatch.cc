#include "kernels/simd/dispatch.h"

#include <hwy/detect_compiler_arch.h>

#include <array>
#include <atomic>

#include "lamella/kernels/instruction_set.h"

namespace lamella::kernels {
namespace {

// Each target needs the features that Highway compiles it with.
Target BestTarget() {
#if HWY_ARCH_X86
  __builtin_cpu_init();
  const bool sse4 = __builtin_cpu_supports("sse4.2") && __builtin_cpu_supports("aes") &&
                    __builtin_cpu_supports("pclmul");
  const bool avx2 = sse4 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                    __builtin_cpu_supports("bmi2");
  const bool avx512 = avx2 && __builtin_cpu_supports("avx512vl") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
  if (avx512) return Target::kAvx512;
  if (avx2) return Target::kAvx2;
  if (sse4) return Target::kSse4;
#endif
  return Target::kBaseline;
}

std::atomic<Target>& Chosen() {
  static std::atomic<Target> chosen = BestTarget();
  return chosen;
}

}  // namespace

std::string_view Name(Target target) {
  constexpr std::array kNames = {"baseline", "SSE4", "AVX2", "AVX-512"};
  return kNames.at(static_cast<std::size_t>(target));
}

std::span<const Target> SupportedTargets() {
  static constexpr std::array kAll = {Target::kBaseline, Target::kSse4, Target::kAvx2,
                                      Target::kAvx512};
  return std::span(kAll).first(static_cast<std::size_t>(BestTarget()) + 1);
}

#if HWY_ARCH_X86
bool HasBf16() { return ChosenTarget() == Target::kAvx512 && __builtin_cpu_supports("avx512bf16"); }
bool HasFastBf16() { return HasBf16() && __builtin_cpu_is("amd"); }
#else
bool HasBf16() { return false; }
bool HasFastBf16() { return false; }
#endif

Target ChosenTarget() { return Chosen().load(std::memory_order_relaxed); }

void ChooseTarget(Target target) { Chosen() = target; }

}  // namespace lamella::kernels

std::string_view lamella::InstructionSet() { return kernels::Name(kernels::ChosenTarget()); }
