// What every kind of input column must do, checked on each entry of the registry.

#include <fmt/core.h>

#include <functional>
#include <map>

#include "features/encoders/registry.h"
#include "features/encoders/saving.h"
#include "features/export/lowering.h"
#include "features/infer/infer_column.h"
#include "features/input_encoder.h"
#include "support/support.h"

namespace lamella::test {
namespace {

constexpr int kSampleRows = 40;

Column TextSample(const std::function<std::string(int)>& cell) {
  TextColumn text;
  for (int row = 0; row < kSampleRows; ++row) text.codes.push_back(text.levels.Add(cell(row)));
  return {"x", std::move(text)};
}

// A column that must be detected as this kind. A new kind needs an entry here.
Column SampleOf(ColumnKind kind, const Folder& folder) {
  using enum ColumnKind;
  DenseColumn dense{.width = 2};
  SparseColumn sparse;
  for (int row = 0; row < kSampleRows; ++row) {
    dense.values.insert(dense.values.end(), {static_cast<float>(row), 1});
    sparse.indices.push_back(1 + row % 7);
    sparse.values.push_back(2);
    sparse.starts.push_back(row + 1);
  }
  const auto sequence = [](int row) {
    std::string bases;
    for (int place = 0; place < 12; ++place) bases += "ACGT"[row >> (place % 3 * 2) & 3];
    return bases;
  };
  const auto image = [&](int row) {
    return folder.Write(fmt::format("{}.pgm", row), fmt::format("P2 2 1 99 {} 0", row)).string();
  };
  const std::map<ColumnKind, Column> samples = {
      {kNumber, TextSample([](int row) { return row == 0 ? "" : fmt::format("{}.5 kg", row); })},
      {kCategory, TextSample([](int row) { return row % 3 == 0 ? "red" : "blue"; })},
      {kDate,
       TextSample([](int row) { return fmt::format("2024-{:02}-1{}", 1 + row % 12, row % 9); })},
      {kSymbols, TextSample(sequence)},
      {kText, TextSample([](int row) { return fmt::format("this is row number {}", row); })},
      {kImage, TextSample(image)},
      {kDense, {"x", dense}},
      {kSparse, {"x", sparse}}};
  return samples.at(kind);
}

// The full input vectors of all rows, one after another.
std::vector<float> Encoded(const EncoderPtr& encoder, const Table& table) {
  const Control control;
  ThreadPool pool(control);
  const Inputs inputs = InputEncoder{{{"x", encoder}}}.Encode(table, Rows::AllOf(table), {}, pool,
                                                              EncodingWarnings::Discard());
  std::vector<float> values;
  for (std::size_t row = 0; row < inputs.rows; ++row) {
    inputs.ForEachInput(row, [&](std::size_t /*input*/, float value) { values.push_back(value); });
  }
  return values;
}

class EveryColumnKind : public testing::TestWithParam<const EncoderType*> {
 protected:
  void SetUp() override { table_.Add(SampleOf(GetParam()->kind, folder_)); }

  [[nodiscard]] const Table& table() const { return table_; }
  [[nodiscard]] ColumnInfo Info() const {
    return InferColumn(table_, table_.columns()[0], Rows::AllOf(table_));
  }
  [[nodiscard]] EncoderPtr Fitted(NumberEncoding numbers = NumberEncoding::kCompressed) const {
    return FitFeatureColumn(table_, table_.columns()[0], Info(), Rows::AllOf(table_),
                            {.spec = {.numbers = numbers}})
        .encoder;
  }

 private:
  Folder folder_;
  Table table_;
};

TEST_P(EveryColumnKind, IsDetected) { EXPECT_EQ(Name(Info().kind), GetParam()->name); }

TEST_P(EveryColumnKind, EncodesTheSameAfterSavingAndLoading) {
  for (const NumberEncoding numbers : {NumberEncoding::kCompressed, NumberEncoding::kBinned}) {
    const EncoderPtr fitted = Fitted(numbers);
    Tensors tensors;
    const nlohmann::json json = fitted->Save("input", tensors);
    const EncoderPtr loaded = GetParam()->load({json, "input", tensors});
    EXPECT_EQ(Encoded(loaded, table()), Encoded(fitted, table()));
    EXPECT_EQ(loaded->Save("input", tensors), json);
  }
}

TEST_P(EveryColumnKind, GivesEachInputItsOwnName) {
  for (const NumberEncoding numbers : {NumberEncoding::kCompressed, NumberEncoding::kBinned}) {
    const InputEncoder encoder{{{"x", Fitted(numbers)}}};
    Dictionary names;
    for (const InputInfo& input : encoder.Describe()) {
      EXPECT_EQ(encoder.NameOf(names.Add(input.name)), input.name);
      EXPECT_EQ(input.column, "x");
    }
    EXPECT_EQ(names.size(), encoder.Shape().Width());
  }
}

TEST_P(EveryColumnKind, EncodesItsOwnSelfTestCells) {
  const EncoderPtr fitted = Fitted();
  const EncoderPtr decoded = fitted->ForDecodedFiles();
  Table cells;
  cells.Add({"x", fitted->MakeSelfTestCells({})});
  const std::vector<float> values = Encoded(decoded ? decoded : fitted, cells);
  EXPECT_EQ(values.size(), SelfTestCells::kRows * (InputEncoder{{{"x", fitted}}}.Shape().Width()));
  EXPECT_THAT(values, Contains(Not(0)));
}

// An exposure is never detected and has no inputs, so it has tests of its own.
std::vector<const EncoderType*> TypesWithInputs() {
  std::vector<const EncoderType*> types(EncoderTypes().begin(), EncoderTypes().end());
  std::erase(types, &EncoderTypeOf(ColumnKind::kExposure));
  return types;
}

INSTANTIATE_TEST_SUITE_P(Registry, EveryColumnKind, testing::ValuesIn(TypesWithInputs()),
                         [](const auto& type) { return std::string(type.param->name); });

TEST(ColumnKinds, HaveANameAndAreInputsExactlyIfTheyHaveAnEncoder) {
  for (int value = 0; value <= static_cast<int>(ColumnKind::kIgnored); ++value) {
    const auto kind = static_cast<ColumnKind>(value);
    EXPECT_EQ(ColumnKindNamed(Name(kind)), kind);
    EXPECT_EQ(IsInput(kind), std::ranges::count(EncoderTypes(), kind, &EncoderType::kind) == 1);
  }
  EXPECT_THAT(MessageOf([] { return ColumnKindNamed("audio"); }),
              HasSubstr("unknown kind 'audio'"));
}

TEST(Exposure, IsDividedByItsMeanAndIsOneIfItIsMissing) {
  const Table training = ReadText("e,y\n1,a\n3,b\n8,b\n");
  const Rows rows = Rows::AllOf(training);
  const Column& column = training.columns()[0];
  const ColumnInfo info = InferColumn(training, column, rows, ColumnKind::kExposure);
  Tensors tensors;
  const nlohmann::json json =
      FitFeatureColumn(training, column, info, rows, {}).encoder->Save("input", tensors);
  const InputEncoder encoder{{{"e", EncoderTypeOf(info.kind).load({json, "input", tensors})}}};
  EXPECT_EQ(encoder.Shape().Width(), 0);

  const Table table = ReadText("e,y\n2,a\n0,a\n,a\n");
  const Control control;
  ThreadPool pool(control);
  EncodingWarnings warnings;
  EXPECT_EQ(encoder.Encode(table, Rows::AllOf(table), {}, pool, warnings).exposures,
            (std::vector<float>{0.5, 0, 0.25}));
  EXPECT_EQ(warnings.CellsIn("e"), 1);

  const Table negative = ReadText("e,y\n2,a\n-5,a\n");
  EXPECT_THAT(MessageOf([&] {
                return encoder.Encode(negative, Rows::AllOf(negative), {}, pool, warnings);
              }),
              AllOf(HasSubstr("line 3"), HasSubstr("cannot be negative")));
}

TEST(EncodingWarnings, AddUpOverChunksUnlessTheyAreDiscarded) {
  const Table table = ReadText("x,y\n1,a\n2,b\n");
  Strays cells;
  cells.Add(1, "1e9");
  EncodingWarnings warnings;
  for (EncodingWarnings* sink : {&warnings, &warnings, &EncodingWarnings::Discard()}) {
    sink->Add(kOutlierCell, table, "x", cells);
  }
  EXPECT_THAT(EncodingWarnings::Discard().ToDiagnostics(), IsEmpty());
  const Diagnostics found = warnings.ToDiagnostics();
  ASSERT_EQ(found.size(), 1);
  EXPECT_EQ(found[0].severity, Severity::kWarning);
  EXPECT_EQ(found[0].code, "outlier");
  EXPECT_EQ(found[0].option(), "outliers");
  EXPECT_THAT(found[0].message.text(), AllOf(HasSubstr("'x' has 2 cells"), HasSubstr("line 3")));
}

}  // namespace
}  // namespace lamella::test
