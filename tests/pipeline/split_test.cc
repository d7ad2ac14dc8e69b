#include "pipeline/train/split.h"

#include <set>

#include "support/support.h"

namespace lamella::test {
namespace {

// 90 rows of class 0, then 10 of class 1, then one of class 2.
const Strata kStrata = {3, [](std::size_t row) -> std::size_t {
                          return row < 90 ? 0 : row < 100 ? 1 : 2;
                        }};

TEST(Split, KeepsClassesInProportionAndEachInTraining) {
  const Rows rows = Rows::AllOf(Toy(101));
  std::set<std::uint32_t> ever_held_out;
  for (int seed = 0; seed < 100; ++seed) {
    const Split split = SplitRows(rows, 20, kStrata, seed);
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

TEST(Split, KeepsGroupsTogether) {
  const Rows rows = Rows::AllOf(Toy(101));
  TextColumn groups;
  for (const std::size_t row : rows) {
    groups.codes.push_back(groups.levels.Add(std::to_string(row % 17)));
  }
  for (int seed = 0; seed < 50; ++seed) {
    const Split split = SplitGroups(rows, 20, kStrata, groups, seed);
    std::set<std::string_view> in_training;
    for (const std::size_t row : split.training) in_training.insert(groups[row]);
    for (const std::size_t row : split.validation) ASSERT_FALSE(in_training.contains(groups[row]));
    ASSERT_NEAR(split.validation.size(), 20, 3);
    ASSERT_THAT(split.training.indices, Contains(100));
  }
}

TEST(Split, DealsFoldsEvenlyAndKeepsGroupsInOne) {
  const Rows rows = Rows::AllOf(Toy(100));
  std::vector<std::vector<int>> counts(2, std::vector<int>(5));
  const std::vector<std::uint8_t> folds = DealFolds(rows, 5, kStrata, nullptr, 0);
  for (const std::size_t row : rows) ++counts[kStrata.of(row)][folds[row]];
  EXPECT_THAT(counts, ElementsAre(testing::Each(18), testing::Each(2)));
  EXPECT_NE(DealFolds(rows, 5, kStrata, nullptr, 1), folds);

  TextColumn groups;
  for (const std::size_t row : rows) {
    groups.codes.push_back(groups.levels.Add(std::to_string(row % 20)));
  }
  const std::vector<std::uint8_t> grouped = DealFolds(rows, 5, kStrata, &groups, 0);
  for (const std::size_t row : rows) ASSERT_EQ(grouped[row], grouped[row % 20]);
  EXPECT_EQ(std::set(grouped.begin(), grouped.end()).size(), 5);
}

TEST(Split, SpreadsSmallClassesOverAllFoldsAndSparesWhatOthersCannotTeach) {
  const Rows rows = Rows::AllOf(Toy(21));
  const Strata pairs{11, [](std::size_t row) { return row / 2; }};
  std::vector<std::uint8_t> folds = DealFolds(rows, 5, pairs, nullptr, 0);
  for (int fold = 0; fold < 5; ++fold) EXPECT_GE(std::ranges::count(folds, fold), 4);
  SpareFromFolds(rows, pairs, nullptr, folds);
  EXPECT_EQ(std::ranges::find(folds, kNoFold) - folds.begin(), 20);

  TextColumn groups;
  for (const std::size_t row : rows) {
    groups.codes.push_back(groups.levels.Add(row < 15 ? "most" : "rest"));
  }
  folds = DealFolds(rows, 5, {}, &groups, 0);
  SpareFromFolds(rows, {}, &groups, folds);
  EXPECT_EQ(std::ranges::count(folds, kNoFold), 15);
}

}  // namespace
}  // namespace lamella::test
