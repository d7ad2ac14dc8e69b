#pragma once

// A unit group applies a loss to one row for several units at once, on behalf of the convex
// solvers. A unit is one weight vector, such as that of one class, and a group's weights are stored
// together as features x stride(), with one unit in each SIMD lane.
//
// A group holds kProblems independent optimisation problems, and the unit in lane k belongs to
// problem k % kProblems. Lanes beyond the last unit are padding, and stay zero. The symbols c, q, f
// and a are those of linear/loss.h.

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <span>

#include "base/aligned.h"
#include "kernels/linear.h"
#include "linear/convex/problem.h"

namespace lamella::linear {

// Up to kUnits units, each with its own binary or regression loss. They share only the reads of
// rows.
template <std::size_t kUnits, class Loss>
class OneVsRestGroup {
 public:
  static constexpr std::size_t kProblems = kUnits;
  static constexpr double kStrength = Loss::kStrength;
  using Lanes = std::array<double, kUnits>;

  OneVsRestGroup(const ConvexProblem& problem, const Loss& loss, IndexRange units)
      : loss_(loss),
        output_(problem.output()),
        units_(units),
        ops_(kernels::RowOps<kUnits>::ForThisCpu(problem.l1)) {
    if (problem.target == 0 && output_.classes() > 2) {
      class_weights_ = problem.examples.class_weights;
    }
  }

  static constexpr std::size_t stride() { return kUnits; }
  [[nodiscard]] std::size_t first() const { return units_.begin; }
  [[nodiscard]] std::size_t size() const { return kUnits == 1 ? 1 : units_.size(); }
  [[nodiscard]] bool Smooth() const { return loss_.Smooth(); }
  static Lanes MakeLanes() { return {}; }

  // Computes scores = x . weights, with each weight soft-thresholded by `shrink`.
  void Dot(const Row& x, const double* weights, double shrink, Lanes& scores) const {
    ops_.dot(x, weights, shrink, scores.data());
  }
  // Computes weights += x factors'.
  void Add(const Row& x, const Lanes& factors, double* weights) const {
    ops_.add(x, factors.data(), weights);
  }

  // Returns the row's loss. Replaces the scores by the loss's first derivatives, and writes its
  // second derivatives to `curvatures`.
  double Differentiate(double c, float target, Lanes& scores, Lanes& curvatures) const {
    double value = 0;
    for (std::size_t k = 0; k < size(); ++k) {
      const LossDerivatives local =
          loss_.At(CostOf(c, target, k), SignedTargetOf(target, k), scores[k]);
      value += local.value;
      scores[k] = local.derivative;
      curvatures[k] = local.curvature;
    }
    return value;
  }

  // Takes a step of dual ascent on the row's coefficients, and replaces the scores by their
  // changes.
  void Step(double c, float target, double q, Lanes& scores, double* duals) const {
    for (std::size_t k = 0; k < size(); ++k) {
      const double next =
          loss_.Step(CostOf(c, target, k), SignedTargetOf(target, k), scores[k], q, duals[k]);
      scores[k] = next - duals[k];
      duals[k] = next;
    }
  }

  // Adds the row's terms to each problem's objectives, with its dual coefficients times `scales`.
  // Returns whether shrinking may skip the row.
  bool AddObjectives(double c, float target, const Lanes& scores, const double* duals,
                     const Lanes& scales, Lanes& primal, Lanes& dual) const {
    bool shrinkable = true;
    for (std::size_t k = 0; k < size(); ++k) {
      const double y = SignedTargetOf(target, k);
      const double own = CostOf(c, target, k);
      primal[k] += loss_.Primal(own, y, scores[k]);
      dual[k] += loss_.Dual(own, y, scales[k] * duals[k]);
      shrinkable &= loss_.CanShrink(own, y, scores[k], duals[k]);
    }
    return shrinkable;
  }

 private:
  [[nodiscard]] double SignedTargetOf(float target, std::size_t lane) const {
    return SignedTarget(output_, units_.begin + lane, target);
  }

  // As in LIBLINEAR, a class weight applies only in the unit of that class.
  [[nodiscard]] double CostOf(double c, float target, std::size_t lane) const {
    if (class_weights_.empty() || c == 0 || SignedTargetOf(target, lane) > 0) return c;
    return c / class_weights_[static_cast<std::size_t>(target)];
  }

  Loss loss_;
  OutputSpec output_;
  std::span<const double> class_weights_;  // empty unless each class is against the rest
  IndexRange units_;
  kernels::RowOps<kUnits> ops_;
};

// One unit for each class under a softmax, with the interface of OneVsRestGroup. A row's dual
// coefficients are c (onehot(y) - p), for a distribution p over the classes.
class SoftmaxGroup {
 public:
  static constexpr std::size_t kProblems = 1;
  static constexpr double kStrength = Logistic::kCurvature;  // half the largest curvature
  using Lanes = Aligned<double>;
  using One = std::array<double, 1>;

  explicit SoftmaxGroup(const ConvexProblem& problem)
      : classes_(problem.output().classes()), ops_(kernels::WideRowOps::ForThisCpu(problem.l1)) {}

  [[nodiscard]] std::size_t stride() const { return RoundUp(classes_, kernels::kUnitsInLine); }
  static std::size_t first() { return 0; }
  [[nodiscard]] std::size_t size() const { return classes_; }
  static bool Smooth() { return true; }
  [[nodiscard]] Lanes MakeLanes() const { return Lanes(stride()); }

  void Dot(const Row& x, const double* weights, double shrink, Lanes& scores) const {
    ops_.dot(x, weights, shrink, scores);
  }
  void Add(const Row& x, const Lanes& factors, double* weights) const {
    ops_.add(x, factors, weights);
  }

  // The curvatures are c times the probabilities.
  double Differentiate(double c, float target, Lanes& scores, Lanes& curvatures) const {
    const double loss = Normalise(target, scores);
    for (std::size_t k = 0; k < classes_; ++k) curvatures[k] = scores[k] *= c;
    scores[static_cast<std::size_t>(target)] -= c;
    return c * loss;
  }

  // Moves p along d, the difference to the model's probabilities. The entropy's curvature along d
  // is at least sum(d^2 / max(p, p + d)), which gives a step that is sure to raise the dual.
  void Step(double c, float target, double q, Lanes& scores, double* duals) const {
    Normalise(target, scores);
    const auto y = static_cast<std::size_t>(target);
    const double per_cost = 1 / c;
    double curvature = kTiny;
    double length = 0;
    for (std::size_t k = 0; k < classes_; ++k) {
      const double p = (k == y ? 1 : 0) - duals[k] * per_cost;
      const double d = scores[k] - p;
      curvature += d * d / (std::max(p, scores[k]) + kTiny);
      length += d * d;
      scores[k] = d;
    }
    const double step = -c * curvature / (curvature + c * q * length);
    for (std::size_t k = 0; k < classes_; ++k) duals[k] += scores[k] *= step;
  }

  bool AddObjectives(double c, float target, Lanes& scores, const double* duals, const One& scale,
                     One& primal, One& dual) const {
    primal[0] += c * Normalise(target, scores);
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

  // Replaces the scores by their softmax, and returns the cross-entropy.
  double Normalise(float target, Lanes& scores) const {
    const double own = scores[static_cast<std::size_t>(target)];
    const double top = *std::max_element(scores.begin(), scores.begin() + classes_);
    std::fill(scores.begin() + classes_, scores.end(), -std::numeric_limits<double>::infinity());
    const double total = ops_.exp(scores, top);
    for (double& power : scores) power *= 1 / total;
    return top - own + std::log(total);
  }

  std::size_t classes_;
  kernels::WideRowOps ops_;
};

}  // namespace lamella::linear
