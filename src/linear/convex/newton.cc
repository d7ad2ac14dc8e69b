// Newton's method, for a smooth loss under the L2 penalty, with few enough weights to hold the
// Hessian. Neither the cost nor the scale of the inputs slows it, and threads can share its passes.
//
// A softmax's Hessian by a row's sums is a sum over the pairs of classes, of c p[j] p[k] (e[j] -
// e[k])^2. It stays positive semidefinite even if the curvatures of some pairs are out of date.
//
// The dual point that goes with w has a gap of |gradient|^2 / 2 over the penalised weights.

#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>
#include <utility>

#include "base/overloaded.h"
#include "linear/convex/units.h"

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

// Two units of a softmax, or a lone unit twice.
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

template <class Units>
class Newton {
 public:
  Newton(const Convex& problem, const Units& units, ThreadPool& pool, FitMonitor& monitor)
      : problem_(problem),
        units_(units),
        pool_(pool),
        monitor_(monitor),
        size_(static_cast<Eigen::Index>(problem.design.width()) + 1),
        penalised_(problem.free_intercept ? size_ - 1 : size_),
        bias_(problem.free_intercept ? 1 : problem.bias),
        negligible_(0.01 /
                    std::max(problem.MeanLoad() * static_cast<double>(problem.design.rows()), 1e4)),
        pairs_(PairsOf(units.size())),
        curvatures_(problem.design.rows() * pairs_.size()) {
    // The blocks do not depend on the threads, and so neither do the sums.
    const std::size_t blocks = problem.design.rows() / (2048 + size_ * size_ / 4);
    blocks_.resize(std::bit_floor(std::clamp<std::size_t>(blocks, 1, 64)));
    for (Block& block : blocks_) block.hessians.assign(pairs_.size(), Matrix::Zero(size_, size_));
  }

  Outcome Run(Head& head) {
    Weights w = Zeros();
    Expansion here = ExpandAt(w);
    if (monitor_.stopped()) return {StopReason::kInterrupted, 0, ValueAtZero(), 1};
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
      if (monitor_.stopped()) continue;
      // Near the optimum, rounding hides a fall of the value before it hides one of the gradient.
      const double slope = step * Inner(here.gradient, direction);
      const double rise = there.value - here.value;
      if (rise < 1e-4 * std::min(slope, 0.0) ||
          (rise < 1e-12 * here.value && there.gradient.norm() < here.gradient.norm() / 2)) {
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
    std::vector<Matrix> hessians;  // an upper triangle for each of the pairs
  };

  [[nodiscard]] Weights Zeros() const { return Weights::Zero(units_.stride(), size_); }

  // A free intercept's part is what ChargeForIntercept adds.
  [[nodiscard]] double Gap(const Expansion& here) const {
    const double gap = here.gradient.leftCols(penalised_).squaredNorm() / 2 +
                       here.gradient.rightCols(size_ - penalised_).cwiseAbs().sum();
    return here.value > 0 ? std::min(gap / here.value, 1.0) : 0;
  }

  std::optional<StopReason> ReasonToStop(const Outcome& outcome, double step) {
    monitor_.ReportGap(outcome.gap, std::log(outcome.gap) / std::log(problem_.tolerance));
    if (monitor_.ShouldStop()) return StopReason::kInterrupted;
    if (outcome.gap <= problem_.tolerance) return StopReason::kConverged;
    if (step > 0 && step < 1e-15) return StopReason::kStalled;
    if (outcome.epochs >= problem_.epochs) return StopReason::kStepLimit;
    return std::nullopt;
  }

  // Solves hessian x = gradient, with the weights ordered unit by unit.
  [[nodiscard]] Weights Direction(const Weights& gradient) const {
    const auto units = static_cast<Eigen::Index>(units_.size());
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
      // A softmax does not feel a shift of all its intercepts. Curvature along that way keeps the
      // system regular, and their sum at zero.
      const auto intercepts = Eigen::seqN(size_ - 1, units, size_);
      hessian(intercepts, intercepts).array() +=
          hessian(intercepts, intercepts).trace() / static_cast<double>(units);
    }
    const Matrix by_unit = gradient.topRows(units).transpose();
    const Eigen::VectorXd solution =
        hessian.selfadjointView<Eigen::Upper>().ldlt().solve(by_unit.reshaped());
    Weights direction = Zeros();
    direction.topRows(units) = solution.reshaped(size_, units).transpose();
    return direction;
  }

  void Write(const Weights& w, Head& head) const {
    for (Eigen::Index k = 0; std::cmp_less(k, units_.size()); ++k) {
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

  // It is incomplete if the monitor halts.
  Expansion ExpandAt(const Weights& w) {
    const std::size_t members = std::min(pool_.size(), blocks_.size());
    pool_.Run(members, [&](std::size_t member) {
      const auto halted = [&] { return monitor_.ShouldStop(); };
      for (std::size_t block = member; block < blocks_.size(); block += members) {
        Add(IndexRange::Even(problem_.design.rows(), block, blocks_.size()), w, blocks_[block],
            halted);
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

  template <class Halted>
  void Add(IndexRange rows, const Weights& w, Block& block, const Halted& halted) {
    constexpr std::size_t kRowsBetweenPolls = 1024;
    Expansion sum{0, Zeros()};
    const double* const biases = w.col(size_ - 1).data();
    double* const bias_gradients = sum.gradient.col(size_ - 1).data();
    auto lanes = units_.MakeLanes();
    auto curvatures = units_.MakeLanes();
    for (std::size_t row = rows.begin; row < rows.end; ++row) {
      if ((row - rows.begin) % kRowsBetweenPolls == 0 && halted()) break;
      const double cost = problem_.CostOf(row);
      if (cost == 0) continue;
      const Row x = problem_.design[row];
      units_.Dot(x, w.data(), 0, lanes);
      for (std::size_t k = 0; k < units_.size(); ++k) lanes[k] += bias_ * biases[k];
      sum.value += units_.Differentiate(cost, problem_.TargetOf(row), lanes, curvatures);
      if (units_.size() > 1 || lanes[0] != 0) units_.Add(x, lanes, sum.gradient.data());
      for (std::size_t k = 0; k < units_.size(); ++k) bias_gradients[k] += bias_ * lanes[k];
      Mend(x, cost, curvatures.data(), &curvatures_[row * pairs_.size()], block);
    }
    block.expansion = std::move(sum);
  }

  // The Hessian is kept from pass to pass, and mended for rows whose curvature has changed much.
  void Mend(const Row& x, double cost, const double* curvatures, double* kept, Block& block) const {
    for (std::size_t i = 0; i < pairs_.size(); ++i) {
      const auto [j, k] = pairs_[i];
      const double now = j == k ? curvatures[k] : curvatures[j] * curvatures[k] / cost;
      const double change = now - kept[i];
      if (std::abs(change) <= 0.2 * now + negligible_ * cost) continue;
      AddSquare(x, change, block.hessians[i]);
      kept[i] = now;
    }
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
    for (std::size_t j = 0; j < x.indices.size(); ++j) {
      add(dense + x.indices[j], x.values[j], j + 1);
    }
    if (bias_ == 0) return;
    add(size_ - 1, bias_, x.indices.size());
    hessian(size_ - 1, size_ - 1) += factor * bias_ * bias_;
  }

  const Convex& problem_;
  const Units units_;
  ThreadPool& pool_;
  FitMonitor& monitor_;
  const Eigen::Index size_;       // the inputs, with the constant one
  const Eigen::Index penalised_;  // so many of those, from the first
  const double bias_;
  const double negligible_;  // a change of curvature, over the cost, that the penalty outweighs
  const std::vector<Pair> pairs_;
  std::vector<double> curvatures_;  // rows x pairs, as the Hessians have them
  std::vector<Block> blocks_;
};

}  // namespace

// Compares the multiply-adds of the two solvers. A small problem is quick either way.
bool SuitsNewton(const Convex& problem) {
  if (problem.l1 || !std::visit([](const auto& loss) { return loss.Smooth(); }, problem.loss)) {
    return false;
  }
  const auto rows = static_cast<double>(problem.design.rows());
  const double length = static_cast<double>(problem.design.entries()) / rows;
  double units = 1;     // that are solved for together
  double passes = 100;  // of ascent, weighed by how much slower its multiply-adds are
  if (std::holds_alternative<Softmax>(problem.loss)) {
    units = static_cast<double>(problem.classes());
    passes = std::sqrt(problem.MeanLoad());  // its vectors are full, so only long rows slow it
  }
  const double weights = units * static_cast<double>(problem.design.width());
  const double work = rows * std::pow(units * length, 2) + std::pow(weights, 3) / 2;
  constexpr double kMostCurvatures = 1 << 28;
  if (units > 1 && rows * units * units / 2 > kMostCurvatures) return false;
  return work < passes * rows * units * (length + 10) + 1e8 / (units * units);
}

std::vector<Outcome> SolveByNewton(const Convex& problem, Head& head, ThreadPool& pool,
                                   FitMonitor& monitor) {
  std::vector<Outcome> outcomes;
  const auto run = [&](const auto& units) {
    outcomes.push_back(Newton(problem, units, pool, monitor).Run(head));
    monitor.AddFinished(1);
  };
  std::visit(Overloaded{[&](const Softmax&) {
                          monitor.AddPlanned(1);
                          run(SoftmaxUnits(problem));
                        },
                        [&]<class Loss>(const Loss& loss) {
                          monitor.AddPlanned(head.biases.size());
                          for (std::size_t unit = 0; unit < head.biases.size(); ++unit) {
                            run(SeparateUnits<1, Loss>(problem, loss, {unit, unit + 1}));
                          }
                        }},
             problem.loss);
  return outcomes;
}

}  // namespace lamella::linear
