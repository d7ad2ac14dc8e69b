#pragma once

// A Trainer does the work of LIBSVM's svm_train. It solves one problem for each pair of classes,
// and one more for each fold of Platt scaling, and assembles the results into an SvmModel.

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "base/parallel/fit_monitor.h"
#include "base/parallel/thread_pool.h"
#include "svm/solver/formulation.h"

namespace lamella::svm {

// Probabilities are calibrated on this many folds.
inline constexpr std::size_t kFolds = 5;

// Returns the number of quadratic programs that training one model solves.
constexpr std::size_t CountProblems(Formulation formulation, std::size_t classes,
                                    bool probabilities) {
  return IsClassification(formulation) ? PairsOf(classes) * (probabilities ? 1 + kFolds : 1) : 1;
}

// The training data of one target.
struct Dataset {
  RowSource vectors;
  std::size_t classes = 1;
  std::vector<double> targets;  // a regression target, or the index of a class
  std::vector<double> weights;  // for each row
  // If true, Platt scaling ignores the row weights and may give a probability that falls as the
  // decision value rises, both as in LIBSVM.
  bool calibrates_as_libsvm = false;
};

struct TrainResult {
  SvmModel model;
  std::vector<std::uint32_t> support;              // the support vectors' rows in the Dataset
  std::vector<SolveStats> runs;                    // for each boundary
  std::vector<std::vector<SolveStats>> fold_runs;  // for each boundary, its calibration folds
  StopReason stop = StopReason::kConverged;        // the worst among all those runs
};

// What one Trainer leaves for the next, which trains on the same rows with a larger C.
struct TrainerState {
  std::shared_ptr<KernelMatrix> matrix;
  std::vector<std::array<CostPath, 1 + kFolds>> starts;  // for each boundary and each of its folds
};

// Trains any number of models on subsets of one dataset, sharing one kernel cache among them.
class Trainer {
 public:
  // Returns a fold number for each row of a pair of classes. It is called for the pairs in order.
  using Folds = std::function<std::vector<std::uint8_t>(RowList rows)>;

  // Copies the kernel and the parameters, and keeps references to the other arguments.
  Trainer(const Dataset& data, const Kernel& kernel, const SolverParams& params,
          double cache_megabytes, ThreadPool& pool, FitMonitor& monitor,
          TrainerState* warm_start = nullptr);

  // Throws Error if nu is more than the classes' sizes allow.
  void CheckFeasible() const;

  // Trains on `rows`. With `folds`, a classifier is calibrated for probabilities. Once the monitor
  // stops, each remaining boundary gets a rough solution or, after a grace period, a constant.
  TrainResult Train(RowList rows, const Folds& folds = {});

 private:
  struct Task;

  void Solve(Task& task, Workers& workers);
  void Calibrate(Task& task, std::span<const Sample> samples, Workers& workers);
  [[nodiscard]] CalibrationPoint CalibrationPointOf(const Sample& sample, double decision) const;
  std::vector<CalibrationPoint> CalibrateInSample(const DecisionBoundary& boundary,
                                                  std::span<const Sample> samples,
                                                  Workers& workers);
  BoundaryFit SolveOne(std::span<const Sample> samples, RowList query_rows, CostPath* start,
                       Workers& workers);

  [[nodiscard]] TrainResult Assemble(std::span<Task> tasks,
                                     std::span<const std::vector<std::uint32_t>> class_rows) const;

  const Dataset& data_;
  Kernel kernel_;
  SolverParams params_;
  ThreadPool& pool_;
  FitMonitor& monitor_;
  TrainerState* warm_start_;  // or null
  std::shared_ptr<KernelMatrix> matrix_;
};

}  // namespace lamella::svm
