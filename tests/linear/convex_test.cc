// These tests check logistic regression and the linear SVM against their objectives, in plain
// double arithmetic.

#include <fmt/core.h>

#include <cmath>
#include <functional>
#include <limits>
#include <numeric>

#include "base/aligned.h"
#include "base/random.h"
#include "kernels/linear.h"
#include "pipeline/model/io/safetensors.h"
#include "support/support.h"

namespace lamella::test {
namespace {

constexpr std::size_t kInputs = 11;

// Weighted rows with a noisy regression target `y`, whose deciles are `many` and whose sign is
// `two`.
struct Noisy {
  Noisy() {
    Random random(0, Purpose::kSplit);
    for (int row = 0; row < 150; ++row) {
      for (std::vector<double>& column : x) {
        column.push_back(static_cast<float>(random.Below(3) == 0 ? 0 : 2 * random.Uniform() - 0.8));
      }
      y.push_back(static_cast<float>(x[0].back() - 2 * x[9].back() + random.Uniform()));
      weights.push_back(static_cast<double>(1 + random.Below(3)));
    }
  }

  [[nodiscard]] double Target(std::size_t row, std::size_t classes) const {
    if (classes == 0) return y[row];
    return classes == 2 ? (y[row] > 0 ? 1 : 0) : std::clamp(std::floor(3 * y[row] + 4), 0.0, 9.0);
  }

  [[nodiscard]] Table AsTable(std::size_t classes) const {
    Table table;
    for (std::size_t i = 0; i < kInputs; ++i) table.Add(fmt::format("x{}", i), x[i]);
    std::vector<double> targets(y.size());
    for (std::size_t row = 0; row < y.size(); ++row) targets[row] = Target(row, classes);
    table.Add("y", targets);
    table.Add("w", weights);
    return table;
  }

  std::array<std::vector<double>, kInputs> x;
  std::vector<double> y;
  std::vector<double> weights;
};

struct Convex {
  std::string learner;
  std::string loss;
  std::size_t classes;
};

// Returns the objective of one weight vector, whose last weight is the bias.
double Objective(const Noisy& data, const Convex& c, bool l1, std::size_t unit,
                 const std::vector<double>& w) {
  double total = 0;
  for (const double weight : w) total += l1 ? std::abs(weight) : weight * weight / 2;
  for (std::size_t row = 0; row < data.y.size(); ++row) {
    double f = w.back();
    for (std::size_t i = 0; i < kInputs; ++i) f += w[i] * data.x[i][row];
    const double target = data.Target(row, c.classes);
    const double margin = target == static_cast<double>(c.classes == 2 ? 1 : unit) ? f : -f;
    const double excess = std::max(0.0, c.classes == 0 ? std::abs(target - f) - 0.1 : 1 - margin);
    const double loss = c.loss.empty()      ? std::log(1 + std::exp(-margin))
                        : c.loss == "hinge" ? excess
                                            : excess * excess;
    total += 0.5 * data.weights[row] * loss;
  }
  return total;
}

// The least value that a random search finds from a point.
double Search(const std::function<double(const std::vector<double>&)>& objective,
              std::vector<double> w) {
  Random random(0, Purpose::kWeights);
  double best = objective(w);
  for (int trial = 0; trial < 300; ++trial) {
    std::vector<double> other = w;
    const double size = std::pow(10, -1 - 2 * random.Uniform());
    for (int i = 0; i <= trial % 3; ++i) {
      other[random.Below(w.size())] += size * (2 * random.Uniform() - 1);
    }
    if (const double value = objective(other); value < best) {
      std::tie(best, w) = std::tuple(value, other);
    }
  }
  return best;
}

TEST(Convex, ComesWithinItsToleranceOfTheOptimum) {
  const Noisy data;
  const std::vector<Convex> cases = {{"logistic", "", 2},
                                     {"logistic", "", 10},
                                     {"linear-svm", "hinge", 2},
                                     {"linear-svm", "squared-hinge", 2},
                                     {"linear-svm", "hinge", 0},
                                     {"linear-svm", "squared-hinge", 0},
                                     {"linear-svm", "squared-hinge", 10}};
  for (const Convex& c : cases) {
    for (const bool l1 : {false, true}) {
      SCOPED_TRACE(fmt::format("{} {}, {} classes, L1: {}", c.learner, c.loss, c.classes, l1));
      TrainOptions options{.targets = {"y"}, .learner = c.learner, .weight = "w", .scale = false};
      options.settings = {{"cost", "0.5"}, {"penalty", l1 ? "l1" : "l2"}, {"tolerance", "1e-4"}};
      if (!c.loss.empty()) options.settings["loss"] = c.loss;
      if (c.loss.empty()) {
        options.settings.insert({{"multi-class", "ovr"}, {"penalise-bias", "true"}});
      }
      if (c.classes == 0) options.settings["epsilon"] = "0.1";
      const Trained trained = Train(data.AsTable(c.classes), options);
      EXPECT_EQ(trained.fit.stop, StopReason::kConverged);

      const Tensors tensors = Deserialize(trained.model.ToBytes()).tensors;
      const std::vector<double>& biases = ValuesOf<double>(tensors, "linear.0.bias");
      double total = 0;
      for (std::size_t unit = 0; unit < biases.size(); ++unit) {
        std::vector<double> w(kInputs + 1, biases[unit]);
        for (std::size_t i = 0; i < kInputs; ++i) {
          w[i] = ValuesOf<float>(tensors, "linear.0.weight")[i * biases.size() + unit];
        }
        const auto objective = [&](const std::vector<double>& at) {
          return Objective(data, c, l1, unit, at);
        };
        EXPECT_LE(objective(w) * (1 - 1e-4), Search(objective, w));
        total += objective(w);
      }
      EXPECT_NEAR(FactOf<double>(trained.model, "objective"), total, 1e-6 * total);
    }
  }
}

// The weights are inputs x classes, and the intercepts come last.
double SoftmaxObjective(const Noisy& data, std::size_t classes, bool l1,
                        const std::vector<double>& w) {
  double total = 0;
  for (std::size_t i = 0; i < kInputs * classes; ++i) {
    total += l1 ? std::abs(w[i]) : w[i] * w[i] / 2;
  }
  for (std::size_t row = 0; row < data.y.size(); ++row) {
    double powers = 0;
    for (std::size_t k = 0; k < classes; ++k) {
      double f = w[kInputs * classes + k];
      for (std::size_t i = 0; i < kInputs; ++i) f += w[i * classes + k] * data.x[i][row];
      powers += std::exp(f);
      if (data.Target(row, classes) == static_cast<double>(k)) total -= data.weights[row] * f;
    }
    total += data.weights[row] * std::log(powers);
  }
  return total;
}

TEST(Convex, ComesWithinItsToleranceOfTheMultinomialOptimum) {
  const Noisy data;
  for (const bool l1 : {false, true}) {
    TrainOptions options{.targets = {"y"}, .learner = "logistic", .weight = "w", .scale = false};
    options.settings = {{"penalty", l1 ? "l1" : "l2"}, {"tolerance", "1e-4"}};
    const Trained trained = Train(data.AsTable(10), options);
    EXPECT_EQ(trained.fit.stop, StopReason::kConverged);

    const Tensors tensors = Deserialize(trained.model.ToBytes()).tensors;
    const std::vector<float>& weights = ValuesOf<float>(tensors, "linear.0.weight");
    std::vector<double> w = ValuesOf<double>(tensors, "linear.0.bias");
    w.insert(w.begin(), weights.begin(), weights.end());
    const auto objective = [&](const std::vector<double>& at) {
      return SoftmaxObjective(data, 10, l1, at);
    };
    EXPECT_LE(objective(w) * (1 - 1e-4), Search(objective, w));
    EXPECT_NEAR(FactOf<double>(trained.model, "objective"), objective(w), 1e-6 * objective(w));
  }
}

// There are too many features for Newton's method. The data is nearly separable and C is large, so
// momentum easily overshoots.
TEST(Convex, ConvergesOnWideRowsAtAnyCost) {
  Random random(0, Purpose::kSplit);
  std::string text;
  for (int row = 0; row < 500; ++row) {
    text += fmt::format("{} 1:{}", row % 7, row % 7 + 3 * random.Uniform());
    for (std::size_t i = 0; i < 10; ++i) {
      text += fmt::format(" {}:1", 2 + 100 * i + random.Below(100));
    }
    text += '\n';
  }
  for (const Settings& loss :
       std::vector<Settings>{{}, {{"loss", "hinge"}}, {{"loss", "squared-hinge"}}}) {
    for (const char* cost : {"0.01", "100"}) {
      TrainOptions options{.learner = loss.empty() ? "logistic" : "linear-svm", .settings = loss};
      options.settings["cost"] = cost;
      const Trained rough = Train(ReadText(text), options);
      EXPECT_EQ(rough.fit.stop, StopReason::kConverged) << cost;
      options.settings["tolerance"] = "2e-4";
      const auto closer = FactOf<double>(Train(ReadText(text), options).model, "objective");
      EXPECT_NEAR(FactOf<double>(rough.model, "objective"), closer, 1e-3 * closer);
    }
  }
}

TEST(Convex, ConvergesOnUnscaledColumns) {
  std::string text = "year,income,y\n";
  for (int row = 0; row < 300; ++row) {
    text += fmt::format("{},{},{}\n", 1990 + row % 31, 1e6 * (row % 17),
                        row % 17 + row % 5 > 10 ? "a" : "b");
  }
  for (const char* learner : {"logistic", "linear-svm"}) {
    const Trained trained =
        Train(ReadText(text), {.targets = {"y"}, .learner = learner, .scale = false});
    EXPECT_EQ(trained.fit.stop, StopReason::kConverged);
    EXPECT_GT(ClassesOf(*trained.training).accuracy, 0.9);
  }
}

TEST(Convex, NewtonGivesTheSameBytesOnAnyThreads) {
  const auto on = [table = Toy(10'000)](int threads) {
    return Train(table, ForToy("label", "logistic"), {.threads = threads}).model.ToBytes();
  };
  EXPECT_TRUE(on(1) == on(3));
}

TEST(Convex, KeepsOnlyTheColumnsThatMatterUnderL1) {
  const TrainOptions options{.targets = {"y"},
                             .learner = "linear-svm",
                             .settings = {{"penalty", "l1"}, {"cost", "0.02"}},
                             .weight = "w"};
  const auto strongest =
      FactOf<Fact::Rankings>(Train(Noisy().AsTable(0), options).model, "strongest");
  ASSERT_EQ(strongest[0].size(), 2);
  EXPECT_EQ(strongest[0][0].input, "x9");
  EXPECT_LT(strongest[0][0].weight, 0);
  EXPECT_EQ(strongest[0][1].input, "x0");
}

TEST(Convex, SaysWhenItRanOutOfEpochs) {
  const Trained trained = Train(Toy(200), ForToy("label", "logistic", {{"epochs", "2"}}));
  EXPECT_EQ(trained.fit.stop, StopReason::kStepLimit);
  EXPECT_GT(FactOf<double>(trained.model, "gap"), 1e-3);
  EXPECT_THAT(trained.notes, Contains(HasSubstr("did not converge")));
}

// For a large x, the one-vs-rest score of every class is very negative.
TEST(Convex, GivesProbabilitiesWhenAllScoresAreHugelyNegative) {
  TrainOptions options = ForToy("label", "logistic", {{"multi-class", "ovr"}});
  options.scale = false;
  Safetensors file = Deserialize(Train(Toy(100), options).model.ToBytes());
  file.tensors["linear.0.weight"].values = std::vector<float>(15);
  file.tensors["linear.0.bias"] =
      VectorTensor<double>({-1000, -1000 + std::log(2), -1000 + std::log(5)});
  EXPECT_THAT(Model::FromBytes(Serialize(file)).Predict(Toy(1)).targets[0].probabilities,
              testing::Pointwise(testing::FloatNear(1e-6), {0.125, 0.25, 0.625}));
}

using RowOps = OnEachTarget;

template <std::size_t kUnits, class Add, class Dot>
void CheckRowOps(bool shrinks, const Add& add, const Dot& dot) {
  std::vector<float> values(19);
  std::iota(values.begin(), values.end(), -4);
  const std::vector<std::uint32_t> indices = {0, 2, 3, 7, 8, 9};
  const kernels::Row row{values, indices, values.data()};
  std::vector<double> x(values.begin(), values.end());
  x.resize(29);
  for (std::size_t i = 0; i < indices.size(); ++i) x[19 + indices[i]] = values[i];

  std::array<double, kUnits> factors{};
  std::iota(factors.begin(), factors.end(), 1);
  Aligned<double> weights(x.size() * kUnits);
  add(row, factors, weights.data());
  std::array<double, kUnits> sums{};
  dot(row, weights.data(), 2.5, sums);
  for (std::size_t k = 0; k < kUnits; ++k) {
    double sum = 0;
    for (std::size_t i = 0; i < x.size(); ++i) {
      ASSERT_EQ(weights[i * kUnits + k], x[i] * factors[k]);
      sum += std::abs(x[i]) * std::max(std::abs(x[i]) * factors[k] - (shrinks ? 2.5 : 0), 0.0);
    }
    EXPECT_EQ(sums[k], sum);
  }
}

template <std::size_t kUnits>
void CheckRowOps(bool shrinks) {
  const auto ops = kernels::RowOps<kUnits>::ForThisCpu(shrinks);
  CheckRowOps<kUnits>(
      shrinks, [&](const auto& x, auto& factors, double* w) { ops.add(x, factors.data(), w); },
      [&](const auto& x, double* w, double by, auto& sums) { ops.dot(x, w, by, sums.data()); });
}

TEST_P(RowOps, MatchPlainArithmetic) {
  for (const bool shrinks : {false, true}) {
    CheckRowOps<1>(shrinks);
    CheckRowOps<kernels::kUnitsInLine>(shrinks);
    const auto wide = kernels::WideRowOps::ForThisCpu(shrinks);
    CheckRowOps<3 * kernels::kUnitsInLine>(shrinks, wide.add, wide.dot);
  }
}

TEST_P(RowOps, ComputeTheExponentialsOfASoftmax) {
  const std::vector<double> sums = {3,   2.5,  0,    -1,
                                    -30, -600, -1e9, -std::numeric_limits<double>::infinity()};
  std::vector<double> powers = sums;
  const double total = kernels::WideRowOps::ForThisCpu(false).exp(powers, 3);
  for (std::size_t k = 0; k < sums.size(); ++k) {
    EXPECT_NEAR(powers[k], std::exp(sums[k] - 3), 1e-14 * std::exp(sums[k] - 3));
  }
  EXPECT_DOUBLE_EQ(total, std::accumulate(powers.begin(), powers.end(), 0.0));
}

INSTANTIATE_TEST_SUITE_P(Targets, RowOps, OnEachTarget::All(), OnEachTarget::NameOf);

}  // namespace
}  // namespace lamella::test
