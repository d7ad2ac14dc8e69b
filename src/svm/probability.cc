#include "svm/probability.h"

#include <algorithm>
#include <numeric>
#include <tuple>

namespace lamella::svm {
namespace {

// Of the positive and the negative rows.
std::pair<double, double> WeightsOf(std::span<const Judged> rows) {
  std::pair<double, double> weights;
  for (const Judged& row : rows) (row.positive ? weights.first : weights.second) += row.weight;
  return weights;
}

// The cross-entropy of a sigmoid, and its derivatives by a and b.
struct Misfit {
  double loss = 0;
  double by_a = 0;
  double by_b = 0;
  double by_aa = 1e-12;  // so that the Hessian can be inverted
  double by_ab = 0;
  double by_bb = 1e-12;
};

Misfit MisfitOf(Sigmoid sigmoid, std::span<const Judged> rows, double positives, double negatives) {
  Misfit misfit;
  for (const auto& [decision, positive, weight] : rows) {
    const double target = positive ? (positives + 1) / (positives + 2) : 1 / (negatives + 2);
    const double z = sigmoid.a * decision + sigmoid.b;
    const double p = sigmoid(decision);
    const double softplus = std::max(z, 0.0) + std::log1p(std::exp(-std::abs(z)));
    misfit.loss += weight * (softplus - (1 - target) * z);
    misfit.by_a += weight * (target - p) * decision;
    misfit.by_b += weight * (target - p);
    misfit.by_aa += weight * p * (1 - p) * decision * decision;
    misfit.by_ab += weight * p * (1 - p) * decision;
    misfit.by_bb += weight * p * (1 - p);
  }
  return misfit;
}

}  // namespace

// Newton's method with a backtracking line search, as Lin, Lin and Weng (2007) advise.
Sigmoid FitSigmoid(std::span<const Judged> rows) {
  constexpr int kMostSteps = 100;
  const auto [positives, negatives] = WeightsOf(rows);
  constexpr double kCertain = 100;
  if (positives == 0 || negatives == 0) return {0, positives == 0 ? kCertain : -kCertain};

  const Sigmoid prior{0, std::log((negatives + 1) / (positives + 1))};
  const double flat = 1e-8 * (positives + negatives);
  Sigmoid best = prior;
  Misfit at = MisfitOf(best, rows, positives, negatives);
  for (int step = 0; step < kMostSteps && std::hypot(at.by_a, at.by_b) > flat; ++step) {
    const double determinant = at.by_aa * at.by_bb - at.by_ab * at.by_ab;
    const double along_a = (at.by_ab * at.by_b - at.by_bb * at.by_a) / determinant;
    const double along_b = (at.by_ab * at.by_a - at.by_aa * at.by_b) / determinant;
    const double slope = at.by_a * along_a + at.by_b * along_b;
    bool improved = false;
    for (int halvings = 0; halvings < 32 && !improved; ++halvings) {
      const double length = std::ldexp(1, -halvings);
      const Sigmoid trial{best.a + length * along_a, best.b + length * along_b};
      const Misfit there = MisfitOf(trial, rows, positives, negatives);
      improved = there.loss < at.loss + 1e-4 * length * slope;
      if (improved) std::tie(best, at) = std::tuple(trial, there);
    }
    if (!improved) break;
  }
  return best;
}

Sigmoid NearlyFlatSigmoid(std::span<const Judged> rows) {
  constexpr double kFaintSlope = -1e-3;  // enough to choose between classes of equal weight
  const auto [positives, negatives] = WeightsOf(rows);
  if (positives == 0 || negatives == 0) return FitSigmoid(rows);
  return {kFaintSlope, std::log((negatives + 1) / (positives + 1))};
}

// It minimises p'Qp, the sum of (wins(j, i) p[i] - wins(i, j) p[j])^2, with p summing to 1. There,
// each element of Qp equals p'Qp; each step makes that so for one class.
std::vector<double> Couple(std::span<const double> wins, std::size_t classes) {
  if (classes == 2) return {wins[1], wins[2]};
  const auto count = static_cast<double>(classes);
  std::vector<double> q(classes * classes);
  for (std::size_t i = 0; i < classes; ++i) {
    for (std::size_t j = 0; j < classes; ++j) {
      if (i == j) continue;
      q[i * classes + j] = -wins[i * classes + j] * wins[j * classes + i];
      q[i * classes + i] += wins[j * classes + i] * wins[j * classes + i];
    }
  }
  std::vector<double> p(classes, 1 / count);
  std::vector<double> qp(classes);
  const auto dot = [&](const double* row) {
    return std::inner_product(p.begin(), p.end(), row, 0.0);
  };
  for (std::size_t i = 0; i < classes; ++i) qp[i] = dot(&q[i * classes]);

  const double tolerance = 0.005 / count;  // LIBSVM's, so that its models give the same digits
  for (std::size_t sweep = 0; sweep < std::max<std::size_t>(100, classes); ++sweep) {
    const double value = dot(qp.data());
    if (std::ranges::all_of(qp, [&](double x) { return std::abs(x - value) < tolerance; })) break;
    for (std::size_t i = 0; i < classes; ++i) {
      const double step = (dot(qp.data()) - qp[i]) / q[i * classes + i];
      p[i] += step;
      for (std::size_t j = 0; j < classes; ++j) {
        qp[j] = (qp[j] + step * q[i * classes + j]) / (1 + step);
        p[j] /= 1 + step;
      }
    }
  }
  return p;
}

}  // namespace lamella::svm
