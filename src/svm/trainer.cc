#include "svm/trainer.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/append.h"
#include "base/fail.h"
#include "base/machine.h"

namespace lamella::svm {
namespace {

StopReason ReasonForStop(const FitMonitor& monitor) {
  return monitor.cancelled() ? StopReason::kInterrupted : StopReason::kTimeLimit;
}

}  // namespace

// The inputs and results of training one boundary.
struct Trainer::Task {
  std::uint32_t a = 0;  // its classes
  std::uint32_t b = 0;
  RowList positives;
  RowList negatives;
  std::vector<std::uint8_t> folds;  // of those rows, or empty
  std::span<CostPath> starts;       // as in TrainerState, or empty

  [[nodiscard]] CostPath* StartOf(std::size_t i) const {
    return starts.empty() ? nullptr : &starts[i];
  }

  BoundaryFit solved;
  PlattSigmoid sigmoid;
  std::vector<SolveStats> fold_runs;
};

Trainer::Trainer(const Dataset& data, const Kernel& kernel, const SolverParams& params,
                 double cache_megabytes, ThreadPool& pool, FitMonitor& monitor,
                 TrainerState* warm_start)
    : data_(data),
      kernel_(kernel),
      params_(params),
      pool_(pool),
      monitor_(monitor),
      warm_start_(warm_start),
      matrix_(warm_start != nullptr ? warm_start->matrix : nullptr) {
  if (matrix_) return;
  if (data.classes > kMaxClasses) {
    Fail("an SVM compares every pair of classes, so it takes at most {}, and there are {}",
         kMaxClasses, data.classes);
  }
  std::vector<std::uint32_t> classes(data.vectors.rows);
  if (IsClassification(params.formulation)) {
    classes.assign(data.targets.begin(), data.targets.end());
  }
  // The cache's size never changes a result. With few rows the cache cannot grow large.
  double cache_bytes = cache_megabytes * 0x1p20;
  if (data.vectors.rows > 2000) cache_bytes = std::min(cache_bytes, std::max(FreeBytes(), 0.0) / 3);
  Workers until_cancelled(pool);
  matrix_ = std::make_shared<KernelMatrix>(data.vectors, kernel,
                                           ClassIndex(std::move(classes), data.classes),
                                           cache_bytes, until_cancelled);
  if (warm_start != nullptr) warm_start->matrix = matrix_;
}

void Trainer::CheckFeasible() const {
  if (params_.formulation != Formulation::kNuSvc) return;
  std::vector<double> weights(data_.classes);
  for (std::size_t row = 0; row < data_.targets.size(); ++row) {
    weights[static_cast<std::size_t>(data_.targets[row])] += data_.weights[row];
  }
  std::erase(weights, 0);
  if (weights.empty()) return;
  const auto [least, most] = std::ranges::minmax(weights);
  if (params_.nu * (least + most) / 2 <= least) return;
  const double limit = 2 * least / (least + most);
  const double unit = std::pow(10, std::floor(std::log10(limit)) - 2);
  Fail(
      "specified nu is infeasible: with classes of {:g} and {:g} rows it can be at most {:.3g}, "
      "and it is {}",
      least, most, std::floor(limit / unit) * unit, params_.nu);
}

TrainResult Trainer::Train(RowList rows, const Folds& folds) {
  const bool classification = IsClassification(params_.formulation);
  std::vector<std::vector<std::uint32_t>> class_rows(data_.classes);
  for (const std::uint32_t row : rows) {
    if (data_.weights[row] == 0) continue;
    class_rows[classification ? static_cast<std::size_t>(data_.targets[row]) : 0].push_back(row);
  }
  std::vector<Task> tasks;
  if (!classification) tasks.push_back({.positives = class_rows[0]});
  ForEachPair(data_.classes, [&](std::size_t /*pair*/, std::uint32_t a, std::uint32_t b) {
    tasks.push_back({a, b, class_rows[a], class_rows[b]});
    if (!folds) return;
    std::vector<std::uint32_t> both = class_rows[a];
    Append(both, class_rows[b]);
    tasks.back().folds = folds(both);
  });

  if (warm_start_ != nullptr) {
    warm_start_->starts.resize(tasks.size());
    for (std::size_t i = 0; i < tasks.size(); ++i) tasks[i].starts = warm_start_->starts[i];
  }

  const auto should_stop = [this] { return monitor_.ShouldStop(); };
  if (pool_.size() > 1 && tasks.size() >= 3 * pool_.size()) {
    // With enough tasks, one thread for each is faster than all threads on one task at a time.
    monitor_.ForEach(pool_, tasks.size(), [&](std::size_t i) {
      Workers alone(pool_, 1, should_stop);
      Solve(tasks[i], alone);
    });
  } else {
    Workers all(pool_, pool_.size(), should_stop);
    for (Task& task : tasks) Solve(task, all);
  }
  TrainResult training = Assemble(tasks, class_rows);
  if (!folds) training.model.sigmoids.clear();
  return training;
}

void Trainer::Solve(Task& task, Workers& workers) {
  monitor_.ShouldStop();

  const bool regression = IsRegression(params_.formulation);
  std::vector<Sample> samples;
  samples.reserve(task.positives.size() + task.negatives.size());
  for (const std::uint32_t row : task.positives) {
    samples.push_back({row, regression ? data_.targets[row] : 1, data_.weights[row]});
  }
  for (const std::uint32_t row : task.negatives) samples.push_back({row, -1, data_.weights[row]});

  if (data_.classes > 2 && monitor_.GracePeriodOver()) {
    task.solved = {ConstantBoundary(samples),
                   {.stop = ReasonForStop(monitor_), .gap = 2, .objective = std::nullopt}};
    return;
  }
  task.solved = SolveOne(samples, {}, task.StartOf(0), workers);
  if (!task.folds.empty()) Calibrate(task, samples, workers);
  if (data_.classes > 2 && warm_start_ == nullptr) matrix_->Evict(task.a, task.b);
}

// Fits the task's sigmoid on out-of-fold decision values. If stopped, it uses the finished folds.
void Trainer::Calibrate(Task& task, std::span<const Sample> samples, Workers& workers) {
  std::vector<CalibrationPoint> calibration;
  for (std::uint8_t fold = 0; fold < kFolds; ++fold) {
    if (monitor_.stopped()) {
      task.fold_runs.push_back({.stop = ReasonForStop(monitor_)});
      break;
    }
    std::vector<Sample> kept;
    std::vector<Sample> held_out;
    for (std::size_t i = 0; i < samples.size(); ++i) {
      (task.folds[i] == fold ? held_out : kept).push_back(samples[i]);
    }
    // If a fold holds all of a class, only a boundary trained on all the rows can score it.
    const bool both = !kept.empty() && kept.front().target != kept.back().target;
    const BoundaryFit solved =
        SolveOne(both || data_.calibrates_as_libsvm ? kept : samples,
                 Mapped(held_out, &Sample::row), task.StartOf(1 + fold), workers);
    task.fold_runs.push_back(solved.run);
    if (solved.decisions.size() == 0) continue;
    for (std::size_t i = 0; i < held_out.size(); ++i) {
      calibration.push_back(CalibrationPointOf(held_out[i], solved.decisions[i]));
    }
  }
  if (calibration.empty()) calibration = CalibrateInSample(task.solved.boundary, samples, workers);
  task.sigmoid = FitSigmoid(calibration, !data_.calibrates_as_libsvm);
}

CalibrationPoint Trainer::CalibrationPointOf(const Sample& sample, double decision) const {
  return {decision, sample.target > 0, data_.calibrates_as_libsvm ? 1 : sample.weight};
}

// Returns calibration points from a sample of the training rows, when no fold was finished.
std::vector<CalibrationPoint> Trainer::CalibrateInSample(const DecisionBoundary& boundary,
                                                         std::span<const Sample> samples,
                                                         Workers& workers) {
  const Workers::Uninterruptible uninterruptible(workers);
  std::vector<std::uint32_t> rows(std::min<std::size_t>(samples.size(), 256));
  // The sample includes the first and the last row, and so both classes.
  const auto sample = [&](std::size_t i) {
    return samples[i * (samples.size() - 1) / std::max<std::size_t>(rows.size() - 1, 1)];
  };
  for (std::size_t i = 0; i < rows.size(); ++i) rows[i] = sample(i).row;
  const Aligned<double> sums = matrix_->EvaluateUncached<double>(boundary.terms, rows, workers);
  std::vector<CalibrationPoint> calibration(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    calibration[i] = CalibrationPointOf(sample(i), sums[i] - boundary.rho);
  }
  return calibration;
}

BoundaryFit Trainer::SolveOne(std::span<const Sample> samples, RowList query_rows, CostPath* start,
                              Workers& workers) {
  double widest = 2 * params_.tolerance;
  const auto report_gap = [&](double gap) {
    widest = std::max(widest, gap);
    monitor_.ReportGap(gap, std::log(widest / gap) / std::log(widest / params_.tolerance));
  };
  BoundaryFit solved =
      SolveBoundary(*matrix_, samples, params_, query_rows, start, workers, report_gap);
  if (solved.run.stop == StopReason::kInterrupted) solved.run.stop = ReasonForStop(monitor_);
  monitor_.AddFinished(1);
  return solved;
}

TrainResult Trainer::Assemble(std::span<Task> tasks,
                              std::span<const std::vector<std::uint32_t>> class_rows) const {
  constexpr std::uint32_t kUnused = UINT32_MAX;
  std::vector<std::uint32_t> number_of(data_.vectors.rows, kUnused);
  for (const Task& task : tasks) {
    for (const std::uint32_t row : task.solved.boundary.terms.rows) number_of[row] = 0;
  }
  TrainResult training{{params_.formulation, kernel_}};
  for (const std::vector<std::uint32_t>& rows : class_rows) {
    const std::size_t before = training.support.size();
    for (const std::uint32_t row : rows) {
      if (number_of[row] == kUnused) continue;
      number_of[row] = static_cast<std::uint32_t>(training.support.size());
      training.support.push_back(row);
    }
    training.model.support_counts.push_back(training.support.size() - before);
  }
  for (Task& task : tasks) {
    for (std::uint32_t& row : task.solved.boundary.terms.rows) row = number_of[row];
    training.stop = Worse(training.stop, task.solved.run.stop);
    for (const SolveStats& run : task.fold_runs) training.stop = Worse(training.stop, run.stop);
    training.model.boundaries.push_back(std::move(task.solved.boundary));
    training.model.sigmoids.push_back(task.sigmoid);
    training.runs.push_back(task.solved.run);
    training.fold_runs.push_back(std::move(task.fold_runs));
  }
  return training;
}

}  // namespace lamella::svm
