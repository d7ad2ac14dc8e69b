#pragma once

// Runs whole fits at once. Each lane is a thread with a share of the team's CPUs.

#include <cstddef>
#include <functional>

#include "base/parallel/thread_pool.h"
#include "lamella/data/table.h"

namespace lamella {

// How many fits to so many rows of a table should run at once. Small fits waste less on a thread
// each than on sharing their steps, but each holds its own copy of the rows.
std::size_t LanesFor(const ThreadPool& pool, const Table& table, std::size_t rows);

// Calls job(i, control) for i in 0 .. count - 1. That control is for the job's own calls: it has
// its threads, and says when to stop. `describe` is called on the caller's thread. Throws
// Interrupted if the caller cancels, and passes on the first fault.
void ParallelFits(const ThreadPool& pool, std::size_t lanes, std::size_t count,
                  const std::function<void(std::size_t, const Control&)>& job,
                  const std::function<Progress()>& describe);

}  // namespace lamella
