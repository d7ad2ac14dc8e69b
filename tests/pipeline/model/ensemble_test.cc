// Ensembles of whole models, predictions from a matrix, and decision values.

#include <cmath>
#include <limits>

#include "base/random.h"
#include "pipeline/model/io/safetensors.h"
#include "pipeline/model/registry.h"
#include "support/support.h"

namespace lamella::test {
namespace {

constexpr std::size_t kColumns = 5;

// A row-major matrix, whose second column is constant and whose last has missing values.
std::vector<double> SomeRows(std::size_t rows) {
  Random random(1, Purpose::kSplit);
  std::vector<double> values(rows * kColumns);
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = i % kColumns == 1 ? 7 : static_cast<float>(random.Uniform());
    if (i % (9 * kColumns) == 4) values[i] = std::numeric_limits<double>::quiet_NaN();
  }
  return values;
}

Table Borrowing(const Matrix& matrix) {
  Table table;
  std::vector<double> classes(matrix.rows());
  for (std::size_t row = 0; row < matrix.rows(); ++row) {
    classes[row] = std::floor(3 * matrix(row, 0));
  }
  table.Add("y", classes);
  for (std::size_t i = 0; i < kColumns; ++i) {
    table.Add({std::to_string(i), NumberColumn{Numbers(matrix, i)}});
  }
  return table;
}

Model FitPart(const Table& table, const std::string& learner, const std::string& target = "y") {
  const Settings brief = {{"epochs", "3"}};
  return Train(table, {.targets = {target},
                       .learner = learner,
                       .settings = HasOption(learner, {}, "epochs") ? brief : Settings()})
      .model;
}

std::vector<float> ClassScoresIn(const Predictions& predictions) {
  const TargetPredictions& target = predictions.targets[0];
  return target.scores.empty() ? target.probabilities : target.scores;
}

class AnyLearner : public testing::TestWithParam<std::string> {};

INSTANTIATE_TEST_SUITE_P(Listed, AnyLearner, testing::ValuesIn(LearnerNames()));

TEST_P(AnyLearner, PredictsFromAMatrixOfAnyLayoutAsFromItsTable) {
  constexpr std::size_t kRows = 300;
  const std::vector<double> values = SomeRows(kRows);
  const Matrix matrix(values.data(), kRows, kColumns);
  std::vector<float> by_column(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    by_column[i] = static_cast<float>(matrix(i % kRows, i / kRows));
  }
  const Table table = Borrowing(matrix);
  const Model model = FitPart(table, GetParam());
  const std::vector<float> expected = ClassScoresIn(model.Predict(table));
  EXPECT_EQ(ClassScoresIn(model.Predict(matrix)), expected);
  EXPECT_EQ(ClassScoresIn(model.Predict(Matrix(by_column.data(), kRows, kColumns, 1, kRows))),
            expected);
  EXPECT_EQ(ClassScoresIn(model.Predict(Matrix(values.data(), 2, kColumns))),
            std::vector(expected.begin(), expected.begin() + 6));
  EXPECT_THAT(MessageOf([&] { return model.Predict(Matrix(values.data(), 2, 4)); }),
              HasSubstr("has 4 columns, but the model takes 5"));
}

TEST_P(AnyLearner, JoinsIntoTheMeanByRowsAndSavesWhole) {
  const Table table = Toy(200);
  const std::vector<Model> members = {FitPart(Toy(100), GetParam(), "label"),
                                      FitPart(table, GetParam(), "label")};
  const Model joined = Model::Join(members);
  const double share = static_cast<double>(members[0].info().training_rows) /
                       static_cast<double>(joined.info().training_rows);
  const std::vector<float> first = ClassScoresIn(members[0].Predict(table));
  const std::vector<float> second = ClassScoresIn(members[1].Predict(table));
  const std::vector<float> mean = ClassScoresIn(joined.Predict(table));
  for (std::size_t i = 0; i < mean.size(); ++i) {
    ASSERT_NEAR(mean[i], share * first[i] + (1 - share) * second[i],
                1e-5 * (1 + std::abs(first[i])));
  }
  const Model loaded = Model::FromBytes(joined.ToBytes());
  EXPECT_EQ(ClassScoresIn(loaded.Predict(table)), mean);
  EXPECT_EQ(loaded.ToBytes(), joined.ToBytes());
  EXPECT_EQ(loaded.Evaluate(table).rows, 200);
  EXPECT_EQ(Model::Join(std::vector{joined, members[0]}).members().size(), 3);
}

class FewRows : public OnEachTarget {};

INSTANTIATE_TEST_SUITE_P(Targets, FewRows, OnEachTarget::All(), OnEachTarget::NameOf);

TEST_P(FewRows, GetTheSameDecisionValuesAsInALargeBatch) {
  const std::vector<double> values = SomeRows(500);
  const Matrix matrix(values.data(), 500, kColumns);
  for (const char* kernel : {"rbf", "linear", "polynomial", "sigmoid"}) {
    for (const Task task : {Task::kClassification, Task::kRegression}) {
      const Model model =
          Train(
              Borrowing(matrix),
              {.targets = {"y"}, .learner = "svm", .settings = {{"kernel", kernel}}, .task = task})
              .model;
      std::vector<double> expected = model.Decide(matrix).values;
      expected.resize(expected.size() / 100);
      EXPECT_EQ(model.Decide(Matrix(values.data(), 5, kColumns)).values, expected) << kernel;
    }
  }
}

TEST(Ensemble, ReadsAColumnAsEachMemberKnowsIt) {
  const Folder folder;
  const auto fit = [&](std::string_view rows) {
    return Train(folder.Write("rows.csv", rows), {.targets = {"y"}, .learner = "logistic"}).model;
  };
  const std::vector<Model> members = {fit("a,b,y\n1,5,n\n2,5,n\n8,5,p\n9,5,p\n"),
                                      fit("a,b,y\n1,1,n\nx,2,n\nz,3,p\n9,4,p\n")};
  const Model joined = Model::Join(members);
  EXPECT_EQ(joined.info().columns[1].kind, ColumnKind::kNumber);
  const Evaluation scores =
      joined.Evaluate(folder.Write("new.csv", "a,b,y\n1,1,n\nz,4,p\n9,4,p\n"));
  EXPECT_EQ(std::get<Compared<ClassScores>>(scores.targets[0]).model.accuracy, 1);
  EXPECT_THAT(scores.notes, IsEmpty());
}

TEST(Ensemble, RefusesIncompatibleModelsAndInvalidFiles) {
  const Table table = Toy(60);
  const Model model = FitPart(table, "lms", "label");
  const auto refusal = [&](const Model& other) {
    return MessageOf([&] { return Model::Join(std::vector{model, other}); });
  };
  EXPECT_THAT(refusal(FitPart(table, "perceptron", "label")), HasSubstr("the same learner"));
  EXPECT_THAT(refusal(FitPart(table, "lms", "amount")), HasSubstr("the same columns"));

  const Model joined = Model::Join(std::vector{model, model});
  EXPECT_THAT(MessageOf([&] { return Train(table, {.from = joined}); }), HasSubstr("cannot go on"));
  for (const char* shares : {"[]", "[0.5]", "[0.5,0.25,0.25]", "[2,-1]", "7"}) {
    Safetensors file = Deserialize(joined.ToBytes());
    file.metadata["mixture"] = std::string(R"({"rows":9,"targets":[{}],"shares":)") + shares + "}";
    EXPECT_THAT(MessageOf([&] { return Model::FromBytes(Serialize(file)); }),
                HasSubstr("not a sound"))
        << shares;
  }
}

}  // namespace
}  // namespace lamella::test
