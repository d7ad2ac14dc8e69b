// What the nets promise, beyond what every learner does.

#include <fmt/core.h>

#include <cmath>

#include "base/random.h"
#include "support.h"

namespace lamella::test {
namespace {

class EveryNet : public testing::TestWithParam<std::string> {
 protected:
  static TrainOptions For(const std::string& target,
                          const Settings& settings = {{"epochs", "30"}}) {
    return ForToy(target, GetParam(), settings);
  }

  static TrainOptions ForY(const Settings& settings = {}) {
    return {.targets = {"y"}, .learner = GetParam(), .settings = settings};
  }
};

TEST_P(EveryNet, HoldsRowsOutByDefault) {
  const Trained trained = Train(Toy(600), For("label", {{"epochs", "1"}}));
  EXPECT_EQ(trained.validation->rows, 120);
  EXPECT_EQ(trained.model.info().training_rows, 480);
}

TEST_P(EveryNet, GivesTheSameBytesOnAnyNumberOfThreadsInAFullBatch) {
  const TrainOptions options =
      For("label", {{"hidden", "200,150"}, {"batch", "full"}, {"epochs", "3"}});
  const auto bytes = [&](int threads) {
    return Train(Toy(1500), options, {.threads = threads}).model.ToBytes();
  };
  EXPECT_TRUE(bytes(1) == bytes(5));
}

// The input says nothing, so the best probabilities are the classes' shares of the weight.
TEST_P(EveryNet, WeighsClasses) {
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

TEST_P(EveryNet, TrainsOnEightRowsAndSaysThatItHeldNoneOut) {
  const Trained trained = Train(Toy(8), For("amount"));
  EXPECT_FALSE(trained.validation);
  EXPECT_EQ(trained.training->rows, 8);
  EXPECT_THAT(trained.notes, Contains(HasSubstr("held nothing out")));
}

TEST_P(EveryNet, StopsEarlyAndKeepsTheBestEpoch) {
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
  EXPECT_NEAR(*ClassesOf(*trained.validation).log_loss, std::ranges::min(losses), 1e-5);
}

TEST_P(EveryNet, ReportsDivergenceAndNeverKeepsRuinedWeights) {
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

TEST_P(EveryNet, TellsDivergenceFromHardData) {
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

TEST_P(EveryNet, KeepsItsBestModelWhenCancelled) {
  int epochs = 0;
  const Control control{.on_progress = [&](const Progress& progress) { epochs = progress.epoch; },
                        .should_stop = [&] { return epochs >= 3; }};
  const Trained trained = Train(Toy(300), For("amount"), control);
  EXPECT_EQ(trained.fit.stop, StopReason::kInterrupted);
  EXPECT_EQ(trained.fit.epochs, 3);
  EXPECT_GT(*NumbersOf(trained.model.Evaluate(Toy(100, 1))).r2, 0.1);
  EXPECT_THROW(Train(Toy(300), For("amount"), control), Interrupted);
}

TEST_P(EveryNet, KeepsAnUnfinishedEpochAtTheTimeLimit) {
  TrainOptions options = For("label", {{"epochs", "1000000"}, {"patience", "0"}});
  options.time_limit = 1e-9;
  EXPECT_EQ(Train(Toy(300), options).fit.kept_epoch, 1);
}

INSTANTIATE_TEST_SUITE_P(Listed, EveryNet, testing::Values("mlp", "backprop"),
                         [](const auto& learner) { return learner.param; });

}  // namespace
}  // namespace lamella::test
