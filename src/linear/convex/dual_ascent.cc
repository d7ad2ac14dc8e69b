// This solver is stochastic dual coordinate ascent (Shalev-Shwartz and Zhang, 2013), accelerated by
// Catalyst (Lin, Mairal and Harchaoui, 2015).
//
// Each step optimises one row's dual coefficient a. That converges quickly only if the penalty is
// strong relative to the loss. So a proximal term k |w - z|^2 / 2 is added, and between epochs its
// centre z moves to the weights, or beyond them with momentum. The same term gives an L1 penalty
// the curvature that the steps need. With the total strength s = k + 1 for L2, and s = k for L1,
//
//     v = (k z + sum(a x)) / s,    w = v for L2, and v soft-thresholded by 1 / s for L1.
//
// An unpenalised intercept has k = s, and is never thresholded. A weight with a monotone constraint
// is zero while its v has the wrong sign.
//
// Convergence is tested on the original problem, by its best primal and dual objectives so far.

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <type_traits>

#include "base/overloaded.h"
#include "base/random.h"
#include "linear/convex/unit_group.h"

namespace lamella::linear {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// The statistics of each row, which all the unit groups of a target share.
struct RowTable {
  // All that a step needs to know of a row, in one cache line.
  struct alignas(64) RowInfo {
    Row x;
    double cost;
    double square;  // |x|^2, with the constant feature
    float target;
    std::uint32_t visits;  // steps in each epoch: more for a row with a large cost |x|^2
  };

  explicit RowTable(const ConvexProblem& problem)
      : infos(Aligned<RowInfo>::Uninitialized(problem.design.rows())), bias(problem.bias) {
    const DesignMatrix& design = problem.design;
    double costs = 0;
    double used = 0;
    for (std::size_t row = 0; row < design.rows(); ++row) {
      const double square = SquaredNorm(design[row]) + 1e-100;  // never zero, as a divisor
      const double cost = problem.CostOf(row);
      infos[row] = {design[row], cost, square, problem.TargetOf(row)};
      mean_curvature += cost * square;
      costs += cost;
      used += cost > 0 ? 1 : 0;
    }
    // The optimum of an unpenalised intercept does not depend on the value of its constant feature.
    // This value lets it converge in a few epochs at any C, and adds little to a row's norm.
    if (problem.free_intercept && costs > 0) {
      bias = std::sqrt(std::max(used, mean_curvature / 10) / costs);
    }
    mean_curvature = (mean_curvature + costs * bias * bias) / std::max(used, 1.0);
    for (RowInfo& row : infos) {
      row.square += bias * bias;
      if (row.cost > 0) {
        row.visits =
            static_cast<std::uint32_t>(std::fmax(row.cost * row.square / mean_curvature, 1.0));
      }
    }
  }

  Aligned<RowInfo> infos;
  double bias;                // the value of the constant feature
  double mean_curvature = 0;  // the mean of cost |x|^2
};

// Solves for one group of units (see unit_group.h), which share each read of a row.
template <class Group>
class DualAscent {
 public:
  static constexpr std::size_t kProblems = Group::kProblems;
  using Lanes = Group::Lanes;
  using PerProblem = std::array<double, kProblems>;

  DualAscent(const ConvexProblem& problem, const Group& group, const RowTable& rows, Head& head)
      : problem_(problem),
        group_(group),
        rows_(rows),
        head_(head),
        strength_(std::max(Group::kStrength * rows.mean_curvature, problem.l1 ? 1e-100 : 1)),
        prox_weight_(strength_ - (problem.l1 ? 0 : 1)),
        threshold_(problem.l1 ? 1 / strength_ : 0),
        duals_(rows.infos.size() * group.stride()),
        v_((problem.design.width() + 1) * group.stride()),
        free_(v_.size() - (problem.free_intercept ? group.stride() : 0)),
        centre_(prox_weight_ > 0 ? v_.size() : v_.size() - free_),
        last_(centre_.size()) {
    for (std::uint32_t row = 0; row < rows.infos.size(); ++row) Activate(row);
    for (std::size_t input = 0; input < signs_.size(); ++input) {
      if (signs_[input] != 0) constrained_.push_back(input);
    }
    primal_.fill(kInfinity);
  }

  SolveResult Run() {
    StopReason stop = StopReason::kEpochs;
    int epoch = 0;
    double due = 2;  // the work at which the gap is next checked, in full epochs
    for (double done = 0; epoch < problem_.epochs && stop == StopReason::kEpochs;) {
      if (!Pass(epoch++)) stop = StopReason::kInterrupted;
      done += 0.1 + static_cast<double>(active_.size()) / static_cast<double>(rows_.infos.size());
      if (done >= due || stop != StopReason::kEpochs || epoch == problem_.epochs) {
        CheckGap();
        if (Gap() <= problem_.tolerance) stop = StopReason::kConverged;
        if (!std::isfinite(Primal())) stop = StopReason::kDiverged;
        due = done + std::clamp(done / 4, 2.0, 5.0);
      }
      if (stop == StopReason::kEpochs) MoveProximalCentre();
    }
    return {stop == StopReason::kEpochs ? StopReason::kStepLimit : stop, epoch, Primal(), Gap()};
  }

 private:
  // A part of v_ that has one penalty. Loops take a copy, so that its fields stay in registers.
  struct WeightBlock {
    std::size_t size;
    double* v;
    double* centre;  // this and `last` are null without a proximal term
    double* last;
    double prox_weight;
    double threshold;
    std::span<const std::int8_t> signs;  // of the first weights, or empty

    [[nodiscard]] double Allowed(std::size_t i, double value) const {
      return i < signs.size() ? WithSign(value, signs[i]) : value;
    }
    [[nodiscard]] double Weight(std::size_t i) const {
      return Allowed(i, SoftThreshold(v[i], threshold));
    }

    // Returns sum(a x) for one weight, or zero if its constraint holds that back.
    [[nodiscard]] double DualSum(std::size_t i, double strength) const {
      return Allowed(i, strength * v[i] - (centre != nullptr ? prox_weight * centre[i] : 0));
    }

    // Calls visit(i, problem) for each weight.
    template <class Visit>
    void ForEach(const Visit& visit) const {
      for (std::size_t i = 0; i < size; i += kProblems) {
        for (std::size_t k = 0; k < kProblems; ++k) visit(i + k, k);
      }
    }
  };

  WeightBlock Penalised() {
    if (prox_weight_ <= 0) {
      return {free_, v_.data(), nullptr, nullptr, prox_weight_, threshold_, signs_};
    }
    return {free_, v_.data(), centre_.data(), last_.data(), prox_weight_, threshold_, signs_};
  }

  // Returns the intercepts if they are unpenalised, and otherwise an empty block.
  WeightBlock Free() {
    const std::size_t size = v_.size() - free_;
    return {size, v_.end() - size, centre_.end() - size, last_.end() - size, strength_, 0};
  }

  [[nodiscard]] double* Biases() { return v_.end() - group_.stride(); }
  [[nodiscard]] double BiasThreshold() const { return problem_.free_intercept ? 0 : threshold_; }
  [[nodiscard]] double* DualsOf(std::size_t row) { return &duals_[row * group_.stride()]; }

  void Activate(std::uint32_t row) {
    for (std::uint32_t i = 0; i < rows_.infos[row].visits; ++i) active_.push_back(row);
  }

  void Score(const Row& x, Lanes& scores) {
    group_.Dot(x, v_.data(), threshold_, scores);
    const double* const biases = Biases();
    const double bias = rows_.bias;
    const double threshold = BiasThreshold();
    for (std::size_t k = 0; k < group_.stride(); ++k) {
      scores[k] += bias * SoftThreshold(biases[k], threshold);
    }
    for (const std::size_t input : constrained_) {
      if (signs_[input] * v_[input] < 0) {
        scores[0] -= x.dense[input] * SoftThreshold(v_[input], threshold_);
      }
    }
  }

  // Adds a step of a row's dual coefficients to the weights. It overwrites the step.
  void Move(const RowTable::RowInfo& row, Lanes& step) {
    double* const biases = Biases();
    const double bias = rows_.bias;
    const double inverse_strength = 1 / strength_;
    PerProblem squares{};
    for (std::size_t k = 0; k < group_.size(); ++k) {
      const double move = step[k] *= inverse_strength;
      squares[k % kProblems] += move * move;
      biases[k] += bias * move;
    }
    if (squares == PerProblem{}) return;
    for (std::size_t k = 0; k < kProblems; ++k) noise_[k] += squares[k] * row.square;
    group_.Add(row.x, step, v_.data());
  }

  // Runs one epoch over the active rows. Returns false if it was told to stop.
  bool Pass(int epoch) {
    Random(problem_.seed, Purpose::kShuffle, epoch).Shuffle(std::span(active_));
    const double inverse_strength = 1 / strength_;
    noise_ = {};
    Lanes lanes = group_.MakeLanes();  // a row's scores, and then its dual steps
    for (std::size_t i = 0; i < active_.size(); ++i) {
      if (i % 1024 == 1023 && problem_.ShouldStop(Gap())) return false;
      if (i + 16 < active_.size()) {
        __builtin_prefetch(&rows_.infos[active_[i + 16]]);
        __builtin_prefetch(DualsOf(active_[i + 16]));
        Prefetch(rows_.infos[active_[i + 6]].x);
      }
      const RowTable::RowInfo& row = rows_.infos[active_[i]];
      Score(row.x, lanes);
      group_.Step(row.cost, row.target, row.square * inverse_strength, lanes, DualsOf(active_[i]));
      Move(row, lanes);
    }
    return !problem_.ShouldStop(Gap());
  }

  // The momentum grows as in FISTA, up to the optimum for the L2 penalty. It restarts if the last
  // extrapolation went against the direction that the weights then took. Momentum would amplify the
  // noise of an unfinished subproblem, so the centre waits until that noise is small relative to
  // its distance from the weights. With a non-smooth loss even that fails, and there is no
  // momentum.
  void MoveProximalCentre() {
    PerProblem against{};
    PerProblem distance{};
    for (const WeightBlock part : {Penalised(), Free()}) {
      if (part.centre == nullptr) continue;
      part.ForEach([&](std::size_t i, std::size_t k) {
        const double w = part.Weight(i);
        against[k] += (part.centre[i] - w) * (w - part.last[i]);
        distance[k] += (part.centre[i] - w) * (part.centre[i] - w);
      });
    }
    const double root = problem_.l1 ? 0 : 1 / std::sqrt(strength_);
    std::array<bool, kProblems> waits{};
    PerProblem momentum{};
    for (std::size_t k = 0; k < kProblems && prox_weight_ > 0 && group_.Smooth(); ++k) {
      waits[k] = 2 * noise_[k] > distance[k];
      if (!waits[k]) streak_[k] = against[k] > 0 ? 0 : streak_[k] + 1;
      momentum[k] = std::min(streak_[k] / (streak_[k] + 3), (1 - root) / (1 + root));
    }
    for (const WeightBlock part : {Penalised(), Free()}) {
      if (part.centre == nullptr) continue;
      const double share = part.prox_weight / strength_;
      part.ForEach([&](std::size_t i, std::size_t k) {
        if (waits[k]) return;
        const double w = part.Weight(i);
        const double centre = w + momentum[k] * (w - part.last[i]);
        part.v[i] += share * (centre - part.centre[i]);
        part.centre[i] = centre;
        part.last[i] = w;
      });
    }
  }

  // Computes the primal and dual objectives, stores weights that are the best so far, and chooses
  // the active rows (shrinking).
  void CheckGap() {
    PerProblem primal{};
    PerProblem dual{};
    // The dual of the L1 penalty requires |sum(a x)| <= 1, so a is scaled down by these factors.
    PerProblem feasible;
    feasible.fill(1);
    const WeightBlock weights = Penalised();
    weights.ForEach([&](std::size_t i, std::size_t k) {
      const double w = weights.Weight(i);
      const double sum = weights.DualSum(i, strength_);
      primal[k] += problem_.l1 ? std::abs(w) : w * w / 2;
      dual[k] -= problem_.l1 ? 0 : sum * sum / 2;
      if (problem_.l1 && std::abs(sum) * feasible[k] > 1) feasible[k] = 1 / std::abs(sum);
    });
    const WeightBlock intercepts = Free();
    intercepts.ForEach([&](std::size_t i, std::size_t k) {
      dual[k] -= feasible[k] * InterceptCorrection(rows_.bias * intercepts.v[i],
                                                   intercepts.DualSum(i, strength_) / rows_.bias);
    });

    active_.clear();
    Lanes scores = group_.MakeLanes();
    for (std::uint32_t i = 0; i < rows_.infos.size(); ++i) {
      const RowTable::RowInfo& row = rows_.infos[i];
      if (row.cost == 0) continue;
      Score(row.x, scores);
      if (!group_.AddObjectives(row.cost, row.target, scores, DualsOf(i), feasible, primal, dual)) {
        Activate(i);
      }
    }
    std::array<bool, kProblems> better{};
    for (std::size_t k = 0; k < Problems(); ++k) {
      better[k] = primal[k] < primal_[k];
      primal_[k] = std::min(primal_[k], primal[k]);
      // A dual bound found near an earlier intercept need not hold near this one.
      dual_[k] = std::max(problem_.free_intercept ? 0 : dual_[k], dual[k]);
    }
    StoreWeights(better);
  }

  void StoreWeights(const std::array<bool, kProblems>& problems) {
    const std::size_t units = head_.biases.size();
    const WeightBlock block = Penalised();
    for (std::size_t input = 0; input < problem_.design.width(); ++input) {
      float* const weights = &head_.weights[input * units + group_.first()];
      for (std::size_t k = 0; k < group_.size(); ++k) {
        if (problems[k % kProblems]) {
          weights[k] = static_cast<float>(block.Weight(input * group_.stride() + k));
        }
      }
    }
    for (std::size_t k = 0; k < group_.size(); ++k) {
      if (problems[k % kProblems]) {
        head_.biases[group_.first() + k] = rows_.bias * SoftThreshold(Biases()[k], BiasThreshold());
      }
    }
  }

  [[nodiscard]] std::size_t Problems() const { return std::min(kProblems, group_.size()); }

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

  const ConvexProblem& problem_;
  const Group group_;
  const RowTable& rows_;
  Head& head_;
  const double strength_;
  const double prox_weight_;
  const double threshold_;
  const std::span<const std::int8_t> signs_ = problem_.examples.monotone;
  std::vector<std::size_t> constrained_;  // the features that have a sign

  Aligned<double> duals_;   // rows x lanes
  Aligned<double> v_;       // features x lanes; the constant feature comes last
  const std::size_t free_;  // the weights from here on have no penalty
  Aligned<double> centre_;  // for all of v_, or only for the intercepts if k = 0
  Aligned<double> last_;    // the weights when the centre last moved
  PerProblem noise_{};      // the sum of the squared steps of the last epoch

  PerProblem streak_{};  // epochs since the momentum started
  std::vector<std::uint32_t> active_;
  PerProblem primal_;  // the best so far
  PerProblem dual_{};
};

// Returns the number of unit groups. Units in a group share each read of a row, but shrinking can
// then skip a row only if it may do so for all of them.
std::size_t GroupsFor(const ConvexProblem& problem) {
  if (std::holds_alternative<Softmax>(problem.loss)) return 1;
  const InputShape& inputs = problem.examples.inputs.shape;
  const std::size_t units = UnitsFor(problem.output());
  const bool together = std::holds_alternative<Logistic>(problem.loss)
                            ? units > 5
                            : units > 15 && inputs.sparse > inputs.numbers;
  return together ? RoundUp(units, kernels::kUnitsInLine) / kernels::kUnitsInLine : units;
}

}  // namespace

std::vector<SolveResult> SolveByDualAscent(const ConvexProblem& problem, Head& head) {
  const RowTable rows(problem);
  std::vector<SolveResult> results(GroupsFor(problem));
  problem.monitor.AddPlanned(results.size());
  problem.monitor.ForEach(problem.pool, results.size(), [&](std::size_t index) {
    const auto run = [&](const auto& group) {
      return DualAscent(problem, group, rows, head).Run();
    };
    const auto one_vs_rest = [&]<class Loss>(const Loss& loss) {
      const IndexRange own = IndexRange::Even(head.biases.size(), index, results.size());
      if constexpr (!std::is_same_v<Loss, SmoothRegression>) {
        if (own.size() > 1) {
          return run(OneVsRestGroup<kernels::kUnitsInLine, Loss>(problem, loss, own));
        }
      }
      return run(OneVsRestGroup<1, Loss>(problem, loss, own));
    };
    const auto together = [&](const Softmax&) { return run(SoftmaxGroup(problem)); };
    results[index] = std::visit(Overloaded{one_vs_rest, together}, problem.loss);
    problem.monitor.AddFinished(1);
  });
  return results;
}

}  // namespace lamella::linear
