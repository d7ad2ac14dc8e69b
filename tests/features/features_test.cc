#include <fmt/core.h>

#include <cmath>
#include <functional>
#include <numeric>

#include "features/infer/infer_column.h"
#include "features/input_encoder.h"
#include "features/target_encoder.h"
#include "support/support.h"

namespace lamella::test {
namespace {

using testing::FloatNear;

std::optional<ColumnKind> KindOfCells(const Column& column) {
  if (std::holds_alternative<NumberColumn>(column.cells)) return ColumnKind::kNumber;
  if (std::holds_alternative<TextColumn>(column.cells)) return ColumnKind::kCategory;
  return std::nullopt;
}

InputEncoder Fit(const Table& table, const Rows& rows, bool scale) {
  InputEncoder encoder;
  for (const Column& column : table.columns()) {
    const ColumnInfo info = InferColumn(table, column, rows, KindOfCells(column));
    if (IsInput(info.kind) && column.name != "label") {
      encoder.features.push_back(FitFeatureColumn(table, column, info, rows, {.scale = scale}));
    }
  }
  return encoder;
}

// The vectors of all rows, one after another.
std::vector<float> Vectors(const InputEncoder& encoder, const Table& table,
                           EncodingWarnings& warnings) {
  const Control control;
  ThreadPool pool(control);
  const Rows rows = Rows::AllOf(table);
  kernels::Panels matrix(rows.size(), encoder.Shape().Width());
  encoder.Encode(table, rows, {}, pool, warnings).Expand(rows.indices, matrix.view());
  std::vector<float> values;
  for (const std::size_t row : rows) {
    for (std::size_t col = 0; col < matrix.view().cols; ++col) {
      values.push_back(matrix.view()(row, col));
    }
  }
  return values;
}

std::vector<float> Vectors(std::string_view training, std::string_view other, bool scale = false) {
  const Table table = ReadText(training);
  EncodingWarnings warnings;
  return Vectors(Fit(table, Rows::AllOf(table), scale), ReadText(other), warnings);
}

TEST(Inputs, AreNumbersThenMissingIndicatorsThenOneHot) {
  EXPECT_THAT(Vectors("c,x\nb,5\nb,\na,7\n", "x,other,c\n3,0,a\nNA,0,b\n"),
              ElementsAre(3, 0, 0, 1, 0, 1, 1, 0));
}

TEST(Inputs, AreScaledByQuartilesWithCompressedTails) {
  const auto near = [](double value) { return FloatNear(static_cast<float>(value), 1e-5F); };
  EXPECT_THAT(Vectors("x\n1\n2\n3\n4\n6\n", "x\n3\n5\n1003\n-1e308\n", true),
              ElementsAre(0, near(1.349), near(3 + std::log1p(674.5 - 3)), near(-91.722839)));
}

TEST(Inputs, AreShrunkIfManyLieInTheTails) {
  const char* column = "x\n1\n2\n3\n4\n999999\n";
  const std::vector<float> z = Vectors(column, column, true);
  EXPECT_NEAR(std::inner_product(z.begin(), z.end(), z.begin(), 0.0) / 5, 2, 1e-5);
  EXPECT_GT(z[3] - z[2], 0.1) << "the others must still differ";
}

TEST(Inputs, KeepSmallDifferencesAtALargeOffset) {
  EXPECT_EQ(Vectors("x\n1e15\n1000000000000001\n1000000000000003\n", "x\n1000000000000002\n", true),
            Vectors("x\n0\n1\n3\n", "x\n2\n", true));
}

TEST(Inputs, KnowOnlyTheirTrainingRows) {
  const Table table = ReadText("x,c\n1,a\n2,b\n3,a\n900,new\n");
  EncodingWarnings warnings;
  const InputEncoder encoder = Fit(table, {{0, 1, 2}}, true);
  EXPECT_EQ(encoder.features[0].encoder->scaler()->centre, 2);
  EXPECT_THAT(std::span<const float>(Vectors(encoder, table, warnings)).last(2), ElementsAre(0, 0));
  const Diagnostics found = warnings.ToDiagnostics();
  ASSERT_EQ(found.size(), 1);
  EXPECT_THAT(found[0].message.text(),
              AllOf(HasSubstr("'c' has 1 cell"), HasSubstr("'new'"), HasSubstr("line 5")));
}

TEST(Inputs, CountAWeightAsCopies) {
  const Table weighted = ReadText("x,c\n1,a\n2,b\n4,a\n9,c\n");
  Table weights;
  weights.Add("w", std::vector<double>{1, 3, 1, 2});
  Rows rows = Rows::AllOf(weighted);
  rows.weights = std::make_shared<NumberColumn>(std::get<NumberColumn>(weights.columns()[0].cells));
  EncodingWarnings warnings;
  EXPECT_EQ(Vectors(Fit(weighted, rows, true), weighted, warnings),
            Vectors("x,c\n1,a\n2,b\n2,b\n2,b\n4,a\n9,c\n9,c\n", "x,c\n1,a\n2,b\n4,a\n9,c\n", true));
}

// The categories are x, NA and ?, by weight.
TEST(Inputs, SendAnUnseenMissingValueToItsMostFrequentSpelling) {
  EXPECT_THAT(Vectors("c\nx\nx\nx\nNA\nNA\n?\n", "c,k\n?,1\nnull,1\n,1\nx,1\n"),
              ElementsAre(0, 0, 1, 0, 1, 0, 0, 1, 0, 1, 0, 0));
}

TEST(Inputs, MatchCategoriesThatAreSpelledAnotherWay) {
  EXPECT_THAT(Vectors("c\nTrue\nTrue\nTrue\n01\n01\nb\n", "c,k\nTRUE,1\n1.0,1\n"),
              ElementsAre(1, 0, 0, 0, 1, 0));
  EXPECT_THAT(Vectors("c\nx\nx\n7\n", "c\n7\n"), ElementsAre(0, 1));
  EXPECT_THAT(Vectors("c\nAa\nAa\naa\n", "c,k\naa,1\nAA,1\n"), ElementsAre(0, 1, 0, 0));
  EXPECT_THAT(Vectors("c\n\u00e9\ne\u0301\n\u00c9\n", "c,k\ne\u0301,1\n"), ElementsAre(1, 0));
}

TEST(Inputs, TakeSparseIndicesFromTraining) {
  EXPECT_THAT(Vectors("1 0:2 3000000000:-4\n0 5:1\n", "1 5:3 6:1\n1 3000000000:2\n", true),
              ElementsAre(0, 3, 0, 0, 0, 0.5));
}

std::string_view KindOf(const std::function<std::string(int)>& cell) {
  std::string text = "x,other\n";
  for (int i = 0; i < 100; ++i) text += cell(i * 37 % 100) + ",1\n";
  const Table table = ReadText(text);
  return Name(InferColumn(table, table.columns()[0], Rows::AllOf(table)).kind);
}

TEST(InferColumn, TellsIdsFromInputs) {
  EXPECT_EQ(KindOf([](int i) { return std::to_string(i + 1); }), "id");
  EXPECT_EQ(KindOf([](int i) { return std::to_string(i + 500'000); }), "id");
  EXPECT_EQ(KindOf([](int i) { return fmt::format("C-{}", i); }), "id");
  EXPECT_EQ(KindOf([](int i) { return fmt::format("I have {} things", i); }), "text");
  EXPECT_EQ(KindOf([](int i) { return std::to_string(i + 1920); }), "number");
  EXPECT_EQ(KindOf([](int i) { return std::to_string(i * 1000); }), "number");
  EXPECT_EQ(KindOf([](int i) { return std::to_string(i / 2); }), "number");
  EXPECT_EQ(KindOf([](int i) { return i < 9 ? "" : "4"; }), "number");
  EXPECT_EQ(KindOf([](int i) { return fmt::format("C-{}", i / 3); }), "category");
  EXPECT_EQ(KindOf([](int) { return "4"; }), "constant");
  EXPECT_EQ(KindOf([](int) { return "NA"; }), "empty");
}

std::vector<std::string> Classes(const std::vector<std::string>& labels) {
  Table table;
  table.Add("y", labels);
  return TargetEncoder::Choose(table, table.columns()[0], Rows::AllOf(table), std::nullopt).classes;
}

TEST(Targets, AreClassesIfWordsOrAFewWholeNumbers) {
  std::vector<std::string> numbers(20);
  for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = std::to_string(i);
  EXPECT_EQ(Classes(numbers), numbers);
  numbers.emplace_back("20");
  EXPECT_THAT(Classes(numbers), IsEmpty());
  EXPECT_THAT(Classes({"1", "2.5"}), IsEmpty());
  EXPECT_THAT(Classes({"10", "1.0", "-1", "1", "02"}), ElementsAre("-1", "1", "02", "10"));
}

TEST(Targets, TellMissingValuesFromClassesThatLookLikeThem) {
  EXPECT_THAT(Classes({"MALE", "FEMALE", "NA", "", "?"}), ElementsAre("FEMALE", "MALE"));
  EXPECT_THAT(Classes({"0", "1", "None", "-"}), ElementsAre("0", "1"));
  EXPECT_THAT(Classes({"YES", "NO", "NA"}), ElementsAre("NO", "YES"));
  EXPECT_THAT(Classes({"1.1", "1.10", "V2", "V3"}), ElementsAre("1.1", "1.10", "V2", "V3"));
  EXPECT_THAT(Classes({"+", "-"}), ElementsAre("+", "-"));
  EXPECT_THAT(Classes({"Mild", "None"}), ElementsAre("Mild", "None"));
  EXPECT_THAT(Classes({"EU", "NA", "APAC"}), ElementsAre("APAC", "EU", "NA"));
}

}  // namespace
}  // namespace lamella::test
