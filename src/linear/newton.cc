// Newton's method, for a smooth loss under the L2 penalty, with few enough inputs to hold a unit's
// Hessian. Neither the cost nor the scale of the inputs slows it, and threads can share its passes.
//
// A softmax couples its units, and their whole Hessian would grow with the square of their number.
// So each unit's own block is kept, and L-BFGS (Nocedal, 1980) learns the coupling from the steps.
//
// The dual point that goes with w has a gap of |gradient|^2 / 2 over the penalised weights.

#include <Eigen/Cholesky>
#include <algorithm>
#include <bit>
#include <cmath>
#include <deque>
#include <optional>
#include <utility>

#include "base/overloaded.h"
#include "linear/units.h"

namespace lamella::linear {
namespace {

using Matrix = Eigen::MatrixXd;

// Of a step, or of the gradient: lanes x inputs. The constant input comes last.
using Weights = Eigen::MatrixXd;

double Inner(const Weights& a, const Weights& b) { return a.cwiseProduct(b).sum(); }

// The objective of some rows, and its gradient.
struct Expansion {
  double value = 0;
  Weights gradient;
};

// The latest steps, and how each changed the gradient.
class StepHistory {
 public:
  void Add(Weights step, Weights change) {
    constexpr std::size_t kMost = 20;
    const double curvature = Inner(step, change);
    if (curvature <= 0) return;
    if (pairs_.size() == kMost) pairs_.pop_front();
    pairs_.push_back({std::move(step), std::move(change), curvature});
  }

  // The inverse Hessian times `vector`, by the two-loop recursion around an approximate inverse.
  template <class Inverse>
  [[nodiscard]] Weights Solve(Weights vector, const Inverse& inverse) const {
    std::vector<double> shares(pairs_.size());
    for (std::size_t i = pairs_.size(); i-- > 0;) {
      shares[i] = Inner(pairs_[i].step, vector) / pairs_[i].curvature;
      vector -= shares[i] * pairs_[i].change;
    }
    vector = inverse(vector);
    for (std::size_t i = 0; const auto& [step, change, curvature] : pairs_) {
      vector += (shares[i++] - Inner(change, vector) / curvature) * step;
    }
    return vector;
  }

 private:
  struct Pair {
    Weights step;
    Weights change;
    double curvature;
  };

  std::deque<Pair> pairs_;
};

template <class Units>
class Newton {
 public:
  Newton(const Convex& problem, const Units& units, Team& team, Watch& watch)
      : problem_(problem),
        units_(units),
        team_(team),
        watch_(watch),
        size_(static_cast<Eigen::Index>(problem.design.width()) + 1),
        penalised_(problem.free_intercept ? size_ - 1 : size_),
        bias_(problem.free_intercept ? 1 : problem.bias),
        curvatures_(problem.design.rows() * units.size()) {
    // The blocks do not depend on the threads, and so neither do the sums.
    const std::size_t blocks = problem.design.rows() / (2048 + size_ * size_ / 4);
    blocks_.resize(std::bit_floor(std::clamp<std::size_t>(blocks, 1, 64)));
    for (Block& block : blocks_) block.hessians.assign(units.size(), Matrix::Zero(size_, size_));
  }

  Outcome Run(Head& head) {
    Weights w = Zeros();
    Expansion here = ExpandAt(w);
    if (watch_.halted()) return {StopReason::kInterrupted, 0, ValueAtZero(), 1};
    Outcome outcome{StopReason::kStepLimit, 1, here.value, 1};
    Weights direction;
    for (double step = 0; std::isfinite(here.value); ++outcome.epochs) {
      outcome.gap = Gap(here);
      if (const auto stop = ReasonToStop(outcome, step)) {
        outcome.stop = *stop;
        break;
      }
      if (step == 0) {
        direction = -Direction(here.gradient);
        step = 1;
      }
      Expansion there = ExpandAt(w + step * direction);
      if (watch_.halted()) continue;
      // Near the optimum, rounding hides a fall of the value before it hides one of the gradient.
      const double slope = step * Inner(here.gradient, direction);
      const double rise = there.value - here.value;
      if (rise < 1e-4 * std::min(slope, 0.0) ||
          (rise < 1e-12 * here.value && there.gradient.norm() < here.gradient.norm())) {
        if (Coupled()) history_.Add(step * direction, there.gradient - here.gradient);
        w += std::exchange(step, 0) * direction;
        here = std::move(there);
      } else {  // to the lowest point of a parabola
        step *= std::fmin(std::fmax(slope / (slope - rise) / 2, 0.1), 0.5);
      }
    }
    Write(w, head);
    outcome.primal = here.value;
    return outcome;
  }

 private:
  // The sums over one stretch of the rows.
  struct Block {
    Expansion expansion;
    std::vector<Matrix> hessians;  // the upper triangle for each unit
  };

  [[nodiscard]] bool Coupled() const { return units_.size() > 1; }
  [[nodiscard]] Weights Zeros() const { return Weights::Zero(units_.stride(), size_); }

  // A free intercept's part is what ChargeForIntercept adds.
  [[nodiscard]] double Gap(const Expansion& here) const {
    const double gap = here.gradient.leftCols(penalised_).squaredNorm() / 2 +
                       here.gradient.rightCols(size_ - penalised_).cwiseAbs().sum();
    return here.value > 0 ? std::min(gap / here.value, 1.0) : 0;
  }

  std::optional<StopReason> ReasonToStop(const Outcome& outcome, double step) {
    watch_.Note(outcome.gap, std::log(outcome.gap) / std::log(problem_.tolerance));
    if (watch_.Poll()) return StopReason::kInterrupted;
    if (outcome.gap <= problem_.tolerance) return StopReason::kConverged;
    if (step > 0 && step < 1e-15) return StopReason::kStalled;
    if (outcome.epochs >= problem_.epochs) return StopReason::kStepLimit;
    return std::nullopt;
  }

  // The inverse Hessian times the gradient.
  Weights Direction(const Weights& gradient) {
    return history_.Solve(gradient, [&](Weights vector) {
      const std::size_t members = std::min(team_.size(), units_.size());
      team_.Run(members, [&](std::size_t member) {
        const Share own = Share::Even(units_.size(), member, members);
        for (std::size_t k = own.begin; k < own.end; ++k) {
          const Eigen::VectorXd row = vector.row(k);
          vector.row(k) = HessianOf(k).template selfadjointView<Eigen::Upper>().ldlt().solve(row);
        }
      });
      // A softmax does not feel what all units share, and the penalty is least without it.
      auto used = vector.topRows(units_.size());
      if (Coupled()) used.rowwise() -= used.colwise().mean().eval();
      return vector;
    });
  }

  [[nodiscard]] Matrix HessianOf(std::size_t unit) const {
    Matrix hessian = Matrix::Zero(size_, size_);
    hessian.diagonal().head(penalised_).setOnes();
    for (const Block& block : blocks_) hessian += block.hessians[unit];
    return hessian;
  }

  void Write(const Weights& w, Head& head) const {
    for (std::size_t k = 0; k < units_.size(); ++k) {
      const std::size_t unit = units_.first() + k;
      for (Eigen::Index input = 0; input + 1 < size_; ++input) {
        head.weights[input * head.biases.size() + unit] = static_cast<float>(w(k, input));
      }
      head.biases[unit] = bias_ * w(k, size_ - 1);
    }
  }

  [[nodiscard]] double ValueAtZero() const {
    auto sums = units_.MakeLanes();
    auto unused = units_.MakeLanes();
    double value = 0;
    for (std::size_t row = 0; row < problem_.design.rows(); ++row) {
      std::ranges::fill(sums, 0);
      value += units_.Differentiate(problem_.CostOf(row), problem_.TargetOf(row), sums, unused);
    }
    return value;
  }

  // It is incomplete if the watch halts.
  Expansion ExpandAt(const Weights& w) {
    const std::size_t members = std::min(team_.size(), blocks_.size());
    team_.Run(members, [&](std::size_t member) {
      const auto halted = [&] { return member == 0 ? watch_.Poll() : watch_.halted(); };
      for (std::size_t block = member; block < blocks_.size(); block += members) {
        Add(Share::Even(problem_.design.rows(), block, blocks_.size()), w, blocks_[block], halted);
      }
    });
    Expansion total{w.leftCols(penalised_).squaredNorm() / 2, Zeros()};
    total.gradient.leftCols(penalised_) = w.leftCols(penalised_);
    for (const Block& block : blocks_) {
      total.value += block.expansion.value;
      total.gradient += block.expansion.gradient;
    }
    return total;
  }

  // The Hessian is kept from pass to pass, and mended for rows whose curvature has changed much.
  template <class Halted>
  void Add(Share rows, const Weights& w, Block& block, const Halted& halted) {
    constexpr std::size_t kRowsBetweenPolls = 1024;
    const double slack = Coupled() ? 0.6 : 0.2;
    Expansion sum{0, Zeros()};
    const double* const biases = w.col(size_ - 1).data();
    double* const bias_gradients = sum.gradient.col(size_ - 1).data();
    auto lanes = units_.MakeLanes();
    auto curvatures = units_.MakeLanes();
    for (std::size_t row = rows.begin; row < rows.end; ++row) {
      if ((row - rows.begin) % kRowsBetweenPolls == 0 && halted()) break;
      const Row x = problem_.design[row];
      units_.Dot(x, w.data(), 0, lanes);
      for (std::size_t k = 0; k < units_.size(); ++k) lanes[k] += bias_ * biases[k];
      sum.value +=
          units_.Differentiate(problem_.CostOf(row), problem_.TargetOf(row), lanes, curvatures);
      if (Coupled() || lanes[0] != 0) units_.Add(x, lanes, sum.gradient.data());
      for (std::size_t k = 0; k < units_.size(); ++k) {
        bias_gradients[k] += bias_ * lanes[k];
        double& kept = curvatures_[row * units_.size() + k];
        if (std::abs(curvatures[k] - kept) <= slack * std::max(curvatures[k], kept)) continue;
        AddSquare(x, curvatures[k] - kept, block.hessians[k]);
        kept = curvatures[k];
      }
    }
    block.expansion = std::move(sum);
  }

  // hessian += factor x x'. Each input's column needs only the inputs up to itself.
  void AddSquare(const Row& x, double factor, Matrix& hessian) const {
    const std::size_t dense = x.dense.size();
    const auto add = [&](std::size_t input, double value, std::size_t sparse_inputs) {
      double* const column = hessian.data() + input * size_;
      const double scaled = factor * value;
      for (std::size_t i = 0; i < std::min(input + 1, dense); ++i) column[i] += scaled * x.dense[i];
      for (std::size_t i = 0; i < sparse_inputs; ++i) {
        column[dense + x.indices[i]] += scaled * x.values[i];
      }
    };
    for (std::size_t j = 0; j < dense; ++j) add(j, x.dense[j], 0);
    for (std::size_t j = 0; j < x.indices.size(); ++j)
      add(dense + x.indices[j], x.values[j], j + 1);
    if (bias_ == 0) return;
    add(size_ - 1, bias_, x.indices.size());
    hessian(size_ - 1, size_ - 1) += factor * bias_ * bias_;
  }

  const Convex& problem_;
  const Units units_;
  Team& team_;
  Watch& watch_;
  const Eigen::Index size_;       // the inputs, with the constant one
  const Eigen::Index penalised_;  // so many of those, from the first
  const double bias_;
  std::vector<double> curvatures_;  // rows x units, as the Hessians have them
  std::vector<Block> blocks_;
  StepHistory history_;
};

}  // namespace

// Against the multiply-adds of a few dozen passes of ascent. A small problem is quick either way.
bool SuitsNewton(const Convex& problem) {
  const auto rows = static_cast<double>(problem.design.rows());
  const auto width = static_cast<double>(problem.design.width());
  const double length = static_cast<double>(problem.design.entries()) / rows;
  const double work = rows * length * length + width * width * width / 2;
  return !problem.l1 && std::visit([](const auto& loss) { return loss.Smooth(); }, problem.loss) &&
         work < 100 * rows * (length + 10) + 1e8;
}

std::vector<Outcome> SolveByNewton(const Convex& problem, Head& head, Team& team, Watch& watch) {
  std::vector<Outcome> outcomes;
  const auto run = [&](const auto& units) {
    outcomes.push_back(Newton(problem, units, team, watch).Run(head));
    watch.Finish(1);
  };
  std::visit(Overloaded{[&](const Softmax&) {
                          watch.Plan(1);
                          run(SoftmaxUnits(problem));
                        },
                        [&]<class Loss>(const Loss& loss) {
                          watch.Plan(head.biases.size());
                          for (std::size_t unit = 0; unit < head.biases.size(); ++unit) {
                            run(SeparateUnits<1, Loss>(problem, loss, {unit, unit + 1}));
                          }
                        }},
             problem.loss);
  return outcomes;
}

}  // namespace lamella::linear
