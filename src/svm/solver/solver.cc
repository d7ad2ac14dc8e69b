#include "svm/solver/solver.h"

#include <algorithm>
#include <cmath>
#include <type_traits>
#include <utility>

#include "kernels/svm/smo.h"
#include "svm/solver/polish.h"

namespace lamella::svm {
namespace {

// A round shrinks the gap of its block by this factor. To go further would polish an answer that
// the next round upsets.
constexpr double kRoundGain = 0.1;

// The same for each stage of the first sketch.
constexpr double kSketchGain = 0.2;

// When the gap of the active set has shrunk by this factor, it is time to look for variables that
// were dropped from it by mistake.
constexpr double kCheckpointGain = 0.1;

// Those are nearly always among the ones that lay within this many gaps of moving at the last
// checkpoint. If they are few, a review of them saves all checkpoints but the last.
constexpr double kWatchedReach = 0.5;

// Floats serve until the cautious estimate of their noise is this many times the gap.
constexpr double kMostNoise = 20;

// When SMO runs out of steps, conjugate gradients get this many times its work.
constexpr double kPolishEffort = 20;

// The solver aims below the tolerance, to leave room for rounding.
constexpr double kAim = 0.5;

// Checkpoints in a row that may improve neither the objective nor the gap.
constexpr int kPatience = 4;

// The true error of rounding is about this share of the cautious estimate.
constexpr double kCaution = 0.1;

std::size_t BlockSize(const KernelMatrix& matrix, std::size_t variables) {
  if (variables <= 512) return variables;
  if (matrix.cached()) return 128;
  return variables < 4096 ? 256 : 512;
}

// How far the objective would fall if this variable alone could move, at a price of `level`, and
// the kernel had no curvature. These add up to the distance between the primal and the dual.
double Slack(const Variable& variable, double gradient, double level) {
  const double slope = gradient - level;
  const double room = slope > 0 ? variable.value - variable.lower : variable.upper - variable.value;
  const double step = variable.ridge > 0 ? std::min(room, std::abs(slope) / variable.ridge) : room;
  return step * (std::abs(slope) - variable.ridge * step / 2);
}

}  // namespace

Solver::Solver(KernelMatrix& matrix, std::span<Variable> variables, Crew& crew, Options options)
    : matrix_(matrix),
      variables_(variables),
      crew_(crew),
      options_(std::move(options)),
      block_size_(BlockSize(matrix, variables.size())),
      most_steps_(
          options_.most_steps.value_or(std::max<std::size_t>(50'000'000, 500 * variables.size()))),
      gradients_(matrix, variables, crew) {}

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
    // Without any gradients, a few give a rough level.
    const Crew::Shield shield(crew_);
    if (active_.size() == 0) Activate(gradients_.Afresh(gradients_.Sample(257), false));
    return Current(StopReason::kInterrupted);
  }
}

Solution Solver::Current(StopReason stop) const {
  return {stop,
          steps_,
          gap_,
          objective_,
          {active_.Level(0), active_.Level(1)},
          active_.bounds(0).ceiling};
}

StopReason Solver::Converge(double tolerance) {
  if (active_.size() == 0) {
    Checkpoint();
    if (options_.cold) Sketch(tolerance);
  }
  while (true) {
    const double margin = (tolerance - gap_) / 4;
    if (gradients_.error() <= margin ||
        (margin > 0 && !gradients_.in_double() && gradients_.SampledError() <= margin)) {
      return StopReason::kConverged;
    }
    const bool exhausted = steps_ >= most_steps_;
    const bool stalled = record_.idle >= kPatience;
    if (gap_ <= (exhausted || stalled ? 1 : kAim) * tolerance) {
      if (const std::optional<StopReason> verdict = JudgeRounding(tolerance)) return *verdict;
      SwitchToDouble();
    } else if (exhausted) {
      return StopReason::kStepLimit;
    } else if (stalled && gradients_.in_double()) {
      return StopReason::kStalled;
    } else if (!stalled && Descend(kAim * tolerance)) {
      Checkpoint();
    } else {
      SwitchToDouble();
    }
  }
}

// For a gap that is small enough, if only it is true. Gives no verdict if a checkpoint in double
// could tell more.
std::optional<StopReason> Solver::JudgeRounding(double tolerance) {
  if (gradients_.at_their_best()) {
    return kCaution * gradients_.error() <= tolerance ? StopReason::kConverged
                                                      : StopReason::kStalled;
  }
  if (gradients_.in_double()) return std::nullopt;
  // Rounding matters only to the gradients that are near their level.
  Activate(gradients_.Afresh(active_.Near(2 * gradients_.error()), true));
  if (gap_ > tolerance) return std::nullopt;
  return StopReason::kConverged;
}

// At first the worst violators are all alike, and each round updates every gradient for little
// gain. So it solves roughly for a few of the rows, and then for more. A cache is filled by whole
// rows, and would save nothing.
void Solver::Sketch(double tolerance) {
  if (matrix_.cached()) return;
  for (std::size_t every = 16; every > 1; every /= 2) {
    if (active_.rows().size() / every < 2 * block_size_ || gap_ <= tolerance) continue;
    active_.Thin(every);
    gap_ = active_.gap();
    const double goal = std::max(tolerance, kSketchGain * gap_);
    while (gap_ > goal && Round(goal) && !zigzags_) options_.on_round(gap_);
    Checkpoint();
  }
}

// Runs rounds until a checkpoint is due. Returns false if floats are no longer good enough.
bool Solver::Descend(double goal) {
  constexpr int kMostRounds = 1000;
  const std::vector<std::uint32_t> watched = active_.Near(kWatchedReach * gap_);
  const bool reviews = !matrix_.cached() && 2 * watched.size() < variables_.size();
  double start = gap_;
  for (int round = 0; round < kMostRounds && Round(goal); ++round) {
    options_.on_round(gap_);
    if (steps_ >= most_steps_) break;

    const double noise = matrix_.rounding().in_float * std::sqrt(squares_);
    if (gap_ > goal && !gradients_.in_double() && (zigzags_ || noise > kMostNoise * gap_)) {
      return false;
    }
    if (active_.size() < variables_.size() && gap_ <= std::max(goal, kCheckpointGain * start)) {
      if (!reviews) break;
      Activate(gradients_.Review(watched));
      start = gap_;
    }
    if (gap_ <= goal) break;
  }
  return true;
}

// Returns whether anything moved.
bool Solver::Round(double goal) {
  if (steps_ > 0) crew_.StopIfHalted();  // the first round is what makes a model
  std::vector<std::uint32_t> chosen = active_.Choose(block_size_, options_.shrinking);
  // A block that holds all that is left can go as far as its precision takes it.
  const double gain = chosen.size() == active_.size() ? 1e-4 : kRoundGain;
  const double gap = std::max(0.9 * goal, gain * gap_);
  std::vector<double> values(chosen.size());
  const std::size_t steps_before = steps_;
  if (gradients_.in_double()) {
    SolveBlock<double>(chosen, gap, values);
  } else {
    SolveBlock<float>(chosen, gap, values);
  }
  Apply(std::move(chosen), values);
  return steps_ > steps_before;
}

template <class T>
void Solver::SolveBlock(std::span<const std::uint32_t> chosen, double gap,
                        std::span<double> values) {
  const std::size_t size = chosen.size();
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

  // One more cache line in each row keeps a strip's lines from competing for the same cache sets.
  const std::size_t stride = RoundUp(block_size_, kernels::kStrip) + 64 / sizeof(T);
  auto& block = std::get<Aligned<T>>(blocks_);
  if (block.size() == 0) block = Aligned<T>(block_size_ * stride);
  {
    const Crew::Shield shield(crew_);
    matrix_.Block(rows, block.data(), stride, crew_);
  }
  for (std::size_t i = 0; i < size; ++i) {
    T& diagonal = block[i * stride + i];
    if (!std::isfinite(8 * diagonal)) FailOverflow();
    diagonal += static_cast<T>(variables_[active_[chosen[i]].variable].ridge);
  }
  const kernels::BoxedQuadratic<T> problem{block.data(), stride, gradient, lower, upper, split};
  const std::vector<double> start(values.begin(), values.end());
  const std::size_t most_steps = 10 * (size + 32);
  const std::size_t steps = kernels::Smo(problem, gap, most_steps, values);
  steps_ += steps;
  zigzags_ = steps == most_steps;
  if constexpr (std::is_same_v<T, double>) {
    const auto spent = static_cast<double>(steps * (size + 200));
    if (zigzags_) Polish(problem, start, gap, kPolishEffort * spent, values);
  }
}

// Gives the chosen variables their new values, and brings the gradients up to date.
void Solver::Apply(std::vector<std::uint32_t> chosen, std::span<const double> values) {
  Terms moves;
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    const Variable& variable = variables_[active_[chosen[i]].variable];
    moves.Add(variable.row, values[i] - variable.value);
  }
  Aligned<double> changes;
  bool halted = false;
  try {
    changes = Evaluate(moves, active_.rows());
  } catch (const Interrupted&) {  // the round still counts, and its own rows will give the level
    halted = true;
    const Crew::Shield shield(crew_);
    chosen = active_.KeepOnly(chosen);
    changes = gradients_.EvaluateAfresh(moves, active_.rows());
  }

  std::vector<double> steps(chosen.size());
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    ActiveSet::Member& member = active_[chosen[i]];
    Variable& variable = variables_[member.variable];
    squares_ += values[i] * values[i] - variable.value * variable.value;
    steps[i] = values[i] - std::exchange(variable.value, values[i]);
    *objective_ += steps[i] * member.gradient / 2;
    member.gradient += variable.ridge * steps[i];
    member.Follow(variable);
  }
  KeepFree(chosen);
  active_.Add(changes.data());
  // The mean of the gradients before and after gives the exact change of a quadratic.
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    *objective_ += steps[i] * active_[chosen[i]].gradient / 2;
  }
  if (std::isnan(active_.gap())) FailOverflow();
  if (halted) throw Interrupted();
  gap_ = active_.gap();
}

// Free variables stay for the next round, since they will go on moving. Newcomers go first.
void Solver::KeepFree(std::span<const std::uint32_t> chosen) {
  std::size_t places = block_size_ / 2;
  std::vector<std::uint32_t> veterans;
  for (const std::uint32_t position : chosen) {
    ActiveSet::Member& member = active_[position];
    const bool free = member.can_rise && member.can_fall;
    if (free && member.stays) veterans.push_back(position);
    member.stays = free && !member.stays && places > 0;
    places -= member.stays ? 1 : 0;
  }
  for (std::size_t i = 0; i < std::min(places, veterans.size()); ++i) {
    active_[veterans[i]].stays = true;
  }
}

void Solver::Checkpoint() {
  Activate(gradients_.Checkpoint());
  Solution now = Current(StopReason::kInterrupted);
  double objective = 0;
  double slack = 0;
  squares_ = 0;
  for (std::size_t i = 0; i < variables_.size(); ++i) {
    const Variable& variable = variables_[i];
    objective += variable.value * (active_[i].gradient + variable.linear) / 2;
    slack += Slack(variable, active_[i].gradient, now.levels[variable.group]);
    squares_ += variable.value * variable.value;
  }
  if (!std::isfinite(objective)) FailOverflow();
  now.objective = objective_ = objective;

  const bool better = objective < record_.objective || gap_ < record_.gap;
  record_ = {std::min(record_.objective, objective), std::min(record_.gap, gap_),
             better ? 0 : record_.idle + 1};
  const double primal = slack - objective;
  if (steps_ == 0 || (fallback_ && fallback_->primal <= primal)) return;
  fallback_ = {primal, now, std::vector<double>(variables_.size())};
  std::ranges::transform(variables_, fallback_->values.begin(), &Variable::value);
}

void Solver::SwitchToDouble() {
  if (!gradients_.in_double()) record_ = {};
  gradients_.UseDoubles();
  Checkpoint();
}

void Solver::Activate(ActiveSet set) {
  active_ = std::move(set);
  gap_ = active_.gap();
  if (std::isnan(gap_)) FailOverflow();
}

}  // namespace lamella::svm
