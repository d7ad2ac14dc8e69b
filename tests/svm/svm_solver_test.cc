// These tests check trained SVMs against the KKT conditions of their primal problems, in plain
// double arithmetic.

#include <fmt/core.h>

#include <cmath>
#include <map>
#include <numeric>

#include "base/random.h"
#include "support/support.h"
#include "svm/decision_evaluator.h"
#include "svm/trainer.h"

namespace lamella::test {
namespace {

using enum svm::Formulation;
using svm::KernelKind;

// Each shape of data takes a different path through the kernel matrix.
struct DataShape {
  std::size_t rows;
  std::size_t width;
  double density;
};
constexpr DataShape kDense = {600, 5, 1};
constexpr DataShape kSparse = {600, 40, 0.2};
constexpr DataShape kDenseCached = {600, 80, 1};
constexpr DataShape kSparseCached = {600, 200, 0.2};
constexpr DataShape kSketched = {2200, 3, 1};

// Noisy rows of unequal weight, whose mean squared length is near 1.
class Problem {
 public:
  Problem(DataShape shape, std::size_t classes, double unit = 1)
      : x_(shape.rows, std::vector<double>(shape.width)) {
    Random random(shape.width, Purpose::kSplit);
    const double size = unit * std::sqrt(3 / shape.density / static_cast<double>(shape.width));
    for (std::vector<double>& row : x_) {
      for (double& value : row) {
        value = random.Uniform() < shape.density ? size * (2 * random.Uniform() - 0.8) : 0;
      }
      const double y = std::sin(2 * std::accumulate(row.begin(), row.end(), 0.0) / unit) +
                       random.Uniform() - 0.5;
      const double bin = std::floor((y + 1.5) / 3 * static_cast<double>(classes));
      data_.targets.push_back(classes > 1 ? bin : y);
      data_.weights.push_back(random.Below(4) == 0 ? 2.5 : 1);
    }
    data_.classes = classes;
    data_.vectors = {shape.rows, shape.width, [this](std::size_t row, svm::RowBuffer& buffer) {
                       buffer.Clear();
                       for (std::size_t k = 0; k < x_[row].size(); ++k) buffer.Add(k, x_[row][k]);
                       return buffer.entries();
                     }};
  }
  Problem(const Problem&) = delete;
  Problem& operator=(const Problem&) = delete;

  void Shift(std::size_t row, double by) { x_[row][0] += by; }

  [[nodiscard]] const svm::Dataset& data() const { return data_; }

  [[nodiscard]] svm::TrainResult Train(const svm::Kernel& kernel, const svm::SolverParams& params,
                                       int threads = 2, double cache = 100) const {
    const Control control{.threads = threads};
    ThreadPool pool(control);
    FitMonitor monitor(control);
    std::vector<std::uint32_t> rows(x_.size());
    std::iota(rows.begin(), rows.end(), 0);
    return svm::Trainer(data_, kernel, params, cache, pool, monitor).Train(rows);
  }

  [[nodiscard]] double Decision(const svm::TrainResult& training, std::size_t pair,
                                std::size_t row) const {
    const auto& [terms, rho] = training.model.boundaries[pair];
    double sum = -rho;
    for (std::size_t i = 0; i < terms.size(); ++i) {
      sum += terms.coefficients[i] *
             Value(training.model.kernel, x_[training.support[terms.rows[i]]], x_[row]);
    }
    return sum;
  }

 private:
  static double Value(const svm::Kernel& kernel, std::span<const double> x,
                      std::span<const double> z) {
    double sum = 0;
    const bool rbf = kernel.kind == KernelKind::kRbf;
    for (std::size_t k = 0; k < x.size(); ++k) {
      sum += rbf ? (x[k] - z[k]) * (x[k] - z[k]) : x[k] * z[k];
    }
    if (rbf) return std::exp(-kernel.gamma * sum);
    if (kernel.kind == KernelKind::kLinear) return sum;
    sum = kernel.gamma * sum + kernel.coef0;
    return kernel.kind == KernelKind::kSigmoid ? std::tanh(sum) : std::pow(sum, kernel.degree);
  }

  std::vector<std::vector<double>> x_;
  svm::Dataset data_;
};

// A multiplier is zero where its constraint has slack, and at its bound where that is broken.
// Returns how far `slack` is from fitting.
double Misfit(double multiplier, double bound, double slack) {
  EXPECT_TRUE(multiplier >= 0 && multiplier <= bound * (1 + 1e-12))
      << multiplier << " of " << bound;
  return std::max(multiplier > 0 ? slack : 0, multiplier < bound * (1 - 1e-12) ? -slack : 0);
}

struct Row {
  double coefficient;
  double target;  // +1 or -1 for a class
  double weight;
  double decision;
};

double Misfit(const Row& row, const svm::SolverParams& params, const svm::SolveStats& run) {
  const auto [b, y, weight, f] = row;
  const double cost = params.cost * weight;
  if (params.formulation == kOneClass) return Misfit(b, weight, f);
  if (params.squared_hinge) return std::abs(y * b / (2 * cost) - std::max(0.0, 1 - y * f));
  if (params.formulation == kCSvc) return Misfit(y * b, cost, y * f - 1);
  if (params.formulation == kNuSvc) {  // it is C-SVC at the C that it found, with gaps to match
    return Misfit(y * b, *run.equivalent_parameter * weight, y * f - 1) / *run.equivalent_parameter;
  }
  const double epsilon = params.formulation == kNuSvr ? *run.equivalent_parameter : params.epsilon;
  return std::max(Misfit(std::max(b, 0.0), cost, epsilon - (y - f)),
                  Misfit(std::max(-b, 0.0), cost, epsilon + (y - f)));
}

// Checks the boundary between classes `a` and `b`, or the model's only boundary.
void ExpectOptimal(const Problem& problem, const svm::SolverParams& params,
                   const svm::TrainResult& training, std::size_t pair = 0, double a = 0,
                   double b = 1) {
  const svm::Dataset& data = problem.data();
  const svm::SolveStats& run = training.runs[pair];
  ASSERT_EQ(run.stop, StopReason::kConverged);
  std::vector<double> coefficients(data.targets.size());
  const svm::KernelExpansion& terms = training.model.boundaries[pair].terms;
  for (std::size_t i = 0; i < terms.size(); ++i) {
    coefficients[training.support[terms.rows[i]]] = terms.coefficients[i];
  }
  double worst = 0;
  double weight = 0;
  for (std::size_t row = 0; row < coefficients.size(); ++row) {
    double y = data.targets[row];
    if (data.classes > 1 && y != a && y != b) continue;
    if (data.classes > 1) y = y == a ? 1 : -1;
    weight += data.weights[row];
    worst = std::max(worst, Misfit({coefficients[row], y, data.weights[row],
                                    problem.Decision(training, pair, row)},
                                   params, run));
  }
  EXPECT_LE(worst, params.tolerance);

  const double sum = std::accumulate(terms.coefficients.begin(), terms.coefficients.end(), 0.0);
  double size = 0;
  for (const double factor : terms.coefficients) size += std::abs(factor);
  EXPECT_NEAR(sum, params.formulation == kOneClass ? params.nu * weight : 0, 1e-9 * size);
  // Where nu-SVR's tube closes, nu is only a bound.
  if (params.formulation == kNuSvc ||
      (params.formulation == kNuSvr && *run.equivalent_parameter > params.tolerance)) {
    EXPECT_NEAR(
        size / weight / (params.formulation == kNuSvc ? *run.equivalent_parameter : params.cost),
        params.nu, 1e-9);
  }
}

void ExpectPlainSums(const Problem& problem, const svm::TrainResult& training, double tolerance) {
  const Control control{.threads = 2};
  ThreadPool pool(control);
  const svm::RowSource& rows = problem.data().vectors;
  std::vector<std::vector<double>> decisions(rows.rows);
  svm::DecisionEvaluator(training.model, rows.Only(training.support), pool)
      .Evaluate(rows, pool, [&](std::size_t row, std::span<const double> values) {
        decisions[row].assign(values.begin(), values.end());
      });
  for (std::size_t row = 0; row < decisions.size(); ++row) {
    for (std::size_t pair = 0; pair < training.runs.size(); ++pair) {
      ASSERT_NEAR(decisions[row].at(pair), problem.Decision(training, pair, row), tolerance);
    }
  }
}

const std::map<std::string, svm::SolverParams> kRecipes = {
    {"Hinge", {.formulation = kCSvc, .cost = 3}},
    {"SquaredHinge", {.formulation = kCSvc, .cost = 3, .squared_hinge = true}},
    {"NuSvc", {.formulation = kNuSvc, .nu = 0.7}},
    {"OneClass", {.formulation = kOneClass, .nu = 0.2}},
    {"EpsilonSvr", {.formulation = kEpsilonSvr, .cost = 3, .epsilon = 0.3}},
    {"NuSvr", {.formulation = kNuSvr, .cost = 3, .nu = 0.3}}};

class EveryFormulation : public testing::TestWithParam<std::string> {
 protected:
  void Check(DataShape shape, const svm::Kernel& kernel, double unit = 1) const {
    SCOPED_TRACE(fmt::format("width {}, kernel {}, C {}", shape.width,
                             static_cast<int>(kernel.kind), params_.cost));
    const Problem problem(shape, IsClassification(params_.formulation) ? 2 : 1, unit);
    ExpectOptimal(problem, params_, problem.Train(kernel, params_));
  }

  svm::SolverParams params_ = kRecipes.at(GetParam());
};

TEST_P(EveryFormulation, IsOptimalWithEachKernel) {
  Check(kDense, {KernelKind::kLinear});
  Check(kDense, {KernelKind::kPolynomial, 0.7, 1, 3});
  if (!params_.squared_hinge) Check(kDense, {KernelKind::kSigmoid, 0.1, -0.5});
}

TEST_P(EveryFormulation, IsOptimalWithEachShapeOfData) {
  for (const DataShape shape : {kDense, kSparse, kDenseCached, kSparseCached, kSketched}) {
    Check(shape, {KernelKind::kRbf, 1.5});
  }
}

TEST_P(EveryFormulation, IsOptimalBeyondThePrecisionOfFloats) {
  params_.tolerance = 1e-9;
  params_.shrinking = false;
  Check(kDense, {KernelKind::kRbf, 1.5});
}

INSTANTIATE_TEST_SUITE_P(Listed, EveryFormulation,
                         testing::Values("Hinge", "SquaredHinge", "NuSvc", "OneClass", "EpsilonSvr",
                                         "NuSvr"),
                         [](const auto& name) { return name.param; });

TEST(Solver, IsOptimalAtExtremeCostsAndOnUnscaledRows) {
  for (const char* name : {"Hinge", "SquaredHinge", "EpsilonSvr"}) {
    svm::SolverParams params = kRecipes.at(name);
    const std::size_t classes = IsClassification(params.formulation) ? 2 : 1;
    const Problem scaled({200, 5, 1}, classes);
    for (const double cost : {1e-2, 1e5}) {
      SCOPED_TRACE(fmt::format("{}, C {}", name, cost));
      params.cost = cost;
      ExpectOptimal(scaled, params, scaled.Train({KernelKind::kRbf, 0.2}, params));
    }
    params.cost = 1;
    const Problem unscaled({200, 5, 1}, classes, 300);
    ExpectOptimal(unscaled, params, unscaled.Train({KernelKind::kLinear}, params));
  }
}

// The data has one outlying row, and then two halves that lie far apart.
TEST(Solver, LosesNoDigitsFarFromTheOrigin) {
  for (const DataShape shape : {kDense, kSparse}) {
    for (const std::size_t every : {200, 2}) {
      Problem problem({200, shape.width, shape.density}, 2);
      for (std::size_t row = 0; row < 200; row += every) problem.Shift(row, 1e10);
      const svm::TrainResult training = problem.Train({KernelKind::kRbf, 1.5}, {});
      ExpectOptimal(problem, {}, training);
      ExpectPlainSums(problem, training, 1e-5);
    }
  }
}

TEST(Solver, SaysThatItStalledWhenDoublesCannotReachTheTolerance) {
  const svm::TrainResult training =
      Problem({100, 5, 1}, 2).Train({KernelKind::kRbf}, {.tolerance = 1e-30});
  EXPECT_EQ(training.stop, StopReason::kStalled);
  EXPECT_LT(training.runs[0].gap, 1e-10);
}

// Two threads solve the class pairs concurrently, and three solve them one at a time.
TEST(Solver, SolvesEachPairAlikeWithAnyThreadsAndCacheSize) {
  const Problem problem({1200, 80, 1}, 4);
  const svm::Kernel kernel{KernelKind::kRbf, 1.5};
  const svm::TrainResult alone = problem.Train(kernel, {}, 1);
  svm::ForEachPair(4, [&](std::size_t pair, double a, double b) {
    ExpectOptimal(problem, {}, alone, pair, a, b);
  });
  for (const auto& [threads, cache] : {std::pair(2, 100.0), {3, 100.0}, {2, 0.8}}) {
    const svm::TrainResult other = problem.Train(kernel, {}, threads, cache);
    for (std::size_t pair = 0; pair < 6; ++pair) {
      ASSERT_EQ(other.model.boundaries[pair].terms.coefficients,
                alone.model.boundaries[pair].terms.coefficients);
    }
  }
}

TEST(DecisionEvaluator, MatchesPlainArithmetic) {
  for (const auto& [shape, classes] : {std::pair(kDense, 3), {kSparseCached, 3}, {kSparse, 1}}) {
    const Problem problem({150, shape.width, shape.density}, classes);
    ExpectPlainSums(problem,
                    problem.Train({KernelKind::kRbf, 1.5}, {classes > 1 ? kCSvc : kEpsilonSvr}),
                    classes > 1 ? 1e-5 : 1e-12);
  }
}

TEST(Probability, RecoversTheSigmoidBehindTheWeights) {
  const svm::PlattSigmoid truth{-2, 0.5};
  std::vector<svm::CalibrationPoint> rows;
  for (const double decision : {-2.0, -0.5, 0.3, 1.0}) {
    rows.push_back({decision, true, 1e6 * truth(decision)});
    rows.push_back({decision, false, 1e6 * (1 - truth(decision))});
  }
  const svm::PlattSigmoid fitted = svm::FitSigmoid(rows);
  EXPECT_NEAR(fitted.a, truth.a, 1e-3);
  EXPECT_NEAR(fitted.b, truth.b, 1e-3);
}

TEST(Probability, RecoversClassProbabilitiesFromPairwiseOnes) {
  const std::vector<double> shares = {0.5, 0.1, 0.25, 0.15};
  std::vector<double> wins;
  for (const double own : shares) {
    for (const double other : shares) wins.push_back(own / (own + other));
  }
  EXPECT_THAT(svm::PairwiseCoupling(wins, 4), testing::Pointwise(DoubleNear(2e-3), shares));
}

}  // namespace
}  // namespace lamella::test
