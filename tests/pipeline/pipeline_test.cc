// From files to models and back, whatever the learner.

#include <fmt/core.h>

#include "support/support.h"

namespace lamella::test {
namespace {

class Pipeline : public testing::Test {
 protected:
  Trained Fit(std::string_view text, TrainOptions options = {.targets = {"y"}}) const {
    options.learner = "backprop";
    options.settings.insert({{"hidden", "8"}, {"epochs", "100"}, {"learning-rate", "0.05"}});
    return Train(Write("train", text), options);
  }

  std::string Predict(const Model& model, std::string_view text,
                      const PredictOptions& options = {}) {
    OutputFile output(folder_.path() / "out");
    notes_ = model.Predict(Write("new", text), output, options).notes;
    output.Commit();
    return ReadFile(folder_.path() / "out");
  }

  std::filesystem::path Write(std::string_view name, std::string_view text) const {
    return folder_.Write(name, text);
  }

  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }

 private:
  Folder folder_;
  std::vector<std::string> notes_;
};

constexpr std::string_view kTable = "id,a,b,y\nr1,1,u,no\nr2,2,v,no\nr3,8,u,yes\nr4,9,v,yes\n";
const TrainOptions kWithoutId = {.targets = {"y"}, .columns = {.ignore = {"id"}}};

TEST_F(Pipeline, MatchesColumnsByNameInAnyDialect) {
  const Model model = Fit(kTable, kWithoutId).model;
  const std::string expected = Predict(model, "a,b\n1.5,u\n8.5,v\n");
  EXPECT_THAT(expected, testing::MatchesRegex("prediction,p_no,p_yes\nno,[^\n]*\nyes,[^\n]*\n"));
  EXPECT_EQ(Predict(model, "B;note;A\r\nu;x;1,5\r\nv;x;8,5\r\n"), expected);
  EXPECT_EQ(Predict(model, "a,b\n"), "prediction,p_no,p_yes\n");
  EXPECT_THAT(MessageOf([&] { return Predict(model, "a,c\n1,u\n"); }), HasSubstr("no column 'b'"));
  EXPECT_THAT(MessageOf([&] { return Predict(model, "a,b\nx,u\ny,u\nz,u\n"); }),
              HasSubstr("line 2"));
}

TEST_F(Pipeline, KeepsCellsAsTheyWereSpelled) {
  const Model model = Fit(kTable, kWithoutId).model;
  EXPECT_THAT(Predict(model, "id,a,b\n007,1.50,u\n\"=A1,\",9,new\n", {.keep = {"id", "a"}}),
              testing::MatchesRegex(
                  "id,a,prediction,p_no,p_yes\n007,1.50,no,[^\n]*\n\"'=A1,\",9,yes,[^\n]*\n"));
  EXPECT_THAT(notes(), ElementsAre(HasSubstr("'new'"), HasSubstr("--verbatim")));
}

TEST_F(Pipeline, StreamsManyChunksInOrder) {
  const Model model = Fit(kTable, kWithoutId).model;
  std::string text = "id,a,b\n";
  for (int i = 0; i < 150'000; ++i) {
    text += fmt::format("{},{},{}\n", i, i % 2 == 0 ? 1 : 9, i % 1000 == 0 ? "w" : "u");
  }
  const Table answers = ReadText(Predict(model, text, {.keep = {"id"}}));
  const std::vector<std::string> ids = CellsOf(answers, "id");
  const std::vector<std::string> labels = CellsOf(answers, "prediction");
  ASSERT_EQ(answers.rows(), 150'000);
  for (int i = 0; i < 150'000; ++i) {
    ASSERT_EQ(ids[i] + labels[i], fmt::format("{}{}", i, i % 2 == 0 ? "no" : "yes"));
  }
  EXPECT_THAT(notes(), ElementsAre(HasSubstr("150 cells")));
}

TEST_F(Pipeline, PlacesColumnsByPositionWithoutAHeader) {
  const Model model = Fit("no,1,5\nno,2,6\nyes,8,5\nyes,9,6\n", {.targets = {"1"}}).model;
  EXPECT_EQ(Predict(model, "1,6\n9,5\n"), Predict(model, "?,1,6\n?,9,5\n"));
  for (const char* text : {"5,unknown\n2,6\n", "NA,NA\n2,6\n", ",\n2,6\n", "p,q\n5,5\n2,6\n"}) {
    EXPECT_EQ(ReadText(Predict(model, text)).rows(), 2) << text;
  }
  EXPECT_THAT(MessageOf([&] { return Predict(model, "1,2,3,4\n"); }), HasSubstr("4 columns"));
}

TEST_F(Pipeline, ReadsARowAloneAsTrainingWouldHave) {
  const Model trained = Fit("1;2;y\n1.081;0,5;1,5\n5.000;0,7;9\n", {.targets = {"y"}}).model;
  const Model model = Model::FromBytes(trained.ToBytes());
  EXPECT_EQ(Predict(model, "2;1\n1;5.000\n"), Predict(model, "1,2\n5000,1\n"));
  EXPECT_EQ(Predict(model, "1,2\nunknown,1\n"), Predict(model, "1,2\n,1\n"));
}

TEST_F(Pipeline, ReadsALoneColumnWhole) {
  const Model towns = Fit("town,y\nNew York,a\nSan Jose,b\n").model;
  EXPECT_EQ(Predict(towns, "town\nNew York\nSan Jose\nSan Jose\nNew York\nSan Jose\n"),
            Predict(towns, "town,k\nNew York,1\nSan Jose,1\nSan Jose,1\nNew York,1\nSan Jose,1\n"));
  const Model sizes = Fit("x,y\n1,a\n3,b\n").model;
  EXPECT_EQ(Predict(sizes, "x\n1,5\n2,5\n"), Predict(sizes, "x\n1.5\n2.5\n"));
}

TEST_F(Pipeline, NeverTakesOneColumnForItsTwin) {
  const Model model = Fit("t,T,y\n1,5,a\n2,6,b\n").model;
  EXPECT_THAT(MessageOf([&] { return Predict(model, "t\n1\n"); }), HasSubstr("no column 'T'"));
  EXPECT_THROW((void)model.Predict(ReadText("t\n1\n")), Error);
}

TEST_F(Pipeline, SetsAsideSerialNumbersWhateverTheTarget) {
  std::string text = "x,other,line,noise\n";
  for (int i = 1; i <= 100; ++i) {
    text += fmt::format("{},{},{},{}\n", i, i % 3, 3000 * i, i * 37 % 101);
  }
  EXPECT_EQ(Fit(text, {.targets = {"line"}}).model.info().columns[0].kind, ColumnKind::kId);
  EXPECT_EQ(Fit(text, {.targets = {"noise"}}).model.info().columns[0].kind, ColumnKind::kId);
}

TEST_F(Pipeline, TellsOfDoubtfulClassesAndLetsOptionsSettleThem) {
  const std::string text = "x,y\n1,yes\n2,Yes\n3,None\n4,NA\n";
  EXPECT_THAT(Fit(text).notes, AllOf(Contains(HasSubstr("'None' as a class")),
                                     Contains(HasSubstr("'yes' for the class 'Yes'"))));
  const TrainOptions options = {
      .targets = {"y"}, .columns = {.categories = {"y"}}, .read = {.missing = {"None"}}};
  EXPECT_THAT(Fit(text, options).model.info().targets[0].classes, ElementsAre("NA", "Yes", "yes"));
}

TEST_F(Pipeline, NamesThePredictionsOfSeveralTargets) {
  const Model model = Fit("x,u,v\n1,.5,a\n2,.7,b\n", {.targets = {"u", "v"}}).model;
  EXPECT_THAT(Predict(model, "x\n1\n"),
              testing::StartsWith("prediction_u,prediction_v,p_v_a,p_v_b\n"));
}

TEST_F(Pipeline, RemembersTheUsersSpellingOfAGap) {
  const Model trained =
      Fit("x,y\n1,.1\n-999,5\n3,.3\n", {.targets = {"y"}, .read = {.missing = {"-999"}}}).model;
  const Model model = Model::FromBytes(trained.ToBytes());
  EXPECT_EQ(Predict(model, "x\n-999\n"), Predict(model, "x\nNA\n"));
  const std::vector<double> values =
      model.Predict(ReadText("x,k\n-999,1\nNA,1\n")).targets[0].values;
  EXPECT_EQ(values[0], values[1]);
}

TEST_F(Pipeline, TakesLibsvmFilesOfAnyWidth) {
  const Model model = Fit("1.0 0:1 2:1\n-1.0 2:-1\n1.0 2:2\n-1.0\n", {}).model;
  EXPECT_THAT(model.info().targets[0].classes, ElementsAre("-1", "1"));
  const std::string expected = Predict(model, "2:2\n1\n");
  EXPECT_EQ(Predict(model, "0 2:2 9:5\n1 7:1\n"), expected);
  EXPECT_THAT(notes(), ElementsAre(HasSubstr("an index that no training row had")));
  EXPECT_EQ(ClassesOf(model.Evaluate(Write("test", "+1 2:2\n-1 2:-1\n"))).accuracy, 1);
}

TEST_F(Pipeline, LetsOptionsOverrideKinds) {
  std::string text = "row,zip,y\n";
  for (int i = 0; i < 20; ++i) text += fmt::format("{},1{},{}\n", i, i % 3, i % 2);
  const auto kinds = [&](const ColumnOptions& columns) {
    const Model model = Fit(text, {.targets = {"y"}, .columns = columns}).model;
    return fmt::format("{} {}", Name(model.info().columns[0].kind),
                       Name(model.info().columns[1].kind));
  };
  EXPECT_EQ(kinds({}), "id number");
  EXPECT_EQ(kinds({.numbers = {"row"}, .categories = {"zip"}}), "number category");
  EXPECT_EQ(kinds({.ignore = {"zip"}}), "number ignored");
  EXPECT_THAT(
      Fit(text, {.targets = {"y"}, .task = Task::kRegression}).model.info().targets[0].classes,
      IsEmpty());
}

TEST_F(Pipeline, SaysWhichRowsItLeftOut) {
  const Trained trained = Fit("x,y\n1,a\n2,\n3,b\n4,NA\n");
  EXPECT_EQ(trained.model.info().training_rows, 2);
  EXPECT_THAT(trained.notes, Contains(AllOf(HasSubstr("left out 2 rows"), HasSubstr("line 3"))));
}

TEST_F(Pipeline, ValidatesOnAnotherFile) {
  TrainOptions options = kWithoutId;
  options.validation = Write("held", "y;b;a\nno;u;0\nyes;u;10\nyes;v;11\n");
  const Trained trained = Fit(kTable, options);
  EXPECT_EQ(trained.model.info().training_rows, 4);
  EXPECT_EQ(trained.validation->rows, 3);
  EXPECT_THAT(trained.model.ToBytes(), Not(HasSubstr("held")));
  EXPECT_THAT(trained.notes, IsEmpty());
  options.validation = Write("held", "y,b,a\nyes,u,0\nno,u,10\n");
  EXPECT_THAT(Fit(kTable, options).notes, Contains(HasSubstr("no better than its baseline")));
}

// Each group has a level of its own that gives its class away, unless the group is kept together.
TEST_F(Pipeline, KeepsGroupsOutOfTheirOwnScore) {
  std::string text = "patient,ward,y\n";
  for (int i = 0; i < 400; ++i) text += fmt::format("{0},w{0},{1}\n", i % 40, i % 2);
  TrainOptions options = {.targets = {"y"}, .columns = {.ignore = {"patient"}}};
  EXPECT_LT(ClassesOf(*Fit(text, options).validation).log_loss, 0.1);
  options.group = "patient";
  const Trained grouped = Fit(text, options);
  EXPECT_EQ(ClassesOf(*grouped.validation).auc, 0.5);
}

TEST_F(Pipeline, SetsABaselineFromTheTrainingRows) {
  const Model model = Fit("x,y\n1,a\n2,b\n3,b\n4,b\n").model;
  const Evaluation scores =
      model.Evaluate(Write("test", "x,y,w\n1,a,3\n2,b,1\n2,new,1\n"), {.weight = "w"});
  EXPECT_DOUBLE_EQ(std::get<Compared<ClassScores>>(scores.targets[0]).baseline.accuracy, 0.2);
  EXPECT_THAT(scores.notes, ElementsAre(HasSubstr("'new'")));
  EXPECT_THAT(MessageOf([&] { return model.Evaluate(Write("test", "x,y\n1,c\n")); }),
              HasSubstr("none of the model's classes"));
}

TEST_F(Pipeline, ReachesAnyTargetThroughABoundedOutput) {
  for (const char* output : {"sigmoid", "tanh"}) {
    const Trained trained = Fit("x,y\n1,100.5\n2,200\n3,300\n4,400\n",
                                {.targets = {"y"}, .settings = {{"output-activation", output}}});
    EXPECT_GT(
        *NumbersOf(
             Model::FromBytes(trained.model.ToBytes()).Evaluate(ReadText("x,y\n1,100\n4,400\n")))
             .r2,
        0.99);
  }
}

TEST_F(Pipeline, RefusesWhatCannotBeLearned) {
  std::string unique = "x,y\n";
  for (int i = 0; i < 2000; ++i) unique += fmt::format("{},{}\n", i % 7, i);
  const auto message = [&](std::string_view text, TrainOptions options = {}) {
    options.targets = {"y"};
    return MessageOf([&] { return Fit(text, options); });
  };
  EXPECT_THAT(message("x,y\n1,a\n2,a\n"), HasSubstr("only one class"));
  EXPECT_THAT(message("x,y\n1,.5\n2,.5\n"), HasSubstr("only one value"));
  EXPECT_THAT(message("x,y\n1,\n2,\n"), HasSubstr("is empty"));
  EXPECT_THAT(message("x,y\n1,a\n1,b\n"), HasSubstr("no column to learn from"));
  EXPECT_THAT(message("x,z\n1,a\n"), HasSubstr("its columns are 'x' and 'z'"));
  EXPECT_THAT(message(unique, {.task = Task::kClassification}), HasSubstr("--task regression"));
  EXPECT_THAT(message(kTable, {.task = Task::kRegression}), HasSubstr("--task classification"));
  EXPECT_THAT(message(unique + "1,>8000\n"), AllOf(HasSubstr("line 2002"), HasSubstr("'>8000'")));
  EXPECT_THAT(message("1 1:1\n", {.read = {.missing = {"-9"}}}), HasSubstr("for tables"));
  EXPECT_THAT(message("x,y,w\n1,a,1\n2,b,-1\n", {.weight = "w"}), HasSubstr("line 3"));
  EXPECT_THAT(message("x,y,w\n1,a,1\n2,b,\n", {.weight = "w"}), HasSubstr("line 3"));
  EXPECT_THAT(message(kTable, {.class_weight = {"maybe=2"}}), HasSubstr("'no' and 'yes'"));
  EXPECT_THAT(message(kTable, {.weight = "y"}), HasSubstr("one role"));
  EXPECT_THAT(message(kTable, {.settings = {{"momentum", "0.9"}}}), HasSubstr("--optimizer sgd"));
}

}  // namespace
}  // namespace lamella::test
