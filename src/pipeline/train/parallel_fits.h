#pragma once

// ParallelFits runs several whole fits at once, such as the folds of a cross-validation or the
// trials of a search, and divides a pool's threads among them.

#include <cstddef>
#include <functional>

#include "base/parallel/thread_pool.h"
#include "lamella/data/table.h"

namespace lamella {

// Returns how many fits on `rows` rows of `table` should run at once. Small fits are more efficient
// with a thread each, but each fit needs memory for its own copy of the rows.
std::size_t LanesFor(const ThreadPool& pool, const Table& table, std::size_t rows);

// Calls job(i, control) for i in 0 .. count - 1, with at most `concurrency` calls running at once.
// The job must use that Control for its own work, since it carries the job's threads and the
// cancellation. `describe` supplies progress reports on the caller's thread. Throws Interrupted if
// the caller cancels, and rethrows the first exception of any job.
void ParallelFits(const ThreadPool& pool, std::size_t concurrency, std::size_t count,
                  const std::function<void(std::size_t, const Control&)>& job,
                  const std::function<Progress()>& describe);

}  // namespace lamella
