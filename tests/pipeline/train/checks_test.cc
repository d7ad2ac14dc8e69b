// Restarts, and the warnings of a score that is too good.

#include <array>

#include <fmt/core.h>
#include <cmath>

#include "data/row_codec.h"
#include "features/row_sketch.h"
#include "support/support.h"

namespace lamella::test {
namespace {

TrainOptions Restarting(const std::string& learner, bool mixes) {
  TrainOptions options =
      ForToy("label", learner, {{"hidden", "2"}, {"epochs", "3"}, {"members", "2"}});
  options.restarts = 4;
  options.mixes_restarts = mixes;
  return options;
}

TEST(Restarts, KeepTheRunWithTheLeastValidationLoss) {
  for (const char* learner : {"mlp", "backprop"}) {
    TrainOptions options = Restarting(learner, false);
    const Trained trained = Train(Toy(300), options);
    const std::vector<double>& losses = trained.restarts->scores;
    ASSERT_EQ(losses.size(), 4);
    EXPECT_LT(std::ranges::min(losses), std::ranges::max(losses));
    EXPECT_EQ(losses[*trained.restarts->kept], std::ranges::min(losses));
    EXPECT_NEAR(*ClassesOf(*trained.validation).log_loss, std::ranges::min(losses), 1e-9);
    options.restarts = 1;
    EXPECT_NEAR(*ClassesOf(*Train(Toy(300), options).validation).log_loss, losses[0], 1e-9);
  }
}

TEST(Restarts, MixIntoTheMeanOfTheRuns) {
  const Table table = Toy(300);
  TrainOptions options = Restarting("mlp", true);
  const Trained trained = Train(table, options);
  const Model model = Model::FromBytes(trained.model.ToBytes());
  EXPECT_THAT(model.shares(), testing::Each(0.25));
  EXPECT_EQ(model.info().training_rows, 300);
  float mean = 0;
  for (const Model& member : model.members()) {
    mean += member.Predict(table).targets[0].probabilities[0] / 4;
  }
  EXPECT_FLOAT_EQ(model.Predict(table).targets[0].probabilities[0], mean);
  double mean_loss = 0;
  for (const double loss : trained.restarts->scores) mean_loss += loss / 4;
  EXPECT_LT(*ClassesOf(*trained.validation).log_loss, mean_loss);  // by Jensen's inequality
}

TEST(Restarts, AreRefusedWhereEveryRunIsTheSame) {
  TrainOptions options = ForToy("label", "svm");
  options.restarts = 2;
  EXPECT_THAT(MessageOf<UsageError>([&] { return Train(Toy(50), options); }),
              HasSubstr("same optimum"));
}

TEST(Leaks, AColumnThatLeaksTheTargetIsNamed) {
  const Table toy = Toy(400);
  const auto doubts = [&](const std::string& target, const auto& leak_of) {
    Table table = toy;
    std::vector<decltype(leak_of(0))> cells(toy.rows());
    for (std::size_t row = 0; row < cells.size(); ++row) cells[row] = leak_of(row);
    table.Add("later", cells);
    return Train(table, ForToy(target, "lms", {{"epochs", "1"}})).doubts;
  };
  const Numbers& amount = std::get<NumberColumn>(toy.Find("amount")->cells).values;
  const auto& label = std::get<TextColumn>(toy.Find("label")->cells);
  const auto named = ElementsAre(HasSubstr("'later' alone gives"));
  EXPECT_THAT(doubts("amount", [&](std::size_t row) { return std::exp(amount[row] / 9); }), named);
  EXPECT_THAT(doubts("label", [&](std::size_t row) { return "was " + std::string(label[row]); }),
              named);
  EXPECT_THAT(doubts("label",
                     [&](std::size_t row) {
                       return label[row] == "low" ? std::nan("")
                                                  : amount[row] / 99 + label.codes[row];
                     }),
              named);
  // A strong column is no leak, and nor is one that has a category for almost every row.
  EXPECT_THAT(
      doubts("amount", [&](std::size_t row) { return amount[row] + static_cast<double>(row % 7); }),
      IsEmpty());
  EXPECT_THAT(doubts("label", [&](std::size_t row) { return "n" + std::to_string(row / 2); }),
              IsEmpty());
}

// Each of Toy's rows twice, with a column that says which.
Table Doubled(std::size_t rows) {
  std::vector<std::uint32_t> twice(2 * rows);
  std::vector<std::string> pair(twice.size());
  for (std::size_t i = 0; i < twice.size(); ++i) {
    pair[i] = "p" + std::to_string(twice[i] = i % rows);
  }
  Table table = RowCodec::Pick(Toy(rows), twice);
  table.Add("pair", pair);
  return table;
}

TEST(Leaks, DuplicatesAcrossASplitAreCounted) {
  for (const char* learner : {"mlp", "backprop"}) {
    TrainOptions options = ForToy("label", learner, {{"epochs", "1"}, {"members", "2"}});
    options.columns.ignore.emplace_back("pair");
    EXPECT_THAT(Train(Doubled(200), options).doubts,
                ElementsAre(HasSubstr("same inputs as a training row")));
    EXPECT_THAT(CrossValidate(Doubled(200), std::array{options}).doubts,
                ElementsAre(HasSubstr("same inputs")));
    options.group = "pair";
    EXPECT_THAT(Train(Doubled(200), options).doubts, IsEmpty());
    EXPECT_THAT(CrossValidate(Doubled(200), std::array{options}).doubts, IsEmpty());
  }
}

TEST(Leaks, RowsThatMustRepeatAreNotDuplicates) {
  TrainOptions options = ForToy("label", "backprop", {{"epochs", "1"}});
  options.columns.ignore = {"a", "b", "amount"};
  EXPECT_THAT(Train(Toy(300), options).doubts, IsEmpty());
}

TEST(Leaks, DistinctRowsOfFlagsAreNotDuplicates) {
  std::string text;
  for (int row = 0; row < 1000; ++row) {
    text += fmt::format("{} {}:1 {}:1 {}:1\n", row % 2, 1 + row % 10, 31 + row / 10 % 10,
                        61 + row / 100);
  }
  TrainOptions options{.learner = "logistic"};
  EXPECT_THAT(CrossValidate(ReadText(text), {&options, 1}).doubts, IsEmpty());
  options.select = Select::kFilter;
  options.select_count = 3;
  EXPECT_THAT(CrossValidate(ReadText(text), {&options, 1}).doubts, IsEmpty());
}

TEST(Leaks, AColumnIsNamedEvenIfItAloneIsSelected) {
  const TrainOptions options{
      .targets = {"label"}, .learner = "logistic", .select = Select::kFilter, .select_count = 1};
  EXPECT_THAT(Train(Haystack(200, 3, 1), options).doubts,
              ElementsAre(HasSubstr("'amount' alone gives")));
}

TEST(RowSketch, TellsHowManyRowsWereSeenButNotWhich) {
  for (const std::size_t rows : {2000, 100'000}) {
    const Control control;
    ThreadPool pool(control);
    Inputs inputs{{.numbers = 1}, 2 * rows, Floats(2 * rows)};
    for (std::size_t i = 0; i < inputs.rows; ++i) inputs.numbers[i] = static_cast<float>(i);
    const RowHashes hashes = HashRows(inputs, pool);
    const RowSketch sketch = RowSketch::Of(std::span(hashes).first(rows));
    EXPECT_LE(sketch.bits.size(), 1 << 15);
    const auto share_from = [&](std::size_t first) {
      return sketch.OverlapWith(std::span(hashes).subspan(first, rows))->share;
    };
    EXPECT_EQ(share_from(0), 1);
    EXPECT_NEAR(share_from(rows / 4), 0.75, 0.02);
    EXPECT_NEAR(share_from(rows), 0, 0.02);
    EXPECT_FALSE(sketch.OverlapWith(std::span(hashes).first(1)));
    // Not even a new row that passes by luck, and comes many times, is taken for a leak.
    RowHashes few(hashes.end() - 200, hashes.end());
    few.resize(400, hashes[0] - hashes[0] % sketch.every);
    EXPECT_FALSE(sketch.OverlapWith(few)->clear);
  }
}

}  // namespace
}  // namespace lamella::test
