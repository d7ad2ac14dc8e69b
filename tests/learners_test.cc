// The promises, for every learner in the list.

#include <fmt/core.h>
#include <unistd.h>

#include <climits>
#include <cmath>
#include <map>

#include "support.h"

namespace lamella::test {
namespace {

// A learner's settings for each kind of test.
struct Setups {
  Settings quick;
  Settings thorough;
  Settings probable;    // thorough, and with probabilities
  Settings shared_out;  // work enough for five threads, and a use for the seed
  Settings exact;       // with no noise, so that only the objective counts
};

const Setups& SetupsOf(const std::string& learner) {
  static const Setups kNet = {
      .quick = {{"epochs", "2"}},
      .thorough = {{"epochs", "40"}},
      .probable = {{"epochs", "30"}},
      .shared_out = {{"hidden", "200,150"}, {"dropout", "0.2"}, {"batch", "200"}, {"epochs", "3"}},
      .exact = {{"batch", "full"}, {"epochs", "20"}, {"dropout", "0"}, {"optimizer", "sgd"}}};
  static const Setups kSvm = {.probable = {{"probability", "true"}},
                              .shared_out = {{"probability", "true"}},
                              .exact = {{"tolerance", "1e-8"}}};
  static const std::map<std::string, Setups> kAll = {
      {"mlp", kNet}, {"backprop", kNet}, {"svm", kSvm}};
  return kAll.at(learner);
}

class EveryLearner : public testing::TestWithParam<std::string> {
 protected:
  static const Setups& setups() { return SetupsOf(GetParam()); }

  static TrainOptions For(const std::string& target, const Settings& settings) {
    return ForToy(target, GetParam(), settings);
  }

  static TrainOptions ForY(const Settings& settings = {}) {
    return {.targets = {"y"}, .learner = GetParam(), .settings = settings};
  }
};

TEST_P(EveryLearner, LearnsClasses) {
  const Trained trained = Train(Toy(600), For("label", setups().probable));
  EXPECT_GT(ClassesOf(trained.model.Evaluate(Toy(500, 1))).accuracy, 0.95);
  const TargetPredictions predicted = trained.model.Predict(Toy(50, 2)).targets[0];
  for (std::size_t row = 0; row < 50; ++row) {
    const auto p = std::span(predicted.probabilities).subspan(3 * row, 3);
    EXPECT_NEAR(p[0] + p[1] + p[2], 1, 1e-6);
    EXPECT_EQ(p[predicted.labels[row]], std::ranges::max(p));
  }
}

TEST_P(EveryLearner, GivesFiniteProbabilitiesFarFromItsData) {
  const Model model = Train(Toy(100), For("label", setups().probable)).model;
  const std::vector<float> p =
      model.Predict(ReadText("a,b,colour\n-1e12,1e9,red\n")).targets[0].probabilities;
  EXPECT_NEAR(p[0] + p[1] + p[2], 1, 1e-6);
}

TEST_P(EveryLearner, LearnsSeveralTargetsOfMixedKinds) {
  TrainOptions options = ForY(setups().thorough);
  options.targets = {"amount", "label"};
  const Evaluation scores = Train(Toy(600), options).model.Evaluate(Toy(500, 1));
  EXPECT_GT(*NumbersOf(scores, 0).r2, 0.97);
  EXPECT_GT(ClassesOf(scores, 1).accuracy, 0.93);
}

TEST_P(EveryLearner, FitsALineInAnyUnits) {
  for (const auto& [unit, offset] : {std::pair(1.0, 0.0), {1e-20, 0.0}, {1e30, 0.0}, {1.0, 1e14}}) {
    std::vector<double> x(200);
    std::vector<double> y(200);
    for (std::size_t i = 0; i < x.size(); ++i) {
      const auto plain = static_cast<double>(50 + i);
      x[i] = plain * unit + offset;
      y[i] = (3000 * plain + 50'000) * unit + offset;
    }
    Table table;
    table.Add("x", x);
    table.Add("y", y);
    EXPECT_GT(*NumbersOf(Train(table, ForY()).model.Evaluate(table)).r2, 0.99)
        << unit << " " << offset;
  }
}

TEST_P(EveryLearner, GivesTheSameBytesOnAnyNumberOfThreads) {
  const Table table = Toy(1500);
  TrainOptions options = For("label", setups().shared_out);
  const Model alone = Train(table, options, {.threads = 1}).model;
  EXPECT_TRUE(Train(table, options, {.threads = 2}).model.ToBytes() == alone.ToBytes());
  EXPECT_TRUE(Train(table, options, {.threads = 5}).model.ToBytes() == alone.ToBytes());
  options.seed = 1;
  EXPECT_NE(Train(table, options).model.Predict(Toy(5)).targets[0].probabilities,
            alone.Predict(Toy(5)).targets[0].probabilities);
}

TEST_P(EveryLearner, SavesAndLoads) {
  const Folder folder;
  TrainOptions options = ForY(setups().quick);
  options.targets = {"label", "amount"};
  const Model model = Train(Toy(100), options).model;
  model.Save(folder.path() / "m");
  const Model loaded = Model::Load(folder.path() / "m");
  EXPECT_TRUE(loaded.ToBytes() == model.ToBytes());
  const Table table = Toy(20, 1);
  EXPECT_EQ(loaded.Predict(table).targets[0].probabilities,
            model.Predict(table).targets[0].probabilities);
  EXPECT_EQ(loaded.Predict(table).targets[0].scores, model.Predict(table).targets[0].scores);
  EXPECT_EQ(loaded.Predict(table).targets[1].values, model.Predict(table).targets[1].values);
}

TEST_P(EveryLearner, ScoresARowTheSameAloneAsInABatch) {
  const Model model = Train(Toy(100), For("amount", setups().quick)).model;
  const Table batch = Toy(700, 1);
  const std::vector<double> together = model.Predict(batch, {.threads = 3}).targets[0].values;
  for (const std::size_t row : {0, 5, 95, 96, 699}) {
    const Table alone =
        ReadText(fmt::format("colour,b,a\n{},{},{}\n", CellsOf(batch, "colour")[row],
                             CellsOf(batch, "b")[row], CellsOf(batch, "a")[row]));
    EXPECT_EQ(model.Predict(alone).targets[0].values[0], together[row]);
  }
}

TEST_P(EveryLearner, TreatsRowsOfWeightZeroAsAbsent) {
  std::string with = "x,c,y,w\n";
  std::string without = with;
  for (int i = 0; i < 60; ++i) {
    const std::string row =
        fmt::format("{},{},{},{}\n", i * 0.5, i % 3 == 0 ? "p" : "q", i % 2, 1 + i % 4);
    with += row + "1e6,odd,7,0\n";
    without += row;
  }
  TrainOptions options = ForY(setups().quick);
  options.weight = "w";
  const Trained trained = Train(ReadText(with), options);
  EXPECT_TRUE(trained.model.ToBytes() == Train(ReadText(without), options).model.ToBytes());
  EXPECT_THAT(trained.notes, Contains("left out 60 rows of weight 0"));
  for (int i = 0; i < 30; ++i) with += fmt::format("word{},p,0,0\n", i);
  EXPECT_EQ(Train(ReadText(with), options).model.info().columns[0].kind, ColumnKind::kNumber);
}

TEST_P(EveryLearner, CountsAWeightAsCopies) {
  TrainOptions options = ForY(setups().exact);
  const Table copies = ReadText("x,y\n1,1.5\n2,0\n2,0\n2,0\n4,3\n4,3\n");
  const std::vector<double> expected =
      Train(copies, options).model.Predict(copies).targets[0].values;
  options.weight = "w";
  const Model weighted = Train(ReadText("x,y,w\n1,1.5,1\n2,0,3\n4,3,2\n"), options).model;
  EXPECT_THAT(weighted.Predict(copies).targets[0].values,
              testing::Pointwise(DoubleNear(1e-5), expected));
}

TEST_P(EveryLearner, KeepsTheNameAndColumnOfAClassOfWeightZero) {
  TrainOptions options = For("label", setups().probable);
  options.class_weight = {"high=0"};
  const Model model = Train(Toy(300), options).model;
  ASSERT_THAT(model.info().targets[0].classes, ElementsAre("high", "low", "stop"));
  const TargetPredictions predicted =
      model.Predict(ReadText("a,b,colour\n-0.5,-0.5,blue\n0,0,red\n")).targets[0];
  EXPECT_THAT(predicted.labels, ElementsAre(1, 2));
  EXPECT_EQ(predicted.probabilities.size(), 6);
  EXPECT_THAT(model.Predict(Toy(200, 1)).targets[0].labels, Not(Contains(0)));
}

TEST_P(EveryLearner, ReturnsAScoredModelAtTheTimeLimit) {
  TrainOptions options = For("label", setups().probable);
  options.time_limit = 1e-9;
  const Trained trained = Train(Toy(1500), options);
  EXPECT_EQ(trained.fit.stop, StopReason::kTimeLimit);
  EXPECT_EQ(trained.model.info().stop_reason, "time_limit");
  EXPECT_TRUE(trained.validation || trained.training);
}

// Wherever the request lands, the result is a model that says so, or else Interrupted.
TEST_P(EveryLearner, NeverPassesForFinishedWhenCancelled) {
  const Table table = Toy(700);
  const TrainOptions options = For("amount", setups().quick);
  int polls = 0;
  int patience = INT_MAX;
  const Control control{.threads = 1, .should_stop = [&] { return ++polls > patience; }};
  Train(table, options, control);
  const int all = polls;
  int models = 0;
  for (patience = 0; patience < all; patience += 1 + all / 20) {
    polls = 0;
    try {
      const Trained trained = Train(table, options, control);
      EXPECT_EQ(trained.fit.stop, StopReason::kInterrupted) << patience;
      EXPECT_TRUE(
          std::isfinite(NumbersOf(Model::FromBytes(trained.model.ToBytes()).Evaluate(table)).rmse));
      ++models;
    } catch (const Interrupted&) {
      EXPECT_EQ(models, 0) << "it had a model earlier than " << patience;
    }
  }
  EXPECT_GT(models, 0);
}

TEST_P(EveryLearner, IsAGoodGuest) {
  const TrainOptions options = For("label", setups().shared_out);
  const auto train = [&] { return Train(Toy(400), options, {.threads = 2}).model.ToBytes(); };
  const std::string bytes = train();
  const volatile float least = std::numeric_limits<float>::min();
  EXPECT_GT(least / 2, 0) << "subnormals are still flushed";
  EXPECT_EXIT(_exit(train() == bytes ? 0 : 1), testing::ExitedWithCode(0), "") << "after a fork";
}

INSTANTIATE_TEST_SUITE_P(Listed, EveryLearner, testing::ValuesIn(LearnerNames()),
                         [](const auto& learner) { return learner.param; });

}  // namespace
}  // namespace lamella::test
