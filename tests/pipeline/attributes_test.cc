// Choosing among columns, and what each of them counts for.

#include <fmt/core.h>

#include <cmath>

#include "data/row_codec.h"
#include "features/rows.h"
#include "support/support.h"

namespace lamella::test {
namespace {

const std::vector<std::string> kFive = {"x0", "x1", "x2", "x3", "x4"};

TrainOptions Selecting(Select how, const std::string& target, const std::string& learner,
                       const Settings& settings = {}) {
  TrainOptions options = ForToy(target, learner, settings);
  options.select = how;
  return options;
}

Table WithOnly(const Table& table, const std::vector<std::string>& names) {
  Table narrow;
  for (const std::string& name : names) narrow.Add(*table.Find(name));
  return narrow;
}

// Haystack's columns and labels as a LIBSVM file.
std::string AsLibsvm(const Table& table) {
  std::string text;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    text += std::get<TextColumn>(table.Find("label")->cells)[row] == "up" ? "1" : "-1";
    for (std::size_t i = 0; i + 2 < table.columns().size(); ++i) {
      text += fmt::format(" {}:{:.3f}", i + 1,
                          std::get<NumberColumn>(table.columns()[i].cells).values[row]);
    }
    text += '\n';
  }
  return text;
}

TEST(Select, TheFilterFindsFiveAmongTwoHundred) {
  for (int seed = 0; seed < 3; ++seed) {
    const Table table = Haystack(600, 200, 5, seed);
    EXPECT_EQ(InputsOf(Train(table, Selecting(Select::kFilter, "label", "logistic")).model), kFive);
    EXPECT_EQ(InputsOf(Train(table, Selecting(Select::kFilter, "amount", "lms")).model), kFive);
  }
}

TEST(Select, EachWrapperFindsFiveAmongTwoHundred) {
  const Table table = Haystack(600, 200, 5);
  EXPECT_EQ(InputsOf(Train(table, Selecting(Select::kForward, "label", "logistic")).model), kFive);
  EXPECT_EQ(InputsOf(Train(table, Selecting(Select::kBackward, "amount", "linear-svm")).model),
            kFive);
}

TEST(Select, TheFilterSeesABendAndALevel) {
  Table table = Haystack(800, 20, 0);
  const Numbers& x = std::get<NumberColumn>(table.Find("x3")->cells).values;
  std::vector<std::string> shade(table.rows());
  std::vector<double> y(table.rows());
  for (std::size_t row = 0; row < y.size(); ++row) {
    shade[row] = std::string{static_cast<char>('a' + row % 4)};
    y[row] = x[row] * x[row] + (row % 4 == 2 ? 1.5 : 0);
  }
  table.Add("shade", shade);
  table.Add("y", y);
  TrainOptions options{.targets = {"y"}, .learner = "lms", .select = Select::kFilter};
  EXPECT_THAT(InputsOf(Train(table, options).model), ElementsAre("x3", "shade"));
}

TEST(Select, BackwardKeepsAPairThatTellsOnlyTogether) {
  Table table = WithOnly(Haystack(300, 5, 0), kFive);
  const auto x = [&](const char* name, std::size_t row) {
    return std::get<NumberColumn>(table.Find(name)->cells).values[row];
  };
  std::vector<std::string> y(table.rows());
  for (std::size_t row = 0; row < y.size(); ++row) {
    y[row] = x("x1", row) * x("x3", row) > 0 ? "same" : "other";
  }
  table.Add("y", y);
  const TrainOptions options{.targets = {"y"}, .learner = "svm", .select = Select::kBackward};
  EXPECT_THAT(InputsOf(Train(table, options).model), ElementsAre("x1", "x3"));
}

TEST(Select, ACountIsKeptTo) {
  const Table table = Haystack(200, 14, 2);
  for (const Select how : {Select::kFilter, Select::kForward, Select::kBackward}) {
    TrainOptions options = Selecting(how, "label", "logistic");
    options.select_count = 3;
    EXPECT_THAT(InputsOf(Train(table, options).model), ElementsAre("x0", "x1", testing::_));
  }
}

TEST(Select, DroppedColumnsAreNotNeeded) {
  const Table table = Haystack(400, 12, 5);
  const Model model = Model::FromBytes(
      Train(table, Selecting(Select::kFilter, "amount", "linear-svm")).model.ToBytes());
  EXPECT_EQ(model.info().columns[7].kind, ColumnKind::kUnselected);
  EXPECT_EQ(model.Predict(WithOnly(table, kFive)).targets[0].values,
            model.Predict(table).targets[0].values);
}

TEST(Select, IndicesOfASparseFileAreColumns) {
  const Table table = ReadText(AsLibsvm(Haystack(500, 30, 2)));
  const Trained trained = Train(table, {.learner = "logistic", .select = Select::kFilter});
  const Model model = Model::FromBytes(trained.model.ToBytes());
  ASSERT_EQ(model.DescribeInputs().size(), 2);
  EXPECT_THAT(model.DescribeInputs()[1].name, testing::EndsWith("[2]"));
  EXPECT_THAT(model.Predict(table).notes, IsEmpty());
  EXPECT_THAT(model.Explain(table, 1).targets[0][0].column, testing::ContainsRegex("\\[[12]\\]$"));
  const Importance importance = *model.Evaluate(table, {.importance = true}).importance;
  EXPECT_GT(importance.columns.at(1).loss, 0.2);
}

// Folds of rows that had all chosen the columns would score about 80%.
TEST(Select, ANetsScoreIsFromRowsThatChoseNoColumn) {
  TrainOptions options = Selecting(Select::kFilter, "label", "mlp",
                                   {{"members", "4"}, {"epochs", "10"}, {"hidden", "8"}});
  options.select_count = 20;
  double accuracy = 0;
  for (int seed = 0; seed < 3; ++seed) {
    const Trained trained = Train(Haystack(150, 1000, 0, seed), options);
    EXPECT_TRUE(trained.refitted);
    EXPECT_EQ(trained.model.info().training_rows, 150);
    accuracy += ClassesOf(*trained.validation).accuracy / 3;
  }
  EXPECT_NEAR(accuracy, 0.5, 0.14);
}

TEST(Select, TheWrappersAreTheSameForAnyThreads) {
  const Table table = Haystack(150, 12, 3);
  for (const Select how : {Select::kForward, Select::kBackward}) {
    const TrainOptions options =
        Selecting(how, "label", "backprop", {{"hidden", "4"}, {"epochs", "3"}});
    EXPECT_EQ(Train(table, options, {.threads = 1}).model.ToBytes(),
              Train(table, options, {.threads = 3}).model.ToBytes());
  }
}

TEST(Importance, IsByOriginalColumnAndHasTheRightSize) {
  const Model model = Train(Toy(500), ForToy("amount", "linear-svm", {{"cost", "1000"}})).model;
  const Importance importance = *model.Evaluate(Toy(4000, 1), {.importance = true}).importance;
  EXPECT_EQ(importance.metric, "rmse");
  ASSERT_EQ(importance.columns.size(), 3);
  // Shuffling a term gives an error of sqrt(2) times its deviation.
  const std::array<std::pair<std::string, double>, 3> expected = {
      {{"a", 10 * std::sqrt(2 / 3.0)},
       {"colour", 8 * std::sqrt(4 / 9.0)},
       {"b", 5 * std::sqrt(2 / 3.0)}}};
  for (std::size_t i = 0; const auto& [name, loss] : expected) {
    const Importance::OfColumn& own = importance.columns[i++];
    EXPECT_EQ(own.name, name);
    EXPECT_NEAR(own.loss, loss, 4 * own.error);
    EXPECT_LT(own.error, 0.02 * loss);
  }
}

TEST(Importance, MeasuresTheLikeliestOfAWideTable) {
  const Table table = Haystack(150, 320, 1);
  const Model model =
      Train(table, ForToy("amount", "linear-svm", {{"penalty", "l1"}, {"cost", "0.02"}})).model;
  const Importance importance =
      *model.Evaluate(RowCodec::Pick(table, Rows::First(60).indices), {.importance = true})
           .importance;
  EXPECT_EQ(importance.columns[0].name, "x0");
  EXPECT_EQ(importance.unmeasured, 20);
}

TEST(Explain, GivesEachTermOfALinearModel) {
  const Model model = Train(Toy(2000), ForToy("amount", "linear-svm", {{"cost", "1000"}})).model;
  const std::vector<Reason> reasons =
      model.Explain(ReadText("a,b,colour\n0.1,-0.8,blue\n-0.9,0.2,red\n"), 4).targets[0];
  const std::vector<Reason> expected = {
      {"colour", 8 - 8 / 3.0}, {"b", 4},  {"a", 1}, {"", 0}, {"a", -9},
      {"colour", -8 / 3.0},    {"b", -1}, {"", 0}};
  ASSERT_EQ(reasons.size(), expected.size());
  for (std::size_t i = 0; i < reasons.size(); ++i) {
    EXPECT_EQ(reasons[i].column, expected[i].column);
    EXPECT_NEAR(reasons[i].effect, expected[i].effect, 0.3);
  }
}

TEST(Explain, IsForThePredictedClassAndTheSameAlone) {
  const Model model =
      Model::FromBytes(Train(Toy(500), ForToy("label", "logistic")).model.ToBytes());
  const std::vector<Reason> both =
      model.Explain(ReadText("a,b,colour\n0,0,red\n-0.9,0.1,blue\n"), 1).targets[0];
  EXPECT_EQ(both[0].column, "colour");
  EXPECT_EQ(both[1].column, "a");
  EXPECT_GT(std::min(both[0].effect, both[1].effect), 1);
  EXPECT_EQ(model.Explain(ReadText("a,b,colour\n-0.9,0.1,blue\n"), 1).targets[0][0].effect,
            both[1].effect);
}

}  // namespace
}  // namespace lamella::test
