// RefineByConjugateGradient finishes a subproblem on which SMO converges slowly. On an
// ill-conditioned problem, as with a large C or unscaled features, SMO zigzags for millions of
// iterations. Conjugate gradients need only a few times as many as there are free variables.

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "base/aligned.h"
#include "kernels/svm/gram.h"
#include "svm/solver/solver.h"

namespace lamella::svm {
namespace {

double Dot(std::span<const double> a, std::span<const double> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

// The problem restricted to the variables that were free at first. One that reaches a bound stays
// there.
class FreeSubproblem {
 public:
  FreeSubproblem(const kernels::BoxQp<double>& problem, std::span<const double> start,
                 std::span<double> values)
      : problem_(problem), values_(values) {
    for (std::size_t t = 0; t < values.size(); ++t) {
      if (IsFree(t)) free_.push_back(t);
    }
    const std::size_t stride = RoundUp(size(), kernels::kTileWidth);
    matrix_ = Aligned<double>(size() * stride);
    product_ = Aligned<double>(stride);
    for (std::size_t i = 0; i < size(); ++i) {
      const double* row = problem.matrix + free_[i] * problem.stride;
      for (std::size_t j = 0; j < size(); ++j) matrix_[i * stride + j] = row[free_[j]];
      lines_.push_back(&matrix_[i * stride]);
      double gradient = problem.gradient[free_[i]];
      for (std::size_t t = 0; t < values.size(); ++t) gradient += row[t] * (values[t] - start[t]);
      gradient_.push_back(gradient);
    }
  }

  [[nodiscard]] std::size_t size() const { return free_.size(); }

  // Returns the direction of steepest descent, projected so that each group's sum stays fixed.
  [[nodiscard]] std::vector<double> ProjectedDescent() const {
    std::vector<double> direction(size());
    std::ranges::transform(gradient_, direction.begin(), std::negate());
    Project(direction);
    return direction;
  }

  void Project(std::span<double> direction) const {
    std::array<double, 2> sums{};
    std::array<double, 2> counts{};
    for (std::size_t i = 0; i < size(); ++i) {
      if (!IsFree(free_[i])) continue;
      sums[GroupOf(i)] += direction[i];
      ++counts[GroupOf(i)];
    }
    for (std::size_t i = 0; i < size(); ++i) {
      direction[i] = IsFree(free_[i]) ? direction[i] - sums[GroupOf(i)] / counts[GroupOf(i)] : 0;
    }
  }

  enum class Move { kToMinimum, kToBound, kNone };

  // Moves to the minimum along `direction`, or to the first bound on the way. `slope` is the rate
  // at which the objective falls along the direction.
  Move LineSearch(std::span<const double> direction, double slope) {
    std::ranges::fill(product_, 0);
    kernels::Gram<double>::Accumulate(lines_, direction.data(), 0, product_);
    const double curvature = Dot(direction, product_);
    double length = curvature > 0 ? slope / curvature : std::numeric_limits<double>::infinity();
    std::size_t blocker = size();
    for (std::size_t i = 0; i < size(); ++i) {
      if (direction[i] == 0) continue;
      const double reach = (BoundAhead(i, direction) - values_[free_[i]]) / direction[i];
      if (reach < length) blocker = i;
      length = std::min(length, reach);
    }
    if (!(slope > 0) || !std::isfinite(length)) return Move::kNone;
    for (std::size_t i = 0; i < size(); ++i) {
      const std::size_t t = free_[i];
      values_[t] =
          std::clamp(values_[t] + length * direction[i], problem_.lower[t], problem_.upper[t]);
      gradient_[i] += length * product_[i];
    }
    if (blocker == size()) return Move::kToMinimum;
    values_[free_[blocker]] = BoundAhead(blocker, direction);
    return Move::kToBound;
  }

 private:
  [[nodiscard]] bool IsFree(std::size_t t) const {
    return values_[t] > problem_.lower[t] && values_[t] < problem_.upper[t];
  }
  [[nodiscard]] std::size_t GroupOf(std::size_t i) const {
    return free_[i] < problem_.split ? 0 : 1;
  }
  [[nodiscard]] double BoundAhead(std::size_t i, std::span<const double> direction) const {
    return (direction[i] > 0 ? problem_.upper : problem_.lower)[free_[i]];
  }

  const kernels::BoxQp<double>& problem_;
  std::span<double> values_;
  std::vector<std::size_t> free_;
  Aligned<double> matrix_;
  std::vector<const double*> lines_;
  std::vector<double> gradient_;
  Aligned<double> product_;
};

}  // namespace

void RefineByConjugateGradient(const kernels::BoxQp<double>& problem, std::span<const double> start,
                               double gap, double budget, std::span<double> values) {
  FreeSubproblem face(problem, start, values);
  const auto size = static_cast<double>(face.size());
  std::vector<double> direction(face.size());
  double last_square = 0;
  const auto steps = static_cast<std::size_t>(std::ceil(budget / ((size + 200) * (size + 10))));
  for (std::size_t step = 0; step < steps; ++step) {
    const std::vector<double> descent = face.ProjectedDescent();
    if (std::ranges::all_of(descent, [&](double x) { return std::abs(x) <= gap / 2; })) return;
    const double square = Dot(descent, descent);
    const double beta = last_square > 0 ? square / last_square : 0;
    for (std::size_t i = 0; i < face.size(); ++i) {
      direction[i] = descent[i] + beta * direction[i];
    }
    face.Project(direction);
    const FreeSubproblem::Move move = face.LineSearch(direction, Dot(descent, direction));
    if (move == FreeSubproblem::Move::kNone) return;
    last_square = move == FreeSubproblem::Move::kToMinimum ? square : 0;
  }
}

}  // namespace lamella::svm
