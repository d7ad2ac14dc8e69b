// These tests check the linear models under each regression loss, with exposures and with monotone
// constraints, against their objectives in plain double arithmetic.

#include <fmt/core.h>

#include <cmath>

#include "base/random.h"
#include "base/tensors.h"
#include "learner/regression_loss.h"
#include "linear/convex/smooth_regression.h"
#include "support/support.h"

namespace lamella::test {
namespace {

using enum RegressionLoss::Kind;

constexpr std::size_t kInputs = 4;
constexpr std::size_t kRows = 200;

// Weighted rows with a positive target. It rises with x0 and x1, and falls with x2. The column x3
// follows x0 closely, so a constraint on either moves the other's weight.
struct Amounts {
  Amounts() {
    Random random(0, Purpose::kSplit);
    for (std::size_t row = 0; row < kRows; ++row) {
      for (std::vector<double>& column : x) column.push_back(2 * random.Uniform() - 1);
      x[3].back() = x[0].back() + x[3].back() / 2;
      exposures.push_back(0.1 + 3 * random.Uniform());
      weights.push_back(static_cast<double>(1 + random.Below(3)));
      const double rate = 20 * std::exp(x[0].back() + x[1].back() / 2 - x[2].back());
      y.push_back(exposures.back() * rate * (0.2 + 1.6 * random.Uniform()));
    }
  }

  [[nodiscard]] Table AsTable() const {
    Table table;
    for (std::size_t i = 0; i < kInputs; ++i) table.Add(fmt::format("x{}", i), x[i]);
    table.Add("e", exposures);
    table.Add("w", weights);
    table.Add("y", y);
    return table;
  }

  std::array<std::vector<double>, kInputs> x;
  std::vector<double> exposures;
  std::vector<double> weights;
  std::vector<double> y;
};

struct Case {
  const char* name;
  RegressionLoss loss;
};

const std::vector<Case> kCases = {{"absolute", {.kind = kAbsolute}},
                                  {"huber", {.kind = kHuber, .delta = 5}},
                                  {"poisson", {.kind = kPoisson, .power = 1}},
                                  {"tweedie", {.kind = kTweedie, .power = 1.5}},
                                  {"gamma", {.kind = kGamma, .power = 2}}};

TrainOptions OptionsFor(const Case& c, const std::string& learner) {
  TrainOptions options{.targets = {"y"}, .learner = learner, .weight = "w", .scale = false};
  options.settings["loss"] = c.name;
  if (c.loss.kind == kHuber) options.settings["huber-delta"] = "5";
  if (c.loss.power) {
    options.columns.exposure = "e";
  } else {
    options.columns.ignore = {"e"};
  }
  return options;
}

// Returns the weights of a model that was trained without scaling, and then its intercept.
std::vector<double> WeightsOf(const Model& model) {
  const Tensors tensors = model.Weights();
  const std::vector<float>& weights = ValuesOf<float>(tensors, "linear.0.weight");
  std::vector<double> w(weights.begin(), weights.end());
  w.push_back(ValuesOf<double>(tensors, "linear.0.bias")[0]);
  if (tensors.contains("exposure.mean")) {
    w.back() -= std::log(ValuesOf<double>(tensors, "exposure.mean")[0]);
  }
  return w;
}

double TotalLoss(const Amounts& data, const RegressionLoss& loss, const std::vector<double>& w) {
  double total = 0;
  for (std::size_t row = 0; row < kRows; ++row) {
    double f = w.back() + (loss.power ? std::log(data.exposures[row]) : 0);
    for (std::size_t i = 0; i < kInputs; ++i) f += w[i] * data.x[i][row];
    total += data.weights[row] * loss.At(data.y[row], f).value;
  }
  return total;
}

// The objective at a cost of 1. With `constrained`, it is infinite unless x0 is down and x1 is up.
double Objective(const Amounts& data, const RegressionLoss& loss, bool l1, bool constrained,
                 const std::vector<double>& w) {
  if (constrained && (w[0] > 0 || w[1] < 0)) return INFINITY;
  double total = TotalLoss(data, loss, w);
  for (std::size_t i = 0; i < kInputs; ++i) total += l1 ? std::abs(w[i]) : w[i] * w[i] / 2;
  return total;
}

// L2 with a smooth loss goes to Newton's method, and the rest to dual ascent.
TEST(LinearRegression, ComesWithinItsToleranceOfTheOptimum) {
  const Amounts data;
  for (const Case& c : kCases) {
    for (const auto& [l1, constrained] :
         {std::pair{false, false}, {false, true}, {true, false}, {true, true}}) {
      SCOPED_TRACE(fmt::format("{}, L1: {}, constrained: {}", c.name, l1, constrained));
      TrainOptions options = OptionsFor(c, "linear-svm");
      options.settings.insert({{"penalty", l1 ? "l1" : "l2"}, {"tolerance", "1e-4"}});
      if (constrained) options.monotone = {"x0=down", "x1=up"};
      const Trained trained = Train(data.AsTable(), options);
      EXPECT_EQ(trained.fit.stop, StopReason::kConverged);

      std::vector<double> w = WeightsOf(trained.model);
      const double found = Objective(data, c.loss, l1, constrained, w);
      ASSERT_NEAR(FactOf<double>(trained.model, "objective"), found, 1e-5 * found);
      EXPECT_EQ(w[0] == 0, constrained);
      EXPECT_GT(w[1], 0);
      Random random(0, Purpose::kWeights);
      double best = found;
      for (int trial = 0; trial < 400; ++trial) {
        std::vector<double> other = w;
        other[random.Below(w.size())] +=
            std::pow(10, -3 * random.Uniform()) * (random.Uniform() - 0.5);
        if (const double value = Objective(data, c.loss, l1, constrained, other); value < best) {
          std::tie(best, w) = std::tuple(value, other);
        }
      }
      EXPECT_LE(found * (1 - 1e-4), best);
    }
  }
}

TEST(LinearRegression, ConvergesWithoutAnInterceptFromFarAway) {
  Amounts data;
  for (double& y : data.y) y *= 1e6;
  for (double& x : data.x[1]) x += 3;
  for (const Case& c : kCases) {
    if (!c.loss.power) continue;
    TrainOptions options = OptionsFor(c, "linear-svm");
    options.settings["bias"] = "0";
    const Trained trained = Train(data.AsTable(), options);
    EXPECT_EQ(trained.fit.stop, StopReason::kConverged) << c.name;
    EXPECT_EQ(WeightsOf(trained.model).back(), 0) << c.name;
  }
}

TEST(LinearRegression, LmsComesNearTheLeastLoss) {
  const Amounts data;
  for (const Case& c : kCases) {
    for (const bool constrained : {false, true}) {
      TrainOptions exact = OptionsFor(c, "linear-svm");
      if (constrained) exact.monotone = {"x0=down", "x1=up"};
      exact.settings["cost"] = "30";
      const double least = TotalLoss(data, c.loss, WeightsOf(Train(data.AsTable(), exact).model));
      for (const char* batch : {"1", "16", "full"}) {
        SCOPED_TRACE(fmt::format("{}, batch {}, constrained: {}", c.name, batch, constrained));
        TrainOptions options = OptionsFor(c, "lms");
        options.monotone = exact.monotone;
        options.settings.insert({{"batch", batch}, {"epochs", "300"}});
        const std::vector<double> w = WeightsOf(Train(data.AsTable(), options).model);
        EXPECT_EQ(w[0] <= 0, constrained);
        EXPECT_NEAR(TotalLoss(data, c.loss, w), least, 0.02 * least);
      }
    }
  }
}

// With a = -c loss'(y, g), the dual term is c loss(y, g) + a g, and a step from there stays put.
TEST(SmoothRegression, HasTheConjugateOfItsLossAsItsDual) {
  constexpr double kCost = 3;
  for (const Case& c : kCases) {
    if (c.loss.kind == kAbsolute) continue;
    const linear::SmoothRegression loss{c.loss};
    for (const double y : {0.0, 0.01, 2.0, 500.0}) {
      if (y == 0 && c.loss.kind == kGamma) continue;
      for (const double g : {-6.0, 0.3, 7.0}) {
        SCOPED_TRACE(fmt::format("{} at {}, {}", c.name, y, g));
        const LossDerivatives at = loss.At(kCost, y, g);
        const double a = -at.derivative;
        const double tolerance = 1e-8 * (1 + at.value);
        EXPECT_NEAR(loss.Dual(kCost, y, a), at.value + a * g, tolerance);
        EXPECT_NEAR(loss.Step(kCost, y, g, 0.5, a), a, tolerance);
      }
    }
  }
}

}  // namespace
}  // namespace lamella::test
