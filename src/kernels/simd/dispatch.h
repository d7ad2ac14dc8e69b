#pragma once

// Each kernel is compiled once for each instruction set, and LAMELLA_DISPATCH picks the copy that
// suits this CPU. Highway compiles the copies, but its own dispatch is not used: that lives in a
// shared library which takes several milliseconds to load, longer than a small SVM takes to train.

#include <span>
#include <string_view>

namespace lamella::kernels {

// An instruction set. The baseline is what the compiler may assume: scalar code on x86-64, and NEON
// on ARM.
enum class Target { kBaseline, kSse4, kAvx2, kAvx512 };

std::string_view Name(Target target);

// Returns the targets that this CPU can run, with the best last.
std::span<const Target> SupportedTargets();

// Returns the target in use, which is the best one unless a test has chosen another.
Target ChosenTarget();
void ChooseTarget(Target target);

// These return whether this CPU has bf16 dot-product instructions, and whether they are faster than
// float arithmetic. They are faster on AMD's CPUs since Zen 4, and said to be slower on Intel's.
bool HasBf16();
bool HasFastBf16();

// Returns the best copy of a kernel for ChosenTarget(). A copy is null if it was not compiled.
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
