#include <fmt/format.h>

#include <cmath>
#include <map>

#include "base/append.h"
#include "base/random.h"
#include "pipeline/model/io/safetensors.h"
#include "pnn/objective.h"
#include "support/support.h"

namespace lamella::test {
namespace {

using Vector = std::vector<double>;

// Rows with two numbers (one with gaps, one with an offset), a category and 300 sparse inputs.
// Rows 100 to 109 repeat rows 0 to 9. The targets are a number and one of three classes.
Examples MixedRows() {
  constexpr std::size_t kRows = 150;
  const auto columns = std::make_shared<const std::vector<InputColumn>>(
      std::vector<InputColumn>{{"a", {0, 1}, {0, 0}, {0, 0}},
                               {"b", {1, 2}, {0, 0}, {0, 0}},
                               {"kind", {2, 2}, {0, 1}, {0, 0}},
                               {"words", {2, 2}, {1, 1}, {0, 300}}});
  Examples examples{.inputs = {.shape = {2, {0}, {4}, 300, false, columns},
                               .rows = kRows,
                               .numbers = Floats(2 * kRows),
                               .sparse_starts = {0}},
                    .outputs = {OutputSpec::Point(), OutputSpec::Classes(3)},
                    .spreads = {1, 1}};
  Inputs& inputs = examples.inputs;
  for (std::size_t row = 0; row < kRows; ++row) {
    Random random(0, Purpose::kSample, row / 10 == 10 ? row - 100 : row);
    const auto uniform = [&] { return static_cast<float>(random.Uniform()); };
    const float a = 4 * uniform() - 2;
    inputs.numbers[2 * row] = random.Below(8) == 0 ? NAN : a;
    inputs.numbers[2 * row + 1] = 1e6F + 3 * uniform();
    inputs.codes.push_back(static_cast<std::uint32_t>(random.Below(4)));
    for (std::size_t first = 0; first < 300; first += 100) {
      inputs.sparse_indices.push_back(static_cast<std::uint32_t>(first + random.Below(5)));
      inputs.sparse_values.push_back(uniform());
    }
    inputs.sparse_starts.push_back(inputs.sparse_indices.size());
    const float noisy = a + uniform();
    Append(examples.targets, {noisy, noisy < -1 ? 0.0F : noisy < 0 ? 1.0F : 2.0F});
    examples.weights.push_back(row == 20 ? 0 : 0.5 + static_cast<double>(row % 3));
  }
  return examples;
}

Vector InputsOfRow(const Examples& examples, std::size_t row) {
  Vector x;
  examples.inputs.ForEachInput(row, [&](std::size_t, float value) { x.push_back(value); });
  return x;
}

// The leave-one-out loss of MixedRows, straight from its definition.
double PlainLoss(const Examples& examples, std::size_t target, const Vector& sigmas,
                 const std::vector<std::uint32_t>& groups) {
  constexpr double kDistinctRows = 139;
  const auto rows = Mapped(examples.inputs.AllRows(),
                           [&](std::size_t row) { return InputsOfRow(examples, row); });
  double loss = 0;
  double weight = 0;
  for (std::size_t q = 0; q < rows.size(); ++q) {
    const double y = examples.TargetsOf(q)[target];
    double sum = 0;
    double total = 0;
    double prior = 0;
    double all = 0;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const double own = examples.TargetsOf(i)[target];
      const double value = target == 0 ? own : static_cast<double>(own == y);
      prior += examples.Weight(i) * value;
      all += examples.Weight(i);
      if (rows[i] == rows[q] || (!groups.empty() && groups[i] == groups[q])) continue;
      double square = 0;
      for (std::size_t j = 0; j < sigmas.size(); ++j) {
        const double z = (rows[q][j] - rows[i][j]) / sigmas[j];
        square += z * z;
      }
      const double k = examples.Weight(i) * std::exp(-square / 2);
      sum += k * value;
      total += k;
    }
    const double f = sum / total;
    loss += examples.Weight(q) *
            (target == 0 ? (f - y) * (f - y)
                         : -std::log((kDistinctRows * f + prior / all) / (kDistinctRows + 1)));
    weight += examples.Weight(q);
  }
  return target == 0 ? std::log(loss / weight + 1e-8) / 2 : loss / weight;
}

void CheckLossAndGradient(std::size_t target, const std::vector<std::uint32_t>& groups) {
  const Examples examples = MixedRows();
  const pnn::WidthLayout layout(examples.inputs.shape);
  ASSERT_EQ(layout.size(), 5);
  const pnn::TrainingSet set(examples, target, groups);
  Random random(0, Purpose::kSample);
  const pnn::Sample all = set.Draw(set.rows(), 1000, random);
  const pnn::Centres centres = set.CentresAt(all);
  const Control alone{.threads = 1};
  ThreadPool pool(alone);
  svm::Workers workers(pool);
  pnn::HeldOutLoss loss(set, all, centres, set.Exclusions(all.rows, all.rows), layout, workers);

  const Vector at = {-1.5, 0.3, -0.4, 0.1, -0.7};
  Vector gradient(at.size());
  EXPECT_NEAR(loss(at, gradient), PlainLoss(examples, target, layout.Sigmas(at), groups), 1e-11);
  for (std::size_t i = 0; i < at.size(); ++i) {
    const auto moved = [&](double by) {
      Vector x = at;
      x[i] += by;
      Vector unused(at.size());
      return loss(x, unused);
    };
    EXPECT_NEAR(gradient[i], (moved(1e-5) - moved(-1e-5)) / 2e-5, 1e-8) << i;
    EXPECT_GT(std::abs(gradient[i]), 1e-4) << i;
  }
}

using PnnLoss = OnEachTarget;

TEST_P(PnnLoss, OfRegressionFollowsItsDefinitionAndFiniteDifferences) {
  CheckLossAndGradient(0, {});
}

TEST_P(PnnLoss, OfGroupedClassesFollowsItsDefinitionAndFiniteDifferences) {
  std::vector<std::uint32_t> groups(150);
  for (std::uint32_t row = 0; row < groups.size(); ++row) groups[row] = row % 7;
  CheckLossAndGradient(1, groups);
}

using PnnClusters = OnEachTarget;

TEST_P(PnnClusters, OfRowsWithFewDistinctInputsLoseNothing) {
  std::string text = "x,kind,y\n";
  for (int i = 0; i < 900; ++i) {
    text += fmt::format("{},{},{}\n", i % 4, i % 3 == 0 ? "p" : "q", i % 4 + i % 7 < 5 ? "a" : "b");
  }
  const Table table = ReadText(text);
  const auto train = [&](const char* centres) {
    return Train(table, {.targets = {"y"},
                         .learner = "pnn",
                         .settings = {{"sigma", "0.7"}, {"centres", centres}}})
        .model;
  };
  const Model clustered = train("400");
  EXPECT_EQ(FactOf<std::size_t>(clustered, "centres"), 16);
  EXPECT_THAT(
      clustered.Predict(table).targets[0].probabilities,
      testing::Pointwise(DoubleNear(1e-6), train("900").Predict(table).targets[0].probabilities));
}

INSTANTIATE_TEST_SUITE_P(Each, PnnLoss, OnEachTarget::All(), OnEachTarget::NameOf);
INSTANTIATE_TEST_SUITE_P(Each, PnnClusters, OnEachTarget::All(), OnEachTarget::NameOf);

TrainOptions ForY(const Settings& settings = {}) {
  return {.targets = {"y"}, .learner = "pnn", .settings = settings};
}

// A target of pure noise, in which each of `points` points has `copies` rows, `jitter` apart.
Table NoiseInCopies(int points, int copies, double jitter) {
  Random random(0, Purpose::kSample);
  std::string text = "a,b,point,y\n";
  for (int point = 0; point < points; ++point) {
    const double a = random.Uniform();
    const double b = random.Uniform();
    const double y = random.Uniform();
    for (int copy = 0; copy < copies; ++copy) {
      text += fmt::format("{},{},p{},{}\n", a + copy * jitter, b, point, y);
    }
  }
  return ReadText(text);
}

TEST(Pnn, WithAFixedSigmaIsNadarayaWatsonEvenFarAway) {
  TrainOptions options = ForY({{"sigma", "2"}});
  options.scale = false;
  options.task = Task::kRegression;
  const Model model = Train(ReadText("x,y\n0,1\n2,5\n"), options).model;
  const double k = std::exp(-0.5);
  EXPECT_THAT(model.Predict(ReadText("x\n0\n1\n1e30\n-1e30\n")).targets[0].values,
              testing::Pointwise(DoubleNear(1e-6), Vector{(1 + 5 * k) / (1 + k), 3, 5, 1}));
}

TEST(Pnn, WidensTheKernelAlongUselessColumns) {
  for (const char* target : {"amount", "label"}) {
    const Model model = Train(Haystack(400, 6, 2), ForToy(target, "pnn")).model;
    const auto widths = FactOf<Fact::ByInput>(model, "narrowest_widths");
    ASSERT_EQ(widths.size(), 6);
    EXPECT_THAT((std::array{widths[0].first, widths[1].first}),
                testing::UnorderedElementsAre("x0", "x1"));
    EXPECT_GT(widths[2].second, 3 * widths[1].second) << target;
  }
}

TEST(Pnn, GivesACategoryOneWidth) {
  const Model model = Train(Toy(100), ForToy("label", "pnn")).model;
  EXPECT_THAT(Mapped(FactOf<Fact::ByInput>(model, "narrowest_widths"),
                     [](const auto& own) { return own.first; }),
              testing::UnorderedElementsAre("a", "b", "colour"));
}

TEST(Pnn, LeavesOutDuplicatesAndGroupsTogether) {
  for (const char* centres : {"10000", "500"}) {
    const auto r2 = [&](const Table& table, bool grouped) {
      TrainOptions options = ForY({{"centres", centres}});
      if (grouped) {
        options.group = "point";
      } else {
        options.columns.ignore = {"point"};
      }
      const Trained trained = Train(table, options);
      EXPECT_TRUE(trained.out_of_fold);
      return *NumbersOf(*trained.validation).r2;
    };
    EXPECT_LT(r2(NoiseInCopies(100, 8, 0), false), 0.2) << centres;
    EXPECT_LT(r2(NoiseInCopies(100, 8, 1e-5), true), 0.2) << centres;
    EXPECT_GT(r2(NoiseInCopies(100, 8, 1e-5), false), 0.9) << "near copies do leak";
  }
}

TEST(Pnn, TakesCommonCombinationsOfDiscreteValuesAsSeparateRows) {
  std::string text = "a,b,y\n";
  for (int i = 0; i < 40; ++i) text += fmt::format("{},{},{}\n", i % 2, i / 2 % 2, (i + i / 2) % 2);
  const Table table = ReadText(text);
  const Trained trained = Train(table, ForY());
  EXPECT_EQ(ClassesOf(*trained.validation).accuracy, 1);
  EXPECT_GT(trained.model.Predict(table).targets[0].probabilities[0], 0.9);
}

TEST(Pnn, KeepsARareClassAmongItsClustersAndFollowsClassWeights) {
  std::string text = "x,y\n";
  for (int i = 0; i < 1000; ++i) {
    text += fmt::format("{},{}\n", i * 0.001, i % 250 == 7 ? "rare" : "usual");
  }
  const auto chance = [&](const std::vector<std::string>& class_weight) {
    TrainOptions options = ForY({{"centres", "20"}, {"sigma", "1e4"}});
    options.class_weight = class_weight;
    const Model model = Train(ReadText(text), options).model;
    EXPECT_LE(FactOf<std::size_t>(model, "centres"), 20);
    return model.Predict(ReadText("x\n0.5\n")).targets[0].probabilities[0];
  };
  EXPECT_NEAR(chance({}), 0.004, 1e-6);
  EXPECT_NEAR(chance({"balanced"}), 0.5, 1e-6);
}

TEST(Pnn, TunesAThresholdWithoutHoldingRowsOut) {
  TrainOptions options = ForToy("label", "pnn");
  options.threshold_for = Aim::kF1;
  const Model model = Train(Haystack(100, 2, 2), options).model;
  EXPECT_TRUE(model.info().targets[0].threshold);
  EXPECT_EQ(model.info().training_rows, 100);
}

TEST(Pnn, RefusesToPenaliseAFixedSigma) {
  EXPECT_THAT(
      MessageOf<UsageError>([] {
        return Train(Toy(20), ForToy("label", "pnn", {{"sigma", "1"}, {"sigma-penalty", "5"}}));
      }),
      HasSubstr("--sigma-penalty does not apply"));
}

TEST(Pnn, RefusesAFileWithValuesOutOfRange) {
  const Safetensors whole = Deserialize(Train(Toy(40), ForToy("label", "pnn")).model.ToBytes());
  const std::multimap<std::string, double> changes = {
      {"sigmas", 0},  {"sigmas", 1e-200}, {"weights", 0},   {"weights", -1}, {"targets", 3},
      {"targets", 2}, {"targets", -1},    {"targets", 0.5}, {"floors", 1},   {"floors", -0.1}};
  for (const auto& [part, value] : changes) {
    Safetensors file = whole;
    std::get<Vector>(file.tensors.at("pnn.0." + part).values)[0] = value;
    EXPECT_THAT(MessageOf([&] { return Model::FromBytes(Serialize(file)); }),
                HasSubstr("out of range"))
        << part << " " << value;
  }
}

}  // namespace
}  // namespace lamella::test
