#include "pipeline/train/plan.h"

#include "pipeline/train/options.h"
#include "support/support.h"

namespace lamella::test {
namespace {

TEST(TrainPlan, DerivingAPlanLeavesTheOriginalAlone) {
  TrainOptions options = ForToy("label", "mlp");
  options.validation = std::filesystem::path("held-out.csv");
  options.trace = "trace.csv";
  const TrainPlan plan(options);
  const TrainPlan inner = plan.ForInnerFit(2).WithColumns({.ignore = {"a"}});
  EXPECT_TRUE(inner.is_inner());
  EXPECT_EQ(inner.validation_file(), nullptr);
  EXPECT_EQ(inner.options().trace, "");
  EXPECT_THAT(inner.options().columns.ignore, ElementsAre("a"));
  EXPECT_FALSE(plan.is_inner());
  EXPECT_EQ(*plan.validation_file(), "held-out.csv");
  EXPECT_THAT(plan.options().columns.ignore, ElementsAre("amount"));
}

TEST(TrainPlan, HoldsOutAFractionOfAnyTableButNothingOfASmallOneByDefault) {
  TrainOptions options{.targets = {"label"}};
  EXPECT_EQ(TrainPlan(options).HoldOutSize(29, 5), 0);
  EXPECT_EQ(TrainPlan(options).HoldOutSize(30, 5), 5);
  options.validation = 0.25;
  EXPECT_EQ(TrainPlan(options).HoldOutSize(8, 5), 2);
}

TEST(TrainPlan, AModelRecordsOnlyTheOptionsThatShapedIt) {
  TrainOptions options{.targets = {"label"}, .restarts = 3, .scale = false, .seed = 7};
  options.checkpoint = "state";
  options.columns.ignore = {"a"};
  EXPECT_EQ(RecordedOptions(options),
            (Settings{{"ignore", "a"}, {"restarts", "3"}, {"scale", "none"}}));
}

}  // namespace
}  // namespace lamella::test
