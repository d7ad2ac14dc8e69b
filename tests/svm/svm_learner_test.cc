// These tests cover the SVM learner's own behaviour, beyond what every learner must do.

#include <fmt/core.h>

#include <climits>
#include <cmath>
#include <numeric>

#include "base/random.h"
#include "support/support.h"

namespace lamella::test {
namespace {

using testing::FloatNear;
using testing::Pointwise;

TrainOptions ForY(const Settings& settings = {}, bool scale = true) {
  return {.targets = {"y"}, .learner = "svm", .settings = settings, .scale = scale};
}

std::vector<float> ScoresOf(const Model& model, const Table& table) {
  return model.Predict(table).targets[0].scores;
}

// Points in a square, and whether each lies in a disc, in the forms that a user may have.
struct Disc {
  explicit Disc(std::size_t rows) {
    Random random(rows, Purpose::kSplit);
    for (std::size_t row = 0; row < rows; ++row) {
      points.push_back({static_cast<double>(random.Below(9)) / 4 - 1, 2 * random.Uniform() - 1});
    }
  }

  static double Rbf(std::span<const double> x, std::span<const double> z) {
    return std::exp(-2 * std::pow(std::hypot(x[0] - z[0], x[1] - z[1]), 2));
  }

  // Each line is the label, and then cells(row).
  template <class Cells>
  [[nodiscard]] Table Spelled(std::string text, const Cells& cells) const {
    for (std::size_t row = 0; row < points.size(); ++row) {
      text += fmt::format("{:d}{}\n", std::hypot(points[row][0], points[row][1]) < 0.8, cells(row));
    }
    return ReadText(text);
  }

  [[nodiscard]] Table Dense() const {
    return Spelled("y,a,b\n", [&](std::size_t row) {
      return fmt::format(",{},{}", points[row][0], points[row][1]);
    });
  }

  [[nodiscard]] Table Sparse() const {
    return Spelled("", [&](std::size_t row) {
      const auto [a, b] = points[row];
      return fmt::format("{} 3000000000:{}", a == 0 ? "" : fmt::format(" 7:{}", a), b);
    });
  }

  [[nodiscard]] Table KernelWith(const Disc& training, bool as_libsvm) const {
    std::string header = "y";
    for (std::size_t i = 0; i < training.points.size(); ++i) header += fmt::format(",k{}", i);
    return Spelled(as_libsvm ? "" : header + "\n", [&](std::size_t row) {
      std::string cells = as_libsvm ? fmt::format(" 0:{}", row + 1) : "";
      for (std::size_t i = 0; i < training.points.size(); ++i) {
        const double value = Rbf(points[row], training.points[i]);
        cells += as_libsvm ? fmt::format(" {}:{}", i + 1, value) : fmt::format(",{}", value);
      }
      return cells;
    });
  }

  std::vector<std::array<double, 2>> points;
};

// The margin is 2 wide, so w = 1, both multipliers are 1/2, and the dual is w^2 / 2 - 1. With the
// squared hinge, they are 2C (1 - w) = w / 2, and the dual is -(w^2 / 2 + 2C (1 - w)^2).
TEST(Svm, SolvesATextbookProblem) {
  const Table table = ReadText("x,y\n-4,a\n-1,a\n1,b\n3,b\n");
  const Model model = Train(table, ForY({{"kernel", "linear"}}, false)).model;
  EXPECT_THAT(ScoresOf(model, table), Pointwise(FloatNear(1e-5), {4, -4, 1, -1, -1, 1, -3, 3}));
  EXPECT_NEAR(FactOf<double>(model, "objective"), -0.5, 1e-6);
  EXPECT_THAT(FactOf<Fact::ByClass>(model, "support_vectors_by_class"), ElementsAre(1, 1));
  EXPECT_LE(FactOf<double>(model, "gap"), 1e-3);
  const Model squared =
      Train(table, ForY({{"kernel", "linear"}, {"loss", "squared-hinge"}}, false)).model;
  EXPECT_NEAR(FactOf<double>(squared, "objective"), -0.4, 1e-6);
}

TEST(Svm, GivesOneAnswerForEveryFormOfTheSameKernel) {
  const Disc training(90);
  const Disc fresh(30);
  TrainOptions options = ForY({{"gamma", "2"}, {"tolerance", "1e-6"}}, false);
  options.validation = 0.2;  // the first fit takes only some rows and columns of a kernel matrix
  const Trained plain = Train(training.Dense(), options);
  const auto same = Pointwise(FloatNear(1e-4), ScoresOf(plain.model, fresh.Dense()));
  options.targets = {};
  EXPECT_THAT(ScoresOf(Train(training.Sparse(), options).model, fresh.Sparse()), same);

  options = ForY({{"tolerance", "1e-6"}}, false);
  options.kernel = Disc::Rbf;
  const std::string custom = Train(training.Dense(), options).model.ToBytes();
  EXPECT_THAT(ScoresOf(Model::FromBytes(custom, Disc::Rbf), fresh.Dense()), same);
  EXPECT_THAT(MessageOf([&] { return Model::FromBytes(custom).Predict(fresh.Dense()); }),
              HasSubstr("pass the function"));

  for (const bool as_libsvm : {false, true}) {
    options = ForY({{"kernel", "precomputed"}, {"tolerance", "1e-6"}});
    options.validation = 0.2;
    if (as_libsvm) options.targets = {};
    const Trained trained = Train(training.KernelWith(training, as_libsvm), options);
    EXPECT_EQ(ClassesOf(*trained.validation).auc, ClassesOf(*plain.validation).auc);
    EXPECT_THAT(
        ScoresOf(Model::FromBytes(trained.model.ToBytes()), fresh.KernelWith(training, as_libsvm)),
        same);
  }
}

TEST(Svm, RefusesAMatrixThatIsNoKernel) {
  const auto message = [](const Table& table) {
    return MessageOf([&] { return Train(table, ForY({{"kernel", "precomputed"}})); });
  };
  EXPECT_THAT(message(Disc(20).Dense()), HasSubstr("one column of numbers for each row"));
  EXPECT_THAT(message(ReadText("y,p,q,r\na,0.5,1,0\nb,1,0.5,0.2\na,0.2,0,1\n")),
              HasSubstr("not symmetric"));

  const Disc disc(20);
  const Model model = Train(disc.KernelWith(disc, true),
                            {.learner = "svm", .settings = {{"kernel", "precomputed"}}})
                          .model;
  EXPECT_THAT(MessageOf([&] { return model.Predict(disc.KernelWith(Disc(19), true)); }),
              HasSubstr("line 1: the model needs the kernel's values up to index 20"));
  const Model small =
      Train(ReadText("y,p,q\na,1,0.5\nb,0.5,1\n"), ForY({{"kernel", "precomputed"}})).model;
  EXPECT_THAT(MessageOf([&] { return small.Predict(ReadText("p,q\n1,1\n1,NA\n")); }),
              AllOf(HasSubstr("line 3"), HasSubstr("'q' has a missing value")));
}

TEST(Svm, FitsAllRowsOnceUnlessAskedToValidate) {
  TrainOptions options = ForToy("label", "svm");
  const Trained once = Train(Toy(300), options);
  EXPECT_EQ(once.fit.stop, StopReason::kConverged);
  EXPECT_FALSE(once.validation);
  EXPECT_EQ(once.training->rows, 300);
  options.validation = 0.25;
  const Trained twice = Train(Toy(300), options);
  EXPECT_EQ(twice.validation->rows, 75);
  EXPECT_TRUE(twice.refitted);
  EXPECT_TRUE(twice.model.ToBytes() == once.model.ToBytes());
}

TEST(Svm, CountsAClassWeightAsARowWeight) {
  const Table table = ReadText("x,y,w\n0,a,1\n1,b,3\n2,a,1\n3,b,3\n4,a,1\n5,a,1\n");
  TrainOptions by_row = ForY({{"gamma", "0.1"}}, false);
  by_row.weight = "w";
  TrainOptions by_class = ForY({{"gamma", "0.1"}}, false);
  by_class.columns.ignore = {"w"};
  const std::vector<float> plain = ScoresOf(Train(table, by_class).model, table);
  by_class.class_weight = {"b=3"};
  const std::vector<float> weighted = ScoresOf(Train(table, by_class).model, table);
  EXPECT_EQ(weighted, ScoresOf(Train(table, by_row).model, table));
  EXPECT_NE(weighted, plain);
}

TEST(Svm, BoundsAPolynomialOnHugeInputs) {
  const Table table = ReadText("a,b,y\n1,99999,p\n2,99999,q\n");
  const Trained scaled = Train(table, ForY({{"kernel", "polynomial"}}));
  EXPECT_EQ(scaled.fit.stop, StopReason::kConverged);
  EXPECT_EQ(ClassesOf(*scaled.training).accuracy, 1);

  // As LIBSVM data, the constant column stays. The kernel's values are near 1e29 and differ by
  // 1e19.
  const Trained raw = Train(
      ReadText("0 1:1 2:99999\n1 1:2 2:99999\n"),
      {.learner = "svm", .settings = {{"kernel", "polynomial"}, {"gamma", "0.5"}}, .scale = false});
  EXPECT_EQ(raw.fit.stop, StopReason::kConverged);
  EXPECT_THAT(ScoresOf(raw.model, ReadText("0 1:1 2:99999\n1 1:2 2:99999\n")),
              Pointwise(FloatNear(1e-3), {1, -1, -1, 1}));
}

TEST(Svm, IsRobustToAnOutlyingTargetOrAColumnOfMostlyZeros) {
  const auto rows = [](int seed, std::string text) {
    Random random(seed, Purpose::kSplit);
    for (int i = 0; i < 600; ++i) {
      const double x = random.Uniform();
      const double noise = i % 10 < 7 ? 0 : std::exp(12 * random.Uniform());
      text += fmt::format("{},{},{}\n", x, noise, std::sin(6 * x));
    }
    return ReadText(text);
  };
  const Model model = Train(rows(0, "x,noise,y\n0.5,0,999999\n"), ForY()).model;
  EXPECT_GT(*NumbersOf(model.Evaluate(rows(1, "x,noise,y\n"))).r2, 0.95);
}

TEST(Svm, HasWorkableDefaultsForEachKernel) {
  for (const char* kernel : {"linear", "polynomial", "sigmoid"}) {
    const Model model = Train(Toy(500), ForToy("amount", "svm", {{"kernel", kernel}})).model;
    EXPECT_GT(*NumbersOf(model.Evaluate(Toy(200, 1))).r2, 0.99) << kernel;
  }
}

// Between gradient reconstructions, the solver passes through models that are worse than chance.
TEST(Svm, KeepsAGoodModelWhereverItIsCancelled) {
  Random random(0, Purpose::kSplit);
  std::string text = "x,y\n";
  for (int i = 0; i < 2500; ++i) {
    const double x = random.Uniform();
    text += fmt::format("{},{:d}\n", x, (x > 0.5) != (random.Below(7) == 0));
  }
  const Table table = ReadText(text);
  const Table ends = ReadText("x\n0.1\n0.3\n0.7\n0.9\n");
  for (const char* probability : {"false", "true"}) {
    const TrainOptions options = ForY({{"probability", probability}});
    int polls = 0;
    int patience = INT_MAX;
    const Control control{.threads = 1, .should_stop = [&] { return ++polls > patience; }};
    Train(table, options, control);
    const int all = polls;
    for (patience = all / 3; patience < all; patience += all / 12) {
      polls = 0;
      const Trained trained = Train(table, options, control);
      EXPECT_EQ(trained.fit.stop, StopReason::kInterrupted);
      EXPECT_THAT(trained.model.Predict(ends).targets[0].labels, ElementsAre(0, 0, 1, 1))
          << patience << " of " << all;
    }
  }
}

TEST(Svm, TakesNuAsAFractionOfWeightsOfAnySize) {
  const Table plain = Toy(300);
  Table table = Toy(300);
  table.Add("w", std::vector(300, 0x1p-33));
  for (const Settings& settings : {Settings{{"nu", "0.3"}}, {{"one-class", "true"}}}) {
    TrainOptions options = ForToy("label", "svm", settings);
    if (settings.contains("one-class")) options.targets = {};
    const Model unweighted = Train(plain, options).model;
    options.weight = "w";
    EXPECT_EQ(Train(table, options).model.Predict(plain).targets[0].labels,
              unweighted.Predict(plain).targets[0].labels);
  }
}

TEST(Svm, TakesAnUnknownCategoryForAnOutlier) {
  std::string text = "x,planet\n";
  for (int i = 0; i < 200; ++i) {
    text += fmt::format("{},{}\n", i % 97, i % 2 == 0 ? "Earth" : "Venus");
  }
  TrainOptions options{.learner = "svm", .settings = {{"one-class", "true"}}};
  const Model model = Train(ReadText(text), options).model;
  EXPECT_THAT(model.Predict(ReadText("x,planet\n25,Earth\n25,Mars\n")).targets[0].labels,
              ElementsAre(0, 1));

  options.settings["kernel"] = "linear";
  options.columns.ignore = {"planet"};
  EXPECT_THAT(MessageOf([&] { return Train(ReadText(text), options); }),
              HasSubstr("surround the origin"));
}

TEST(Svm, SaysWhenItDidNotConverge) {
  const Trained trained = Train(Toy(60), ForToy("label", "svm", {{"tolerance", "1e-30"}}));
  EXPECT_EQ(trained.model.info().stop_reason, "stalled");
  EXPECT_THAT(trained.notes, Contains(HasSubstr("did not converge")));
}

TEST(Svm, RejectsAFractionOfRowsNearNu) {
  Random random(0, Purpose::kSplit);
  std::string text = "a,b\n";
  for (int i = 0; i < 2000; ++i) text += fmt::format("{},{}\n", random.Uniform(), random.Uniform());
  const Table table = ReadText(text);
  for (const double nu : {1e-6, 1e-3, 0.01, 0.2}) {
    const Model model =
        Train(table, {.learner = "svm",
                      .settings = {{"one-class", "true"}, {"nu", fmt::format("{}", nu)}}})
            .model;
    const double share = std::get<OutlierScores>(model.Evaluate(table).targets[0]).outliers;
    EXPECT_LE(share, nu);
    EXPECT_GE(share, nu - 0.006);
    EXPECT_THAT(model.Predict(ReadText("a,b\n3,3\n")).targets[0].labels, ElementsAre(1));
  }
}

TEST(Svm, GivesTwoRowsTheirOwnClassesAsMostProbable) {
  const Table table = ReadText("x,y\n0,a\n1,b\n");
  const TargetPredictions predicted =
      Train(table, ForY({{"probability", "true"}})).model.Predict(table).targets[0];
  EXPECT_THAT(predicted.labels, ElementsAre(0, 1));
  EXPECT_GT(predicted.probabilities[0], 0.5);
  EXPECT_GT(predicted.probabilities[3], 0.5);
}

// The SVM overfits the noise, so only held-out rows can show that it has learned nothing.
TEST(Svm, CalibratesOnRowsThatItHeldOut) {
  Random random(0, Purpose::kSplit);
  std::string text = "a,b,y\n";
  for (int i = 0; i < 400; ++i) {
    text += fmt::format("{},{},{}\n", random.Uniform(), random.Uniform(), i % 2);
  }
  const Table table = ReadText(text);
  const Model model = Train(table, ForY({{"gamma", "50"}, {"probability", "true"}})).model;
  EXPECT_THAT(model.Predict(table).targets[0].probabilities, testing::Each(FloatNear(0.5, 0.15)));
}

TEST(Svm, TakesEpsilonInTheUnitsOfTheTarget) {
  const Table table = Toy(200);
  const TrainOptions options = ForToy("amount", "svm", {{"epsilon", "2"}, {"cost", "1000"}});
  const std::vector<double> values = Train(table, options).model.Predict(table).targets[0].values;
  const std::vector<std::string> actual = CellsOf(table, "amount");
  double worst = 0;
  for (std::size_t row = 0; row < values.size(); ++row) {
    worst = std::max(worst, std::abs(values[row] - std::stod(actual[row])));
  }
  EXPECT_NEAR(worst, 2, 0.01);
}

TEST(Svm, ExplainsInfeasibleOptions) {
  const Table table = ReadText("x,y\n1e15,a\n2,b\n3,b\n4,b\n");
  const auto message = [&](const Settings& settings) {
    return MessageOf([&] { return Train(table, ForY(settings, false)); });
  };
  EXPECT_THAT(message({{"nu", "0.6"}}), AllOf(HasSubstr("infeasible"), HasSubstr("at most 0.5")));
  EXPECT_THAT(message({{"kernel", "polynomial"}, {"gamma", "1"}, {"degree", "20"}}),
              HasSubstr("overflow"));
  EXPECT_THAT(message({{"kernel", "linear"}, {"gamma", "1"}}), HasSubstr("does not apply"));
  EXPECT_THAT(message({{"epsilon", "1"}}), HasSubstr("for regression"));
  EXPECT_THAT(message({{"nu", "0.1"}, {"cost", "1"}}), HasSubstr("does not apply to nu-SVC"));
  EXPECT_THAT(message({{"one-class", "true"}}), HasSubstr("take no --target"));
  EXPECT_THAT(message({{"kernel", "custom"}}), HasSubstr("C++"));
  EXPECT_THAT(message({{"epochs", "3"}}), HasSubstr("epochs"));
}

}  // namespace
}  // namespace lamella::test
