// Newton's method, for a smooth loss under the L2 penalty, with few enough inputs to hold the
// Hessian. Neither the cost nor the scale of the inputs slows it, and threads can share its passes.
//
// The dual point that goes with w has a gap of |gradient|^2 / 2.

#include <Eigen/Cholesky>
#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>
#include <utility>

#include "linear/convex.h"

namespace lamella::linear {
namespace {

using Vector = Eigen::VectorXd;
using Matrix = Eigen::MatrixXd;

// The objective of some rows, to second order. The constant input comes last.
struct Expansion {
  double value = 0;
  Vector gradient;
  Matrix hessian;  // its upper triangle
};

template <class Loss>
class Newton {
 public:
  Newton(const Convex& problem, const Loss& loss, std::size_t unit, Team& team, Watch& watch)
      : problem_(problem),
        loss_(loss),
        unit_(unit),
        team_(team),
        watch_(watch),
        size_(static_cast<Eigen::Index>(problem.design.width()) + 1),
        curvatures_(problem.design.rows()) {
    // The blocks do not depend on the threads, and so neither do the sums.
    const std::size_t blocks = problem.design.rows() / (2048 + size_ * size_ / 4);
    blocks_.assign(std::bit_floor(std::clamp<std::size_t>(blocks, 1, 64)),
                   {0, Vector::Zero(size_), Matrix::Zero(size_, size_)});
  }

  Outcome Run(Head& head) {
    Vector w = Vector::Zero(size_);
    Expansion here = ExpandAt(w);
    if (watch_.halted()) return {StopReason::kInterrupted, 0, ValueAtZero(), 1};
    Outcome outcome{StopReason::kStepLimit, 1, here.value, 1};
    Vector direction;
    for (double step = 0; std::isfinite(here.value); ++outcome.epochs) {
      outcome.gap =
          here.value > 0 ? std::min(here.gradient.squaredNorm() / 2 / here.value, 1.0) : 0;
      if (const auto stop = ReasonToStop(outcome, step)) {
        outcome.stop = *stop;
        break;
      }
      if (step == 0) {
        direction = -here.hessian.selfadjointView<Eigen::Upper>().ldlt().solve(here.gradient);
        step = 1;
      }
      Expansion there = ExpandAt(w + step * direction);
      if (watch_.halted()) continue;
      // Near the optimum, rounding hides a fall of the value before it hides one of the gradient.
      const double slope = step * here.gradient.dot(direction);
      const double rise = there.value - here.value;
      if (rise < 1e-4 * std::min(slope, 0.0) ||
          (rise < 1e-12 * here.value && there.gradient.norm() < here.gradient.norm() / 2)) {
        w += std::exchange(step, 0) * direction;
        here = std::move(there);
      } else {  // to the lowest point of a parabola
        step *= std::fmin(std::fmax(slope / (slope - rise) / 2, 0.1), 0.5);
      }
    }
    const std::size_t units = head.biases.size();
    for (Eigen::Index input = 0; input + 1 < size_; ++input) {
      head.weights[input * units + unit_] = static_cast<float>(w[input]);
    }
    head.biases[unit_] = problem_.bias * w[size_ - 1];
    outcome.primal = here.value;
    return outcome;
  }

 private:
  std::optional<StopReason> ReasonToStop(const Outcome& outcome, double step) {
    watch_.Note(outcome.gap, std::log(outcome.gap) / std::log(problem_.tolerance));
    if (watch_.Poll()) return StopReason::kInterrupted;
    if (outcome.gap <= problem_.tolerance) return StopReason::kConverged;
    if (step > 0 && step < 1e-15) return StopReason::kStalled;
    if (outcome.epochs >= problem_.epochs) return StopReason::kStepLimit;
    return std::nullopt;
  }

  [[nodiscard]] double ValueAtZero() const {
    double value = 0;
    for (std::size_t row = 0; row < curvatures_.size(); ++row) value += At(row, 0).value;
    return value;
  }

  [[nodiscard]] Local At(std::size_t row, double sum) const {
    return loss_.At(problem_.CostOf(row), Wanted(problem_.classes(), unit_, problem_.TargetOf(row)),
                    sum);
  }

  // It is incomplete if the watch halts.
  Expansion ExpandAt(const Vector& w) {
    const std::size_t members = std::min(team_.size(), blocks_.size());
    team_.Run(members, [&](std::size_t member) {
      for (std::size_t block = member; block < blocks_.size(); block += members) {
        if (member == 0 ? watch_.Poll() : watch_.halted()) return;
        Add(Share::Even(curvatures_.size(), block, blocks_.size()), w, blocks_[block]);
      }
    });
    Expansion total{w.squaredNorm() / 2, w, Matrix::Identity(size_, size_)};
    for (const Expansion& block : blocks_) {
      total.value += block.value;
      total.gradient += block.gradient;
      total.hessian += block.hessian;
    }
    return total;
  }

  // The Hessian is kept from pass to pass, and mended for rows whose curvature has changed much.
  void Add(Share rows, const Vector& w, Expansion& sums) {
    double value = 0;
    Vector gradient = Vector::Zero(size_);
    for (std::size_t row = rows.begin; row < rows.end; ++row) {
      const Row x = problem_.design[row];
      double sum = problem_.bias * w[size_ - 1];
      ForEachInput(x, [&](Eigen::Index input, double size) { sum += size * w[input]; });
      const Local local = At(row, sum);
      value += local.value;
      if (local.slope != 0) AddRow(x, local.slope, gradient.data());
      const double change = local.curvature - curvatures_[row];
      if (std::abs(change) <= 0.2 * local.curvature) continue;
      curvatures_[row] = local.curvature;
      AddSquare(x, change, sums.hessian);
    }
    sums.value = value;
    sums.gradient = std::move(gradient);
  }

  void AddRow(const Row& x, double factor, double* sums) const {
    for (std::size_t i = 0; i < x.dense.size(); ++i) sums[i] += factor * x.dense[i];
    for (std::size_t i = 0; i < x.indices.size(); ++i) {
      sums[x.dense.size() + x.indices[i]] += factor * x.values[i];
    }
    sums[size_ - 1] += factor * problem_.bias;
  }

  // hessian += factor x x'. Each input's column needs only the inputs up to itself.
  void AddSquare(const Row& x, double factor, Matrix& hessian) const {
    const std::size_t dense = x.dense.size();
    for (std::size_t j = 0; j < dense; ++j) {
      double* const column = hessian.data() + j * size_;
      const double scaled = factor * x.dense[j];
      for (std::size_t i = 0; i <= j; ++i) column[i] += scaled * x.dense[i];
    }
    for (std::size_t j = 0; j < x.indices.size(); ++j) {
      double* const column = hessian.data() + (dense + x.indices[j]) * size_;
      const double scaled = factor * x.values[j];
      for (std::size_t i = 0; i < dense; ++i) column[i] += scaled * x.dense[i];
      for (std::size_t i = 0; i <= j; ++i) column[dense + x.indices[i]] += scaled * x.values[i];
    }
    if (problem_.bias != 0) AddRow(x, factor * problem_.bias, &hessian(0, size_ - 1));
  }

  const Convex& problem_;
  const Loss loss_;
  const std::size_t unit_;
  Team& team_;
  Watch& watch_;
  const Eigen::Index size_;
  std::vector<double> curvatures_;  // as the Hessian has them
  std::vector<Expansion> blocks_;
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
  watch.Plan(head.biases.size());
  for (std::size_t unit = 0; unit < head.biases.size(); ++unit) {
    const auto run = [&](const auto& loss) {
      return Newton(problem, loss, unit, team, watch).Run(head);
    };
    outcomes.push_back(std::visit(run, problem.loss));
    watch.Finish(1);
  }
  return outcomes;
}

}  // namespace lamella::linear
