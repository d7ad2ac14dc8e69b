#include "svm/trainer.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/fail.h"
#include "base/machine.h"

namespace lamella::svm {
namespace {

StopReason ReasonForStop(const FitMonitor& monitor) {
  return monitor.cancelled() ? StopReason::kInterrupted : StopReason::kTimeLimit;
}

}  // namespace

// One boundary to find.
struct Trainer::Task {
  std::uint32_t a = 0;  // its classes
  std::uint32_t b = 0;
  RowList positives;
  RowList negatives;
  std::vector<std::uint8_t> folds;  // of those rows, or empty
  std::span<Start> starts;          // as in Warmth, or none

  [[nodiscard]] Start* StartOf(std::size_t i) const {
    return starts.empty() ? nullptr : &starts[i];
  }

  Solved solved;
  Sigmoid sigmoid;
  std::vector<Run> fold_runs;
};

Trainer::Trainer(const Dataset& data, const Kernel& kernel, const Recipe& recipe,
                 double cache_megabytes, ThreadPool& pool, FitMonitor& monitor, Warmth* warm_start)
    : data_(data),
      kernel_(kernel),
      recipe_(recipe),
      pool_(pool),
      monitor_(monitor),
      crew_(pool, pool.size(), [&monitor] { return monitor.ShouldStop(); }),
      warmth_(warm_start),
      matrix_(warm_start != nullptr ? warm_start->matrix : nullptr) {
  if (matrix_) return;
  if (data.classes > kMostClasses) {
    Fail("an SVM compares every pair of classes, so it takes at most {}, and there are {}",
         kMostClasses, data.classes);
  }
  std::vector<std::uint32_t> classes(data.vectors.rows);
  if (IsClassification(recipe.formulation)) {
    std::ranges::transform(data.targets, classes.begin(),
                           [](double k) { return static_cast<std::uint32_t>(k); });
  }
  // A smaller cache changes no result. That of a few rows never fills.
  double cache_bytes = cache_megabytes * 0x1p20;
  if (data.vectors.rows > 2000) cache_bytes = std::min(cache_bytes, std::max(FreeBytes(), 0.0) / 3);
  Crew until_cancelled(pool);
  matrix_ = std::make_shared<KernelMatrix>(data.vectors, kernel,
                                           Grouping(std::move(classes), data.classes), cache_bytes,
                                           until_cancelled);
  if (warm_start != nullptr) warm_start->matrix = matrix_;
}

void Trainer::CheckFeasible() const {
  if (recipe_.formulation != Formulation::kNuSvc) return;
  std::vector<double> weights(data_.classes);
  for (std::size_t row = 0; row < data_.targets.size(); ++row) {
    weights[static_cast<std::size_t>(data_.targets[row])] += data_.weights[row];
  }
  std::erase(weights, 0);
  if (weights.empty()) return;
  const auto [least, most] = std::ranges::minmax(weights);
  if (recipe_.nu * (least + most) / 2 <= least) return;
  const double limit = 2 * least / (least + most);
  const double unit = std::pow(10, std::floor(std::log10(limit)) - 2);
  Fail(
      "specified nu is infeasible: with classes of {:g} and {:g} rows it can be at most {:.3g}, "
      "and it is {}",
      least, most, std::floor(limit / unit) * unit, recipe_.nu);
}

Training Trainer::Train(RowList rows, const Folds& folds) {
  const bool classification = IsClassification(recipe_.formulation);
  std::vector<std::vector<std::uint32_t>> members(data_.classes);
  for (const std::uint32_t row : rows) {
    if (data_.weights[row] == 0) continue;
    members[classification ? static_cast<std::size_t>(data_.targets[row]) : 0].push_back(row);
  }
  std::vector<Task> tasks;
  if (!classification) tasks.push_back({.positives = members[0]});
  ForEachPair(data_.classes, [&](std::size_t /*pair*/, std::uint32_t a, std::uint32_t b) {
    tasks.push_back({a, b, members[a], members[b]});
    if (!folds) return;
    std::vector<std::uint32_t> both = members[a];
    both.insert(both.end(), members[b].begin(), members[b].end());
    tasks.back().folds = folds(both);
  });

  if (warmth_ != nullptr) {
    warmth_->starts.resize(tasks.size());
    for (std::size_t i = 0; i < tasks.size(); ++i) tasks[i].starts = warmth_->starts[i];
  }

  if (pool_.size() > 1 && tasks.size() >= 3 * pool_.size()) {
    // With enough tasks, a thread for each beats sharing each among the threads.
    monitor_.ForEach(pool_, tasks.size(), [&](std::size_t i) {
      Crew alone(pool_, 1, [&] { return monitor_.ShouldStop(); });
      Solve(tasks[i], alone);
    });
  } else {
    for (Task& task : tasks) Solve(task, crew_);
  }
  Training training = Assemble(tasks, members);
  if (!folds) training.machine.sigmoids.clear();
  return training;
}

void Trainer::Solve(Task& task, Crew& crew) {
  monitor_.ShouldStop();

  const bool regression = IsRegression(recipe_.formulation);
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
  task.solved = SolveOne(samples, {}, task.StartOf(0), crew);
  if (!task.folds.empty()) Calibrate(task, samples, crew);
  if (data_.classes > 2 && warmth_ == nullptr) matrix_->Forget(task.a, task.b);
}

// Once halted, it makes do with the folds that are finished.
void Trainer::Calibrate(Task& task, std::span<const Sample> samples, Crew& crew) {
  std::vector<Judged> judged;
  for (std::uint8_t fold = 0; fold < kFolds; ++fold) {
    if (monitor_.stopped()) {
      task.fold_runs.push_back({.stop = ReasonForStop(monitor_)});
      break;
    }
    std::vector<Sample> kept;
    std::vector<Sample> held_out;
    std::vector<std::uint32_t> asked;
    for (std::size_t i = 0; i < samples.size(); ++i) {
      (task.folds[i] == fold ? held_out : kept).push_back(samples[i]);
      if (task.folds[i] == fold) asked.push_back(samples[i].row);
    }
    // A fold that holds all of a class can be judged only by a boundary that saw it.
    const bool both = !kept.empty() && kept.front().target != kept.back().target;
    const Solved solved = SolveOne(both || data_.calibrates_as_libsvm ? kept : samples, asked,
                                   task.StartOf(1 + fold), crew);
    task.fold_runs.push_back(solved.run);
    if (solved.decisions.size() == 0) continue;
    for (std::size_t i = 0; i < held_out.size(); ++i) {
      judged.push_back(Judge(held_out[i], solved.decisions[i]));
    }
  }
  if (judged.empty()) judged = JudgeSample(task.solved.boundary, samples, crew);
  task.sigmoid = FitSigmoid(judged);
  if (task.sigmoid.a >= 0 && !data_.calibrates_as_libsvm) task.sigmoid = NearlyFlatSigmoid(judged);
}

Judged Trainer::Judge(const Sample& sample, double decision) const {
  return {decision, sample.target > 0, data_.calibrates_as_libsvm ? 1 : sample.weight};
}

// A few of a boundary's own rows, for want of any that were held out.
std::vector<Judged> Trainer::JudgeSample(const Boundary& boundary, std::span<const Sample> samples,
                                         Crew& crew) {
  const Crew::Shield shield(crew);
  std::vector<std::uint32_t> rows(std::min<std::size_t>(samples.size(), 256));
  // The first and the last are among them, and so both classes.
  const auto sample = [&](std::size_t i) {
    return samples[i * (samples.size() - 1) / std::max<std::size_t>(rows.size() - 1, 1)];
  };
  for (std::size_t i = 0; i < rows.size(); ++i) rows[i] = sample(i).row;
  const Aligned<double> sums = matrix_->EvaluateAfresh<double>(boundary.terms, rows, crew);
  std::vector<Judged> judged(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    judged[i] = Judge(sample(i), sums[i] - boundary.rho);
  }
  return judged;
}

Solved Trainer::SolveOne(std::span<const Sample> samples, RowList asked, Start* start, Crew& crew) {
  double widest = 2 * recipe_.tolerance;
  const auto note = [&](double gap) {
    widest = std::max(widest, gap);
    monitor_.ReportGap(gap, std::log(widest / gap) / std::log(widest / recipe_.tolerance));
  };
  Solved solved = SolveBoundary(*matrix_, samples, recipe_, asked, start, crew, note);
  if (solved.run.stop == StopReason::kInterrupted) solved.run.stop = ReasonForStop(monitor_);
  monitor_.AddFinished(1);
  return solved;
}

Training Trainer::Assemble(std::span<Task> tasks,
                           std::span<const std::vector<std::uint32_t>> members) const {
  constexpr std::uint32_t kUnused = UINT32_MAX;
  std::vector<std::uint32_t> number_of(data_.vectors.rows, kUnused);
  for (const Task& task : tasks) {
    for (const std::uint32_t row : task.solved.boundary.terms.rows) number_of[row] = 0;
  }
  Training training{{recipe_.formulation, kernel_}};
  for (const std::vector<std::uint32_t>& rows : members) {
    const std::size_t before = training.support.size();
    for (const std::uint32_t row : rows) {
      if (number_of[row] == kUnused) continue;
      number_of[row] = static_cast<std::uint32_t>(training.support.size());
      training.support.push_back(row);
    }
    training.machine.support_counts.push_back(training.support.size() - before);
  }
  for (Task& task : tasks) {
    for (std::uint32_t& row : task.solved.boundary.terms.rows) row = number_of[row];
    training.stop = Worse(training.stop, task.solved.run.stop);
    for (const Run& run : task.fold_runs) training.stop = Worse(training.stop, run.stop);
    training.machine.boundaries.push_back(std::move(task.solved.boundary));
    training.machine.sigmoids.push_back(task.sigmoid);
    training.runs.push_back(task.solved.run);
    training.fold_runs.push_back(std::move(task.fold_runs));
  }
  return training;
}

}  // namespace lamella::svm
