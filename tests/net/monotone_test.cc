// --monotone holds for every net that accepts it, even where the data say otherwise.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "base/append.h"
#include "base/random.h"
#include "selection/families.h"
#include "support/support.h"

namespace lamella::test {
namespace {

constexpr double kRounding = 1e-6;

double Centred(Random& random) { return 4 * random.Uniform() - 2; }

std::string CellOrGap(double value, Random& random) {
  return random.Below(10) == 0 ? "" : fmt::format("{}", value);
}

// The targets follow `up` and `down` on the whole, but swing against both. With `counts`, the
// amount is a whole number above zero that is about proportional to `years`.
Table Wavy(std::size_t rows = 400, bool counts = false) {
  Random random(1, Purpose::kSplit);
  std::string text = "free,up,kind,down,years,amount,label\n";
  for (std::size_t row = 0; row < rows; ++row) {
    const double up = Centred(random);
    const double down = Centred(random);
    const double free = Centred(random);
    const double amount = up - down + 2 * std::cos(3 * up) + 2 * free * down;
    const std::string up_cell = CellOrGap(up, random);
    const double years = 1 + static_cast<double>(row % 7) / 4;
    text += fmt::format("{},{},k{},{},{},{},{}\n", CellOrGap(free, random), up_cell, row % 3, down,
                        years, counts ? std::ceil(3 * years * std::exp(amount / 4)) : amount,
                        amount > 0 ? "yes" : "no");
  }
  return ReadText(text);
}

// In each pair of rows, the second has more of `up` or less of `down`. Some of the steps are tiny,
// some of the values lie far outside the training range, and some cells are missing or unknown.
Table OrderedPairs() {
  Random random(2, Purpose::kSplit);
  std::string text = "free,up,kind,down,years\n";
  for (int pair = 0; pair < 600; ++pair) {
    const double reach = pair % 5 == 0 ? std::pow(1e6, random.Uniform()) : 1;
    const double step = reach * std::pow(1e-3, random.Uniform());
    const double moved = reach * Centred(random);
    const std::string other = CellOrGap(Centred(random), random);
    const std::string free = CellOrGap(Centred(random), random);
    for (const double own : {moved, moved + step}) {
      text += pair % 2 == 0 ? fmt::format("{},{},k{},{}", free, own, pair % 4, other)
                            : fmt::format("{},{},k{},{}", free, other, pair % 4, -own);
      text += fmt::format(",{}\n", 1 + pair % 3);
    }
  }
  return ReadText(text);
}

// The largest fall and the largest rise of the prediction within a pair.
struct Changes {
  double fall = 0;
  double rise = 0;
};

Changes ChangesOf(const Model& model) {
  static const Table pairs = OrderedPairs();
  Changes changes;
  for (const TargetPredictions& target : model.Predict(pairs).targets) {
    const auto at = [&](std::size_t row) -> double {
      return target.values.empty() ? target.probabilities[2 * row + 1] : target.values[row];
    };
    for (std::size_t row = 0; row < pairs.rows(); row += 2) {
      const double change = (at(row + 1) - at(row)) / std::max(std::abs(at(row)), 1.0);
      changes = {std::max(changes.fall, -change), std::max(changes.rise, change)};
    }
  }
  return changes;
}

TrainOptions Constrained(const std::string& target, const std::string& learner,
                         Settings settings = {}) {
  settings.insert({{"epochs", "12"}, {"learning-rate", "0.02"}});
  if (!settings.contains("net") && !settings.contains("grow")) settings.emplace("hidden", "16,12");
  if (learner == "mlp") settings.emplace("members", "4");
  TrainOptions options = ForToy(target, learner, settings);
  options.monotone = {"up=up", "down=down"};
  return options;
}

struct Recipe {
  std::string name;
  std::string learner;
  Settings settings;
};

std::string NameOf(const testing::TestParamInfo<Recipe>& recipe) { return recipe.param.name; }

void ExpectNoFallUnlessUnconstrained(const Table& table, TrainOptions options) {
  const Changes changes = ChangesOf(Train(table, options).model);
  EXPECT_LE(changes.fall, kRounding);
  EXPECT_GT(changes.rise, 0.05);
  options.monotone.clear();
  EXPECT_GT(ChangesOf(Train(table, options).model).fall, 100 * kRounding);
}

class MonotoneNet : public testing::TestWithParam<Recipe> {};

TEST_P(MonotoneNet, NeverFallsWhereAnUnconstrainedOneDoes) {
  for (const char* target : {"amount", "label"}) {
    SCOPED_TRACE(target);
    ExpectNoFallUnlessUnconstrained(Wavy(),
                                    Constrained(target, GetParam().learner, GetParam().settings));
  }
}

INSTANTIATE_TEST_SUITE_P(
    Recipes, MonotoneNet,
    testing::Values(
        Recipe{"Ensemble", "mlp", {}},
        Recipe{"WithoutEmbeddings", "mlp", {{"embedding", "0"}, {"dropout", "0.1"}}},
        Recipe{"Bf16", "mlp", {{"precision", "bf16"}, {"hidden", "70,40"}, {"members", "1"}}},
        Recipe{"TanhBySgd",
               "backprop",
               {{"activation", "tanh"},
                {"output-activation", "sigmoid"},
                {"optimizer", "sgd"},
                {"momentum", "0.9"},
                {"learning-rate", "0.2"}}},
        Recipe{"FullBatch", "backprop", {{"batch", "full"}, {"epochs", "40"}}},
        Recipe{"Grown", "backprop", {{"grow", "6"}}},
        Recipe{"PrunedWeights", "backprop", {{"prune", "0.6"}, {"embedding", "4"}}},
        Recipe{"PrunedUnits", "backprop", {{"prune", "0.5"}, {"prune-by", "units"}}},
        Recipe{"Graph",
               "backprop",
               {{"net",
                 "others = columns(free, kind)\n"
                 "smooth = dense(others, units=5, activation=silu)\n"
                 "ordered = columns(down, up)\n"
                 "first = dense(smooth, ordered, units=12)\n"
                 "second = dense(first, units=12)\n"
                 "residual = sum(first, second)\n"
                 "output = dense(residual, input)"}}}),
    NameOf);

class MonotoneMean : public testing::TestWithParam<Recipe> {};

TEST_P(MonotoneMean, NeverFallsWhereAnUnconstrainedOneDoes) {
  ExpectNoFallUnlessUnconstrained(Wavy(400, true),
                                  Constrained("amount", GetParam().learner, GetParam().settings));
}

INSTANTIATE_TEST_SUITE_P(
    Heads, MonotoneMean,
    testing::Values(Recipe{"Normal", "mlp", {{"distribution", "normal"}}},
                    Recipe{"Mixture", "mlp", {{"distribution", "mixture"}}},
                    Recipe{"OneMixture", "backprop", {{"distribution", "mixture"}}},
                    Recipe{"Quantiles", "mlp", {{"distribution", "quantiles"}}},
                    Recipe{"Poisson", "mlp", {{"distribution", "poisson"}}},
                    Recipe{"NegativeBinomial", "mlp", {{"distribution", "negative-binomial"}}},
                    Recipe{"AbsoluteLoss", "mlp", {{"loss", "absolute"}}},
                    Recipe{"HuberLoss", "backprop", {{"loss", "huber"}}},
                    Recipe{"PoissonLoss", "backprop", {{"loss", "poisson"}}},
                    Recipe{"GammaLoss", "mlp", {{"loss", "gamma"}}},
                    Recipe{"TweedieLoss", "mlp", {{"loss", "tweedie"}}}),
    NameOf);

TEST(Monotone, HoldsWithAnExposureWhichCanOnlyBeUp) {
  for (const Settings& settings :
       {Settings{{"loss", "tweedie"}}, Settings{{"distribution", "negative-binomial"}}}) {
    TrainOptions options = Constrained("amount", "mlp", settings);
    options.columns.exposure = "years";
    options.monotone.emplace_back("years=up");
    ExpectNoFallUnlessUnconstrained(Wavy(400, true), options);
    options.monotone.back() = "years=down";
    EXPECT_THAT(MessageOf<UsageError>([&] { return Train(Wavy(60, true), options); }),
                HasSubstr("grows with --exposure"));
  }
}

// The target is a tent: it follows the constraint below x = 0, and goes against it above.
TEST(Monotone, ContinuesOnlyTheTrendsThatKeepIt) {
  Random random(4, Purpose::kSplit);
  std::string text = "x,y\n";
  for (int row = 0; row < 400; ++row) {
    const double x = Centred(random);
    text += fmt::format("{},{}\n", x, x < 0 ? 4 * x : -x);
  }
  const auto predictions = [&](const std::vector<std::string>& monotone) {
    const TrainOptions options{
        .targets = {"y"}, .settings = {{"members", "2"}, {"epochs", "80"}}, .monotone = monotone};
    const Model model = Train(ReadText(text), options).model;
    return model.Predict(ReadText("x\n-1e9\n-8\n-4\n-2\n2\n4\n8\n1e9\n")).targets[0].values;
  };
  const std::vector<double> constrained = predictions({"x=up"});
  EXPECT_TRUE(std::ranges::is_sorted(constrained)) << testing::PrintToString(constrained);
  EXPECT_LT(constrained[1], constrained[2] - 4);
  const std::vector<double> free = predictions({});
  EXPECT_LT(free[6], free[5] - 1);
}

// The scale has a unit of its own, which is free.
TEST(Monotone, LetsAnIntervalNarrowAsThePredictionRises) {
  Random random(5, Purpose::kSplit);
  std::string text = "x,y\n";
  for (int row = 0; row < 1000; ++row) {
    const double x = Centred(random);
    text += fmt::format("{},{}\n", x, x + (std::abs(x) < 1 ? 1 : 0.1) * Centred(random));
  }
  const TrainOptions options{.targets = {"y"},
                             .settings = {{"members", "2"}, {"distribution", "normal"}},
                             .monotone = {"x=up"}};
  const Predictions predicted =
      Train(ReadText(text), options).model.Predict(ReadText("x\n-1.6\n0\n1.6\n"));
  const auto [lower, upper] = predicted.targets[0].distributions.Interval(0.9);
  EXPECT_GT(upper[1] - lower[1], 2 * (upper[0] - lower[0]));
  EXPECT_GT(upper[1] - lower[1], 2 * (upper[2] - lower[2]));
}

TEST(Monotone, LearnsKnownSlopesWithTanhUnits) {
  TrainOptions options = Constrained("amount", "backprop");
  options.columns.slopes = {"years=up"};  // any positive numbers will do
  ExpectNoFallUnlessUnconstrained(Wavy(), options);
}

// The cube is concave and then convex, and the target is not monotone in the other column.
TEST(Monotone, FitsAnyShapeThatKeepsTheConstraints) {
  Random random(3, Purpose::kSplit);
  std::string text = "x,z,y\n";
  for (int row = 0; row < 400; ++row) {
    const double x = Centred(random);
    const double z = Centred(random);
    text += fmt::format("{},{},{}\n", x, z, 2 * z * z - x * x * x);
  }
  for (const Settings& own :
       {Settings{{"embedding", "0"}}, Settings{{"embedding", "8"}},
        Settings{{"embedding", "0"}, {"prune", "0.4"}, {"prune-by", "units"}}}) {
    TrainOptions options{.targets = {"y"}, .settings = own, .monotone = {"x=down"}};
    options.settings.insert(
        {{"members", "1"}, {"hidden", "32,32"}, {"epochs", "60"}, {"learning-rate", "0.02"}});
    // With the best convex function of x, the error would be 0.9.
    EXPECT_LT(NumbersOf(*Train(ReadText(text), options).validation).rmse, 0.35);
  }
}

TEST(Monotone, HoldsForEveryTargetAndBeforeAnyTraining) {
  TrainOptions options = Constrained("amount", "mlp");
  options.targets = {"amount", "label"};
  options.columns.ignore.clear();
  for (const char* epochs : {"0", "5"}) {
    options.settings["epochs"] = epochs;
    EXPECT_LE(ChangesOf(Train(Wavy(), options).model).fall, kRounding);
  }
}

TEST(Monotone, GivesTheSameBytesOnAnyNumberOfThreads) {
  const TrainOptions options =
      Constrained("label", "mlp",
                  {{"members", "1"}, {"hidden", "200,150"}, {"batch", "full"}, {"epochs", "3"}});
  const auto bytes = [&](int threads) {
    return Train(Wavy(), options, {.threads = threads}).model.ToBytes();
  };
  EXPECT_TRUE(bytes(1) == bytes(3));
}

TEST(Monotone, ResumesOnlyUnderTheSameConstraints) {
  const Folder folder;
  TrainOptions options = Constrained("amount", "backprop", {{"embedding", "4"}});
  const std::string unbroken = Train(Wavy(), options).model.ToBytes();
  options.settings["epochs"] = "4";
  options.checkpoint = folder.path() / "state";
  (void)Train(Wavy(), options);
  options.settings["epochs"] = "12";
  std::swap(options.checkpoint, options.resume);
  EXPECT_TRUE(Train(Wavy(), options).model.ToBytes() == unbroken);
  options.monotone = {"up=down"};
  EXPECT_THAT(MessageOf([&] { return Train(Wavy(), options); }), HasSubstr("constraints"));
}

TEST(Monotone, NarrowsASearchToWhatCanKeepIt) {
  TrainOptions options{.targets = {"y"}, .monotone = {"x=up"}};
  options.time_limit = 1;
  EXPECT_THAT(Mapped(FamiliesFor(options, {}),
                     [](const Family& family) { return family.plan.options().learner; }),
              ElementsAre("mlp", "logistic", "linear-svm"));
  options.learner = "backprop";
  const std::vector<SearchDimension> dimensions = Family(options).space.dimensions;
  EXPECT_THAT(std::ranges::find(dimensions, "activation", &SearchDimension::option)->choices,
              ElementsAre("relu", "tanh"));
}

TEST(Monotone, RefusesANetThatCannotKeepIt) {
  const auto refusal = [](const Settings& settings) {
    return MessageOf<UsageError>(
        [&] { return Train(Wavy(60), Constrained("amount", "backprop", settings)); });
  };
  EXPECT_THAT(refusal({{"activation", "silu"}}), AllOf(HasSubstr("hidden1"), HasSubstr("silu")));
  const auto of_graph = [&](const std::string& layers) {
    return refusal({{"net", "both = columns(up, down, shape=2x1)\n" + layers}});
  };
  EXPECT_THAT(of_graph("a = window(both, size=1, units=2)\noutput = dense(a)"),
              HasSubstr("not dense"));
  EXPECT_THAT(of_graph("output = dense(both, weights=[[-1, 1]])"), HasSubstr("tied or given"));
  EXPECT_THAT(of_graph("a = dense(both, units=2)\nb = dense(a, tie=a)\noutput = dense(b)"),
              HasSubstr("tied or given"));
  EXPECT_THAT(of_graph("a = mean_pool(both, size=2)\noutput = dense(a)"),
              HasSubstr("rising and falling"));
  EXPECT_THAT(of_graph("output = mean_pool(both, size=2)"), HasSubstr("make it dense"));
}

TEST(Monotone, RefusesWhatHasNoOrder) {
  const auto refusal = [](const std::string& target, const std::vector<std::string>& items) {
    TrainOptions options = ForToy(target, "backprop");
    options.monotone = items;
    return MessageOf([&] { return Train(Toy(60), options); });
  };
  EXPECT_THAT(refusal("label", {"a=up"}), HasSubstr("has 3 classes"));
  EXPECT_THAT(refusal("amount", {"colour=up"}), HasSubstr("plain numbers"));
  EXPECT_THAT(refusal("amount", {"amount=up"}), HasSubstr("not one of the inputs"));
  EXPECT_THAT(refusal("amount", {"absent=up"}), HasSubstr("--monotone names"));
  EXPECT_THAT(refusal("amount", {"a=up", "a=down"}), HasSubstr("both up and down"));
  EXPECT_THAT(refusal("amount", {"a"}), HasSubstr("age=up"));
}

}  // namespace
}  // namespace lamella::test
