#include "pipeline/train/parallel_fits.h"

#include <algorithm>

#include "base/machine.h"
#include "base/parallel/fit_monitor.h"
#include "data/row_codec.h"

namespace lamella {

std::size_t LanesFor(const ThreadPool& pool, const Table& table, std::size_t rows) {
  constexpr std::size_t kRowsWorthAThread = 100'000;
  constexpr double kBytesOfLearner = 600e6;  // as with an SVM's cache
  const double each =
      3 * static_cast<double>(BytesOf(table)) + (rows > 2000 ? kBytesOfLearner : 1e7);
  const auto room = static_cast<std::size_t>(std::clamp(FreeBytes() / each, 1.0, 1e6));
  return std::clamp<std::size_t>(pool.size() / (1 + rows / kRowsWorthAThread), 1, room);
}

void ParallelFits(const ThreadPool& pool, std::size_t concurrency, std::size_t count,
                  const std::function<void(std::size_t, const Control&)>& job,
                  const std::function<Progress()>& describe) {
  const Control& caller = pool.control();
  Control outer{.threads = concurrency, .should_stop = caller.should_stop};
  if (caller.on_progress) {
    outer.on_progress = [&](const Progress&) { caller.on_progress(describe()); };
    outer.on_progress({});
  }
  ThreadPool threads(outer);
  FitMonitor monitor(outer);
  const auto run = [&](std::size_t first, std::size_t jobs) {
    if (jobs == 0) return;
    const std::size_t threads_per_fit = pool.size() / std::min(jobs, concurrency);
    monitor.ForEach(threads, jobs, [&](std::size_t i) {
      const Control own{.threads = threads_per_fit,
                        .should_stop = [&] { return monitor.ShouldStop(); }};
      if (!own.Cancelled()) job(first + i, own);
    });
  };
  // The last, incomplete batch of fits gets the threads that would otherwise be idle.
  run(0, count - count % concurrency);
  run(count - count % concurrency, count % concurrency);
  if (monitor.stopped()) throw Interrupted();
}

}  // namespace lamella
