#include "svm/model.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/append.h"
#include "lamella/svm/votes.h"

namespace lamella::svm {
namespace {

using ops::Value;

std::vector<double> Votes(std::size_t classes, std::span<const double> decisions) {
  std::vector<double> votes(classes);
  // One class at a time keeps its tally in a register. With many classes, this loop dominates.
  for (std::size_t a = 0, pair = 0; a < classes; ++a) {
    std::uint32_t wins = 0;
    for (std::size_t b = a + 1; b < classes; ++b) {
      const std::uint32_t won = decisions[pair++] > 0 ? 1 : 0;
      wins += won;
      votes[b] += 1 - won;
    }
    votes[a] += wins;
  }
  return votes;
}

std::size_t IndexOfMax(const std::vector<double>& values) {
  return std::ranges::max_element(values) - values.begin();
}

// Returns gather indices that lay out a classes x classes matrix from a vector of each pair's value
// for its first class, followed by each pair's value for its second class.
std::vector<std::int32_t> PairsByClass(std::size_t classes, bool transposed) {
  std::vector<std::int32_t> places(classes * classes, -1);
  ForEachPair(classes, [&](std::size_t pair, std::size_t a, std::size_t b) {
    if (transposed) std::swap(a, b);
    places[a * classes + b] = static_cast<std::int32_t>(pair);
    places[b * classes + a] = static_cast<std::int32_t>(PairsOf(classes) + pair);
  });
  return places;
}

// Builds PairwiseCoupling for an export, with the same iterations.
Value LowerPairwiseCoupling(Value pair_probabilities, std::size_t classes) {
  const auto count = static_cast<double>(classes);
  const Value both = ops::Concat({pair_probabilities, 1.0 - pair_probabilities});
  const Value losses = Gather(both, PairsByClass(classes, true));
  std::vector<std::int32_t> diagonal(classes * classes, -1);
  for (std::size_t i = 0; i < classes; ++i) {
    diagonal[i * classes + i] = static_cast<std::int32_t>(i);
  }
  const Value q = Gather(Sum(losses * losses, classes), diagonal) -
                  losses * Gather(both, PairsByClass(classes, false));
  const Value first = Sum(q, classes) / count;
  const auto sweep = [&](Value now) {
    Value p = now.Slice(0, classes);
    Value qp = now.Slice(classes, classes);
    const Value unconverged = 1.0 - Less(ReduceMax(Abs(qp - Sum(p * qp))), 0.005 / count);
    for (std::size_t i = 0; i < classes; ++i) {
      const Value step = unconverged * (Sum(p * qp) - qp[i]) / q[i * classes + i];
      std::vector<double> own(classes);
      own[i] = 1;
      qp = (qp + step * q.Slice(i * classes, classes)) / (step + 1.0);
      p = (p + step * own) / (step + 1.0);
    }
    return std::pair(ops::Concat({p, qp}), unconverged);
  };
  return Loop(ops::Concat({first * 0.0 + 1 / count, first}), std::max<std::size_t>(100, classes),
              sweep)
      .Slice(0, classes);
}

}  // namespace

// This minimises p'Qp, the sum of (wins(j, i) p[i] - wins(i, j) p[j])^2, subject to sum(p) = 1. At
// the optimum each element of Qp equals p'Qp, and each step makes that true for one class.
std::vector<double> PairwiseCoupling(std::span<const double> wins, std::size_t classes) {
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

  const double tolerance = 0.005 / count;  // as in LIBSVM, to give the same digits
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

std::size_t SvmModel::Vote(std::span<const double> decisions) const {
  return IndexOfMax(Votes(classes(), decisions));
}

std::vector<double> SvmModel::Scores(std::span<const double> decisions) const {
  if (classes() <= 2) return {decisions[0], -decisions[0]};
  std::vector<double> scores = VoteScores(decisions, classes());
  const std::size_t winner = Vote(decisions);
  constexpr double kTieMargin = 1e-3;  // lifts the winner of a tied vote above the others
  if (const std::size_t best = IndexOfMax(scores); best != winner) {
    scores[winner] = scores[best] + kTieMargin;
  }
  return scores;
}

Value SvmModel::LowerScores(Value decisions) const {
  if (classes() <= 2) return decisions * std::vector<double>{1, -1};
  const auto by_class = [&](Value own, Value opposite) {
    return Sum(Gather(ops::Concat({own, opposite}), PairsByClass(classes(), false)), classes());
  };
  const Value won = Less(0.0, decisions);
  const Value votes = by_class(won, 1.0 - won);
  const Value sums = by_class(decisions, 0.0 - decisions);
  const Value scores = votes + sums / (Abs(sums) + 1.0) / 3.0;
  const Value winner = ArgMax(votes);
  const Value overtaken = OneHot(winner, classes()) * (1.0 - Equal(ArgMax(scores), winner));
  return Select(overtaken, ReduceMax(scores) + 1e-3, scores);
}

std::vector<double> SvmModel::Probabilities(std::span<const double> decisions) const {
  constexpr double kMinProbability = 1e-7;
  const std::size_t count = classes();
  std::vector<double> wins(count * count);
  ForEachPair(count, [&](std::size_t pair, std::size_t a, std::size_t b) {
    wins[a * count + b] =
        std::clamp(sigmoids[pair](decisions[pair]), kMinProbability, 1 - kMinProbability);
    wins[b * count + a] = 1 - wins[a * count + b];
  });
  return PairwiseCoupling(wins, count);
}

Value SvmModel::LowerProbabilities(Value decisions) const {
  const std::vector<double> slopes = Mapped(sigmoids, &PlattSigmoid::a);
  const std::vector<double> offsets = Mapped(sigmoids, &PlattSigmoid::b);
  const Value pair_probabilities =
      Clamp(1.0 / (Exp(decisions * slopes + offsets) + 1.0), 1e-7, 1 - 1e-7);
  return classes() == 2 ? ops::Concat({pair_probabilities, 1.0 - pair_probabilities})
                        : LowerPairwiseCoupling(pair_probabilities, classes());
}

}  // namespace lamella::svm

std::vector<double> lamella::VoteScores(std::span<const double> decisions, std::size_t classes) {
  std::vector<double> sums(classes);
  svm::ForEachPair(classes, [&](std::size_t pair, std::size_t a, std::size_t b) {
    sums[a] += decisions[pair];
    sums[b] -= decisions[pair];
  });
  std::vector<double> scores = svm::Votes(classes, decisions);
  for (std::size_t k = 0; k < classes; ++k) scores[k] += sums[k] / (std::abs(sums[k]) + 1) / 3;
  return scores;
}
