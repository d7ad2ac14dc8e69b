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
// Convergence is judged on the problem as it was posed: by its best primal and dual values so far.

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/random.h"
#include "linear/convex.h"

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

  explicit Cases(const Convex& problem) : cases(Aligned<Case>::Unset(problem.design.rows())) {
    const Design& design = problem.design;
    double used = 0;
    for (std::size_t row = 0; row < design.rows(); ++row) {
      double square = problem.bias * problem.bias + 1e-100;  // so that a step can divide by it
      ForEachInput(design[row],
                   [&](std::size_t /*input*/, double value) { square += value * value; });
      const double cost = problem.CostOf(row);
      cases[row] = {design[row], cost, square, problem.TargetOf(row)};
      load += cost * square;
      used += cost > 0 ? 1 : 0;
    }
    load /= std::max(used, 1.0);
    for (Case& row : cases) {
      if (row.cost > 0) {
        row.visits = static_cast<std::uint32_t>(std::fmax(row.cost * row.square / load, 1.0));
      }
    }
  }

  Aligned<Case> cases;
  double load = 0;  // the mean of cost |x|^2
};

// Solves for some units side by side, which share the reading of the rows.
template <std::size_t kUnits, class Loss>
class Panel {
 public:
  using Lanes = std::array<double, kUnits>;

  Panel(const Convex& problem, const Loss& loss, const Cases& rows, Share units, Head& head)
      : problem_(problem),
        loss_(loss),
        rows_(rows),
        head_(head),
        first_(units.begin),
        count_(units.size()),
        ops_(kernels::RowOps<kUnits>::ForThisCpu(problem.l1)),
        strength_(std::max(Loss::kStrength * rows.load, problem.l1 ? 1e-100 : 1)),
        pull_(strength_ - (problem.l1 ? 0 : 1)),
        shrink_(problem.l1 ? 1 / strength_ : 0),
        duals_(rows.cases.size()),
        v_((problem.design.width() + 1) * kUnits),
        anchor_(pull_ > 0 ? v_.size() : 0),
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
      if (pull_ > 0 && stop == StopReason::kEpochs) MoveAnchor();
    }
    return {stop == StopReason::kEpochs ? StopReason::kStepLimit : stop, epoch, Primal(), Gap()};
  }

 private:
  [[nodiscard]] double* Bias() { return v_.end() - kUnits; }

  void Activate(std::uint32_t row) {
    for (std::uint32_t i = 0; i < rows_.cases[row].visits; ++i) active_.push_back(row);
  }

  [[nodiscard]] double WantedOf(const Cases::Case& row, std::size_t lane) const {
    return Wanted(head_.classes, first_ + lane, row.target);
  }

  Lanes Sums(const Row& x) {
    Lanes sums;
    ops_.dot(x, v_.data(), shrink_, sums.data());
    for (std::size_t k = 0; k < kUnits; ++k) sums[k] += problem_.bias * Shrunk(Bias()[k], shrink_);
    return sums;
  }

  // Returns false if it was halted on the way.
  template <class Halted>
  bool Pass(int epoch, const Halted& halted) {
    Random(problem_.seed, Purpose::kShuffle, epoch).Shuffle(std::span(active_));
    const double softness = 1 / strength_;
    noise_ = {};
    for (std::size_t i = 0; i < active_.size(); ++i) {
      if (i % 1024 == 1023 && halted(Gap())) return false;
      if (i + 16 < active_.size()) {
        __builtin_prefetch(&rows_.cases[active_[i + 16]]);
        __builtin_prefetch(&duals_[active_[i + 16]]);
        Prefetch(rows_.cases[active_[i + 6]].x);
      }
      const Cases::Case& row = rows_.cases[active_[i]];
      const Lanes sums = Sums(row.x);
      Lanes moves{};
      bool moved = false;
      for (std::size_t k = 0; k < count_; ++k) {
        double& dual = duals_[active_[i]][k];
        const double next =
            loss_.Step(row.cost, WantedOf(row, k), sums[k], row.square * softness, dual);
        moved |= next != dual;
        moves[k] = (next - dual) * softness;
        noise_[k] += moves[k] * moves[k] * row.square;
        Bias()[k] += problem_.bias * moves[k];
        dual = next;
      }
      if (moved) ops_.add(row.x, moves.data(), v_.data());
    }
    return !halted(Gap());
  }

  // The momentum grows as in FISTA, up to what suits the L2 penalty. It starts again if the last
  // jump of the anchor went against the way that the weights then took. Momentum would amplify the
  // noise of an unfinished pass, so the anchor waits until that is small beside its distance from
  // the weights. With a kink in the loss even that fails, and the anchor just follows them.
  void MoveAnchor() {
    Lanes against{};
    Lanes distance{};
    for (std::size_t i = 0; i < v_.size(); i += kUnits) {
      for (std::size_t k = 0; k < kUnits; ++k) {
        const double w = Shrunk(v_[i + k], shrink_);
        against[k] += (anchor_[i + k] - w) * (w - last_[i + k]);
        distance[k] += (anchor_[i + k] - w) * (anchor_[i + k] - w);
      }
    }
    const double root = problem_.l1 ? 0 : 1 / std::sqrt(strength_);
    std::array<bool, kUnits> waits{};
    Lanes momentum{};
    for (std::size_t k = 0; k < kUnits && loss_.Smooth(); ++k) {
      waits[k] = 2 * noise_[k] > distance[k];
      if (!waits[k]) streak_[k] = against[k] > 0 ? 0 : streak_[k] + 1;
      momentum[k] = std::min(streak_[k] / (streak_[k] + 3), (1 - root) / (1 + root));
    }
    const double share = pull_ / strength_;
    for (std::size_t i = 0; i < v_.size(); i += kUnits) {
      for (std::size_t k = 0; k < kUnits; ++k) {
        if (waits[k]) continue;
        const double w = Shrunk(v_[i + k], shrink_);
        const double anchor = w + momentum[k] * (w - last_[i + k]);
        v_[i + k] += share * (anchor - anchor_[i + k]);
        anchor_[i + k] = anchor;
        last_[i + k] = w;
      }
    }
  }

  // Works out both objectives, keeps weights that are the best yet, and chooses the active rows.
  void Check() {
    Lanes primal{};
    Lanes dual{};
    Lanes feasible;  // the L1 penalty's dual allows no sum(a x) beyond 1, so a is scaled down
    feasible.fill(1);
    for (std::size_t i = 0; i < v_.size(); i += kUnits) {
      for (std::size_t k = 0; k < kUnits; ++k) {
        const double w = Shrunk(v_[i + k], shrink_);
        const double sum = strength_ * v_[i + k] - (pull_ > 0 ? pull_ * anchor_[i + k] : 0);
        primal[k] += problem_.l1 ? std::abs(w) : w * w / 2;
        dual[k] -= problem_.l1 ? 0 : sum * sum / 2;
        if (problem_.l1 && std::abs(sum) * feasible[k] > 1) feasible[k] = 1 / std::abs(sum);
      }
    }
    active_.clear();

    for (std::uint32_t i = 0; i < rows_.cases.size(); ++i) {
      const Cases::Case& row = rows_.cases[i];
      if (row.cost == 0) continue;
      const Lanes sums = Sums(row.x);
      bool rests = true;
      for (std::size_t k = 0; k < count_; ++k) {
        const double y = WantedOf(row, k);
        primal[k] += loss_.Primal(row.cost, y, sums[k]);
        dual[k] += loss_.Dual(row.cost, y, feasible[k] * duals_[i][k]);
        rests &= loss_.Rests(row.cost, y, sums[k], duals_[i][k]);
      }
      if (!rests) Activate(i);
    }
    std::array<bool, kUnits> better{};
    for (std::size_t k = 0; k < count_; ++k) {
      better[k] = primal[k] < primal_[k];
      primal_[k] = std::min(primal_[k], primal[k]);
      dual_[k] = std::max(dual_[k], dual[k]);
    }
    Keep(better);
  }

  void Keep(const std::array<bool, kUnits>& lanes) {
    const std::size_t units = head_.biases.size();
    for (std::size_t input = 0; input < problem_.design.width(); ++input) {
      for (std::size_t k = 0; k < count_; ++k) {
        if (lanes[k]) {
          head_.weights[input * units + first_ + k] =
              static_cast<float>(Shrunk(v_[input * kUnits + k], shrink_));
        }
      }
    }
    for (std::size_t k = 0; k < count_; ++k) {
      if (lanes[k]) head_.biases[first_ + k] = problem_.bias * Shrunk(Bias()[k], shrink_);
    }
  }

  [[nodiscard]] double Primal() const {
    return std::accumulate(primal_.begin(), primal_.begin() + count_, 0.0);
  }

  [[nodiscard]] double Gap() const {
    double widest = 0;
    for (std::size_t k = 0; k < count_; ++k) {
      if (primal_[k] > 0) widest = std::max(widest, 1 - dual_[k] / primal_[k]);
    }
    return widest;
  }

  const Convex& problem_;
  const Loss loss_;
  const Cases& rows_;
  Head& head_;
  const std::size_t first_;
  const std::size_t count_;
  const kernels::RowOps<kUnits> ops_;
  const double strength_;
  const double pull_;
  const double shrink_;

  Aligned<Lanes> duals_;
  Aligned<double> v_;  // the constant input's come last
  Aligned<double> anchor_;
  Aligned<double> last_;  // the weights when the anchor last moved
  Lanes noise_{};         // the squared lengths of the steps of the last pass

  Lanes streak_{};  // epochs since the momentum started
  std::vector<std::uint32_t> active_;
  Lanes primal_;  // the best so far
  Lanes dual_{};
};

// Units side by side share the reading of the rows, but a row can only rest for all of them.
std::size_t PanelsFor(const Convex& problem) {
  const InputShape& inputs = problem.examples.inputs.shape;
  const std::size_t units = UnitsFor(problem.classes());
  const bool together = std::holds_alternative<Logistic>(problem.loss)
                            ? units > 5
                            : units > 15 && inputs.sparse > inputs.numbers;
  return together ? RoundUp(units, kernels::kUnitsInLine) / kernels::kUnitsInLine : units;
}

}  // namespace

std::vector<Outcome> SolveByAscent(const Convex& problem, Head& head, Team& team, Watch& watch) {
  const Cases rows(problem);
  std::vector<Outcome> outcomes(PanelsFor(problem));
  watch.Plan(outcomes.size());
  watch.ShareOut(team, outcomes.size(), [&](std::size_t panel, bool on_caller) {
    const auto halted = [&](double gap) {
      if (!on_caller) return watch.halted();
      watch.Note(gap, std::log(gap) / std::log(problem.tolerance));
      return watch.Poll();
    };
    const auto run = [&]<class Loss>(const Loss& loss) {
      const Share own = Share::Even(head.biases.size(), panel, outcomes.size());
      if (own.size() == 1) return Panel<1, Loss>(problem, loss, rows, own, head).Run(halted);
      return Panel<kernels::kUnitsInLine, Loss>(problem, loss, rows, own, head).Run(halted);
    };
    outcomes[panel] = std::visit(run, problem.loss);
    watch.Finish(1);
  });

  return outcomes;
}

}  // namespace lamella::linear
