#include <array>
#include <cmath>
#include <map>
#include <set>

#include "base/distributions.h"
#include "data/row_codec.h"
#include "support/support.h"

namespace lamella::test {
namespace {

CrossValidated Cv(const Table& table, const TrainOptions& training, const CvOptions& options = {},
                  const Control& control = {}) {
  return CrossValidate(table, {&training, 1}, options, control);
}

std::vector<std::vector<std::uint32_t>> RowsByFold(const CrossValidated& validated) {
  std::vector<std::vector<std::uint32_t>> folds(validated.folds * validated.repeats);
  for (const auto [row, fold] : validated.scored) folds[fold].push_back(row);
  return folds;
}

// Predicts the held-out rows with a model of only the rows for which `is_training` holds.
template <class Teaches>
std::vector<double> FoldByHand(const Table& table, const TrainOptions& options,
                               std::span<const std::uint32_t> held_out,
                               const Teaches& is_training) {
  std::vector<std::uint32_t> rows;
  for (std::uint32_t row = 0; row < table.rows(); ++row) {
    if (is_training(row)) rows.push_back(row);
  }
  return Train(RowCodec::Pick(table, rows), options)
      .model.Predict(RowCodec::Pick(table, held_out))
      .targets[0]
      .values;
}

TEST(CrossValidate, EachFoldIsWhatTrainingWithoutItGives) {
  const Table table = Toy(120);
  for (const TrainOptions& options :
       {ForToy("amount", "svm"), ForToy("amount", "mlp", {{"epochs", "3"}, {"members", "2"}})}) {
    const CrossValidated validated = Cv(table, options, {.folds = {3}});
    std::vector<double> expected;
    for (const auto& fold : RowsByFold(validated)) {
      const std::vector<double> own = FoldByHand(table, options, fold, [&](std::uint32_t row) {
        return !std::ranges::binary_search(fold, row);
      });
      expected.insert(expected.end(), own.begin(), own.end());
    }
    EXPECT_EQ(validated.contenders[0].predictions[0].values, expected);
  }
}

TEST(CrossValidate, FoldsAreStratifiedAndRepeatsDiffer) {
  const Table table = Toy(203);
  const CrossValidated validated = Cv(table, ForToy("label", "logistic"), {.repeats = 2});
  const auto folds = RowsByFold(validated);
  ASSERT_EQ(folds.size(), 10);
  EXPECT_NE(folds[0], folds[5]);
  std::vector<int> times(table.rows());
  std::set<int> stops;
  for (const auto& fold : folds) {
    int count = 0;
    for (const std::size_t row : fold) {
      ++times[row];
      count += std::get<TextColumn>(table.Find("label")->cells)[row] == "stop" ? 1 : 0;
    }
    stops.insert(count);
  }
  EXPECT_THAT(times, testing::Each(2));
  EXPECT_LE(*stops.rbegin() - *stops.begin(), 1);

  const Contender& own = validated.contenders[0];
  double right = 0;
  for (const Evaluation& fold : own.folds) {
    right += ClassesOf(fold).accuracy * static_cast<double>(fold.rows);
  }
  EXPECT_EQ(own.pooled.rows, 203);
  EXPECT_NEAR(ClassesOf(own.pooled).accuracy, right / 406, 1e-12);
}

TEST(CrossValidate, GroupsStayTogether) {
  TrainOptions options = ForToy("amount", "linear-svm");
  options.group = "colour";
  const Table table = Toy(90);
  const auto folds = RowsByFold(Cv(table, options, {.folds = {FoldOptions::kLeaveOneOut}}));
  ASSERT_EQ(folds.size(), 3);
  for (const auto& fold : folds) {
    std::set<std::uint32_t> colours;
    for (const std::size_t row : fold) {
      colours.insert(std::get<TextColumn>(table.Find("colour")->cells).codes[row]);
    }
    EXPECT_EQ(colours.size(), 1);
  }
  EXPECT_THAT(MessageOf([&] { return Cv(table, options, {.folds = {5}}); }),
              HasSubstr("too few groups for 5 folds; give --folds 3"));
}

TEST(CrossValidate, AForwardFoldLearnsFromEarlierTimesAlone) {
  Table table = Toy(112);
  std::vector<std::string> day(table.rows());
  for (std::size_t row = 0; row < day.size(); ++row) {
    day[row] = std::to_string(1 + row * 5 % 28) + "/02/2023";
  }
  table.Add("day", day);
  TrainOptions options = ForToy("amount", "svm");
  options.columns.ignore.emplace_back("day");
  const CrossValidated validated = Cv(table, options, {.folds = {.count = 3, .order_by = "day"}});
  std::vector<double> expected;
  for (std::size_t first = 7; const auto& fold : RowsByFold(validated)) {
    EXPECT_EQ(fold.size(), 28);
    for (const std::size_t row : fold) EXPECT_EQ(row * 5 % 28 / 7, first / 7);
    const std::vector<double> own =
        FoldByHand(table, options, fold, [&](std::uint32_t row) { return row * 5 % 28 < first; });
    expected.insert(expected.end(), own.begin(), own.end());
    first += 7;
  }
  EXPECT_EQ(validated.contenders[0].predictions[0].values, expected);
}

TEST(CrossValidate, ForwardFoldsWaitForARareEvent) {
  std::string text = "x,y\n";
  for (int row = 0; row < 60; ++row) {
    text += std::to_string(row % 7) + (row > 24 && row % 7 == 0 ? ",yes\n" : ",no\n");
  }
  const CrossValidated validated = Cv(ReadText(text), {.targets = {"y"}, .learner = "logistic"},
                                      {.folds = {5, Splitting::kForward}});
  EXPECT_EQ(validated.folds, 3);
  EXPECT_EQ(validated.scored[0].row, 30);
}

// Each fold's own commonest class would be wrong on every row.
TEST(CrossValidate, LeavingOneOutKeepsAFairBaseline) {
  const Table table = ReadText("x,y\n1,a\n2.5,a\n3,a\n7,b\n8,b\n9,b\n");
  const CrossValidated validated =
      Cv(table, {.targets = {"y"}, .learner = "svm"}, {.folds = {FoldOptions::kLeaveOneOut}});
  EXPECT_EQ(validated.folds, 6);
  EXPECT_EQ(
      std::get<Compared<ClassScores>>(validated.contenders[0].pooled.targets[0]).baseline.accuracy,
      0.5);
}

TEST(CrossValidate, ColumnsChosenInsideTheFoldsScoreChanceOnNoise) {
  const Table table = Haystack(100, 5000, 0);
  TrainOptions options = ForToy("label", "logistic");
  options.select = Select::kFilter;
  options.select_count = 20;
  EXPECT_NEAR(Cv(table, options).contenders[0].score, 0.5, 0.12);

  // Chosen beforehand, the same noise looks like knowledge.
  Table narrow;
  for (const std::string& name : InputsOf(Train(table, options).model)) {
    narrow.Add(*table.Find(name));
  }
  narrow.Add(*table.Find("label"));
  EXPECT_GT(Cv(narrow, {.targets = {"label"}, .learner = "logistic"}).contenders[0].score, 0.8);
}

TEST(CrossValidate, TellsARealLeadFromNoise) {
  const std::array contenders = {ForToy("amount", "linear-svm", {{"cost", "0.001"}}),
                                 ForToy("amount", "linear-svm"),
                                 ForToy("amount", "linear-svm", {{"cost", "1.1"}})};
  const CrossValidated validated = CrossValidate(Haystack(200, 4, 3), contenders);
  ASSERT_EQ(validated.comparisons.size(), 2);
  EXPECT_GT(validated.best, 0);
  EXPECT_TRUE(validated.comparisons[0].clear);
  EXPECT_FALSE(validated.comparisons[1].clear);
  EXPECT_NEAR(validated.comparisons[0].lead,
              validated.contenders[0].score - validated.contenders[validated.best].score, 1e-12);
}

TEST(CrossValidate, TheCorrectedTTestMatchesStudentsTable) {
  for (const auto& [freedom, critical] : std::map<std::size_t, double>{
           {1, 12.7062}, {2, 4.3027}, {4, 2.7764}, {9, 2.2622}, {1000, 1.9623}}) {
    EXPECT_NEAR(StudentTails(critical, freedom), 0.05, 1e-5);
  }
  EXPECT_NEAR(BinomialTail(8, 10, 0.5), 56 / 1024.0, 1e-12);
  // A mean of 3 and a variance of 2.5 give t = 3 / sqrt((1/5 + 1/4) 2.5) = sqrt(8).
  EXPECT_NEAR(CorrectedPValue(std::array{1.0, 2.0, 3.0, 4.0, 5.0}, 0.25), 0.047421, 1e-6);
  EXPECT_EQ(CorrectedPValue(std::array{0.0, 0.0}, 1), 1);
}

TEST(CrossValidate, EachFoldDecidesByItsOwnThreshold) {
  TrainOptions options = ForToy("label", "logistic");
  options.validation = 0.3;
  options.threshold_for = Aim::kF1;
  const Contender own = Cv(Haystack(200, 2, 0), options).contenders[0];
  double accuracy = 0;
  for (const Evaluation& fold : own.folds) accuracy += ClassesOf(fold).accuracy / 5;
  EXPECT_NEAR(ClassesOf(own.pooled).accuracy, accuracy, 1e-12);
  EXPECT_NE(accuracy, Cv(Haystack(200, 2, 0), ForToy("label", "logistic")).contenders[0].score);
}

TEST(CrossValidate, IsTheSameForAnyThreads) {
  const TrainOptions options = ForToy("label", "mlp", {{"epochs", "2"}, {"members", "2"}});
  const auto said = [&](std::int64_t threads) {
    return Cv(Toy(100), options, {}, {.threads = threads})
        .contenders[0]
        .predictions[0]
        .probabilities;
  };
  EXPECT_EQ(said(1), said(3));
}

TEST(CrossValidate, StopsWhenCancelled) {
  int polls = 0;
  const Control control{.threads = 2, .should_stop = [&] { return ++polls > 50; }};
  const TrainOptions endless =
      ForToy("label", "backprop", {{"epochs", "100000000"}, {"patience", "0"}});
  EXPECT_THROW((void)Cv(Toy(100), endless, {}, control), Interrupted);
}

}  // namespace
}  // namespace lamella::test
