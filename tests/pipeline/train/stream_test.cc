// Online learners on files that outgrow their buffer.

#include <fmt/core.h>

#include <cmath>

#include "base/random.h"
#include "data/spool.h"
#include "support/support.h"

namespace lamella::test {
namespace {

constexpr int kRows = 30'000;  // about three of the reader's chunks

// Three classes follow from x, unless the shop is one of its own. Sorted, all of that drifts.
std::string SalesFile(int first, int last, bool sorted) {
  std::string text = "id,x,shop,y\n";
  for (int row = first; row < last; ++row) {
    Random random(row, Purpose::kSplit);
    const double x = sorted ? 3.0 * row / kRows : 3 * random.Uniform();
    const bool odd = x > 2 && random.Below(4) == 0;
    text += fmt::format("{},{:.30f},{},{}\n", row, x, odd ? "odd" : "plain",
                        odd || x < 1 ? "a"
                        : x < 2      ? "b"
                                     : "c");
  }
  return text;
}

class Stream : public testing::Test {
 protected:
  Trained TrainOn(std::string_view text, const Control& control = {}) const {
    return Train(folder_.Write("data", text), options_, control);
  }

  Folder folder_;
  TrainOptions options_{.targets = {"y"}, .learner = "perceptron", .buffer = 0.2};
};

TEST_F(Stream, IsNotSpoiledByTheOrderOfTheRows) {
  const Table fresh = ReadText(SalesFile(kRows, kRows + 1000, false));
  options_.settings = {{"epochs", "1"}};
  const Trained trained = TrainOn(SalesFile(0, kRows, true) + "0,1.5,plain,rare\n");
  EXPECT_THAT(trained.model.info().targets[0].classes, ElementsAre("a", "b", "c", "rare"));
  EXPECT_THAT(trained.notes, Contains(HasSubstr("set aside 'id'")));
  EXPECT_EQ(trained.progressive->rows, kRows + 1);
  EXPECT_GT(ClassesOf(*trained.progressive).accuracy, 0.93);
  EXPECT_GT(ClassesOf(trained.model.Evaluate(fresh)).accuracy, 0.97);
}

TEST_F(Stream, ScoresAFractionBeforeItLearnsFromThatToo) {
  options_.validation = 0.2;
  for (const char* keep_order : {"false", "true"}) {
    options_.settings = {{"keep-order", keep_order}};
    const Trained trained = TrainOn(SalesFile(0, kRows, false));
    EXPECT_NEAR(trained.validation->rows, 0.2 * kRows, 300);
    EXPECT_GT(ClassesOf(*trained.validation).accuracy, 0.97);
    EXPECT_EQ(trained.progressive->rows + trained.validation->rows, kRows);
    EXPECT_EQ(trained.model.info().training_rows, kRows);
  }
  options_.group = "shop";
  options_.validation = 0.999;
  EXPECT_THAT(MessageOf([&] { return TrainOn(SalesFile(0, kRows, false)); }),
              HasSubstr("too few groups"));
}

std::string RepeatedRows(std::string_view line, int times) {
  std::string text;
  for (int i = 0; i < times; ++i) text += line;
  return text;
}

TEST_F(Stream, WaitsForColumnsAndTargetsThatStartEmpty) {
  const std::string pad(100, 'p');
  std::string text =
      "pad,x,shop,y\n" + RepeatedRows(pad + ",,,\n", kRows) + RepeatedRows(pad + ",,,a\n", kRows);
  for (int row = 0; row < kRows; ++row) {
    text += fmt::format("{},{},{},{}\n", pad, row % 100, row % 3 == 0 ? "odd" : "plain",
                        row % 3 == 0     ? "c"
                        : row % 100 < 50 ? "a"
                                         : "b");
  }
  const Trained trained = TrainOn(text);
  EXPECT_EQ(trained.rows, 3 * kRows);
  EXPECT_EQ(trained.model.info().training_rows, 2 * kRows);
  EXPECT_EQ(trained.model.info().columns[1].kind, ColumnKind::kNumber);
  EXPECT_THAT(trained.model.Predict(ReadText("pad,x,shop\np,5.5,plain\np,95.5,plain\np,5,odd\n"))
                  .targets[0]
                  .labels,
              ElementsAre(0, 1, 2));
}

TEST_F(Stream, StopsWhereNumbersTurnIntoACategory) {
  const std::string text = SalesFile(0, kRows, false) +
                           RepeatedRows("0,A1,plain,a\n0,B2,plain,b\n0,C3,plain,c\n", kRows);
  EXPECT_THAT(MessageOf<Unfinished>([&] { return TrainOn(text); }),
              testing::AllOf(HasSubstr("line 30002"), HasSubstr("--categories")));
}

TEST_F(Stream, TellsABadLineFromAnErrorOfTheWholeTable) {
  options_.buffer = 16;
  std::string text = "x,y\n";
  for (int row = 0; row < 5000; ++row) text += fmt::format("{0},c{0}\n", row);
  EXPECT_THAT(MessageOf([&] { return TrainOn(text); }), HasSubstr("has 5000 classes"));
  EXPECT_THAT(
      MessageOf([&] { return TrainOn("x,y\n" + RepeatedRows("1,a\n2,a\n", 1000) + "1,2,3\n"); }),
      HasSubstr("line 2002"));
}

TEST_F(Stream, SaysWhenASortedFileInflatesItsScore) {
  options_.settings = {{"keep-order", "true"}};
  options_.classes = {"a", "b", "c"};
  EXPECT_THAT(TrainOn(SalesFile(0, kRows, true)).notes, Contains(HasSubstr("flatters")));
  EXPECT_THAT(TrainOn(SalesFile(0, kRows, false)).notes,
              testing::Not(Contains(HasSubstr("flatters"))));
}

TEST_F(Stream, IsNotRuinedByIndicesThatCancelOrByQuietRows) {
  options_ = {.learner = "lms", .settings = {{"keep-order", "true"}}, .buffer = 0.2};
  const std::string good = RepeatedRows("1 1:1\n0 2:1\n", 2 * kRows);
  EXPECT_EQ(TrainOn(good + "1 1:1 100:1 357:-1\n" + good).fit.stop, StopReason::kEpochs);
  options_.settings["learning-rate"] = "0.001";
  options_.task = Task::kRegression;
  options_.scale = false;
  EXPECT_EQ(TrainOn(good + RepeatedRows("0 2:1\n", 8 * kRows)).fit.stop, StopReason::kEpochs);
}

TEST_F(Stream, ContinuesWithTheWeightsOfItsRowsAndClasses) {
  const std::string first = "x,w,y\n1,1,a\n2,1,b\n3,1,b\n";
  const std::string rest = "1.5,9,b\n2.5,9,a\n";
  options_ = {.targets = {"y"},
              .learner = "perceptron",
              .settings = {{"keep-order", "true"}, {"epochs", "1"}, {"average", "no"}},
              .weight = "w",
              .class_weight = {"a=4"},
              .scale = false};
  // The mean weight is 2. So the steps are -2, 0.5, 0.5, 4.5 and -18, times (x, 1).
  options_ = {.settings = {{"keep-order", "true"}}, .from = TrainOn(first).model};
  EXPECT_THAT(TrainOn("x,w,y\n" + rest).model.Predict(ReadText("x\n0\n1\n")).targets[0].scores,
              ElementsAre(14.5, -14.5, 52.25, -52.25));
}

TEST_F(Stream, KeepsItsMeanWhenContinuedWithAFewRows) {
  const Model model = TrainOn(SalesFile(0, kRows, false)).model;
  const Table fresh = ReadText(SalesFile(kRows, kRows + 1000, false));
  options_ = {.settings = {{"epochs", "50"}}, .from = model};
  const Model after = TrainOn("id,x,shop,y\n0,0.5,plain,b\n1,2.5,plain,a\n").model;
  EXPECT_NEAR(ClassesOf(after.Evaluate(fresh)).accuracy, ClassesOf(model.Evaluate(fresh)).accuracy,
              0.01);
}

TEST_F(Stream, GivesTheSameBytesOnAnyNumberOfThreads) {
  const std::string text = SalesFile(0, kRows, false);
  options_.learner = "logistic";
  for (const char* keep_order : {"false", "true"}) {
    options_.settings = {{"stream", "true"}, {"keep-order", keep_order}};
    const Trained alone = TrainOn(text, {.threads = 1});
    EXPECT_TRUE(TrainOn(text, {.threads = 3}).model.ToBytes() == alone.model.ToBytes());
    EXPECT_LT(*ClassesOf(*alone.progressive).log_loss, 0.6);
  }
}

TEST_F(Stream, TakesTheSameStepsInOnePassAsInMemoryOrInTwoParts) {
  options_.scale = false;
  options_.columns.ignore = {"id"};
  const Table fresh = ReadText(SalesFile(kRows, kRows + 100, false));
  const auto scores = [&](const Trained& trained) {
    return trained.model.Predict(fresh).targets[0].scores;
  };
  const TrainOptions plain = options_;
  for (const char* learner : {"perceptron", "lms"}) {
    options_ = plain;
    options_.learner = learner;
    options_.settings = {{"keep-order", "true"}, {"epochs", "1"}};
    const Trained streamed = TrainOn(SalesFile(0, kRows, false));
    const Trained whole = Train(ReadText(SalesFile(0, kRows, false)), options_);
    EXPECT_EQ(scores(streamed), scores(whole));
    EXPECT_EQ(ClassesOf(*streamed.progressive).confusion, ClassesOf(*whole.progressive).confusion);

    const Model first = Model::FromBytes(TrainOn(SalesFile(0, 500, false)).model.ToBytes());
    options_ = {.settings = options_.settings, .from = first, .buffer = 0.2};
    const Trained second = TrainOn(SalesFile(500, kRows, false));
    EXPECT_EQ(scores(second), scores(whole));
    EXPECT_EQ(second.model.info().training_rows, kRows);
  }
}

TEST_F(Stream, ScoresEachRowBeforeItLearnsFromIt) {
  options_ = {.targets = {"y"},
              .learner = "lms",
              .settings = {{"keep-order", "true"}, {"learning-rate", "0.25"}},
              .scale = false};
  const RegressionScores scores = NumbersOf(*TrainOn("x,y\n0,1.5\n1,2.5\n2,6.5\n").progressive);
  EXPECT_DOUBLE_EQ(scores.mae, (1.5 + (2.5 - 0.375) + (6.5 - 2 * 0.53125 - 0.90625)) / 3);
}

TEST_F(Stream, LearnsCategoriesIndicesAndClassesThatComeLate) {
  options_.settings = {{"keep-order", "true"}};
  options_.classes = {"a", "b", "c"};
  std::string text = "shop,note,y\n";
  for (int row = 0; row < kRows; ++row) {
    text += fmt::format("old,just the usual kind of thing number {},a\n", row);
  }
  for (int row = 0; row < 20'000; ++row) {
    text += "new,the usual,b\nold,something unheard,c\nold,the usual,a\n";
  }
  const Model model = Model::FromBytes(TrainOn(text).model.ToBytes());
  EXPECT_THAT(
      model.Predict(ReadText("shop,note\nnew,the usual\nold,something unheard\nold,the usual\n"))
          .targets[0]
          .labels,
      ElementsAre(1, 2, 0));

  options_ = {.learner = "lms", .settings = options_.settings, .buffer = 0.2};
  text.clear();
  for (int row = 0; row < 60'000; ++row) {
    text +=
        fmt::format("{0} {1}:1.{2:040}\n", row % 2, row < 55'000 ? 1 + row % 2 : 70 + row % 2, 0);
  }
  EXPECT_THAT(TrainOn(text).model.Predict(ReadText("0 70:1\n0 71:1\n")).targets[0].labels,
              ElementsAre(0, 1));
}

TEST_F(Stream, KeepsWhatItLearnedBeforeABadLine) {
  const std::string good = SalesFile(0, kRows, false);
  const auto check = [&](const std::string& line, const char* cause) {
    try {
      TrainOn(good + line + "1,1,plain,a\n");
      ADD_FAILURE() << line;
    } catch (const Unfinished& unfinished) {
      EXPECT_THAT(unfinished.what(), AllOf(HasSubstr("line 30002"), HasSubstr(cause)));
      EXPECT_EQ(unfinished.best()->info().training_rows, kRows);
      EXPECT_EQ(unfinished.best()->info().stop_reason, "bad_input");
    }
  };
  for (const double buffer : {0.2, 100.0}) {
    options_.buffer = buffer;
    for (const char* keep_order : {"false", "true"}) {
      options_.settings = {{"keep-order", keep_order}, {"epochs", "1"}};
      check("1,2\n", "has 2 fields");
      check("1,\xff,plain,a\n", "UTF-8");
    }
  }
  options_.buffer = 0.2;
  check("1,1,plain,new\n", "--classes");
}

TEST_F(Stream, KeepsItsModelWhenCancelled) {
  int epochs = 0;
  const Control control{.on_progress = [&](const Progress& progress) { epochs = progress.epoch; },
                        .should_stop = [&] { return epochs >= 2; }};
  const Trained trained = TrainOn(SalesFile(0, kRows, false), control);
  EXPECT_EQ(trained.fit.stop, StopReason::kInterrupted);
  EXPECT_GT(ClassesOf(trained.model.Evaluate(ReadText(SalesFile(0, 500, false)))).accuracy, 0.95);
}

TEST(Spool, GivesBackEachRowOnceInEveryPass) {
  const Table table = Toy(3000);
  Spool spool(table, 20'000);
  for (std::size_t row = 0; row < table.rows(); ++row) spool.Add(table, row);
  const auto pass = [&](std::optional<Random> shuffle) {
    std::vector<std::size_t> rows;
    spool.Rewind(shuffle);
    for (Table some; (some = spool.records().ToTable(spool.Next(5000))).rows() > 0;) {
      const std::vector<std::string> amounts = CellsOf(some, "amount");
      for (std::size_t i = 0; i < some.rows(); ++i) rows.push_back(some.Line(i) - 1);
      EXPECT_EQ(amounts.back(), CellsOf(table, "amount")[rows.back()]);
    }
    return rows;
  };
  const std::vector<std::size_t> ordered = pass(std::nullopt);
  ASSERT_EQ(ordered.size(), 3000);
  EXPECT_TRUE(std::ranges::is_sorted(ordered));
  for (const int seed : {0, 1}) {
    std::vector<std::size_t> mixed = pass(Random(seed, Purpose::kShuffle));
    EXPECT_NEAR(std::count_if(mixed.begin(), mixed.begin() + 300,
                              [](std::size_t row) { return row < 1500; }),
                150, 40);
    std::ranges::sort(mixed);
    EXPECT_EQ(mixed, ordered);
  }
}

}  // namespace
}  // namespace lamella::test
