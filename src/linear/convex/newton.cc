// This solver is Newton's method, for a smooth loss under the L2 penalty with few enough weights to
// store the Hessian. Neither a large C nor unscaled features slow it, and its passes run in
// parallel.
//
// The Hessian of a softmax with respect to a row's scores is a sum over pairs of classes of c p[j]
// p[k] (e[j] - e[k]) (e[j] - e[k])'. It stays positive semidefinite even if the curvatures of some
// pairs are out of date.
//
// The dual point that corresponds to w has a gap of |gradient|^2 / 2 over the penalised weights.
//
// Under monotone constraints, an active-set method keeps each step within the allowed signs.

#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>
#include <utility>

#include "base/overloaded.h"
#include "linear/convex/unit_group.h"

namespace lamella::linear {
namespace {

using Matrix = Eigen::MatrixXd;

// Weights, a step or a gradient, as lanes x features. The constant feature comes last.
using Weights = Eigen::MatrixXd;

double Inner(const Weights& a, const Weights& b) { return a.cwiseProduct(b).sum(); }

// Solves a positive semidefinite system, of which only the upper triangle is read.
Eigen::VectorXd Solve(const Matrix& upper, const Eigen::VectorXd& right) {
  return upper.selfadjointView<Eigen::Upper>().ldlt().solve(right);
}

// The objective of some rows, and its gradient.
struct ValueAndGradient {
  double value = 0;
  Weights gradient;
};

// Two units of a softmax, or a single unit paired with itself.
struct Pair {
  Eigen::Index j;
  Eigen::Index k;
};

std::vector<Pair> PairsOf(std::size_t units) {
  if (units == 1) return {{0, 0}};
  std::vector<Pair> pairs;
  for (Eigen::Index k = 0; std::cmp_less(k, units); ++k) {
    for (Eigen::Index j = 0; j < k; ++j) pairs.push_back({j, k});
  }
  return pairs;
}

// Returns a step d that lowers the quadratic model g . d + d' H d / 2, and keeps the given signs in
// w + d. Whenever a weight reaches zero it is held there, and the model is minimised over the rest.
// A weight that starts at zero is held unless its gradient leads away from the bound.
Eigen::VectorXd StepWithinSigns(const Matrix& hessian, const Eigen::VectorXd& gradient,
                                const Eigen::VectorXd& w, std::span<const std::int8_t> signs) {
  Eigen::VectorXd step = Eigen::VectorXd::Zero(w.size());
  Eigen::VectorXd is_free = Eigen::VectorXd::Ones(w.size());
  for (Eigen::Index i = 0; i < std::ssize(signs); ++i) {
    if (w[i] == 0 && signs[i] * gradient[i] > 0) is_free[i] = 0;
  }
  while (true) {
    Matrix reduced = is_free.asDiagonal() * hessian * is_free.asDiagonal();
    reduced.diagonal().array() += 1 - is_free.array();
    const Eigen::VectorXd move =
        -Solve(reduced, is_free.cwiseProduct(gradient + hessian.lazyProduct(step)));
    double share = 1;
    std::optional<Eigen::Index> blocking;
    for (Eigen::Index i = 0; i < std::ssize(signs); ++i) {
      if (is_free[i] == 0 || !(signs[i] * move[i] < 0)) continue;
      if (const double room = -(w[i] + step[i]) / move[i]; room < share) {
        share = std::max(room, 0.0);
        blocking = i;
      }
    }
    step += share * is_free.cwiseProduct(move);
    if (!blocking) return step;
    step[*blocking] = -w[*blocking];
    is_free[*blocking] = 0;
  }
}

template <class Group>
class Newton {
 public:
  Newton(const ConvexProblem& problem, const Group& group)
      : problem_(problem),
        group_(group),
        size_(static_cast<Eigen::Index>(problem.design.width()) + 1),
        penalised_(problem.free_intercept ? size_ - 1 : size_),
        bias_(problem.free_intercept ? 1 : problem.bias),
        negligible_(bounded_ ? 0.01 / std::max(problem.MeanCurvature() *
                                                   static_cast<double>(problem.design.rows()),
                                               1e4)
                             : 0),
        pairs_(PairsOf(group.size())),
        curvatures_(problem.design.rows() * pairs_.size()) {
    // The blocks do not depend on the threads, and so neither do the sums.
    const std::size_t blocks = problem.design.rows() / (2048 + size_ * size_ / 4);
    blocks_.resize(std::bit_floor(std::clamp<std::size_t>(blocks, 1, 64)));
    for (Block& block : blocks_) block.hessians.assign(pairs_.size(), Matrix::Zero(size_, size_));
  }

  SolveResult Run(Head& head) {
    Weights w = Zeros();
    ValueAndGradient here = Evaluate(w);
    if (problem_.monitor.stopped()) return {StopReason::kInterrupted, 0, ValueAtZero(), 1};
    SolveResult result{StopReason::kStepLimit, 1, here.value, 1};
    Weights direction;
    for (double step = 0; std::isfinite(here.value); ++result.epochs) {
      result.gap = Gap(w, here);
      if (const auto stop = ReasonToStop(result, step)) {
        result.stop = *stop;
        break;
      }
      if (step == 0) {
        direction = Direction(w, here.gradient);
        step = 1;
      }
      Weights next = w + step * direction;
      for (Eigen::Index i = 0; i < std::ssize(signs_); ++i) {
        next(0, i) = WithSign(next(0, i), signs_[i]);  // against rounding
      }
      ValueAndGradient there = Evaluate(next);
      if (problem_.monitor.stopped()) continue;
      // Near the optimum, rounding hides a fall of the value before it hides one of the gradient.
      const double derivative = step * Inner(here.gradient, direction);
      const double rise = there.value - here.value;
      if (rise < 1e-4 * std::min(derivative, 0.0) ||
          (rise < 1e-12 * here.value && there.gradient.norm() < here.gradient.norm() / 2)) {
        step = 0;
        w = std::move(next);
        here = std::move(there);
      } else {  // backtrack to the minimum of a fitted parabola
        step *= std::fmin(std::fmax(derivative / (derivative - rise) / 2, 0.1), 0.5);
        if (!bounded_) ForgetHessians();
      }
    }
    Write(w, head);
    result.primal = here.value;
    return result;
  }

 private:
  // The sums over one range of the rows.
  struct Block {
    ValueAndGradient partial;
    std::vector<Matrix> hessians;  // an upper triangle for each of the pairs
  };

  [[nodiscard]] Weights Zeros() const { return Weights::Zero(group_.stride(), size_); }

  // Returns the relative duality gap. An unpenalised intercept contributes as in
  // InterceptCorrection. A weight whose s = sum(a x) has a forbidden sign contributes w (w / 2 -
  // s).
  [[nodiscard]] double Gap(const Weights& w, const ValueAndGradient& here) const {
    Weights gradient = here.gradient;
    double gap = 0;
    for (Eigen::Index i = 0; i < std::ssize(signs_); ++i) {
      const double sum = w(0, i) - gradient(0, i);
      if (signs_[i] * sum >= 0) continue;
      gap += w(0, i) * (w(0, i) / 2 - sum);
      gradient(0, i) = 0;
    }
    gap += gradient.leftCols(penalised_).squaredNorm() / 2 +
           gradient.rightCols(size_ - penalised_).cwiseAbs().sum();
    return here.value > 0 ? std::min(gap / here.value, 1.0) : 0;
  }

  std::optional<StopReason> ReasonToStop(const SolveResult& result, double step) {
    if (problem_.ShouldStop(result.gap)) return StopReason::kInterrupted;
    if (result.gap <= problem_.tolerance) return StopReason::kConverged;
    if (step > 0 && step < 1e-15) return StopReason::kStalled;
    if (result.epochs >= problem_.epochs) return StopReason::kStepLimit;
    return std::nullopt;
  }

  // Solves hessian x = -gradient, with the weights ordered unit by unit.
  [[nodiscard]] Weights Direction(const Weights& w, const Weights& gradient) const {
    const auto units = static_cast<Eigen::Index>(group_.size());
    Matrix hessian = Matrix::Zero(units * size_, units * size_);
    const auto part = [&](Eigen::Index j, Eigen::Index k) {
      return hessian.block(j * size_, k * size_, size_, size_);
    };
    for (std::size_t i = 0; const auto& [j, k] : pairs_) {
      Matrix upper = Matrix::Zero(size_, size_);
      for (const Block& block : blocks_) upper += block.hessians[i];
      ++i;
      part(j, j) += upper;
      if (j == k) continue;
      part(k, k) += upper;
      part(j, k) -= Matrix(upper.selfadjointView<Eigen::Upper>());
    }
    for (Eigen::Index k = 0; k < units; ++k) part(k, k).diagonal().head(penalised_).array() += 1;
    if (units > 1 && problem_.free_intercept) {
      // A softmax is invariant to a shift of all its intercepts. Adding curvature in that direction
      // keeps the Hessian invertible, and the intercepts' sum at zero.
      const auto intercepts = Eigen::seqN(size_ - 1, units, size_);
      hessian(intercepts, intercepts).array() +=
          hessian(intercepts, intercepts).trace() / static_cast<double>(units);
    }
    const Matrix by_unit = gradient.topRows(units).transpose();
    const Eigen::VectorXd solution =
        signs_.empty() ? Solve(hessian, -by_unit.reshaped())
                       : StepWithinSigns(hessian.selfadjointView<Eigen::Upper>(),
                                         by_unit.reshaped(), w.row(0).transpose(), signs_);
    Weights direction = Zeros();
    direction.topRows(units) = solution.reshaped(size_, units).transpose();
    return direction;
  }

  void Write(const Weights& w, Head& head) const {
    for (Eigen::Index k = 0; std::cmp_less(k, group_.size()); ++k) {
      const std::size_t unit = group_.first() + k;
      for (Eigen::Index input = 0; input + 1 < size_; ++input) {
        head.weights[input * head.biases.size() + unit] = static_cast<float>(w(k, input));
      }
      head.biases[unit] = bias_ * w(k, size_ - 1);
    }
  }

  [[nodiscard]] double ValueAtZero() const {
    auto scores = group_.MakeLanes();
    auto unused = group_.MakeLanes();
    double value = 0;
    for (std::size_t row = 0; row < problem_.design.rows(); ++row) {
      std::ranges::fill(scores, 0);
      value += group_.Differentiate(problem_.CostOf(row), problem_.TargetOf(row), scores, unused);
    }
    return value;
  }

  // Returns the objective and its gradient, and updates the Hessians. The result is incomplete if
  // the monitor stops.
  ValueAndGradient Evaluate(const Weights& w) {
    const std::size_t threads = std::min(problem_.pool.size(), blocks_.size());
    problem_.pool.Run(threads, [&](std::size_t thread) {
      for (std::size_t block = thread; block < blocks_.size(); block += threads) {
        Add(IndexRange::Even(problem_.design.rows(), block, blocks_.size()), w, blocks_[block]);
      }
    });
    ValueAndGradient total{w.leftCols(penalised_).squaredNorm() / 2, Zeros()};
    total.gradient.leftCols(penalised_) = w.leftCols(penalised_);
    for (const Block& block : blocks_) {
      total.value += block.partial.value;
      total.gradient += block.partial.gradient;
    }
    return total;
  }

  void Add(IndexRange rows, const Weights& w, Block& block) {
    constexpr std::size_t kRowsBetweenPolls = 1024;
    ValueAndGradient sum{0, Zeros()};
    const double* const biases = w.col(size_ - 1).data();
    double* const bias_gradients = sum.gradient.col(size_ - 1).data();
    auto lanes = group_.MakeLanes();
    auto curvatures = group_.MakeLanes();
    for (std::size_t row = rows.begin; row < rows.end; ++row) {
      if ((row - rows.begin) % kRowsBetweenPolls == 0 && problem_.monitor.ShouldStop()) break;
      const double cost = problem_.CostOf(row);
      if (cost == 0) continue;
      const Row x = problem_.design[row];
      group_.Dot(x, w.data(), 0, lanes);
      for (std::size_t k = 0; k < group_.size(); ++k) lanes[k] += bias_ * biases[k];
      sum.value += group_.Differentiate(cost, problem_.TargetOf(row), lanes, curvatures);
      if (group_.size() > 1 || lanes[0] != 0) group_.Add(x, lanes, sum.gradient.data());
      for (std::size_t k = 0; k < group_.size(); ++k) bias_gradients[k] += bias_ * lanes[k];
      UpdateHessian(x, cost, curvatures.data(), &curvatures_[row * pairs_.size()], block);
    }
    block.partial = std::move(sum);
  }

  // The Hessian is kept between passes, and updated only for rows whose curvature has changed much.
  void UpdateHessian(const Row& x, double cost, const double* curvatures, double* kept,
                     Block& block) const {
    for (std::size_t i = 0; i < pairs_.size(); ++i) {
      const auto [j, k] = pairs_[i];
      const double now = j == k ? curvatures[k] : curvatures[j] * curvatures[k] / cost;
      const double change = now - kept[i];
      if (std::abs(change) <= 0.2 * now + negligible_ * cost) continue;
      AddOuterProduct(x, change, block.hessians[i]);
      kept[i] = now;
    }
  }

  // A step that was too long may have left huge curvatures, which no later update would cancel.
  void ForgetHessians() {
    std::ranges::fill(curvatures_, 0);
    for (Block& block : blocks_) {
      for (Matrix& hessian : block.hessians) hessian.setZero();
    }
  }

  // Adds factor x x' to the upper triangle of `hessian`.
  void AddOuterProduct(const Row& x, double factor, Matrix& hessian) const {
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
    for (std::size_t j = 0; j < x.indices.size(); ++j) {
      add(dense + x.indices[j], x.values[j], j + 1);
    }
    if (bias_ == 0) return;
    add(size_ - 1, bias_, x.indices.size());
    hessian(size_ - 1, size_ - 1) += factor * bias_ * bias_;
  }

  const ConvexProblem& problem_;
  const Group group_;
  const Eigen::Index size_;       // the number of features, with the constant one
  const Eigen::Index penalised_;  // how many of the first features are penalised
  const double bias_;
  // Whether the curvatures are on a fixed scale, whatever the targets and the scores.
  const bool bounded_ = !std::holds_alternative<SmoothRegression>(problem_.loss);
  const std::span<const std::int8_t> signs_ = problem_.examples.monotone;
  const double negligible_;  // a change of curvature, per unit of cost, too small to matter
  const std::vector<Pair> pairs_;
  std::vector<double> curvatures_;  // rows x pairs: the curvatures that the Hessians include
  std::vector<Block> blocks_;
};

}  // namespace

// Compares the multiply-adds of the two solvers. A small problem is quick either way.
bool SuitsNewton(const ConvexProblem& problem) {
  if (problem.l1 || !std::visit([](const auto& loss) { return loss.Smooth(); }, problem.loss)) {
    return false;
  }
  const auto rows = static_cast<double>(problem.design.rows());
  const double length = static_cast<double>(problem.design.entries()) / rows;
  double units = 1;     // the number of units that are solved together
  double passes = 100;  // dual ascent's passes, weighted by its slower multiply-adds
  if (std::holds_alternative<Softmax>(problem.loss)) {
    units = static_cast<double>(problem.output().classes());
    passes = std::sqrt(problem.MeanCurvature());  // dual ascent's SIMD lanes are full here
  }
  const double weights = units * static_cast<double>(problem.design.width());
  const double work = rows * std::pow(units * length, 2) + std::pow(weights, 3) / 2;
  constexpr double kMaxCurvatures = 1 << 28;
  if (units > 1 && rows * units * units / 2 > kMaxCurvatures) return false;
  return work < passes * rows * units * (length + 10) + 1e8 / (units * units);
}

std::vector<SolveResult> SolveByNewton(const ConvexProblem& problem, Head& head) {
  std::vector<SolveResult> results;
  const auto run = [&](const auto& group) {
    results.push_back(Newton(problem, group).Run(head));
    problem.monitor.AddFinished(1);
  };
  const auto one_vs_rest = [&]<class Loss>(const Loss& loss) {
    for (std::size_t unit = 0; unit < head.biases.size(); ++unit) {
      run(OneVsRestGroup<1, Loss>(problem, loss, {unit, unit + 1}));
    }
  };
  const auto together = [&](const Softmax&) { run(SoftmaxGroup(problem)); };
  problem.monitor.AddPlanned(std::holds_alternative<Softmax>(problem.loss) ? 1
                                                                           : head.biases.size());
  std::visit(Overloaded{one_vs_rest, together}, problem.loss);
  return results;
}

}  // namespace lamella::linear
