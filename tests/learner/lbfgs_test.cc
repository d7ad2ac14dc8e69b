#include "learner/lbfgs.h"

#include <cmath>

#include "support/support.h"

namespace lamella::test {
namespace {

double Rosenbrock(std::span<const double> x, std::span<double> gradient) {
  const double bend = x[1] - x[0] * x[0];
  gradient[0] = -400 * x[0] * bend - 2 * (1 - x[0]);
  gradient[1] = 200 * bend;
  return 100 * bend * bend + (1 - x[0]) * (1 - x[0]);
}

TEST(Lbfgs, FollowsRosenbrocksValleyInFewSteps) {
  std::vector x = {-1.2, 1.0};
  std::size_t steps = 0;
  EXPECT_EQ(MinimiseByLbfgs(Rosenbrock, {1e-14, 1, 100}, x, steps), StopReason::kConverged);
  EXPECT_THAT(x, ElementsAre(DoubleNear(1, 1e-6), DoubleNear(1, 1e-6)));
  EXPECT_LT(steps, 60);
}

TEST(Lbfgs, KeepsToItsLimitsOnASlopeWithoutEnd) {
  const auto slope = [](std::span<const double> x, std::span<double> gradient) {
    gradient[0] = 1;
    return x[0];
  };
  std::vector x = {0.0};
  std::size_t steps = 0;
  EXPECT_EQ(MinimiseByLbfgs(slope, {1e-9, 2, 5}, x, steps), StopReason::kStepLimit);
  EXPECT_EQ(x[0], -10);
}

TEST(Lbfgs, BacksAwayFromNaN) {
  const auto barrier = [](std::span<const double> x, std::span<double> gradient) {
    gradient[0] = 10 - 1 / x[0];
    return 10 * x[0] - std::log(x[0]);
  };
  std::vector x = {1.0};
  std::size_t steps = 0;
  EXPECT_EQ(MinimiseByLbfgs(barrier, {1e-12, 100, 100}, x, steps), StopReason::kConverged);
  EXPECT_NEAR(x[0], 0.1, 1e-6);
}

}  // namespace
}  // namespace lamella::test
