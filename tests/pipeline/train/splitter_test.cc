#include "pipeline/train/splitter.h"

#include <set>

#include "learner/learner.h"
#include "support/support.h"

namespace lamella::test {
namespace {

// 90 rows of class 0, then 10 of class 1, then one of class 2.
const Strata kStrata = {3, [](std::size_t row) -> std::size_t {
                          return row < 90 ? 0 : row < 100 ? 1 : 2;
                        }};

TEST(Splitter, KeepsClassesInProportionAndEachInTraining) {
  const Rows rows = Rows::AllOf(Toy(101));
  std::set<std::uint32_t> ever_held_out;
  for (int seed = 0; seed < 100; ++seed) {
    const Split split = Splitter(rows, kStrata, nullptr, seed).HoldOut(20);
    std::vector<int> held(3);
    for (const std::uint32_t row : split.validation) ++held[kStrata.of(row)];
    ASSERT_THAT(held, ElementsAre(18, 2, 0));
    ever_held_out.insert(split.validation.begin(), split.validation.end());
    std::vector<std::uint32_t> both;
    std::ranges::merge(split.training, split.validation, std::back_inserter(both));
    ASSERT_EQ(both, rows.indices);
  }
  EXPECT_EQ(ever_held_out.size(), 100);
}

TEST(Splitter, KeepsGroupsTogether) {
  const Rows rows = Rows::AllOf(Toy(101));
  TextColumn groups;
  for (const std::size_t row : rows) {
    groups.codes.push_back(groups.levels.Add(std::to_string(row % 17)));
  }
  for (int seed = 0; seed < 50; ++seed) {
    const Split split = Splitter(rows, kStrata, &groups, seed).HoldOut(20);
    std::set<std::string_view> in_training;
    for (const std::size_t row : split.training) in_training.insert(groups[row]);
    for (const std::size_t row : split.validation) ASSERT_FALSE(in_training.contains(groups[row]));
    ASSERT_NEAR(split.validation.size(), 20, 3);
    ASSERT_THAT(split.training.indices, Contains(100));
  }
}

TEST(Splitter, AssignsFoldsEvenlyAndKeepsGroupsInOne) {
  const Rows rows = Rows::AllOf(Toy(100));
  std::vector<std::vector<int>> counts(2, std::vector<int>(5));
  const std::vector<std::uint8_t> folds = Splitter(rows, kStrata, nullptr, 0).AssignFolds(5);
  for (const std::size_t row : rows) ++counts[kStrata.of(row)][folds[row]];
  EXPECT_THAT(counts, ElementsAre(testing::Each(18), testing::Each(2)));
  EXPECT_NE(Splitter(rows, kStrata, nullptr, 1).AssignFolds(5), folds);

  TextColumn groups;
  for (const std::size_t row : rows) {
    groups.codes.push_back(groups.levels.Add(std::to_string(row % 20)));
  }
  const std::vector<std::uint8_t> grouped = Splitter(rows, kStrata, &groups, 0).AssignFolds(5);
  for (const std::size_t row : rows) ASSERT_EQ(grouped[row], grouped[row % 20]);
  EXPECT_EQ(std::set(grouped.begin(), grouped.end()).size(), 5);
}

TEST(Splitter, SpreadsSmallClassesOverAllFoldsAndNeverHoldsOutMostOfAClass) {
  const Rows rows = Rows::AllOf(Toy(21));
  const Strata pairs{11, [](std::size_t row) { return row / 2; }};
  std::vector<std::uint8_t> folds = Splitter(rows, pairs, nullptr, 0).AssignFolds(5);
  for (int fold = 0; fold < 5; ++fold) EXPECT_GE(std::ranges::count(folds, fold), 4);
  folds = Splitter(rows, pairs, nullptr, 0).AssignMemberFolds(5);
  EXPECT_EQ(std::ranges::find(folds, kNoFold) - folds.begin(), 20);

  TextColumn groups;
  for (const std::size_t row : rows) {
    groups.codes.push_back(groups.levels.Add(row < 15 ? "most" : "rest"));
  }
  folds = Splitter(rows, {}, &groups, 0).AssignMemberFolds(5);
  EXPECT_EQ(std::ranges::count(folds, kNoFold), 15);
}

TEST(Splitter, HoldsOutTheLatestTimesWhole) {
  const Rows rows = Rows::First(6);
  const std::vector<double> times = {9, 1, 5, 5, 2, 5};
  const auto held_out = [&](std::size_t wanted, Splitter::Ties ties) {
    return Splitter(rows, times, ties).HoldOut(wanted).validation.indices;
  };
  using enum Splitter::Ties;
  EXPECT_THAT(held_out(2, kToTraining), ElementsAre(0));
  EXPECT_THAT(held_out(2, kToValidation), ElementsAre(0, 2, 3, 5));
  EXPECT_THAT(held_out(0, kToValidation), ElementsAre());
  // The earliest time is always trained on.
  EXPECT_THAT(held_out(6, kToTraining), ElementsAre(0, 2, 3, 4, 5));
  EXPECT_THAT(held_out(6, kToValidation), ElementsAre());
}

TEST(Splitter, ForwardFoldsTrainOnlyOnEarlierRows) {
  const Rows rows = Rows::First(6);
  const Folds folds = Splitter(rows, {6, 5, 4, 3, 2, 1}).KFold(2);
  ASSERT_EQ(folds.count, 2);
  EXPECT_THAT(folds[0].training.indices, ElementsAre(4, 5));
  EXPECT_THAT(folds[0].validation.indices, ElementsAre(2, 3));
  EXPECT_THAT(folds[1].training.indices, ElementsAre(2, 3, 4, 5));
  EXPECT_THAT(folds[1].validation.indices, ElementsAre(0, 1));
}

TEST(Splitter, MakesNoEmptyFolds) {
  TextColumn groups;
  for (const char* name : {"a", "absent", "b", "a"}) groups.Add(name);
  const Rows rows{{0, 2, 3}};
  const Splitter splitter(rows, {}, &groups, 0);
  EXPECT_EQ(splitter.KFold(5).count, 2);
  EXPECT_THAT(splitter.LeaveOneOut().numbers, ElementsAre(1, 2, 1));
}

TEST(Splitter, SplitsAStreamTheSameHoweverItIsCut) {
  const Table table = Toy(1000);
  const Split whole = SplitStreamChunk(table, Rows::AllOf(table), "", 0.2, 0);
  EXPECT_NEAR(whole.validation.size(), 200, 40);
  Rows expected = whole.validation;
  std::erase_if(expected.indices, [](std::size_t row) { return row >= 300; });
  EXPECT_EQ(SplitStreamChunk(table, Rows::First(300), "", 0.2, 0).validation.indices,
            expected.indices);
}

}  // namespace
}  // namespace lamella::test
