#include "learner/regression_loss.h"

#include <fmt/core.h>

#include <cmath>

#include "support/support.h"

namespace lamella::test {
namespace {

using enum RegressionLoss::Kind;

const std::vector<RegressionLoss> kLosses = {{.kind = kSquared},
                                             {.kind = kAbsolute},
                                             {.kind = kHuber, .delta = 0.7},
                                             {.kind = kPoisson, .power = 1},
                                             {.kind = kTweedie, .power = 1.1},
                                             {.kind = kTweedie, .power = 1.5},
                                             {.kind = kTweedie, .power = 1.9},
                                             {.kind = kGamma, .power = 2}};

TEST(RegressionLoss, HasTheDerivativesOfItsValue) {
  constexpr double kStep = 1e-5;
  for (const RegressionLoss& loss : kLosses) {
    for (const double target : {0.0, 0.03, 1.0, 40.0}) {
      if (target == 0 && loss.kind == kGamma) continue;
      for (const double score : {-3.0, -0.4, 0.2, 1.3, 4.0}) {
        SCOPED_TRACE(fmt::format("loss {} at {}, {}", &loss - kLosses.data(), target, score));
        const LossDerivatives at = loss.At(target, score);
        const LossDerivatives below = loss.At(target, score - kStep);
        const LossDerivatives above = loss.At(target, score + kStep);
        const double tolerance = 1e-7 * (1 + at.value);
        EXPECT_GT(at.value, 0);
        EXPECT_NEAR(at.derivative, (above.value - below.value) / (2 * kStep), tolerance);
        EXPECT_NEAR(at.curvature, (above.derivative - below.derivative) / (2 * kStep), tolerance);
      }
    }
  }
}

TEST(RegressionLoss, IsZeroAndFlatAtTheTarget) {
  for (const RegressionLoss& loss : kLosses) {
    const LossDerivatives at = loss.At(2.5, loss.power ? std::log(2.5) : 2.5);
    EXPECT_NEAR(at.value, 0, 1e-12);
    EXPECT_NEAR(at.derivative, 0, 1e-12);
  }
}

TEST(RegressionLoss, TweedieTendsToPoissonAndToGamma) {
  EXPECT_NEAR(HalfDeviance(1 + 1e-6, 3, 0.5).value, HalfDeviance(1, 3, 0.5).value, 1e-5);
  EXPECT_NEAR(HalfDeviance(2 - 1e-6, 3, 0.5).value, HalfDeviance(2, 3, 0.5).value, 1e-5);
}

}  // namespace
}  // namespace lamella::test
