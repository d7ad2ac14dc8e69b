#include "svm/solver/solver.h"

#include <algorithm>
#include <cmath>
#include <type_traits>
#include <utility>

#include "base/append.h"

namespace lamella::svm {
namespace {

// A round reduces the gap of its working set by this factor. More precision would be wasted, since
// the next round changes the gradients.
constexpr double kRoundGain = 0.1;

// Each stage of SolveSubsamples reduces the gap by this factor.
constexpr double kSubsampleGain = 0.2;

// When the gap of the active set has fallen by this factor, gradients are reconstructed to find
// variables that were shrunk by mistake.
constexpr double kReconstructionGain = 0.1;

// Wrongly shrunk variables were nearly always within this many gaps of violating at the last
// reconstruction. If such variables are few, only their gradients are reconstructed until the end.
constexpr double kRecheckMargin = 0.5;

// Floats are used until their estimated error is this multiple of the gap.
constexpr double kMaxNoise = 20;

// When SMO runs out of iterations, conjugate gradients get this multiple of its work.
constexpr double kConjugateGradientEffort = 20;

// The solver aims for this fraction of the tolerance, to allow for rounding.
constexpr double kToleranceFraction = 0.5;

// The solver has stalled after this many reconstructions that improve neither objective nor gap.
constexpr int kPatience = 4;

// The true rounding error is about this fraction of the conservative estimate.
constexpr double kTrueErrorFraction = 0.1;

std::size_t BlockSize(const KernelMatrix& matrix, std::size_t variables) {
  if (variables <= 512) return variables;
  if (matrix.cached()) return 128;
  return variables < 4096 ? 256 : 512;
}

// Returns a variable's term of the duality gap: how far the objective would fall if the variable
// alone could move at the price `multiplier`, and the kernel had no curvature.
double DualityGapTerm(const Variable& variable, double gradient, double multiplier) {
  const double slope = gradient - multiplier;
  const double room = slope > 0 ? variable.value - variable.lower : variable.upper - variable.value;
  const double step = variable.ridge > 0 ? std::min(room, std::abs(slope) / variable.ridge) : room;
  return step * (std::abs(slope) - variable.ridge * step / 2);
}

}  // namespace

Solver::Solver(KernelMatrix& matrix, std::span<Variable> variables, Workers& workers,
               Options options)
    : matrix_(matrix),
      variables_(variables),
      workers_(workers),
      options_(std::move(options)),
      block_size_(BlockSize(matrix, variables.size())),
      max_steps_(
          options_.max_steps.value_or(std::max<std::size_t>(50'000'000, 500 * variables.size()))),
      gradients_(matrix, variables, workers) {}

Solution Solver::Solve(double tolerance) {
  try {
    return Current(Converge(tolerance));
  } catch (const Interrupted&) {
    if (fallback_) {
      for (std::size_t i = 0; i < variables_.size(); ++i) {
        variables_[i].value = fallback_->values[i];
      }
      return fallback_->solution;
    }
    // If no gradients exist yet, a sample of them gives a rough multiplier.
    const Workers::Uninterruptible uninterruptible(workers_);
    if (active_.size() == 0) Activate(gradients_.FromScratch(gradients_.Sample(257), false));
    return Current(StopReason::kInterrupted);
  }
}

Solution Solver::Current(StopReason stop) const {
  return {stop,
          steps_,
          gap_,
          objective_,
          {active_.Multiplier(0), active_.Multiplier(1)},
          active_.bounds(0).min_up};
}

StopReason Solver::Converge(double tolerance) {
  if (active_.size() == 0) {
    Reconstruct();
    if (options_.cold) SolveSubsamples(tolerance);
  }
  while (true) {
    const double margin = (tolerance - gap_) / 4;
    if (gradients_.error() <= margin ||
        (margin > 0 && !gradients_.in_double() && gradients_.SampledError() <= margin)) {
      return StopReason::kConverged;
    }
    const bool exhausted = steps_ >= max_steps_;
    const bool stalled = record_.idle >= kPatience;
    if (gap_ <= (exhausted || stalled ? 1 : kToleranceFraction) * tolerance) {
      if (const std::optional<StopReason> verdict = CheckRounding(tolerance)) return *verdict;
      SwitchToDouble();
    } else if (exhausted) {
      return StopReason::kStepLimit;
    } else if (stalled && gradients_.in_double()) {
      return StopReason::kStalled;
    } else if (!stalled && Descend(kToleranceFraction * tolerance)) {
      Reconstruct();
    } else {
      SwitchToDouble();
    }
  }
}

// Decides whether a gap that appears small enough can be trusted, despite rounding. Returns nothing
// if a reconstruction in double could tell more.
std::optional<StopReason> Solver::CheckRounding(double tolerance) {
  if (gradients_.at_full_precision()) {
    return kTrueErrorFraction * gradients_.error() <= tolerance ? StopReason::kConverged
                                                                : StopReason::kStalled;
  }
  if (gradients_.in_double()) return std::nullopt;
  // Rounding matters only to gradients that are near their group's multiplier.
  Activate(gradients_.FromScratch(active_.NearViolators(2 * gradients_.error()), true));
  if (gap_ > tolerance) return std::nullopt;
  return StopReason::kConverged;
}

// Warm-starts a large problem by solving it roughly on 1/16 of the rows, then 1/8, and so on. At a
// cold start all violators look alike, and each round would update every gradient for little gain.
// With a cache this saves nothing, since the cache is filled by whole rows.
void Solver::SolveSubsamples(double tolerance) {
  if (matrix_.cached()) return;
  for (std::size_t every = 16; every > 1; every /= 2) {
    if (active_.rows().size() / every < 2 * block_size_ || gap_ <= tolerance) continue;
    active_.Subsample(every);
    gap_ = active_.gap();
    const double goal = std::max(tolerance, kSubsampleGain * gap_);
    while (gap_ > goal && Round(goal) && !zigzags_) options_.on_round(gap_);
    Reconstruct();
  }
}

// Runs rounds until a reconstruction is due. Returns false if floats are not precise enough.
bool Solver::Descend(double goal) {
  constexpr int kMaxRounds = 1000;
  const std::vector<std::uint32_t> near_violators = active_.NearViolators(kRecheckMargin * gap_);
  const bool partial = !matrix_.cached() && 2 * near_violators.size() < variables_.size();
  double start = gap_;
  for (int round = 0; round < kMaxRounds && Round(goal); ++round) {
    options_.on_round(gap_);
    if (steps_ >= max_steps_) break;

    const double noise = matrix_.rounding().in_float * std::sqrt(squares_);
    if (gap_ > goal && !gradients_.in_double() && (zigzags_ || noise > kMaxNoise * gap_)) {
      return false;
    }
    if (active_.size() < variables_.size() && gap_ <= std::max(goal, kReconstructionGain * start)) {
      if (!partial) break;
      Activate(gradients_.ReconstructOnly(near_violators));
      start = gap_;
    }
    if (gap_ <= goal) break;
  }
  return true;
}

// Solves for one working set, and returns whether any variable moved.
bool Solver::Round(double goal) {
  if (steps_ > 0) workers_.ThrowIfStopped();  // one round is needed to have a model
  std::vector<std::uint32_t> chosen = active_.SelectWorkingSet(block_size_, options_.shrinking);
  // A working set that is the whole active set is solved as far as its precision allows.
  const double gain = chosen.size() == active_.size() ? 1e-4 : kRoundGain;
  const double gap = std::max(0.9 * goal, gain * gap_);
  const std::size_t steps_before = steps_;
  const auto values =
      gradients_.in_double() ? SolveBlock<double>(chosen, gap) : SolveBlock<float>(chosen, gap);
  Apply(std::move(chosen), values);
  return steps_ > steps_before;
}

// Returns the new values of the working set.
template <class T>
std::vector<double> Solver::SolveBlock(std::span<const std::uint32_t> chosen, double gap) {
  const std::size_t size = chosen.size();
  std::vector<double> values(size);
  std::vector<std::uint32_t> rows(size);
  std::vector<double> gradient(size);
  std::vector<double> lower(size);
  std::vector<double> upper(size);
  std::size_t split = 0;
  for (std::size_t i = 0; i < size; ++i) {
    const Variable& variable = variables_[active_[chosen[i]].variable];
    rows[i] = variable.row;
    gradient[i] = active_[chosen[i]].gradient;
    lower[i] = variable.lower;
    upper[i] = variable.upper;
    values[i] = variable.value;
    split += variable.group == 0 ? 1 : 0;
  }

  // One more cache line in each row keeps the rows from competing for the same cache sets.
  const std::size_t stride = RoundUp(block_size_, kernels::kTileWidth) + 64 / sizeof(T);
  auto& block = std::get<Aligned<T>>(blocks_);
  if (block.size() == 0) block = Aligned<T>(block_size_ * stride);
  {
    const Workers::Uninterruptible uninterruptible(workers_);
    matrix_.Block(rows, block.data(), stride, workers_);
  }
  for (std::size_t i = 0; i < size; ++i) {
    T& diagonal = block[i * stride + i];
    if (!std::isfinite(8 * diagonal)) FailOverflow();
    diagonal += static_cast<T>(variables_[active_[chosen[i]].variable].ridge);
  }
  const kernels::BoxQp<T> problem{block.data(), stride, gradient, lower, upper, split};
  const std::vector<double> start = values;
  const std::size_t max_steps = 10 * (size + 32);
  const std::size_t steps = kernels::Smo(problem, gap, max_steps, values);
  steps_ += steps;
  zigzags_ = steps == max_steps;
  if constexpr (std::is_same_v<T, double>) {
    const auto spent = static_cast<double>(steps * (size + 200));
    if (zigzags_) {
      RefineByConjugateGradient(problem, start, gap, kConjugateGradientEffort * spent, values);
    }
  }
  return values;
}

// Gives the working set its new values, and updates the gradients and the objective.
void Solver::Apply(std::vector<std::uint32_t> chosen, std::span<const double> values) {
  KernelExpansion moves;
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    const Variable& variable = variables_[active_[chosen[i]].variable];
    moves.Add(variable.row, values[i] - variable.value);
  }
  Aligned<double> changes;
  bool interrupted = false;
  try {
    changes = Evaluate(moves, active_.rows());
  } catch (const Interrupted&) {  // finish the round on the working set alone
    interrupted = true;
    const Workers::Uninterruptible uninterruptible(workers_);
    chosen = active_.KeepOnly(chosen);
    changes = gradients_.EvaluateUncached(moves, active_.rows());
  }

  std::vector<double> steps(chosen.size());
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    ActiveSet::Entry& entry = active_[chosen[i]];
    Variable& variable = variables_[entry.variable];
    squares_ += values[i] * values[i] - variable.value * variable.value;
    steps[i] = values[i] - std::exchange(variable.value, values[i]);
    *objective_ += steps[i] * entry.gradient / 2;
    entry.gradient += variable.ridge * steps[i];
    entry.UpdateStatus(variable);
  }
  KeepFree(chosen);
  active_.Add(changes.data());
  // The mean of the gradients before and after gives the exact change of a quadratic.
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    *objective_ += steps[i] * active_[chosen[i]].gradient / 2;
  }
  if (std::isnan(active_.gap())) FailOverflow();
  if (interrupted) throw Interrupted();
  gap_ = active_.gap();
}

// Retains free variables for the next working set, since they will keep moving. They may fill half
// of it, and those that joined in this round have priority.
void Solver::KeepFree(std::span<const std::uint32_t> chosen) {
  std::size_t places = block_size_ / 2;
  std::vector<std::uint32_t> older;
  for (const std::uint32_t position : chosen) {
    ActiveSet::Entry& entry = active_[position];
    const bool free = entry.can_increase && entry.can_decrease;
    if (free && entry.retained) older.push_back(position);
    entry.retained = free && !entry.retained && places > 0;
    places -= entry.retained ? 1 : 0;
  }
  for (std::size_t i = 0; i < std::min(places, older.size()); ++i) {
    active_[older[i]].retained = true;
  }
}

void Solver::Reconstruct() {
  Activate(gradients_.Reconstruct());
  Solution now = Current(StopReason::kInterrupted);
  double objective = 0;
  double slack = 0;
  squares_ = 0;
  for (std::size_t i = 0; i < variables_.size(); ++i) {
    const Variable& variable = variables_[i];
    objective += variable.value * (active_[i].gradient + variable.linear) / 2;
    slack += DualityGapTerm(variable, active_[i].gradient, now.multipliers[variable.group]);
    squares_ += variable.value * variable.value;
  }
  if (!std::isfinite(objective)) FailOverflow();
  now.objective = objective_ = objective;

  const bool better = objective < record_.objective || gap_ < record_.gap;
  record_ = {std::min(record_.objective, objective), std::min(record_.gap, gap_),
             better ? 0 : record_.idle + 1};
  const double primal = slack - objective;
  if (steps_ == 0 || (fallback_ && fallback_->primal <= primal)) return;
  fallback_ = {primal, now, Mapped(variables_, &Variable::value)};
}

void Solver::SwitchToDouble() {
  if (!gradients_.in_double()) record_ = {};
  gradients_.UseDoubles();
  Reconstruct();
}

void Solver::Activate(ActiveSet set) {
  active_ = std::move(set);
  gap_ = active_.gap();
  if (std::isnan(gap_)) FailOverflow();
}

}  // namespace lamella::svm
