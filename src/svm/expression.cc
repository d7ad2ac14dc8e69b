#include "svm/expression.h"

#include <algorithm>

#include "base/fail.h"

namespace lamella::svm {
namespace {

using ops::Type;
using ops::Value;

Value GivenKernel(const Head& head, const Inputs& vectors, Value x) {
  std::vector<std::int32_t> inputs;
  for (const std::size_t row : head.support) {
    const auto input = static_cast<std::int32_t>(vectors.numbers[row]) - 1;
    inputs.push_back(std::cmp_less(input, x.width) ? input : -1);
  }
  return Gather(x, std::move(inputs));
}

// For a distance the numbers are centred first, so that an offset costs no digits.
Value KernelValues(const Head& head, const Inputs& vectors, Value x) {
  const Kernel& kernel = head.machine.kernel;
  RefuseIf(kernel.kind == KernelKind::kCustom,
           "the model has a kernel function of your own, which only your code can compute");
  if (kernel.kind == KernelKind::kPrecomputed) return GivenKernel(head, vectors, x);
  const std::size_t numbers = vectors.shape.numbers;
  std::vector<double> centre(x.width);
  for (std::size_t i = 0; kernel.kind == KernelKind::kRbf && i < numbers; ++i) {
    const auto of = [&](std::size_t row) { return vectors.numbers[row * numbers + i]; };
    const auto [low, high] = std::ranges::minmax(head.support, {}, of);
    if (of(low) > 0 || of(high) < 0) centre[i] = of(low) / 2 + of(high) / 2;
  }
  ops::SparseWeights weights;
  std::vector<double> squares;
  for (const std::size_t row : head.support) {
    double& square = squares.emplace_back();
    const auto add = [&](std::size_t input, float value) {
      weights.Add(input, value);
      square += double{value} * value;
    };
    for (std::size_t i = 0; i < numbers; ++i) {
      add(i, static_cast<float>(vectors.numbers[row * numbers + i] - centre[i]));
    }
    vectors.ForEachSparse(row, add);
    weights.EndUnit();
  }
  x = x - centre;
  const Value dots = MatMul(x, std::move(weights), Type::kDouble);
  if (kernel.kind == KernelKind::kLinear) return dots;
  if (kernel.kind == KernelKind::kRbf) {
    const Value wide = Cast(x, Type::kDouble);
    return Exp(Max(dots * -2.0 + squares + Sum(wide * wide), 0.0) * -kernel.gamma);
  }
  const Value sums = dots * kernel.gamma + kernel.coef0;
  return kernel.kind == KernelKind::kSigmoid
             ? Tanh(sums)
             : ops::Apply(ops::Kind::kPow, {sums, static_cast<double>(kernel.degree)});
}

// For each class and each other one: a place among the pairs' values and then their opposites.
std::vector<std::int32_t> PairsByClass(std::size_t classes, bool transposed) {
  std::vector<std::int32_t> places(classes * classes, -1);
  ForEachPair(classes, [&](std::size_t pair, std::size_t a, std::size_t b) {
    if (transposed) std::swap(a, b);
    places[a * classes + b] = static_cast<std::int32_t>(pair);
    places[b * classes + a] = static_cast<std::int32_t>(PairsOf(classes) + pair);
  });
  return places;
}

// As Couple, sweep for sweep.
Value Coupled(Value chances, std::size_t classes) {
  const auto count = static_cast<double>(classes);
  const Value both = ops::Concat({chances, 1.0 - chances});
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
    const Value open = 1.0 - Less(ReduceMax(Abs(qp - Sum(p * qp))), 0.005 / count);
    for (std::size_t i = 0; i < classes; ++i) {
      const Value step = open * (Sum(p * qp) - qp[i]) / q[i * classes + i];
      std::vector<double> own(classes);
      own[i] = 1;
      qp = (qp + step * q.Slice(i * classes, classes)) / (step + 1.0);
      p = (p + step * own) / (step + 1.0);
    }
    return std::pair(ops::Concat({p, qp}), open);
  };
  return Loop(ops::Concat({first * 0.0 + 1 / count, first}), std::max<std::size_t>(100, classes),
              sweep)
      .Slice(0, classes);
}

}  // namespace

Value ExpressDecisions(const Head& head, const Inputs& vectors, const ops::Row& row) {
  const Machine& machine = head.machine;
  ops::SparseWeights coefficients;
  std::vector<double> rhos;
  for (const auto& [terms, rho] : machine.boundaries) {
    for (std::size_t i = 0; i < terms.size(); ++i) {
      coefficients.Add(terms.rows[i], terms.factors[i]);
    }
    coefficients.EndUnit();
    rhos.push_back(rho);
  }
  Value sums = MatMul(head.support.empty() ? row.all : KernelValues(head, vectors, row.all),
                      std::move(coefficients), Type::kDouble);
  if (machine.formulation == Formulation::kOneClass && machine.kernel.kind == KernelKind::kRbf &&
      row.codes.width > 0) {
    sums = sums * Exp(Cast(Sum(Less(row.codes, 0.0)), Type::kDouble) * -machine.kernel.gamma);
  }
  return sums - rhos;
}

Value ExpressScores(const Machine& machine, Value decisions) {
  const std::size_t classes = machine.classes();
  if (classes <= 2) return decisions * std::vector<double>{1, -1};
  const auto by_class = [&](Value own, Value opposite) {
    return Sum(Gather(ops::Concat({own, opposite}), PairsByClass(classes, false)), classes);
  };
  const Value won = Less(0.0, decisions);
  const Value votes = by_class(won, 1.0 - won);
  const Value sums = by_class(decisions, 0.0 - decisions);
  const Value scores = votes + sums / (Abs(sums) + 1.0) / 3.0;
  const Value winner = ArgMax(votes);
  const Value overtaken = OneHot(winner, classes) * (1.0 - Equal(ArgMax(scores), winner));
  return Select(overtaken, ReduceMax(scores) + 1e-3, scores);
}

Value ExpressProbabilities(const Machine& machine, Value decisions) {
  std::vector<double> slopes;
  std::vector<double> offsets;
  for (const auto [a, b] : machine.sigmoids) {
    slopes.push_back(a);
    offsets.push_back(b);
  }
  const Value chances = Clamp(1.0 / (Exp(decisions * slopes + offsets) + 1.0), 1e-7, 1 - 1e-7);
  return machine.classes() == 2 ? ops::Concat({chances, 1.0 - chances})
                                : Coupled(chances, machine.classes());
}

}  // namespace lamella::svm
