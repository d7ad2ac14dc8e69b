#include <fmt/core.h>

#include <cmath>

#include "base/random.h"
#include "features/encoders/text.h"
#include "pipeline/model/registry.h"
#include "support/support.h"

namespace lamella::test {
namespace {

std::vector<std::string> TermsOf(std::string_view text, TermShape shape = {1}) {
  std::vector<std::string> terms;
  TermSplitter(shape).Split(text, [&](std::string_view term) { terms.emplace_back(term); });
  return terms;
}

TEST(Terms, AreWordsAndPairsInAnyCaseOrForm) {
  EXPECT_THAT(TermsOf("Not  good, at all!", {2}),
              ElementsAre("not", "not good", "good", "good at", "at", "at all", "all"));
  EXPECT_THAT(TermsOf("CAFE\u0301 Straße ｆｕｌｌ"), ElementsAre("café", "strasse", "full"));
  EXPECT_THAT(TermsOf("Привет—МИР हिन्दी"), ElementsAre("привет", "мир", "हिन्दी"));
  EXPECT_THAT(TermsOf("£150p👍"), ElementsAre("£", "150p", "#999p", "👍"));
  EXPECT_THAT(TermsOf(" ... "), IsEmpty());
}

TEST(Terms, AreCharactersInScriptsWithoutSpacesOrOnRequest) {
  EXPECT_THAT(TermsOf("東京へgo", {2}),
              ElementsAre("東", "東 京", "京", "京 へ", "へ", "へ go", "go"));
  EXPECT_THAT(TermsOf("ดีมาก"), ElementsAre("ดี", "ม", "า", "ก"));
  EXPECT_THAT(TermsOf("née", {0, 3, 4}),
              ElementsAre("[ né]", "[ née]", "[née]", "[née ]", "[ée ]"));
}

TEST(Terms, HaveAHashThatNeverChanges) { EXPECT_EQ(StableHash("123456789"), 0xCBF43926); }

TEST(TextEncoder, GivesTfIdfOfUnitNorm) {
  const Table table = ReadText("t,y\nred red fox,1\nred hen,1\nhen,2\n");
  const auto& column = std::get<TextColumn>(table.Find("t")->cells);
  const Rows rows = Rows::AllOf(table);
  const TextEncoder encoder = TextEncoder::Fit(column, rows, {});
  ASSERT_EQ(encoder.terms.size(), 3) << "no pair came twice";
  EXPECT_THAT(std::string(encoder.terms[2]), HasSubstr("rare word")) << "only one row has fox";
  const Control control;
  ThreadPool pool(control);
  const SparseColumn encoded = encoder.Vectorize(column, rows, 1, pool);
  const double red = (1 + std::log(2)) * (1 + std::log(4.0 / 3));
  const double fox = 1 + std::log(4.0 / 2);
  EXPECT_THAT(encoded.indices, ElementsAre(1, 2, 0, 1, 0));
  EXPECT_THAT(encoded.values,
              testing::Pointwise(testing::FloatNear(1e-6),
                                 {red / std::hypot(red, fox), fox / std::hypot(red, fox),
                                  std::sqrt(0.5), std::sqrt(0.5), 1.0}));
}

// A review is good if it has "fine" or "not bad", unless its price is high.
Table Reviews(std::size_t rows, int seed) {
  Random random(seed, Purpose::kSplit);
  std::string text = "review,price,date,y\n";
  for (std::size_t row = 0; row < rows; ++row) {
    const std::size_t kind = random.Below(4);
    const bool dear = random.Below(5) == 0;
    const auto word = [&] {
      return fmt::format("w{:c}{:c}{:c}", 'a' + random.Below(20), 'a' + random.Below(20),
                         'a' + random.Below(4));
    };
    text += fmt::format("{} it is {} {},{},{} Jan {} 10:00,{}\n", word(),
                        std::array{"fine", "not bad", "bad", "not fine"}.at(kind), word(),
                        dear ? 90 : 10, 1 + row % 28, 1900 + row / 28,
                        kind < 2 && !dear ? "good" : "poor");
  }
  return ReadText(text);
}

TEST(Text, IsFoundAndMixedWithOtherColumnsByEveryLearner) {
  const Table table = Reviews(1200, 0);
  for (const std::string& learner : LearnerNames()) {
    TrainOptions options{.targets = {"y"}, .learner = learner};
    if (HasOption(learner, {}, "hidden")) {
      options.settings = {{"hidden", "16"}, {"epochs", "25"}};
    }
    if (learner == "winnow") options.settings = {{"negations", "true"}};
    const Model model = Model::FromBytes(Train(table, options).model.ToBytes());
    EXPECT_EQ(model.info().columns[0].kind, ColumnKind::kText);
    EXPECT_EQ(model.info().columns[2].kind, ColumnKind::kDate) << "a date is not text";
    // The least-squares plane itself is wrong for the good reviews with a high price.
    // The terms of a text share one width in pnn, so the random words blur its distances.
    const double least = learner == "lms" ? 0.88 : learner == "pnn" ? 0.8 : 0.95;
    EXPECT_GT(ClassesOf(model.Evaluate(Reviews(400, 1))).accuracy, least) << learner;
  }
}

// In training, each word is only ever in one of the columns.
TEST(Text, CarriesAWordFromOneColumnToAnother) {
  std::string text = "title,body,y\n";
  for (int row = 0; row < 40; ++row) {
    text += row % 2 == 0 ? fmt::format("goal,note {},sport\n", row / 2)
                         : fmt::format("note {},vote,politics\n", row / 2);
  }
  TrainOptions options{.targets = {"y"}, .learner = "linear-svm"};
  options.columns.text = {"title", "body"};
  const Model model = Model::FromBytes(Train(ReadText(text), options).model.ToBytes());
  EXPECT_THAT(model.Predict(ReadText("title,body\nvote,news\nnews,goal\n")).targets[0].labels,
              ElementsAre(0, 1));
  EXPECT_THAT(FactOf<Fact::Rankings>(model, "strongest")[1][1].input, "any text: goal");
}

TEST(Text, ShowsItsStrongestTermsUnlessItIsHashed) {
  TrainOptions options{.targets = {"y"}, .learner = "linear-svm"};
  const auto strongest = FactOf<Fact::Rankings>(Train(Reviews(600, 0), options).model, "strongest");
  EXPECT_THAT(strongest[0][0].input, testing::AnyOf("review: not bad", "review: is fine"));
  options.text.hash = 4096;
  const Model hashed = Model::FromBytes(Train(Reviews(600, 0), options).model.ToBytes());
  EXPECT_GT(ClassesOf(hashed.Evaluate(Reviews(400, 1))).accuracy, 0.95);
  EXPECT_THAT(hashed.ToBytes(), Not(HasSubstr("not bad")));
}

// Plain SGD does not move a weight whose input is zero, so skipping it must change nothing.
TEST(Text, TrainsANetAsIfItsInputsWereDense) {
  constexpr std::size_t kWidth = 1100;
  Random random(0, Purpose::kSplit);
  std::string sparse;
  std::vector<std::vector<double>> columns(kWidth, std::vector<double>(600));
  std::vector<double> labels;
  for (std::size_t row = 0; row < 600; ++row) {
    sparse += fmt::format("{}", labels.emplace_back(random.Below(3)));
    for (const std::size_t input : {row % 550, 550 + 3 * row % 550}) {
      sparse += fmt::format(" {}:{}", input, columns[input][row] = random.Uniform());
    }
    sparse += '\n';
  }
  Table dense;
  for (std::size_t i = 0; i < kWidth; ++i) dense.Add(fmt::format("x{}", i), columns[i]);
  dense.Add("label", labels);
  for (const auto& [hidden, batch] : {std::pair("70,5", "50"), {"20", "full"}, {"none", "7"}}) {
    const TrainOptions options{.targets = {"label"},
                               .learner = "backprop",
                               .settings = {{"hidden", hidden},
                                            {"batch", batch},
                                            {"optimizer", "sgd"},
                                            {"learning-rate", "1"},
                                            {"epochs", "2"},
                                            {"dropout", "0.1"}},
                               .validation = 0.0,
                               .scale = false};
    const std::string bytes = Train(ReadText(sparse), options, {.threads = 3}).model.ToBytes();
    EXPECT_TRUE(bytes == Train(ReadText(sparse), options, {.threads = 1}).model.ToBytes());
    EXPECT_THAT(
        Model::FromBytes(bytes).Predict(ReadText(sparse)).targets[0].probabilities,
        testing::Pointwise(testing::FloatNear(1e-5),
                           Train(dense, options).model.Predict(dense).targets[0].probabilities))
        << hidden;
  }
}

}  // namespace
}  // namespace lamella::test
