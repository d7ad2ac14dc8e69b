// What the nets promise, beyond what every learner does.

#include <fmt/core.h>

#include <cmath>

#include "base/random.h"
#include "support/support.h"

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
  const bool by_folds = GetParam() == "mlp";
  EXPECT_EQ(trained.out_of_fold, by_folds);
  EXPECT_EQ(trained.validation->rows, by_folds ? 600 : 120);
  EXPECT_EQ(trained.model.info().training_rows, by_folds ? 600 : 480);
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
  const Trained trained =
      Train(ReadText(noise), ForY({{"patience", "4"}, {"members", "1"}}), control);
  EXPECT_EQ(trained.fit.stop, StopReason::kEarlyStopping);
  EXPECT_EQ(trained.fit.epochs, trained.fit.kept_epoch + 4);
  EXPECT_EQ(losses.at(trained.fit.kept_epoch - 1), std::ranges::min(losses));
  EXPECT_NEAR(*ClassesOf(*trained.validation).log_loss, std::ranges::min(losses), 1e-5);
}

TEST_P(EveryNet, ReportsDivergenceAndNeverKeepsDivergedWeights) {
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

// Each row has a duplicate with the same noise, so only a split by group can tell that there is
// nothing to learn.
TEST(Mlp, ScoresNoRowByANetThatLearnedFromItsGroup) {
  Random random(0, Purpose::kSplit);
  std::string text = "pair,a,b,y\n";
  for (int i = 0; i < 150; ++i) {
    const std::string line =
        fmt::format("p{},{},{},{}\n", i, random.Uniform(), random.Uniform(), random.Below(2));
    text += line + line;
  }
  TrainOptions options{
      .targets = {"y"},
      .settings = {
          {"members", "8"}, {"hidden", "32"}, {"epochs", "100"}, {"learning-rate", "0.02"}}};
  options.columns.ignore = {"pair"};
  EXPECT_GT(ClassesOf(*Train(ReadText(text), options).validation).accuracy, 0.7);
  options.columns.ignore = {};
  options.group = "pair";
  EXPECT_LT(ClassesOf(*Train(ReadText(text), options).validation).accuracy, 0.62);
}

TEST(Mlp, LearnsASharpCurveThroughItsEmbedding) {
  std::string text = "x,y\n";
  for (int i = 0; i < 2000; ++i) {
    text += fmt::format("{},{}.5\n", i * 7 % 2000 / 100.0, i * 7 % 2000 / 100 % 2);
  }
  const auto r2 = [&](const char* embedding) {
    const Settings settings = {
        {"embedding", embedding}, {"members", "1"}, {"hidden", "32"}, {"epochs", "30"}};
    return *NumbersOf(*Train(ReadText(text), {.targets = {"y"}, .settings = settings}).validation)
                .r2;
  };
  EXPECT_GT(r2("8"), 0.7);
  EXPECT_LT(r2("0"), 0.3);
}

TEST(Mlp, FindsTheFewColumnsThatMatterInAWideTable) {
  Random random(0, Purpose::kSplit);
  Table table;
  std::vector<double> y(300);
  for (int column = 0; column < 300; ++column) {
    std::vector<double> x(y.size());
    for (std::size_t row = 0; row < y.size(); ++row) {
      x[row] = random.Uniform();
      y[row] += column % 100 == 0 ? x[row] : 0;
    }
    table.Add(fmt::format("x{}", column), x);
  }
  table.Add("y", y);
  const Trained trained = Train(table, {.targets = {"y"}, .settings = {{"members", "2"}}});
  EXPECT_GT(*NumbersOf(*trained.validation).r2, 0.8);
}

TEST(Mlp, LearnsFromWhichValuesAreMissing) {
  Random random(0, Purpose::kSplit);
  std::string text = "x,other,y\n";
  for (int i = 0; i < 400; ++i) {
    const std::string x = i % 5 == 0 ? "" : std::to_string(random.Uniform());
    text += fmt::format("{},{},{}\n", x, random.Uniform(), x.empty() ? "gap" : "given");
  }
  const Settings settings = {{"members", "4"}, {"hidden", "32"}, {"epochs", "40"}};
  const Trained trained = Train(ReadText(text), {.targets = {"y"}, .settings = settings});
  EXPECT_GT(ClassesOf(*trained.validation).accuracy, 0.98);
}

// Each twin may keep another epoch, and the model must be the very pair that had the least loss.
TEST(Mlp, KeepsTheTwinsThatHadTheBestValidationLoss) {
  double least = INFINITY;
  const Control control{.on_progress = [&](const Progress& progress) {
    least = std::min(least, progress.validation_loss.value_or(least));
  }};
  TrainOptions options = ForToy("amount", "mlp",
                                {{"members", "2"},
                                 {"smooth-hidden", "8"},
                                 {"distribution", "none"},
                                 {"hidden", "16,16"},
                                 {"epochs", "60"},
                                 {"learning-rate", "0.1"}});
  options.validation = 0.3;
  options.scale = false;
  const Trained trained = Train(Toy(200), options, control);
  EXPECT_THAT(trained.model.Describe(), HasSubstr("2 nets with layers 24-16-16-1 or 24-8-1"));
  EXPECT_NEAR(std::pow(NumbersOf(*trained.validation).rmse, 2) / 2, least, 1e-3 * least);
}

// x tells the class, so each probability tends to 0.8 for its own rows, plus 0.2 of its share.
TEST(Mlp, SmoothsLabelsTowardsTheSharesOfTheClasses) {
  const Table table = ReadText("x,y\n0,a\n1,b\n1,b\n1,b\n");
  const Settings settings = {
      {"members", "1"}, {"hidden", "8"}, {"label-smoothing", "0.2"}, {"epochs", "1000"}};
  const std::vector<float> p = Train(table, {.targets = {"y"}, .settings = settings})
                                   .model.Predict(table)
                                   .targets[0]
                                   .probabilities;
  EXPECT_NEAR(p[0], 0.85, 0.005);
  EXPECT_NEAR(p[3], 0.95, 0.005);
  const Model plain = Train(table, {.targets = {"y"}, .settings = {{"epochs", "1"}}}).model;
  EXPECT_EQ(plain.info().settings.at("label-smoothing"), "0") << "no temperature could undo it";
}

// x gives the chance of the rare class, and the mean of a regression target whose noise is uniform
// on (0, 1).
Table Chances(std::size_t rows, int seed) {
  Random random(seed, Purpose::kSplit);
  std::string text = "x,y,amount\n";
  for (std::size_t row = 0; row < rows; ++row) {
    const double x = random.Uniform();
    const double amount = 5 * x + random.Uniform();
    text +=
        fmt::format("{},{},{}\n", x, random.Uniform() < 0.4 * x * x ? "fraud" : "sound", amount);
  }
  return ReadText(text);
}

TEST(Mlp, GivesHonestProbabilitiesThresholdsAndIntervals) {
  const TrainOptions options{.targets = {"y", "amount"},
                             .settings = {{"members", "4"}, {"hidden", "16"}, {"epochs", "20"}},
                             .threshold_for = Aim::kF1};
  const Model model = Model::FromBytes(Train(Chances(10'000, 0), options).model.ToBytes());
  const Predictions predicted = model.Predict(ReadText("x\n0.3\n0.9\n"));
  EXPECT_NEAR(predicted.targets[0].probabilities[0], 0.036, 0.02);
  EXPECT_NEAR(predicted.targets[0].probabilities[2], 0.324, 0.05);
  EXPECT_THAT(predicted.targets[0].labels, ElementsAre(1, 0));
  // The best threshold for F1 is half of the best F1, which is 0.39 here.
  EXPECT_NEAR(model.info().targets[0].threshold->probability, 0.195, 0.07);
  EXPECT_NEAR(ClassesOf(model.Evaluate(Chances(4000, 1))).rarer->f1, 0.39, 0.04);
  const auto [lower, upper] = predicted.targets[1].distributions.Interval(0.8);
  EXPECT_NEAR(lower[1], 4.6, 0.05);
  EXPECT_NEAR(upper[1], 5.4, 0.05);
}

INSTANTIATE_TEST_SUITE_P(Listed, EveryNet, testing::Values("mlp", "backprop"),
                         [](const auto& learner) { return learner.param; });

}  // namespace
}  // namespace lamella::test
