#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/parallel/fit_monitor.h"
#include "base/parallel/thread_pool.h"
#include "svm/solver/formulation.h"

namespace lamella::svm {

// Probabilities are calibrated on this many folds.
inline constexpr std::size_t kFolds = 5;

// How many problems it takes to train a machine.
constexpr std::size_t Problems(Formulation formulation, std::size_t classes, bool probabilities) {
  return IsClassification(formulation) ? PairsOf(classes) * (probabilities ? 1 + kFolds : 1) : 1;
}

struct Dataset {
  Vectors vectors;
  std::size_t classes = 1;
  std::vector<double> targets;  // a number, or the index of a class
  std::vector<double> weights;  // for each row
  // Then weights play no part in the probabilities, and these may fall as the decision rises.
  bool calibrates_as_libsvm = false;
};

struct Training {
  Machine machine;
  std::vector<std::uint32_t> support;        // the rows of the support vectors
  std::vector<Run> runs;                     // for each boundary
  std::vector<std::vector<Run>> fold_runs;   // for each boundary, those that calibrated it
  StopReason stop = StopReason::kConverged;  // the worst of all those runs
};

// What one trainer leaves for the next, which trains on the same rows at another cost.
struct Warmth {
  std::shared_ptr<KernelMatrix> matrix;
  std::vector<std::array<Start, 1 + kFolds>> starts;  // for each boundary: its own, and its folds'
};

// Trains machines on some of the rows of one dataset. They share the kernel values.
class Trainer {
 public:
  // Gives each row of a pair of classes a fold. It is called for the pairs in their order.
  using Folds = std::function<std::vector<std::uint8_t>(RowList rows)>;

  // Keeps references to all but the kernel and the recipe.
  Trainer(const Dataset& data, const Kernel& kernel, const Recipe& recipe, double cache_megabytes,
          ThreadPool& pool, FitMonitor& monitor, Warmth* warm_start = nullptr);

  // Throws Error if nu is more than the classes' sizes allow.
  void CheckFeasible() const;

  // With `folds`, classes get probabilities. When the monitor halts, each boundary that is left
  // gets a rough start, and after a short while just a constant.
  Training Train(RowList rows, const Folds& folds = {});

 private:
  struct Task;

  void Solve(Task& task, Crew& crew);
  void Calibrate(Task& task, std::span<const Sample> samples, Crew& crew);
  [[nodiscard]] Judged Judge(const Sample& sample, double decision) const;
  std::vector<Judged> JudgeSample(const Boundary& boundary, std::span<const Sample> samples,
                                  Crew& crew);
  Solved SolveOne(std::span<const Sample> samples, RowList asked, Start* start, Crew& crew);

  [[nodiscard]] Training Assemble(std::span<Task> tasks,
                                  std::span<const std::vector<std::uint32_t>> members) const;

  const Dataset& data_;
  Kernel kernel_;
  Recipe recipe_;
  ThreadPool& pool_;
  FitMonitor& monitor_;
  Crew crew_;
  Warmth* warmth_;  // or null
  std::shared_ptr<KernelMatrix> matrix_;
};

}  // namespace lamella::svm
