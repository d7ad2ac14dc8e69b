// These tests check the perceptron, Winnow and the delta rule against hand calculations and their
// mistake bounds.

#include <fmt/core.h>

#include <cmath>
#include <numeric>

#include "base/random.h"
#include "linear/online/update_rule.h"
#include "support/support.h"

namespace lamella::test {
namespace {

using testing::Pointwise;

constexpr const char* kAnd = "a,b,y\n0,0,0\n0,1,0\n1,0,0\n1,1,1\n";

TrainOptions ByHand(const std::string& learner, Settings settings) {
  settings["keep-order"] = "true";
  return {.targets = {"y"}, .learner = learner, .settings = settings, .scale = false};
}

std::string TraceOf(std::string_view data, TrainOptions options) {
  const Folder folder;
  options.trace = folder.path() / "trace";
  Train(ReadText(data), options);
  return ReadFile(options.trace);
}

TEST(Perceptron, FollowsTheRuleStepByStep) {
  EXPECT_EQ(TraceOf(kAnd, ByHand("perceptron", {{"epochs", "2"}, {"learning-rate", "0.5"}})),
            "epoch,line,a,b,bias\n1,2,0,0,-0.5\n1,5,0.5,0.5,0\n"
            "2,2,0.5,0.5,-0.5\n2,3,0.5,0,-1\n2,5,1,0.5,-0.5\n");
  EXPECT_EQ(TraceOf(kAnd, ByHand("perceptron", {{"initial-weights", "2,1,-1.5"}, {"epochs", "1"}})),
            "epoch,line,a,b,bias\n1,4,1,1,-2.5\n1,5,2,2,-1.5\n");
}

TEST(Perceptron, SaysWhenItHasSeparatedTheRows) {
  for (const char* average : {"yes", "no"}) {
    const Trained trained = Train(ReadText(kAnd), ByHand("perceptron", {{"average", average}}));
    EXPECT_EQ(trained.fit.stop, StopReason::kSeparated);
    EXPECT_EQ(FactOf<std::size_t>(trained.model, "mistakes"), 18);
    EXPECT_EQ(ClassesOf(*trained.training).accuracy, 1);
  }
  const Table exclusive = ReadText("a,b,y\n0,0,0\n0,1,1\n1,0,1\n1,1,0\n");
  EXPECT_EQ(Train(exclusive, ByHand("perceptron", {})).fit.stop, StopReason::kEpochs);
}

// After the four steps (w, b) is (-1, -1), (1, 0), (-2, -1) and (-2, -1).
TEST(Perceptron, AveragesOverAllSteps) {
  const Table table = ReadText("x,y\n1,0\n2,1\n3,0\n4,0\n");
  const Model model = Train(table, ByHand("perceptron", {{"epochs", "1"}})).model;
  EXPECT_THAT(model.Predict(ReadText("x\n0\n1\n")).targets[0].scores,
              ElementsAre(0.75, -0.75, 1.75, -1.75));
}

// Novikoff: at most (radius / margin)^2 mistakes. The bias's input adds 1 to the squared radius.
TEST(Perceptron, KeepsItsMistakeBound) {
  for (const double margin : {0.3, 0.1, 0.03}) {
    Random random(0, Purpose::kSplit);
    std::string text = "a,b,c,y\n";
    for (int i = 0; i < 3000; ++i) {
      const std::array x = {2 * random.Uniform() - 1, 2 * random.Uniform() - 1,
                            2 * random.Uniform() - 1};
      const double side = (2 * x[0] - x[1] + 2 * x[2]) / 3;
      if (std::hypot(x[0], x[1], x[2]) > 1 || std::abs(side) < margin) continue;
      text += fmt::format("{},{},{},{:d}\n", x[0], x[1], x[2], side > 0);
    }
    const Trained trained = Train(ReadText(text), ByHand("perceptron", {}));
    EXPECT_EQ(trained.fit.stop, StopReason::kSeparated);
    EXPECT_LE(FactOf<std::size_t>(trained.model, "mistakes"), 2 / (margin * margin));
    EXPECT_EQ(ClassesOf(*trained.training).accuracy, 1);
  }
}

TEST(Winnow, FollowsTheRuleStepByStep) {
  const char* data = "a,b,c,d,y\n1,1,0,0,1\n1,0,1,0,1\n0,1,1,1,0\n";
  EXPECT_EQ(TraceOf(data, ByHand("winnow", {})),
            "epoch,line,a,b,c,d\n1,2,2,2,1,1\n1,3,4,2,2,1\n1,4,4,1,1,0.5\n");
  EXPECT_EQ(
      TraceOf(data, ByHand("winnow", {{"eliminate", "true"}, {"factor", "3"}, {"threshold", "5"}})),
      "epoch,line,a,b,c,d\n1,2,3,3,1,1\n1,3,9,3,3,1\n1,4,9,0,0,0\n");
}

TEST(Winnow, FiresWhenItJustReachesTheThreshold) {
  const Table table = ReadText("a,b,y\n1,1,1\n0,1,0\n1,0,0\n");
  const Trained trained = Train(table, ByHand("winnow", {}));
  EXPECT_EQ(FactOf<std::size_t>(trained.model, "mistakes"), 0);
  EXPECT_THAT(trained.model.Predict(table).targets[0].labels, ElementsAre(1, 0, 0));
}

// Returns the mistakes made in learning the disjunction of the first k of n features. A crowded row
// has a third of the other features on, which causes false positives.
double WinnowMistakes(std::size_t k, std::size_t n, bool eliminate, bool crowded = false) {
  const auto rule = linear::MakeWinnowRule(
      {.threshold = static_cast<double>(n), .eliminate = eliminate}, n, OutputSpec::Classes(2));
  Random random(n, Purpose::kSplit, k);
  const std::vector<float> ones(n, 1);
  double sum = 0;
  double mistakes = 0;
  for (std::size_t row = 0; row < (crowded ? 150 * k : 3000); ++row) {
    std::vector<std::uint32_t> on;
    if (row % 2 == 0) on.push_back(random.Below(k));
    const std::size_t longest_gap = crowded ? 5 : n / 8;
    for (std::size_t i = k + random.Below(longest_gap); i < n; i += 1 + random.Below(longest_gap)) {
      on.push_back(i);
    }
    mistakes +=
        rule->Learn({{{}, on, ones.data()}, row % 2 == 0 ? 1.0F : 0.0F, 1}, {&sum, 1}) ? 1 : 0;
  }
  return mistakes;
}

TEST(Winnow, KeepsItsMistakeBoundAndGrowsAsTheLogarithm) {
  for (const bool eliminate : {false, true}) {
    for (const std::size_t k : {1, 2, 5, 20}) {
      for (const std::size_t n : {32, 100, 1000, 10'000, 100'000}) {
        const double bound =
            (eliminate ? 2 : 3) * static_cast<double>(k) * std::ceil(std::log2(n)) + 1;
        EXPECT_LE(WinnowMistakes(k, n, eliminate), bound) << k << " of " << n;
        if (k * n > 200'000) continue;
        EXPECT_LE(WinnowMistakes(k, n, eliminate, true), bound) << k << " of " << n << ", crowded";
      }
      // Each doubling of n costs each relevant input one more promotion.
      const double more =
          WinnowMistakes(k, 1 << 16, eliminate) - WinnowMistakes(k, 1 << 12, eliminate);
      EXPECT_NEAR(more, 4.0 * static_cast<double>(k), 0.5 * static_cast<double>(k));
    }
  }
}

TEST(Winnow, RecoversFromAnyNumberOfDemotions) {
  const auto rule = linear::MakeWinnowRule({.threshold = 1}, 2, OutputSpec::Classes(2));
  const std::array<std::uint32_t, 2> inputs = {0, 1};
  const std::array<float, 2> ones = {1, 1};
  double sum = 0;
  const auto learn = [&](std::span<const std::uint32_t> on, float target) {
    return rule->Learn({{{}, on, ones.data()}, target, 1}, {&sum, 1});
  };
  for (int i = 0; i < 2000; ++i) {
    ASSERT_TRUE(learn(inputs, 0));
    ASSERT_TRUE(learn(std::span(inputs).first(1), 1));
  }
  int promotions = 0;
  while (promotions < 2000 && learn(std::span(inputs).last(1), 1)) ++promotions;
  EXPECT_LT(promotions, 1000);
}

TEST(Winnow, NamesTheDisjunctionThatItLearned) {
  Random random(0, Purpose::kSplit);
  std::string text = "colour,size";
  for (int i = 0; i < 30; ++i) text += fmt::format(",x{}", i);
  text += ",y\n";
  for (int row = 0; row < 2000; ++row) {
    const char* colour = std::array{"red", "green", "blue", "grey"}.at(random.Below(4));
    const std::size_t size = 10 * random.Below(4);
    const std::uint64_t bits = random.Bits();
    text += fmt::format("{},{}", colour, size);
    for (int i = 0; i < 30; ++i) text += fmt::format(",{}", bits >> i & 1);
    text += fmt::format(",{:d}\n",
                        (bits & 8) != 0 || (bits & 128) == 0 || colour[0] == 'r' || size == 30);
  }
  for (const char* eliminate : {"false", "true"}) {
    const Trained trained =
        Train(ReadText(text), {.targets = {"y"},
                               .learner = "winnow",
                               .settings = {{"negations", "true"}, {"eliminate", eliminate}}});
    EXPECT_EQ(trained.fit.stop, StopReason::kSeparated);
    EXPECT_EQ(ClassesOf(*trained.training).accuracy, 1);
    EXPECT_EQ(FactOf<std::string>(Model::FromBytes(trained.model.ToBytes()), "disjunction"),
              "x3 or not x7 or colour=red or size > 25");
  }
}

constexpr const char* kPoints = "x,y\n0,1.5\n1,2.5\n2,6.5\n";

TEST(Lms, FollowsTheRuleStepByStep) {
  const auto trace = [](const char* batch) {
    return TraceOf(kPoints,
                   ByHand("lms", {{"learning-rate", "0.25"}, {"epochs", "1"}, {"batch", batch}}));
  };
  EXPECT_EQ(trace("1"),
            "epoch,line,x,bias\n1,2,0,0.375\n1,3,0.53125,0.90625\n1,4,2.796875,2.0390625\n");
  EXPECT_EQ(trace("2"), "epoch,line,x,bias\n1,3,0.3125,0.5\n1,,3,1.84375\n");
  EXPECT_THAT(trace("full"),
              testing::MatchesRegex("epoch,line,x,bias\n1,,1.29166666666666[0-9]*,0.875\n"));
}

std::vector<double> LineOf(const Settings& settings) {
  return Train(ReadText(kPoints), ByHand("lms", settings))
      .model.Predict(ReadText("x\n0\n1\n"))
      .targets[0]
      .values;
}

// That is y = 2.5 x + 1.
TEST(Lms, ReachesLeastSquaresInBatches) {
  for (const char* rate : {"0.5", "auto"}) {
    EXPECT_THAT(LineOf({{"batch", "full"}, {"learning-rate", rate}, {"tolerance", "0"}}),
                Pointwise(DoubleNear(1e-6), {1.0, 3.5}));
  }
}

// For the same total distance along the gradient, the difference is proportional to the learning
// rate.
TEST(Lms, NearsBatchDescentAsTheRateShrinks) {
  const auto difference = [](int epochs) {
    const auto after = [&](const char* batch, double rate) {
      return LineOf({{"batch", batch},
                     {"learning-rate", fmt::format("{}", rate)},
                     {"epochs", std::to_string(epochs)}})[1];
    };
    return std::abs(after("1", 0.2 / epochs) - after("full", 0.6 / epochs));
  };
  EXPECT_GT(difference(10), 1e-3);
  EXPECT_NEAR(difference(100) / difference(10), 0.1, 0.03);
  EXPECT_NEAR(difference(1000) / difference(100), 0.1, 0.03);
}

TEST(Lms, HasADefaultRateForAnyScale) {
  Random random(0, Purpose::kSplit);
  std::string text = "a,b,y\n";
  for (int i = 0; i < 300; ++i) {
    const double a = 2 * random.Uniform() - 1;
    const double b = 2 * random.Uniform() - 1;
    text += fmt::format("{},{},{}\n", a * 1e8, b * 1e-6, 1e5 * (a - 2 * b + 1));
  }
  for (const char* batch : {"1", "16", "full"}) {
    EXPECT_GT(*NumbersOf(*Train(ReadText(text), ByHand("lms", {{"batch", batch}})).training).r2,
              0.999)
        << batch;
  }
}

TEST(Lms, ReportsDivergence) {
  for (const char* batch : {"1", "full"}) {
    const Settings settings = {{"learning-rate", "1e4"}, {"batch", batch}, {"epochs", "1"}};
    EXPECT_THAT(
        MessageOf<Diverged>([&] { return Train(Toy(200), ForToy("amount", "lms", settings)); }),
        HasSubstr("--learning-rate"));
  }
}

}  // namespace
}  // namespace lamella::test
