#include "learner/metrics.h"

#include <cmath>

#include "learner/decisions.h"
#include "support/support.h"

namespace lamella::test {
namespace {

using Doubles = std::vector<double>;

// By falling probability, the classes are 1, 0, 1, 0, 0.
TEST(RarerClass, HasItsScoresAndItsBestThreshold) {
  const std::vector<float> p = {0.25, 0.75, 0.375, 0.625, 0.625, 0.375, 0.75, 0.25, 1, 0};
  const std::vector<double> classes = {1, 0, 1, 0, 0};
  const std::vector<double> weights(5, 1);
  const RarerClass rarer = *ScoreClasses({p.data(), 2, 2}, {classes, weights}).rarer;
  EXPECT_EQ(rarer.index, 1);
  EXPECT_THAT((std::array{rarer.precision, rarer.recall, rarer.f1}), testing::Each(0.5));
  EXPECT_DOUBLE_EQ(*rarer.average_precision, (1 + 2.0 / 3) / 2);
  EXPECT_EQ(BestThreshold({p.data(), 2, 2}, {classes, weights}, Aim::kF1).probability, 0.3125);
  EXPECT_EQ(BestThreshold({p.data(), 2, 2}, {classes, weights}, Aim::kAccuracy).probability,
            0.6875);
  const std::vector<double> hidden = {0, 0, 1, 0, 0};
  EXPECT_EQ(BestThreshold({p.data(), 2, 2}, {hidden, weights}, Aim::kAccuracy).probability, 0.875)
      << "never to choose it is best";
}

TEST(Metrics, OfTwoClassesByHand) {
  const std::vector<float> p = {0.75F, 0.25F,  0.25F,  0.75F,  0.25F,
                                0.75F, 0.125F, 0.875F, 0.625F, 0.375F};
  const ClassScores scores =
      ScoreClasses({p.data(), 2, 2}, {Doubles{0, 0, 1, 1, 1}, Doubles(5, 1)});
  EXPECT_DOUBLE_EQ(scores.accuracy, 0.6);
  EXPECT_DOUBLE_EQ(scores.balanced_accuracy, (1.0 / 2 + 2.0 / 3) / 2);
  EXPECT_DOUBLE_EQ(*scores.log_loss, -std::log(0.75 * 0.25 * 0.75 * 0.875 * 0.375) / 5);
  EXPECT_DOUBLE_EQ(*scores.auc, 4.5 / 6);  // of six pairs, four are in order and one is tied
  EXPECT_THAT(scores.confusion, ElementsAre(ElementsAre(1, 1), ElementsAre(1, 2)));
}

// The positives have the probabilities 0.75, 0.5 and 0.25, and a negative ties with the second.
TEST(Metrics, AveragePrecisionCountsTiedRowsTogether) {
  const std::vector<float> p = {0.25F, 0.75F, 0.5F, 0.5F, 0.5F, 0.5F, 0.75F, 0.25F, 1, 0};
  const ClassScores scores =
      ScoreClasses({p.data(), 2, 2}, {Doubles{1, 1, 0, 1, 0}, Doubles{1, 2, 3, 1, 9}});
  EXPECT_DOUBLE_EQ(*scores.rarer->average_precision, (1 + 2 * 3.0 / 6 + 4.0 / 7) / 4);
}

TEST(Metrics, CountAWeightAsCopies) {
  const std::vector<float> p = {0.5F, 0.3F, 0.2F, 0.1F, 0.2F, 0.7F,
                                0.6F, 0.1F, 0.3F, 0.6F, 0.1F, 0.3F};
  const ClassScores weighted = ScoreClasses({p.data(), 3, 3}, {Doubles{0, 2, 1}, Doubles{1, 1, 2}});
  const ClassScores copied = ScoreClasses({p.data(), 3, 3}, {Doubles{0, 2, 1, 1}, Doubles(4, 1)});
  EXPECT_DOUBLE_EQ(weighted.accuracy, 0.5);
  EXPECT_DOUBLE_EQ(*weighted.log_loss, *copied.log_loss);
  EXPECT_DOUBLE_EQ(*weighted.auc, *copied.auc);
  EXPECT_EQ(weighted.confusion, copied.confusion);
}

TEST(Metrics, CountAnUnknownClassAsAnError) {
  const std::vector<float> p = {1, 0};
  const ClassScores scores = ScoreClasses({p.data(), 2, 0}, {Doubles{0, -1}, Doubles(2, 1)});
  EXPECT_EQ(scores.accuracy, 0.5);
  EXPECT_DOUBLE_EQ(*scores.log_loss, -std::log(1e-15) / 2);
  EXPECT_EQ(ScoreClasses({p.data(), 2, 0}, {Doubles{0}, Doubles{1}}).auc, std::nullopt);
}

// The second class never occurs, so the first is ranked against the unknown one.
TEST(Metrics, HaveAnAucForOneOfTwoClassesAndAnUnknownClass) {
  const std::vector<float> p = {0.75, 0.25, 0.25, 0.75, 0.5, 0.5, 0.125, 0.875};
  EXPECT_EQ(ScoreClasses({p.data(), 2, 2}, {Doubles{0, 0, -1, -1}, Doubles(4, 1)}).auc, 0.75);
}

TEST(Metrics, OfRegressionByHand) {
  // The mean is 4, the squares about it sum to 24, and the squared errors to 9.
  const RegressionScores scores =
      ScoreRegression(Doubles{1, 4, 8}, {Doubles{0, 6, 4}, Doubles{1, 2, 1e-300}});
  EXPECT_NEAR(scores.rmse, std::sqrt(3), 1e-12);
  EXPECT_NEAR(scores.mae, 5.0 / 3, 1e-12);
  EXPECT_NEAR(*scores.r2, 1 - 9.0 / 24, 1e-12);
  const RegressionScores flat = ScoreRegression(Doubles{1}, {Doubles{3, 3}, Doubles(2, 1)});
  EXPECT_DOUBLE_EQ(flat.rmse, 2);
  EXPECT_EQ(flat.r2, std::nullopt);
}

}  // namespace
}  // namespace lamella::test
