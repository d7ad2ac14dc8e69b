#pragma once

// What the convex solvers do with one row, for a group of units whose weights lie side by side as
// inputs x stride(). The group holds kProblems separate optimisation problems, and the unit in lane
// k belongs to problem k % kProblems. Lanes beyond the last unit are padding, and stay zero.

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <span>

#include "base/aligned.h"
#include "kernels/linear.h"
#include "linear/convex/convex.h"

namespace lamella::linear {

// Up to kUnits units, each with a loss of its own. They share only the reading of the rows.
template <std::size_t kUnits, class Loss>
class SeparateUnits {
 public:
  static constexpr std::size_t kProblems = kUnits;
  static constexpr double kStrength = Loss::kStrength;
  using Lanes = std::array<double, kUnits>;

  SeparateUnits(const Convex& problem, const Loss& loss, IndexRange units)
      : loss_(loss),
        classes_(problem.classes()),
        units_(units),
        ops_(kernels::RowOps<kUnits>::ForThisCpu(problem.l1)) {
    if (problem.target == 0 && classes_ > 2) class_weights_ = problem.examples.class_weights;
  }

  static constexpr std::size_t stride() { return kUnits; }
  [[nodiscard]] std::size_t first() const { return units_.begin; }
  [[nodiscard]] std::size_t size() const { return kUnits == 1 ? 1 : units_.size(); }
  [[nodiscard]] bool Smooth() const { return loss_.Smooth(); }
  static Lanes MakeLanes() { return {}; }

  // sums = x . weights, after each weight has moved towards zero by `shrink`.
  void Dot(const Row& x, const double* weights, double shrink, Lanes& sums) const {
    ops_.dot(x, weights, shrink, sums.data());
  }
  // weights += x factors'
  void Add(const Row& x, const Lanes& factors, double* weights) const {
    ops_.add(x, factors.data(), weights);
  }

  // Returns the row's loss, replaces the sums by its derivatives, and writes its second
  // derivatives.
  double Differentiate(double c, float target, Lanes& sums, Lanes& curvatures) const {
    double value = 0;
    for (std::size_t k = 0; k < size(); ++k) {
      const Local local = loss_.At(CostOf(c, target, k), WantedOf(target, k), sums[k]);
      value += local.value;
      sums[k] = local.slope;
      curvatures[k] = local.curvature;
    }
    return value;
  }

  // Improves the row's dual coefficients, given that a sum rises by q for each unit that its
  // coefficient does. The sums are replaced by the changes of the coefficients.
  void Step(double c, float target, double q, Lanes& sums, double* duals) const {
    for (std::size_t k = 0; k < size(); ++k) {
      const double next =
          loss_.Step(CostOf(c, target, k), WantedOf(target, k), sums[k], q, duals[k]);
      sums[k] = next - duals[k];
      duals[k] = next;
    }
  }

  // Adds the row's terms to each problem's objectives, with its dual coefficients times `scales`.
  // Returns whether a step would leave them as they are. It may overwrite the sums.
  bool AddObjectives(double c, float target, const Lanes& sums, const double* duals,
                     const Lanes& scales, Lanes& primal, Lanes& dual) const {
    bool rests = true;
    for (std::size_t k = 0; k < size(); ++k) {
      const double y = WantedOf(target, k);
      const double own = CostOf(c, target, k);
      primal[k] += loss_.Primal(own, y, sums[k]);
      dual[k] += loss_.Dual(own, y, scales[k] * duals[k]);
      rests &= loss_.Rests(own, y, sums[k], duals[k]);
    }
    return rests;
  }

 private:
  [[nodiscard]] double WantedOf(float target, std::size_t lane) const {
    return Wanted(classes_, units_.begin + lane, target);
  }

  // As in LIBLINEAR, a class has its weight against the rest, but not when it is among the rest.
  [[nodiscard]] double CostOf(double c, float target, std::size_t lane) const {
    if (class_weights_.empty() || c == 0 || WantedOf(target, lane) > 0) return c;
    return c / class_weights_[static_cast<std::size_t>(target)];
  }

  Loss loss_;
  std::size_t classes_;
  std::span<const double> class_weights_;  // empty unless each class is against the rest
  IndexRange units_;
  kernels::RowOps<kUnits> ops_;
};

// A unit for each class under one softmax, with the interface of SeparateUnits. A row's dual
// coefficients are c (onehot(y) - p), for a distribution p over the classes.
class SoftmaxUnits {
 public:
  static constexpr std::size_t kProblems = 1;
  static constexpr double kStrength = Logistic::kCurvature;  // half of the most that it curves
  using Lanes = Aligned<double>;
  using One = std::array<double, 1>;

  explicit SoftmaxUnits(const Convex& problem)
      : classes_(problem.classes()), ops_(kernels::WideRowOps::ForThisCpu(problem.l1)) {}

  [[nodiscard]] std::size_t stride() const { return RoundUp(classes_, kernels::kUnitsInLine); }
  static std::size_t first() { return 0; }
  [[nodiscard]] std::size_t size() const { return classes_; }
  static bool Smooth() { return true; }
  [[nodiscard]] Lanes MakeLanes() const { return Lanes(stride()); }

  void Dot(const Row& x, const double* weights, double shrink, Lanes& sums) const {
    ops_.dot(x, weights, shrink, sums);
  }
  void Add(const Row& x, const Lanes& factors, double* weights) const {
    ops_.add(x, factors, weights);
  }

  // The curvatures are c times the probabilities.
  double Differentiate(double c, float target, Lanes& sums, Lanes& curvatures) const {
    const double loss = Normalise(target, sums);
    for (std::size_t k = 0; k < classes_; ++k) curvatures[k] = sums[k] *= c;
    sums[static_cast<std::size_t>(target)] -= c;
    return c * loss;
  }

  // Moves p part of the way d to the model's probabilities. On that way the entropy curves by at
  // least sum(d^2 / max(p, p + d)), which gives a step that is sure to raise the dual.
  void Step(double c, float target, double q, Lanes& sums, double* duals) const {
    Normalise(target, sums);
    const auto y = static_cast<std::size_t>(target);
    const double per_cost = 1 / c;
    double curvature = kTiny;
    double length = 0;
    for (std::size_t k = 0; k < classes_; ++k) {
      const double p = (k == y ? 1 : 0) - duals[k] * per_cost;
      const double d = sums[k] - p;
      curvature += d * d / (std::max(p, sums[k]) + kTiny);
      length += d * d;
      sums[k] = d;
    }
    const double step = -c * curvature / (curvature + c * q * length);
    for (std::size_t k = 0; k < classes_; ++k) duals[k] += sums[k] *= step;
  }

  bool AddObjectives(double c, float target, Lanes& sums, const double* duals, const One& scale,
                     One& primal, One& dual) const {
    primal[0] += c * Normalise(target, sums);
    const auto y = static_cast<std::size_t>(target);
    const double per_cost = scale[0] / c;
    for (std::size_t k = 0; k < classes_; ++k) {
      const double p = (k == y ? 1 : 0) - duals[k] * per_cost;
      if (p > 0) dual[0] -= c * p * std::log(p);
    }
    return false;
  }

 private:
  static constexpr double kTiny = 1e-300;  // to divide by in place of zero

  // Replaces the sums by their softmax, and returns the cross-entropy.
  double Normalise(float target, Lanes& sums) const {
    const double own = sums[static_cast<std::size_t>(target)];
    const double top = *std::max_element(sums.begin(), sums.begin() + classes_);
    std::fill(sums.begin() + classes_, sums.end(), -std::numeric_limits<double>::infinity());
    const double total = ops_.exp(sums, top);
    for (double& power : sums) power *= 1 / total;
    return top - own + std::log(total);
  }

  std::size_t classes_;
  kernels::WideRowOps ops_;
};

}  // namespace lamella::linear
