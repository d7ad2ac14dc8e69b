// Prints the GFLOP/s that this machine reaches in f32 on fused multiply-adds that touch no memory,
// with all of the given number of threads at work. It is the best of many short runs, so that a
// share of it is never flattered by a slow moment.

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <string>
#include <thread>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bench/peak.cc"
#include <hwy/foreach_target.h>  // before any other Highway header

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace peak::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Returns the number of operations. `value` goes in and out so that none can be optimised away.
double Burn(float& value) {
  constexpr int kRounds = 10'000'000;
  constexpr int kChains = 12;  // more than latency times ports, on every current core
  const hn::ScalableTag<float> tag;
  const auto factor = hn::Set(tag, value / 2);
  const auto term = hn::Set(tag, value);
  hn::Vec<decltype(tag)> chains[kChains];
#pragma GCC unroll 12
  for (int i = 0; i < kChains; ++i) chains[i] = hn::Iota(tag, static_cast<float>(i) * value);
  for (int round = 0; round < kRounds; ++round) {
#pragma GCC unroll 12
    for (auto& chain : chains) chain = hn::MulAdd(chain, factor, term);
  }
#pragma GCC unroll 12
  for (const auto& chain : chains) value += hn::GetLane(chain);
  return 2.0 * kRounds * kChains * static_cast<double>(hn::Lanes(tag));
}

}  // namespace peak::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace peak {

HWY_EXPORT(Burn);

double Gflops(int threads) {
  std::atomic<double> operations = 0;
  const auto start = std::chrono::steady_clock::now();
  std::vector<std::jthread> pool;
  pool.reserve(threads);
  for (int i = 0; i < threads; ++i) {
    pool.emplace_back([&operations] {
      float value = 1;
      operations += HWY_DYNAMIC_DISPATCH(Burn)(value);
    });
  }
  pool.clear();
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
  return operations / seconds.count() / 1e9;
}

}  // namespace peak

int main(int argc, char** argv) {
  const int threads = argc > 1 ? std::stoi(argv[1]) : 1;
  double best = 0;
  for (int run = 0; run < 40; ++run) best = std::max(best, peak::Gflops(threads));
  fmt::print("{:.1f}\n", best);
}
#endif
