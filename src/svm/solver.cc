#include "svm/solver.h"

#include <algorithm>
#include <cmath>
#include <type_traits>
#include <utility>

#include "kernels/smo.h"
#include "svm/polish.h"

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

constexpr std::size_t kSampleRows = 64;

std::size_t BlockSize(const KernelMatrix& matrix, std::size_t variables) {
  if (variables <= 512) return variables;
  if (matrix.cached()) return 128;
  return variables < 4096 ? 256 : 512;
}

// `sum` is Kb at the variable's row.
ActiveSet::Member MemberFor(const Variable& variable, std::size_t index, double sum) {
  ActiveSet::Member member{.gradient = sum + variable.ridge * variable.value + variable.linear,
                           .variable = static_cast<std::uint32_t>(index),
                           .row = variable.row,
                           .group = static_cast<std::uint8_t>(variable.group)};
  member.Follow(variable);
  return member;
}

}  // namespace

Solver::Solver(KernelMatrix& matrix, std::span<Variable> variables, Crew& crew, Options options)
    : matrix_(matrix),
      variables_(variables),
      crew_(crew),
      options_(std::move(options)),
      block_size_(BlockSize(matrix, variables.size())),
      most_steps_(std::max<std::size_t>(50'000'000, 500 * variables.size())),
      in_double_(!matrix.rounding().allows_float),
      checked_values_(variables.size()),
      checked_sums_(variables.size()) {
  constexpr double kLargeForFloat = 1e12;
  for (const Variable& variable : variables) {
    if (rows_.empty() || rows_.back() != variable.row) rows_.push_back(variable.row);
    const double reach = std::isinf(variable.upper - variable.lower)
                             ? 1 / variable.ridge
                             : variable.upper - variable.lower;
    in_double_ |= std::max({std::abs(variable.linear), variable.ridge, reach}) > kLargeForFloat;
  }
}

Solution Solver::Solve(double tolerance) {
  StopReason stop = StopReason::kInterrupted;
  try {
    stop = Converge(tolerance);
  } catch (const Interrupted&) {
    if (active_.size() == 0) ActivateSample();
  }
  return {stop,
          steps_,
          gap_,
          objective_,
          {active_.Level(0), active_.Level(1)},
          active_.bounds(0).ceiling};
}

StopReason Solver::Converge(double tolerance) {
  if (active_.size() == 0) {
    Checkpoint(true);
    Sketch(tolerance);
  }
  while (true) {
    if (gap_ <= tolerance && IsPreciseTo((tolerance - gap_) / 4)) return StopReason::kConverged;
    const bool exhausted = steps_ >= most_steps_;
    const bool stalled = record_.idle >= kPatience;
    if (gap_ <= kAim * tolerance || (gap_ <= tolerance && (exhausted || stalled))) {
      // Only rounding is in doubt.
      if (!in_double_ && ConfirmInDouble(tolerance)) return StopReason::kConverged;
      SwitchToDouble();
    } else if (exhausted) {
      return StopReason::kStepLimit;
    } else if (stalled) {
      if (in_double_) return StopReason::kStalled;
      SwitchToDouble();
    } else if (Descend(kAim * tolerance)) {
      Checkpoint(false);
    } else {
      SwitchToDouble();
    }
  }
}

// At first the worst violators are all alike, and each round updates every gradient for little
// gain. So it solves roughly for a few of the rows, and then for more. A cache is filled by whole
// rows, and would save nothing.
void Solver::Sketch(double tolerance) {
  if (matrix_.cached()) return;
  for (std::size_t every = 16; every > 1; every /= 2) {
    if (rows_.size() / every < 2 * block_size_ || gap_ <= tolerance) continue;
    active_.Thin(every);
    gap_ = active_.gap();
    const double goal = std::max(tolerance, kSketchGain * gap_);
    while (gap_ > goal && Round(goal) && !zigzags_) options_.on_round(gap_);
    Checkpoint(false);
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
    // The errors of the kernel values add up at random.
    const double noise = matrix_.rounding().in_float * std::sqrt(squares_);
    if (gap_ > goal && !in_double_ && (zigzags_ || noise > kMostNoise * gap_)) return false;
    if (active_.size() < variables_.size() && gap_ <= std::max(goal, kCheckpointGain * start)) {
      if (!reviews) break;
      Review(watched);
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
  if (in_double_) {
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
    changes = EvaluateAfresh(moves, active_.rows());
  }

  // Free variables stay for the next round, since they will go on moving; newcomers go first.
  std::size_t places = block_size_ / 2;
  std::vector<double> steps(chosen.size());
  std::vector<std::uint32_t> veterans;
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    ActiveSet::Member& member = active_[chosen[i]];
    Variable& variable = variables_[member.variable];
    squares_ += values[i] * values[i] - variable.value * variable.value;
    steps[i] = values[i] - std::exchange(variable.value, values[i]);
    *objective_ += steps[i] * member.gradient / 2;
    member.gradient += variable.ridge * steps[i];
    member.Follow(variable);
    const bool free = member.can_rise && member.can_fall;
    if (free && member.stays) veterans.push_back(chosen[i]);
    member.stays = free && !member.stays && places > 0;
    places -= member.stays ? 1 : 0;
  }
  for (std::size_t i = 0; i < std::min(places, veterans.size()); ++i)
    active_[veterans[i]].stays = true;

  active_.Add(changes.data());
  // The mean of the gradients before and after gives the exact change of a quadratic.
  for (std::size_t i = 0; i < chosen.size(); ++i)
    *objective_ += steps[i] * active_[chosen[i]].gradient / 2;
  if (std::isnan(active_.gap())) FailOverflow();
  if (halted) throw Interrupted();
  gap_ = active_.gap();
}

// Computes every gradient again, in one product from the last checkpoint or from zero.
void Solver::Checkpoint(bool from_scratch) {
  Terms terms = Coefficients();
  squares_ = terms.Length() * terms.Length();
  Terms changes = Changes();
  from_scratch |= changes.size() >= terms.size();
  if (!from_scratch) terms = std::move(changes);
  const Aligned<double> sums = Evaluate(terms, rows_);

  from_scratch_ = from_scratch;
  checked_length_ = std::hypot(from_scratch ? 0 : checked_length_, terms.Length());
  std::vector<ActiveSet::Member> members(variables_.size());
  objective_ = 0;
  for (std::size_t i = 0, at = 0; i < variables_.size(); ++i) {
    const Variable& variable = variables_[i];
    at += variable.row == rows_[at] ? 0 : 1;
    checked_sums_[i] = (from_scratch ? 0 : checked_sums_[i]) + sums[at];
    checked_values_[i] = variable.value;
    members[i] = MemberFor(variable, i, checked_sums_[i]);
    *objective_ += variable.value * (members[i].gradient + variable.linear) / 2;
  }
  active_.Reset(std::move(members));
  gap_ = active_.gap();
  if (std::isnan(gap_) || !std::isfinite(*objective_)) FailOverflow();
  const bool better = *objective_ < record_.objective || gap_ < record_.gap;
  record_ = {std::min(record_.objective, *objective_), std::min(record_.gap, gap_),
             better ? 0 : record_.idle + 1};
}

// The same for just the watched variables, which include all that have moved.
void Solver::Review(std::span<const std::uint32_t> watched) {
  ActiveSet set = SetOf(watched, checked_sums_);
  const Aligned<double> changes = Evaluate(Changes(), set.rows());
  Activate(std::move(set), changes);
}

void Solver::SwitchToDouble() {
  if (!in_double_) record_ = {};
  in_double_ = true;
  Checkpoint(true);
}

// Whether the gradients of the last checkpoint are as good as can be had, or within `error`. The
// estimate for floats is cautious, so if it fails, some rows are worked out in double to see.
bool Solver::IsPreciseTo(double error) {
  const Rounding& rounding = matrix_.rounding();
  if (in_double_) return from_scratch_ || rounding.in_double * checked_length_ <= error;
  if (rounding.in_float * checked_length_ <= error) return true;
  std::vector<std::uint32_t> sample(std::min(kSampleRows, variables_.size()));
  const auto place = [&](std::size_t i) { return i * variables_.size() / sample.size(); };
  for (std::size_t i = 0; i < sample.size(); ++i) sample[i] = variables_[place(i)].row;
  const Aligned<double> exact = matrix_.EvaluateAfresh<double>(Coefficients(), sample, crew_);
  double worst = 0;
  for (std::size_t i = 0; i < sample.size(); ++i)
    worst = std::max(worst, std::abs(exact[i] - checked_sums_[place(i)]));
  return worst <= error;
}

// Works out in double the gradients that are near enough to their level for rounding to matter.
bool Solver::ConfirmInDouble(double tolerance) {
  ActiveSet set = SetOf(active_.Near(2 * matrix_.rounding().in_float * checked_length_));
  const Aligned<double> sums = matrix_.EvaluateAfresh<double>(Coefficients(), set.rows(), crew_);
  Activate(std::move(set), sums);
  return gap_ <= tolerance;
}

// For a run that was halted before it had any gradients: a few give a rough level.
void Solver::ActivateSample() {
  const Crew::Shield shield(crew_);
  std::vector<std::uint32_t> sample(std::min(4 * kSampleRows + 1, variables_.size()));
  for (std::size_t i = 0; i < sample.size(); ++i) sample[i] = i * variables_.size() / sample.size();
  ActiveSet set = SetOf(sample);
  const Aligned<double> sums = EvaluateAfresh(Coefficients(), set.rows());
  Activate(std::move(set), sums);
}

// `sums` has what the gradients of the set still lack, for each of its rows.
void Solver::Activate(ActiveSet set, const Aligned<double>& sums) {
  active_ = std::move(set);
  active_.Add(sums.data());
  gap_ = active_.gap();
  if (std::isnan(gap_)) FailOverflow();
}

Aligned<double> Solver::Evaluate(const Terms& terms, RowList rows) {
  return in_double_ ? matrix_.Evaluate<double>(terms, rows, crew_)
                    : matrix_.Evaluate<float>(terms, rows, crew_);
}

Aligned<double> Solver::EvaluateAfresh(const Terms& terms, RowList rows) {
  return in_double_ ? matrix_.EvaluateAfresh<double>(terms, rows, crew_)
                    : matrix_.EvaluateAfresh<float>(terms, rows, crew_);
}

Terms Solver::Coefficients() const {
  Terms terms;
  for (const Variable& variable : variables_) terms.Add(variable.row, variable.value);
  return terms;
}

// Since the last checkpoint.
Terms Solver::Changes() const {
  Terms changes;
  for (std::size_t i = 0; i < variables_.size(); ++i) {
    changes.Add(variables_[i].row, variables_[i].value - checked_values_[i]);
  }
  return changes;
}

// `sums` stands for Kb at each variable, or is empty for zeros.
ActiveSet Solver::SetOf(std::span<const std::uint32_t> chosen, std::span<const double> sums) const {
  std::vector<ActiveSet::Member> members;
  members.reserve(chosen.size());
  for (const std::uint32_t i : chosen)
    members.push_back(MemberFor(variables_[i], i, sums.empty() ? 0 : sums[i]));
  ActiveSet set;
  set.Reset(std::move(members));
  return set;
}

}  // namespace lamella::svm
