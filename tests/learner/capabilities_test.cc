#include "learner/capabilities.h"

#include "learner/learner.h"
#include "support/support.h"

namespace lamella::test {
namespace {

// It has only what every predictor must have.
class BarePredictor : public Predictor {
 public:
  std::vector<float> Predict(const Inputs& inputs, ThreadPool& /*pool*/) const override {
    return std::vector<float>(inputs.rows);
  }
  [[nodiscard]] std::string Describe() const override { return "zero"; }
  [[nodiscard]] Tensors Save() const override { return {}; }
};

class DecidingPredictor : public BarePredictor, public DecisionFunction {
 public:
  std::vector<double> Decide(const Inputs& /*inputs*/, ThreadPool& /*pool*/) const override {
    return {};
  }
};

TEST(Capabilities, AreFoundOrRefusedWithAReason) {
  const DecidingPredictor deciding;
  const Predictor& predictor = deciding;
  EXPECT_EQ(predictor.As<DecisionFunction>(), &deciding);
  EXPECT_EQ(&predictor.Require<DecisionFunction>(), &deciding);
  EXPECT_EQ(predictor.As<Exportable>(), nullptr);
  EXPECT_THAT(MessageOf<UsageError>([&] { return &predictor.Require<Exportable>(); }),
              HasSubstr("cannot be exported"));
}

TEST(OutputSpec, GivesTheWidthOfEachTarget) {
  EXPECT_EQ(OutputWidth(OutputSpecs{OutputSpec::Point(), OutputSpec::Classes(3)}), 4);
  EXPECT_NE(OutputSpec::Point(), OutputSpec::Classes(1));
}

TEST(StopReason, IsRankedBySeverity) {
  using enum StopReason;
  EXPECT_EQ(Worse(kEpochs, kEarlyStopping), kEarlyStopping);
  EXPECT_EQ(Worse(kDiverged, kTimeLimit), kDiverged);
  EXPECT_FALSE(FellShort(kConverged));
  EXPECT_TRUE(FellShort(kStepLimit));
  EXPECT_FALSE(WasAborted(kTimeLimit));
  EXPECT_TRUE(WasAborted(kInterrupted));
}

}  // namespace
}  // namespace lamella::test
