// Stochastic dual coordinate ascent (Shalev-Shwartz and Zhang, 2013), with momentum.
//
// Each step makes one row's dual coefficient optimal. That is quick only if the penalty is strong
// beside the loss. So a pull towards an anchor z joins it, pull |w - z|^2 / 2, and between passes
// the anchor moves to the weights or ahead of them (Lin, Mairal and Harchaoui, 2015). The same pull
// gives the L1 penalty the curvature that the steps need. With s = pull + 1 for L2, and pull for
// L1,
//
//     v = (pull z + sum(a x)) / s,    w = v for L2, and v shrunk by 1 / s for L1.
//
// A free intercept has no penalty, so all of its s is pull, and it is never shrunk.
//
// Convergence is judged on the problem as it was posed: by its best primal and dual values so far.

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/overloaded.h"
#include "base/random.h"
#include "linear/convex/units.h"

namespace lamella::linear {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// What the panels of a target share.
struct Cases {
  // All that a step needs to know of a row, in one cache line.
  struct alignas(64) Case {
    Row x;
    double cost;
    double square;  // |x|^2, with the constant input
    float target;
    std::uint32_t visits;  // in each pass: more for a row that is slow to settle
  };

  explicit Cases(const Convex& problem)
      : cases(Aligned<Case>::Uninitialized(problem.design.rows())), bias(problem.bias) {
    const Design& design = problem.design;
    double costs = 0;
    double used = 0;
    for (std::size_t row = 0; row < design.rows(); ++row) {
      const double square = SquaredLength(design[row]) + 1e-100;  // a step divides by it
      const double cost = problem.CostOf(row);
      cases[row] = {design[row], cost, square, problem.TargetOf(row)};
      load += cost * square;
      costs += cost;
      used += cost > 0 ? 1 : 0;
    }
    // The optimum of a free intercept does not depend on its input. This one lets it settle in a
    // few passes at any cost, and adds little to the length of a row.
    if (problem.free_intercept && costs > 0) bias = std::sqrt(std::max(used, load / 10) / costs);
    load = (load + costs * bias * bias) / std::max(used, 1.0);
    for (Case& row : cases) {
      row.square += bias * bias;
      if (row.cost > 0) {
        row.visits = static_cast<std::uint32_t>(std::fmax(row.cost * row.square / load, 1.0));
      }
    }
  }

  Aligned<Case> cases;
  double bias;      // the value of the constant input
  double load = 0;  // the mean of cost |x|^2
};

// Solves for a group of units (see units.h), which share the reading of the rows.
template <class Units>
class Panel {
 public:
  static constexpr std::size_t kProblems = Units::kProblems;
  using Lanes = Units::Lanes;
  using PerProblem = std::array<double, kProblems>;

  Panel(const Convex& problem, const Units& units, const Cases& rows, Head& head)
      : problem_(problem),
        units_(units),
        rows_(rows),
        head_(head),
        strength_(std::max(Units::kStrength * rows.load, problem.l1 ? 1e-100 : 1)),
        pull_(strength_ - (problem.l1 ? 0 : 1)),
        shrink_(problem.l1 ? 1 / strength_ : 0),
        duals_(rows.cases.size() * units.stride()),
        v_((problem.design.width() + 1) * units.stride()),
        free_(v_.size() - (problem.free_intercept ? units.stride() : 0)),
        anchor_(pull_ > 0 ? v_.size() : v_.size() - free_),
        last_(anchor_.size()) {
    for (std::uint32_t row = 0; row < rows.cases.size(); ++row) Activate(row);
    primal_.fill(kInfinity);
  }

  // `halted` is called with the gap.
  template <class Halted>
  Outcome Run(const Halted& halted) {
    StopReason stop = StopReason::kEpochs;
    int epoch = 0;
    double due = 2;  // the work until the next check, in passes over all the rows
    for (double done = 0; epoch < problem_.epochs && stop == StopReason::kEpochs;) {
      if (!Pass(epoch++, halted)) stop = StopReason::kInterrupted;
      done += 0.1 + static_cast<double>(active_.size()) / static_cast<double>(rows_.cases.size());
      if (done >= due || stop != StopReason::kEpochs || epoch == problem_.epochs) {
        Check();
        if (Gap() <= problem_.tolerance) stop = StopReason::kConverged;
        if (!std::isfinite(Primal())) stop = StopReason::kDiverged;
        due = done + std::clamp(done / 4, 2.0, 5.0);
      }
      if (stop == StopReason::kEpochs) MoveAnchor();
    }
    return {stop == StopReason::kEpochs ? StopReason::kStepLimit : stop, epoch, Primal(), Gap()};
  }

 private:
  // A stretch of v_ under one penalty. Loops take a copy, so that its fields stay in registers.
  struct Stretch {
    std::size_t size;
    double* v;
    double* anchor;  // null without a pull, like the next
    double* last;
    double pull;
    double shrink;

    [[nodiscard]] double Weight(std::size_t i) const { return Shrunk(v[i], shrink); }

    // The sum of a x for one weight.
    [[nodiscard]] double DualSum(std::size_t i, double strength) const {
      return strength * v[i] - (anchor != nullptr ? pull * anchor[i] : 0);
    }

    // Calls visit(i, problem) for each weight.
    template <class Visit>
    void ForEach(const Visit& visit) const {
      for (std::size_t i = 0; i < size; i += kProblems) {
        for (std::size_t k = 0; k < kProblems; ++k) visit(i + k, k);
      }
    }
  };

  Stretch Penalised() {
    const bool pulled = pull_ > 0;
    return {free_, v_.data(), pulled ? anchor_.data() : nullptr, pulled ? last_.data() : nullptr,
            pull_, shrink_};
  }

  // It is empty unless the intercepts are free.
  Stretch Free() {
    const std::size_t size = v_.size() - free_;
    return {size, v_.end() - size, anchor_.end() - size, last_.end() - size, strength_, 0};
  }

  [[nodiscard]] double* Biases() { return v_.end() - units_.stride(); }
  [[nodiscard]] double ShrinkOfBiases() const { return problem_.free_intercept ? 0 : shrink_; }
  [[nodiscard]] double* DualsOf(std::size_t row) { return &duals_[row * units_.stride()]; }

  void Activate(std::uint32_t row) {
    for (std::uint32_t i = 0; i < rows_.cases[row].visits; ++i) active_.push_back(row);
  }

  void Sum(const Row& x, Lanes& sums) {
    units_.Dot(x, v_.data(), shrink_, sums);
    const double* const biases = Biases();
    const double bias = rows_.bias;
    const double shrink = ShrinkOfBiases();
    for (std::size_t k = 0; k < units_.stride(); ++k) sums[k] += bias * Shrunk(biases[k], shrink);
  }

  // Adds a step of a row's dual coefficients to the weights. It overwrites the step.
  void Move(const Cases::Case& row, Lanes& step) {
    double* const biases = Biases();
    const double bias = rows_.bias;
    const double softness = 1 / strength_;
    PerProblem squares{};
    for (std::size_t k = 0; k < units_.size(); ++k) {
      const double move = step[k] *= softness;
      squares[k % kProblems] += move * move;
      biases[k] += bias * move;
    }
    if (squares == PerProblem{}) return;
    for (std::size_t k = 0; k < kProblems; ++k) noise_[k] += squares[k] * row.square;
    units_.Add(row.x, step, v_.data());
  }

  // Returns false if it was halted on the way.
  template <class Halted>
  bool Pass(int epoch, const Halted& halted) {
    Random(problem_.seed, Purpose::kShuffle, epoch).Shuffle(std::span(active_));
    const double softness = 1 / strength_;
    noise_ = {};
    Lanes lanes = units_.MakeLanes();  // a row's sums, and then the moves of its weights
    for (std::size_t i = 0; i < active_.size(); ++i) {
      if (i % 1024 == 1023 && halted(Gap())) return false;
      if (i + 16 < active_.size()) {
        __builtin_prefetch(&rows_.cases[active_[i + 16]]);
        __builtin_prefetch(DualsOf(active_[i + 16]));
        Prefetch(rows_.cases[active_[i + 6]].x);
      }
      const Cases::Case& row = rows_.cases[active_[i]];
      Sum(row.x, lanes);
      units_.Step(row.cost, row.target, row.square * softness, lanes, DualsOf(active_[i]));
      Move(row, lanes);
    }
    return !halted(Gap());
  }

  // The momentum grows as in FISTA, up to what suits the L2 penalty. It starts again if the last
  // jump of the anchor went against the way that the weights then took. Momentum would amplify the
  // noise of an unfinished pass, so the anchor waits until that is small beside its distance from
  // the weights. With a kink in the loss even that fails, and the anchor just follows them.
  void MoveAnchor() {
    PerProblem against{};
    PerProblem distance{};
    for (const Stretch part : {Penalised(), Free()}) {
      if (part.anchor == nullptr) continue;
      part.ForEach([&](std::size_t i, std::size_t k) {
        const double w = part.Weight(i);
        against[k] += (part.anchor[i] - w) * (w - part.last[i]);
        distance[k] += (part.anchor[i] - w) * (part.anchor[i] - w);
      });
    }
    const double root = problem_.l1 ? 0 : 1 / std::sqrt(strength_);
    std::array<bool, kProblems> waits{};
    PerProblem momentum{};
    for (std::size_t k = 0; k < kProblems && pull_ > 0 && units_.Smooth(); ++k) {
      waits[k] = 2 * noise_[k] > distance[k];
      if (!waits[k]) streak_[k] = against[k] > 0 ? 0 : streak_[k] + 1;
      momentum[k] = std::min(streak_[k] / (streak_[k] + 3), (1 - root) / (1 + root));
    }
    for (const Stretch part : {Penalised(), Free()}) {
      if (part.anchor == nullptr) continue;
      const double share = part.pull / strength_;
      part.ForEach([&](std::size_t i, std::size_t k) {
        if (waits[k]) return;
        const double w = part.Weight(i);
        const double anchor = w + momentum[k] * (w - part.last[i]);
        part.v[i] += share * (anchor - part.anchor[i]);
        part.anchor[i] = anchor;
        part.last[i] = w;
      });
    }
  }

  // Works out both objectives, keeps weights that are the best yet, and chooses the active rows.
  void Check() {
    PerProblem primal{};
    PerProblem dual{};
    PerProblem feasible;  // the L1 penalty's dual allows no sum(a x) beyond 1, so a is scaled down
    feasible.fill(1);
    const Stretch weights = Penalised();
    weights.ForEach([&](std::size_t i, std::size_t k) {
      const double w = weights.Weight(i);
      const double sum = weights.DualSum(i, strength_);
      primal[k] += problem_.l1 ? std::abs(w) : w * w / 2;
      dual[k] -= problem_.l1 ? 0 : sum * sum / 2;
      if (problem_.l1 && std::abs(sum) * feasible[k] > 1) feasible[k] = 1 / std::abs(sum);
    });
    const Stretch intercepts = Free();
    intercepts.ForEach([&](std::size_t i, std::size_t k) {
      dual[k] -= feasible[k] * ChargeForIntercept(rows_.bias * intercepts.v[i],
                                                  intercepts.DualSum(i, strength_) / rows_.bias);
    });

    active_.clear();
    Lanes sums = units_.MakeLanes();
    for (std::uint32_t i = 0; i < rows_.cases.size(); ++i) {
      const Cases::Case& row = rows_.cases[i];
      if (row.cost == 0) continue;
      Sum(row.x, sums);
      if (!units_.AddObjectives(row.cost, row.target, sums, DualsOf(i), feasible, primal, dual)) {
        Activate(i);
      }
    }
    std::array<bool, kProblems> better{};
    for (std::size_t k = 0; k < Problems(); ++k) {
      better[k] = primal[k] < primal_[k];
      primal_[k] = std::min(primal_[k], primal[k]);
      // A bound from near an earlier intercept need not hold near this one.
      dual_[k] = std::max(problem_.free_intercept ? 0 : dual_[k], dual[k]);
    }
    Keep(better);
  }

  void Keep(const std::array<bool, kProblems>& problems) {
    const std::size_t units = head_.biases.size();
    for (std::size_t input = 0; input < problem_.design.width(); ++input) {
      float* const weights = &head_.weights[input * units + units_.first()];
      for (std::size_t k = 0; k < units_.size(); ++k) {
        if (problems[k % kProblems]) {
          weights[k] = static_cast<float>(Shrunk(v_[input * units_.stride() + k], shrink_));
        }
      }
    }
    for (std::size_t k = 0; k < units_.size(); ++k) {
      if (problems[k % kProblems]) {
        head_.biases[units_.first() + k] = rows_.bias * Shrunk(Biases()[k], ShrinkOfBiases());
      }
    }
  }

  [[nodiscard]] std::size_t Problems() const { return std::min(kProblems, units_.size()); }

  [[nodiscard]] double Primal() const {
    return std::accumulate(primal_.begin(), primal_.begin() + Problems(), 0.0);
  }

  [[nodiscard]] double Gap() const {
    double widest = 0;
    for (std::size_t k = 0; k < Problems(); ++k) {
      if (primal_[k] > 0) widest = std::max(widest, 1 - dual_[k] / primal_[k]);
    }
    return widest;
  }

  const Convex& problem_;
  const Units units_;
  const Cases& rows_;
  Head& head_;
  const double strength_;
  const double pull_;
  const double shrink_;

  Aligned<double> duals_;   // rows x lanes
  Aligned<double> v_;       // inputs x lanes; the constant input comes last
  const std::size_t free_;  // the weights from here on have no penalty
  Aligned<double> anchor_;  // for all of v_, or without a pull for the free weights
  Aligned<double> last_;    // the weights when the anchor last moved
  PerProblem noise_{};      // the squared lengths of the steps of the last pass

  PerProblem streak_{};  // epochs since the momentum started
  std::vector<std::uint32_t> active_;
  PerProblem primal_;  // the best so far
  PerProblem dual_{};
};

// Units side by side share the reading of the rows, but a row can only rest for all of them.
std::size_t PanelsFor(const Convex& problem) {
  if (std::holds_alternative<Softmax>(problem.loss)) return 1;
  const InputShape& inputs = problem.examples.inputs.shape;
  const std::size_t units = UnitsFor(problem.classes());
  const bool together = std::holds_alternative<Logistic>(problem.loss)
                            ? units > 5
                            : units > 15 && inputs.sparse > inputs.numbers;
  return together ? RoundUp(units, kernels::kUnitsInLine) / kernels::kUnitsInLine : units;
}

}  // namespace

std::vector<Outcome> SolveByAscent(const Convex& problem, Head& head, ThreadPool& pool,
                                   FitMonitor& monitor) {
  const Cases rows(problem);
  std::vector<Outcome> outcomes(PanelsFor(problem));
  monitor.AddPlanned(outcomes.size());
  monitor.ForEach(pool, outcomes.size(), [&](std::size_t panel) {
    const auto halted = [&](double gap) {
      monitor.ReportGap(gap, std::log(gap) / std::log(problem.tolerance));
      return monitor.ShouldStop();
    };
    const auto run = [&](const auto& units) {
      return Panel(problem, units, rows, head).Run(halted);
    };
    const auto apart = [&]<class Loss>(const Loss& loss) {
      const IndexRange own = IndexRange::Even(head.biases.size(), panel, outcomes.size());
      if (own.size() == 1) return run(SeparateUnits<1, Loss>(problem, loss, own));
      return run(SeparateUnits<kernels::kUnitsInLine, Loss>(problem, loss, own));
    };
    const auto together = [&](const Softmax&) { return run(SoftmaxUnits(problem)); };
    outcomes[panel] = std::visit(Overloaded{apart, together}, problem.loss);
    monitor.AddFinished(1);
  });

  return outcomes;
}

}  // namespace lamella::linear
