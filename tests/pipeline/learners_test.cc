// The promises that every learner keeps. These tests run on each learner in the registry, and
// choose its settings from its options and capabilities, so a new learner needs no entry here.

#include <fmt/core.h>
#include <unistd.h>

#include <climits>
#include <cmath>
#include <locale>
#include <map>
#include <numeric>

#include "pipeline/model/io/safetensors.h"
#include "pipeline/model/registry.h"
#include "support/support.h"

namespace lamella::test {
namespace {

// A learner's settings for each kind of test.
struct Setups {
  Settings quick;
  Settings thorough;
  Settings probable;    // as thorough, with probabilities if the learner can give them
  Settings shared_out;  // enough work for five threads, and a use for the seed
  // Settings without randomness, so that only the objective matters. A perceptron has no objective.
  std::optional<Settings> exact;
};

std::unique_ptr<Learner> Default(const std::string& learner) {
  return MakeLearner(learner, {}, nullptr);
}

bool Regresses(const std::string& learner) {
  return Default(learner)->traits().targets == AcceptedTargets::kAny;
}

// Returns the first of these options that the learner has, or else an empty string.
std::string FirstOption(const std::string& learner, const std::vector<std::string>& options) {
  const auto found = std::ranges::find_if(
      options, [&](const std::string& option) { return HasOption(learner, {}, option); });
  return found == options.end() ? "" : *found;
}

const Setups& SetupsOf(const std::string& learner) {
  static const Setups kNet = {
      .quick = {{"epochs", "2"}},
      .thorough = {{"epochs", "40"}, {"members", "2"}},
      .probable = {{"epochs", "30"}},
      .shared_out = {{"hidden", "200,150"},
                     {"dropout", "0.2"},
                     {"batch", "200"},
                     {"epochs", "3"},
                     {"members", "2"}},
      .exact =
          Settings{{"batch", "full"}, {"epochs", "20"}, {"dropout", "0"}, {"optimizer", "sgd"}}};
  static const Setups kCell = {
      .quick = {{"epochs", "2"}, {"hidden", "8"}},
      .thorough = {{"epochs", "40"}, {"hidden", "16"}},
      .probable = {{"epochs", "30"}, {"hidden", "16"}},
      .shared_out = {{"batch", "200"}, {"epochs", "2"}, {"members", "2"}},
      .exact =
          Settings{{"batch", "full"}, {"epochs", "20"}, {"optimizer", "sgd"}, {"hidden", "8"}}};
  static const Settings kBrief = {{"epochs", "20"}};
  static const std::map<std::string, Setups> kSpecial = {
      {"svm",
       {.probable = {{"probability", "true"}},
        .shared_out = {{"probability", "true"}},
        .exact = Settings{{"tolerance", "1e-8"}}}},
      {"pnn", {.shared_out = {{"centres", "300"}}, .exact = Settings()}},
      {"linear-svm",
       {.shared_out = {{"penalty", "l1"}}, .exact = Settings{{"tolerance", "1e-13"}}}},
      {"logistic", {.shared_out = {{"penalty", "l1"}}, .exact = Settings{{"tolerance", "1e-13"}}}},
      {"perceptron", {kBrief, kBrief, kBrief, kBrief, std::nullopt}},
      {"winnow", {kBrief, {}, {}, kBrief, std::nullopt}},
      {"lms",
       {kBrief, kBrief, kBrief, kBrief,
        Settings{{"batch", "full"}, {"epochs", "20"}, {"learning-rate", "0.1"}}}}};
  static const Setups kDefaults;
  if (kSpecial.contains(learner)) return kSpecial.at(learner);
  if (Default(learner)->As<SequenceLearner>() != nullptr) return kCell;
  return HasOption(learner, {}, "members") ? kNet : kDefaults;
}

std::vector<std::string> Regressors() {
  std::vector<std::string> names = LearnerNames();
  std::erase_if(names, [](const std::string& name) { return !Regresses(name); });
  return names;
}

// Returns a model's predictions for its first target: values, probabilities or scores.
std::vector<double> OutputsOf(const Model& model, const Table& table, const Control& control = {}) {
  TargetPredictions predicted = model.Predict(table, control).targets[0];
  for (const auto& scores : {predicted.probabilities, predicted.scores}) {
    predicted.values.insert(predicted.values.end(), scores.begin(), scores.end());
  }
  return predicted.values;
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

using EveryRegressor = EveryLearner;

// Winnow sees a and b only as ten bins each.
TEST_P(EveryLearner, LearnsClasses) {
  const Model model = Train(Toy(600), For("label", setups().probable)).model;
  EXPECT_GT(ClassesOf(model.Evaluate(Toy(500, 1))).accuracy, GetParam() == "winnow" ? 0.9 : 0.95);
  for (const char* row : {"0.3,0.1,blue", "-1e12,1e9,red"}) {
    const Table table = ReadText(fmt::format("a,b,colour\n{}\n", row));
    const std::vector<double> scores = OutputsOf(model, table);
    EXPECT_EQ(scores[model.Predict(table).targets[0].labels[0]], std::ranges::max(scores));
    if (!model.info().has_probabilities) continue;
    EXPECT_NEAR(scores[0] + scores[1] + scores[2], 1, 1e-6);
  }
}

TEST_P(EveryLearner, LearnsRegressionOrSaysThatItCannot) {
  const auto r2 = [] {
    return *NumbersOf(Train(Toy(300), For("amount", setups().thorough)).model.Evaluate(Toy(100, 1)))
                .r2;
  };
  if (Regresses(GetParam())) {
    EXPECT_GT(r2(), 0.95);
  } else {
    EXPECT_THAT(MessageOf<UsageError>(r2), HasSubstr("is a regression target"));
  }
}

TEST_P(EveryRegressor, LearnsSeveralTargetsOfMixedKinds) {
  TrainOptions options = ForY(setups().thorough);
  options.targets = {"amount", "label"};
  const Evaluation scores = Train(Toy(600), options).model.Evaluate(Toy(500, 1));
  EXPECT_GT(*NumbersOf(scores, 0).r2, 0.97);
  EXPECT_GT(ClassesOf(scores, 1).accuracy, 0.93);
}

TEST_P(EveryRegressor, FitsALineInAnyUnits) {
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
    const Settings settings =
        setups().shared_out.contains("members") ? Settings{{"members", "1"}} : Settings();
    EXPECT_GT(*NumbersOf(Train(table, ForY(settings)).model.Evaluate(table)).r2, 0.99)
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
  EXPECT_NE(OutputsOf(Train(table, options).model, Toy(5)), OutputsOf(alone, Toy(5)));
}

TEST_P(EveryLearner, SavesAndLoads) {
  const Folder folder;
  TrainOptions options = ForY(setups().quick);
  options.targets = {Regresses(GetParam()) ? "amount" : "colour", "label"};
  const Model model = Train(Toy(100), options).model;
  model.Save(folder.path() / "m");
  const Model loaded = Model::Load(folder.path() / "m");
  EXPECT_TRUE(loaded.ToBytes() == model.ToBytes());
  const Table table = Toy(20, 1);
  EXPECT_EQ(OutputsOf(loaded, table), OutputsOf(model, table));
  EXPECT_EQ(loaded.Predict(table).targets[1].labels, model.Predict(table).targets[1].labels);
}

TEST_P(EveryLearner, ScoresARowTheSameAloneAsInABatch) {
  const Model model = Train(Toy(100), For("label", setups().quick)).model;
  const Table batch = Toy(1500, 1);
  const std::vector<double> together = OutputsOf(model, batch, {.threads = 3});
  for (const std::size_t row : {0, 5, 95, 96, 1499}) {
    const Table alone =
        ReadText(fmt::format("colour,b,a\n{},{},{}\n", CellsOf(batch, "colour")[row],
                             CellsOf(batch, "b")[row], CellsOf(batch, "a")[row]));
    EXPECT_THAT(OutputsOf(model, alone), testing::ElementsAreArray(&together[3 * row], 3));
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
  if (!setups().exact) GTEST_SKIP() << "it has no objective";
  TrainOptions options = ForY(*setups().exact);
  options.task = Regresses(GetParam()) ? Task::kRegression : Task::kClassification;
  const Table copies = ReadText("x,y\n1,1\n2,0\n2,0\n2,0\n4,3\n4,3\n");
  const std::vector<double> expected = OutputsOf(Train(copies, options).model, copies);
  options.weight = "w";
  const Model weighted = Train(ReadText("x,y,w\n1,1,1\n2,0,3\n4,3,2\n"), options).model;
  EXPECT_THAT(OutputsOf(weighted, copies), testing::Pointwise(DoubleNear(1e-5), expected));
}

TEST_P(EveryLearner, KeepsTheNameAndColumnOfAClassOfWeightZero) {
  TrainOptions options = For("label", setups().probable);
  options.class_weight = {"high=0"};
  const Model model = Train(Toy(300), options).model;
  ASSERT_THAT(model.info().targets[0].classes, ElementsAre("high", "low", "stop"));
  const TargetPredictions predicted =
      model.Predict(ReadText("a,b,colour\n-0.5,-0.5,blue\n0,0,red\n")).targets[0];
  EXPECT_THAT(predicted.labels, ElementsAre(1, 2));
  EXPECT_EQ(predicted.probabilities.size() + predicted.scores.size(), 6);
  EXPECT_LT(std::ranges::count(model.Predict(Toy(200, 1)).targets[0].labels, 0), 10)
      << "of about 65";
}

// Returns rows of Toy, with `a` in other units and some useless columns, sorted by their class if
// asked.
Table Disguised(std::size_t rows, std::uint64_t seed, double unit, double offset, bool sorted) {
  const Table toy = Toy(rows, seed);
  const auto a = CellsOf(toy, "a");
  const auto b = CellsOf(toy, "b");
  const auto colour = CellsOf(toy, "colour");
  const auto label = CellsOf(toy, "label");
  std::vector<std::string> lines(rows);
  for (std::size_t row = 0; row < rows; ++row) {
    lines[row] = fmt::format("{},{},{},{},99999,,{}\n", label[row], colour[row], b[row],
                             std::stod(a[row]) * unit + offset,
                             row == 7   ? "inf"
                             : row == 8 ? "1e30"
                                        : "0");
  }
  if (sorted) std::ranges::sort(lines);
  return ReadText(std::accumulate(lines.begin(), lines.end(),
                                  std::string("y,colour,b,a,constant,empty,wild\n")));
}

TEST_P(EveryLearner, IsInvariantToUnitsOffsetsUselessColumnsAndRowOrder) {
  for (const auto& [unit, offset] : {std::pair(1e-30, 0.0), {1e25, 0.0}, {1.0, 1.7e12}}) {
    const Trained trained = Train(Disguised(600, 0, unit, offset, true), ForY(setups().thorough));
    EXPECT_THAT(trained.notes, Contains(HasSubstr("'inf'")));
    EXPECT_GT(ClassesOf(trained.model.Evaluate(Disguised(400, 1, unit, offset, false))).accuracy,
              GetParam() == "winnow" ? 0.85 : 0.92)
        << unit << " " << offset;
  }
}

TEST_P(EveryLearner, GivesTwoRowsTheirOwnClassesAndKeepsAClassOfOneRow) {
  const Table two = ReadText("x,y\n1,a\n2,b\n");
  const Settings few = setups().shared_out.contains("members") ? Settings{{"members", "2"}}
                       : GetParam() == "svm"                   ? setups().probable
                                                               : Settings();
  EXPECT_THAT(Train(two, ForY(few)).model.Predict(two).targets[0].labels, ElementsAre(0, 1));

  std::string text = "x,y\n50,rare\n";
  for (int i = 0; i < 60; ++i) text += fmt::format("{},{}\n", i % 2, i % 2 == 0 ? "even" : "odd");
  TrainOptions options = ForY(setups().thorough);
  options.validation = 0.5;
  const Model model = Train(ReadText(text), options).model;
  EXPECT_THAT(model.info().targets[0].classes, ElementsAre("even", "odd", "rare"));
}

TEST_P(EveryLearner, RefusesALabelForEachRowAndAWeightThatIsNoCount) {
  std::string text = "x,y\n";
  for (int i = 0; i < 47'000; ++i) text += fmt::format("{},{}\n", i % 7, i);
  TrainOptions options = ForY();
  options.task = Task::kClassification;
  EXPECT_THAT(MessageOf([&] { return Train(ReadText(text), options); }),
              HasSubstr("--task regression"));
  options.weight = "w";
  for (const std::string weight : {"-1", "NaN", "inf"}) {
    EXPECT_THAT(MessageOf([&] { return Train(ReadText("x,y,w\n1,a,1\n2,b," + weight), options); }),
                HasSubstr("line 3"));
  }
}

TEST_P(EveryLearner, GivesOneModelForDenseAndSparseRows) {
  if (!setups().exact) GTEST_SKIP() << "it has no objective";
  std::string dense = "label,a,b\n";
  std::string sparse;
  for (int i = 0; i < 24; ++i) {
    dense += fmt::format("{},{},{}\n", i % 3 / 2, i % 3, i % 5 * 0.25);
    sparse += fmt::format("{} 1:{} 3000000000:{}\n", i % 3 / 2, i % 3, i % 5 * 0.25);
  }
  TrainOptions options{
      .targets = {"label"}, .learner = GetParam(), .settings = *setups().exact, .scale = false};
  if (GetParam() == "mlp") options.settings["embedding"] = "0";
  const auto outputs = [&](const Table& table) {
    return OutputsOf(Train(table, options).model, table);
  };
  EXPECT_THAT(outputs(ReadText(sparse)),
              testing::Pointwise(DoubleNear(1e-4), outputs(ReadText(dense))));
}

TEST_P(EveryLearner, HasTheSameBytesInALocaleOfDecimalCommas) {
  struct German : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
    char do_thousands_sep() const override { return '.'; }
    std::string do_grouping() const override { return "\3"; }
  };
  const TrainOptions options = For("label", setups().quick);
  const std::string bytes = Train(Toy(1200), options).model.ToBytes();
  const std::locale before = std::locale::global(std::locale(std::locale(), new German));
  EXPECT_TRUE(Train(Toy(1200), options).model.ToBytes() == bytes);
  EXPECT_TRUE(Model::FromBytes(bytes).ToBytes() == bytes);
  std::locale::global(before);
}

TEST_P(EveryLearner, GivesAWorkingModelOrAnErrorForAnyChangeToItsFile) {
  const Safetensors whole =
      Deserialize(Train(Toy(40), For("label", setups().quick)).model.ToBytes());
  int refused = 0;
  for (const auto& [name, tensor] : whole.tensors) {
    for (const bool absent : {false, true}) {
      Safetensors file = whole;
      std::visit(
          [&file, &key = name]<class T>(const std::vector<T>&) {
            file.tensors[key] = VectorTensor(std::vector<T>(1));
          },
          tensor.values);
      if (absent) file.tensors.erase(name);
      try {
        EXPECT_EQ(OutputsOf(Model::FromBytes(Serialize(file)), Toy(2)).size(), 6) << name;
      } catch (const Error&) {
        ++refused;
      }
    }
  }
  EXPECT_GT(refused, 8);
}

TEST_P(EveryLearner, SavesOnlyFiniteWeightsAtAnAbsurdRateOrCost) {
  const std::string name = FirstOption(GetParam(), {"cost", "factor", "learning-rate"});
  if (name.empty()) GTEST_SKIP() << "it has no rate or cost";
  std::vector<Settings> all = {setups().quick};
  all[0][name] = name == "learning-rate" ? "1e30" : "1e5";
  if (GetParam() == "logistic") all.push_back({{"stream", "true"}, {"learning-rate", "1e300"}});
  for (const Settings& settings : all) {
    std::optional<Model> model;
    try {
      model = Train(Toy(60), For("label", settings)).model;
    } catch (const Diverged& diverged) {
      EXPECT_THAT(diverged.what(), HasSubstr("--learning-rate"));
      model = diverged.best();
    }
    if (model) {
      EXPECT_TRUE(std::isfinite(OutputsOf(Model::FromBytes(model->ToBytes()), Toy(1))[0]));
    }
  }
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
  const TrainOptions options = For(Regresses(GetParam()) ? "amount" : "label", setups().quick);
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
      EXPECT_TRUE(std::isfinite(OutputsOf(Model::FromBytes(trained.model.ToBytes()), table)[0]));
      ++models;
    } catch (const Interrupted&) {
      EXPECT_EQ(models, 0) << "it had a model earlier than " << patience;
    }
  }
  EXPECT_GT(models, 0);
}

TEST_P(EveryLearner, IsCrossValidatedTunedAndReportedOn) {
  const Table table = Haystack(120, 4, 1);
  TrainOptions options = ForToy("label", GetParam(), SetupsOf(GetParam()).thorough);
  options.select = Select::kFilter;
  EXPECT_GT(CrossValidate(table, {&options, 1}, {.folds = {2}}).contenders[0].score, 0.7);

  const std::string option = FirstOption(GetParam(), {"epochs", "cost", "centres"});
  if (option.empty()) GTEST_SKIP() << "it has no option to tune here";
  options.settings.erase(option);
  options.time_limit = 1e6;
  const Tuned tuned = Tune(
      table, options, {.learners = {GetParam()}, .grid = {{option, {"30", "60"}}}, .folds = {2}});
  EXPECT_THAT(InputsOf(tuned.model), ElementsAre("x0"));
  EXPECT_EQ(tuned.model.Explain(table, 1).targets[0][0].column, "x0");
  EXPECT_THAT(Report(tuned.model, Haystack(200, 4, 1, 1)).verdict,
              ElementsAre(testing::_, HasSubstr("is clearly better"), testing::_));
}

TEST_P(EveryLearner, RestoresSubnormalsAndSurvivesAFork) {
  const TrainOptions options = For("label", setups().shared_out);
  const auto train = [&] { return Train(Toy(400), options, {.threads = 2}).model.ToBytes(); };
  const std::string bytes = train();
  const volatile float least = std::numeric_limits<float>::min();
  EXPECT_GT(least / 2, 0) << "subnormals are still flushed";
  EXPECT_EXIT(_exit(train() == bytes ? 0 : 1), testing::ExitedWithCode(0), "") << "after a fork";
}

std::string NameOf(const testing::TestParamInfo<std::string>& learner) {
  std::string name = learner.param;
  std::ranges::replace(name, '-', '_');
  return name;
}

INSTANTIATE_TEST_SUITE_P(Listed, EveryLearner, testing::ValuesIn(LearnerNames()), NameOf);

INSTANTIATE_TEST_SUITE_P(Listed, EveryRegressor, testing::ValuesIn(Regressors()), NameOf);

}  // namespace
}  // namespace lamella::test
