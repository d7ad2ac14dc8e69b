#include "base/parallel/thread_pool.h"

#include <sched.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <exception>

#include <system_error>
#include <thread>
#include <utility>

#include "base/bind.h"
#include "base/fail.h"
#include "base/machine.h"

namespace lamella {
namespace {

// Waits until `flag` equals `wanted`, first by spinning and yielding and then by sleeping.
void Await(const std::atomic<bool>& flag, bool wanted) {
  constexpr int kSpins = 2000;
  constexpr auto kBusyWait = std::chrono::milliseconds(1);
  const auto start = std::chrono::steady_clock::now();
  while (std::chrono::steady_clock::now() - start < kBusyWait) {
    for (int spin = 0; spin < kSpins; ++spin) {
      if (flag.load(std::memory_order_acquire) == wanted) return;
    }
    std::this_thread::yield();
  }
  flag.wait(!wanted);
}

void Signal(std::atomic<bool>& flag, bool value) {
  flag.store(value);
  flag.notify_all();
}

}  // namespace

std::size_t AvailableCpus() {
  cpu_set_t allowed;
  const double cpus = sched_getaffinity(0, sizeof(allowed), &allowed) == 0
                          ? CPU_COUNT(&allowed)
                          : static_cast<int>(std::thread::hardware_concurrency());
  return static_cast<std::size_t>(std::max(1.0, std::min(cpus, std::ceil(CpuQuota()))));
}

// `busy` transfers ownership of `job` and `failure`: they are the worker's while it is true.
struct alignas(64) ThreadPool::Worker {
  explicit Worker(std::size_t index) try : thread([this, index] { Serve(index); }) {
  } catch (const std::system_error& error) {
    Fail("cannot start thread {}: {}; give fewer --threads", index + 1, error);
  }
  ~Worker() {
    Start(nullptr);
    thread.join();
  }
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  void Start(const std::function<void(std::size_t)>* next) {
    job = next;
    Signal(busy, true);
  }

  void Serve(std::size_t index) {
    for (Await(busy, true); job != nullptr; Await(busy, true)) {
      try {
        (*job)(index);
      } catch (...) {
        failure = std::current_exception();
      }
      Signal(busy, false);
    }
  }

  std::atomic<bool> busy = false;
  const std::function<void(std::size_t)>* job = nullptr;  // null tells the worker to exit
  std::exception_ptr failure;
  std::thread thread;
};

ThreadPool::ThreadPool(const Control& control)
    : control_(control), size_(control.threads ? *control.threads : AvailableCpus()) {
  if (size_ != 1) Validate(Control{.threads = control.threads}.Declare());
}

ThreadPool::~ThreadPool() = default;

void ThreadPool::RunOnWorkers(std::size_t threads, const std::function<void(std::size_t)>& job) {
  while (workers_.size() + 1 < threads) {
    workers_.push_back(std::make_unique<Worker>(workers_.size() + 1));
  }
  for (std::size_t i = 0; i + 1 < threads; ++i) workers_[i]->Start(&job);
  std::exception_ptr failure;
  try {
    job(0);
  } catch (...) {
    failure = std::current_exception();
  }
  for (std::size_t i = 0; i + 1 < threads; ++i) {
    Await(workers_[i]->busy, false);
    if (!workers_[i]->failure) continue;
    const std::exception_ptr thrown = std::exchange(workers_[i]->failure, nullptr);
    if (!failure) failure = thrown;
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace lamella
