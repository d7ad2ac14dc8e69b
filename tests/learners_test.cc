// The promises, for every learner in the list.

#include <fmt/core.h>
#include <unistd.h>

#include <cmath>
#include <numeric>

#include "base/random.h"
#include "support.h"

namespace lamella::test {
namespace {

class EveryLearner : public testing::TestWithParam<std::string> {
 protected:
  // Options for one of Toy's targets, with the other left out.
  static TrainOptions For(const std::string& target,
                          const Settings& settings = {{"epochs", "30"}}) {
    return {.targets = {target},
            .learner = GetParam(),
            .settings = settings,
            .columns = {.ignore = {target == "label" ? "amount" : "label"}}};
  }

  static TrainOptions ForY(const Settings& settings = {}) {
    return {.targets = {"y"}, .learner = GetParam(), .settings = settings};
  }
};

TEST_P(EveryLearner, LearnsClasses) {
  const Trained trained = Train(Toy(600), For("label"));
  EXPECT_GT(ClassesOf(trained.model.Evaluate(Toy(500, 1))).accuracy, 0.95);
  EXPECT_EQ(trained.validation->rows + trained.model.info().training_rows, 600);
  const TargetPredictions predicted = trained.model.Predict(Toy(50, 2)).targets[0];
  for (std::size_t row = 0; row < 50; ++row) {
    const auto p = std::span(predicted.probabilities).subspan(3 * row, 3);
    EXPECT_NEAR(p[0] + p[1] + p[2], 1, 1e-6);
    EXPECT_EQ(p[predicted.labels[row]], std::ranges::max(p));
  }
}

TEST_P(EveryLearner, LearnsSeveralTargetsOfMixedKinds) {
  TrainOptions options = ForY({{"epochs", "40"}});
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

// The net is large enough to be shared among all five threads.
TEST_P(EveryLearner, GivesTheSameBytesOnAnyNumberOfThreads) {
  const Table table = Toy(1500);
  for (const char* batch : {"200", "full"}) {
    TrainOptions options = For(
        "label", {{"hidden", "200,150"}, {"dropout", "0.2"}, {"batch", batch}, {"epochs", "3"}});
    const std::string alone = Train(table, options, {.threads = 1}).model.ToBytes();
    EXPECT_TRUE(Train(table, options, {.threads = 2}).model.ToBytes() == alone);
    EXPECT_TRUE(Train(table, options, {.threads = 5}).model.ToBytes() == alone);
    options.seed = 1;
    EXPECT_FALSE(Train(table, options, {.threads = 1}).model.ToBytes() == alone);
  }
}

TEST_P(EveryLearner, SavesAndLoads) {
  const Folder folder;
  TrainOptions options = ForY({{"epochs", "2"}});
  options.targets = {"label", "amount"};
  const Model model = Train(Toy(100), options).model;
  model.Save(folder.path() / "m");
  const Model loaded = Model::Load(folder.path() / "m");
  EXPECT_TRUE(loaded.ToBytes() == model.ToBytes());
  const Table table = Toy(20, 1);
  EXPECT_EQ(loaded.Predict(table).targets[0].probabilities,
            model.Predict(table).targets[0].probabilities);
  EXPECT_EQ(loaded.Predict(table).targets[1].values, model.Predict(table).targets[1].values);
}

TEST_P(EveryLearner, ScoresARowTheSameAloneAsInABatch) {
  const Model model = Train(Toy(100), For("amount", {{"epochs", "2"}})).model;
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
  TrainOptions options = ForY({{"epochs", "2"}});
  options.weight = "w";
  const Trained trained = Train(ReadText(with), options);
  EXPECT_TRUE(trained.model.ToBytes() == Train(ReadText(without), options).model.ToBytes());
  EXPECT_THAT(trained.notes, Contains("left out 60 rows of weight 0"));
  for (int i = 0; i < 30; ++i) with += fmt::format("word{},p,0,0\n", i);
  EXPECT_EQ(Train(ReadText(with), options).model.info().columns[0].kind, ColumnKind::kNumber);
}

TEST_P(EveryLearner, CountsAWeightAsCopies) {
  TrainOptions options =
      ForY({{"batch", "full"}, {"epochs", "20"}, {"dropout", "0"}, {"optimizer", "sgd"}});
  const Table copies = ReadText("x,y\n1,1.5\n2,0\n2,0\n2,0\n4,3\n4,3\n");
  const std::vector<double> expected =
      Train(copies, options).model.Predict(copies).targets[0].values;
  options.weight = "w";
  const Model weighted = Train(ReadText("x,y,w\n1,1.5,1\n2,0,3\n4,3,2\n"), options).model;
  EXPECT_THAT(weighted.Predict(copies).targets[0].values,
              testing::Pointwise(DoubleNear(1e-5), expected));
}

// The input says nothing, so the best probabilities are the classes' shares of the weight.
TEST_P(EveryLearner, WeighsClasses) {
  std::string text = "x,y\n";
  for (const char* x : {"0", "1"}) {
    for (const char* y : {"a", "b", "b", "b", "c"}) text += fmt::format("{},{}\n", x, y);
  }
  const Table table = ReadText(text);
  const auto shares = [&](const std::vector<std::string>& weights) {
    TrainOptions options =
        ForY({{"hidden", "8"}, {"dropout", "0"}, {"epochs", "1000"}, {"learning-rate", "0.02"}});
    options.class_weight = weights;
    const std::vector<float> p =
        Train(table, options).model.Predict(table).targets[0].probabilities;
    return std::vector<double>(p.begin(), p.begin() + 3);
  };
  const auto are = [](double a, double b, double c) {
    return ElementsAre(DoubleNear(a, 0.01), DoubleNear(b, 0.01), DoubleNear(c, 0.01));
  };
  EXPECT_THAT(shares({}), are(0.2, 0.6, 0.2));
  EXPECT_THAT(shares({"balanced"}), are(1.0 / 3, 1.0 / 3, 1.0 / 3));
  EXPECT_THAT(shares({"a=0", "c=9"}), are(0, 0.25, 0.75));
}

TEST_P(EveryLearner, TrainsOnEightRowsAndSaysThatItHeldNoneOut) {
  const Trained trained = Train(Toy(8), For("amount"));
  EXPECT_FALSE(trained.validation);
  EXPECT_EQ(trained.training->rows, 8);
  EXPECT_THAT(trained.notes, Contains(HasSubstr("held nothing out")));
}

TEST_P(EveryLearner, StopsEarlyAndKeepsTheBestEpoch) {
  Random random(1, Purpose::kSplit);
  std::string noise = "a,b,y\n";
  for (int i = 0; i < 100; ++i) {
    noise += fmt::format("{},{},{}\n", random.Uniform(), random.Uniform(), random.Below(2));
  }
  std::vector<double> losses;
  const Control control{.on_progress = [&](const Progress& progress) {
    if (progress.epoch > std::ssize(losses)) losses.push_back(*progress.validation_loss);
  }};
  const Trained trained = Train(ReadText(noise), ForY({{"patience", "4"}}), control);
  EXPECT_EQ(trained.fit.stop, StopReason::kEarlyStopping);
  EXPECT_EQ(trained.fit.epochs, trained.fit.kept_epoch + 4);
  EXPECT_EQ(losses.at(trained.fit.kept_epoch - 1), std::ranges::min(losses));
  EXPECT_NEAR(ClassesOf(*trained.validation).log_loss, std::ranges::min(losses), 1e-5);
}

TEST_P(EveryLearner, ReportsDivergenceAndNeverKeepsRuinedWeights) {
  for (const char* optimizer : {"sgd", "adam"}) {
    for (const char* epochs : {"1", "20"}) {
      const Settings settings = {
          {"optimizer", optimizer}, {"learning-rate", "1e6"}, {"epochs", epochs}};
      try {
        Train(Toy(200), For("amount", settings));
        ADD_FAILURE() << optimizer << " passed for sound after " << epochs;
      } catch (const Diverged& diverged) {
        EXPECT_THAT(diverged.what(), HasSubstr("--learning-rate"));
        EXPECT_FALSE(diverged.best());
      }
    }
  }
}

TEST_P(EveryLearner, TellsDivergenceFromHardData) {
  TrainOptions wild =
      For("label",
          {{"hidden", "16"}, {"learning-rate", "100"}, {"weight-decay", "0"}, {"epochs", "2"}});
  wild.validation = 0.0;
  EXPECT_THROW(Train(Toy(200), wild), Diverged);

  std::string sorted = "x,y\n";
  for (int i = 0; i < 2000; ++i) {
    sorted += fmt::format("{},{}\n", i / 100.0, std::pow(i / 100.0, 3));
  }
  TrainOptions unscaled = ForY({{"hidden", "16"}, {"epochs", "5"}});
  unscaled.scale = false;
  EXPECT_EQ(Train(ReadText(sorted), unscaled).fit.stop, StopReason::kEpochs);
}

TEST_P(EveryLearner, KeepsItsBestModelWhenCancelled) {
  int epochs = 0;
  const Control control{.on_progress = [&](const Progress& progress) { epochs = progress.epoch; },
                        .should_stop = [&] { return epochs >= 3; }};
  const Trained trained = Train(Toy(300), For("amount"), control);
  EXPECT_EQ(trained.fit.stop, StopReason::kInterrupted);
  EXPECT_EQ(trained.fit.epochs, 3);
  EXPECT_GT(*NumbersOf(trained.model.Evaluate(Toy(100, 1))).r2, 0.1);
  EXPECT_THROW(Train(Toy(300), For("amount"), control), Interrupted);
}

TEST_P(EveryLearner, ReturnsAScoredModelAtTheTimeLimit) {
  TrainOptions options = For("label", {{"epochs", "1000000"}, {"patience", "0"}});
  options.time_limit = 1e-9;
  const Trained trained = Train(Toy(300), options);
  EXPECT_EQ(trained.fit.stop, StopReason::kTimeLimit);
  EXPECT_EQ(trained.fit.kept_epoch, 1);
  EXPECT_TRUE(trained.validation);
}

TEST_P(EveryLearner, IsAGoodGuest) {
  const TrainOptions options =
      For("label", {{"hidden", "200,150"}, {"batch", "200"}, {"epochs", "1"}});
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
