#pragma once

// Calls the copy of a kernel that suits this CPU.
//
// Highway compiles the copies, but its own dispatch lives in a shared library that spends several
// milliseconds timing the clock whenever it is loaded. That is longer than a small SVM takes.

#include <span>
#include <string_view>

namespace lamella::kernels {

// The baseline is what the compiler may assume: plain code on x86-64, and NEON on ARM.
enum class Target { kBaseline, kSse4, kAvx2, kAvx512 };

std::string_view Name(Target target);

// Those that this CPU runs, the best last.
std::span<const Target> SupportedTargets();

// The best one, unless a test has chosen another.
Target ChosenTarget();
void ChooseTarget(Target target);

// Whether this CPU has dot products of bf16 pairs, and whether they beat its floats. They do on
// AMD's since Zen 4, while Intel's are said to be slower.
bool HasBf16();
bool HasFastBf16();

// A copy is null where the baseline surpasses its target, or the architecture lacks it.
template <class Kernel>
Kernel* Choose(Kernel* baseline, decltype(baseline) sse4, decltype(baseline) avx2,
               decltype(baseline) avx512) {
  const Target target = ChosenTarget();
  if (target >= Target::kAvx512 && avx512 != nullptr) return avx512;
  if (target >= Target::kAvx2 && avx2 != nullptr) return avx2;
  if (target >= Target::kSse4 && sse4 != nullptr) return sse4;
  return baseline;
}

}  // namespace lamella::kernels

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a name
#define LAMELLA_DISPATCH(kernel)                                                         \
  Choose(&HWY_STATIC_DISPATCH(kernel), HWY_CHOOSE_SSE4(kernel), HWY_CHOOSE_AVX2(kernel), \
         HWY_CHOOSE_AVX3(kernel))
