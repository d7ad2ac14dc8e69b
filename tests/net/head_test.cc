// Checks each regression head's gradient against finite differences of its loss, and that loss
// against a formula written from the head's predictions.

#include <cmath>
#include <functional>

#include "base/random.h"
#include "net/heads/outputs.h"
#include "support/support.h"

namespace lamella::test {
namespace {

using enum DistributionFamily;
using net::Loss;
using Predicted = std::span<const float>;

struct Case {
  std::string name;
  net::Options options;
  RegressionSpec spec;
  // The loss of a prediction for the target y, up to a term that depends on y alone.
  std::function<double(Predicted, double y)> loss;
  // The factor that weights a row's gradient, and is held constant.
  std::function<double(Predicted)> weight = [](Predicted) { return 1; };
};

double NormalDensityAt(double y, double mean, double deviation) {
  return std::exp(-std::pow((y - mean) / deviation, 2) / 2) / deviation;
}

std::vector<Case> Cases() {
  const auto poisson = [](Predicted p, double y) { return p[0] - y * std::log(p[0]); };
  return {
      {"absolute",
       {.loss = Loss::kAbsolute},
       {},
       [](Predicted p, double y) { return std::abs(y - p[0]); }},
      {"huber",
       {.loss = Loss::kHuber, .loss_options = {.huber_delta = 1.5}},
       {},
       [](Predicted p, double y) {
         const double error = std::abs(y - p[0]);
         return error < 1.5 ? error * error / 2 : 1.5 * (error - 0.75);
       }},
      {"poisson", {.loss = Loss::kPoisson}, {.power = 1}, poisson},
      {"gamma",
       {.loss = Loss::kGamma},
       {.power = 2},
       [](Predicted p, double y) { return y / p[0] + std::log(p[0]); }},
      {"tweedie",
       {.loss = Loss::kTweedie},
       {.power = 1.25},
       [](Predicted p, double y) {
         return y * std::pow(p[0], -0.25) / 0.25 + std::pow(p[0], 0.75) / 0.75;
       }},
      {"poisson_distribution", {}, {.family = kPoisson, .power = 1}, poisson},
      {"negative_binomial",
       {},
       {.family = kNegativeBinomial, .power = 1},
       [](Predicted p, double y) {
         const double r = 1.0 / p[1];
         return std::lgamma(r) - std::lgamma(y + r) - r * std::log(r / (r + p[0])) -
                y * std::log(p[0] / (r + p[0]));
       }},
      {"normal",
       {},
       {.family = kNormal},
       [](Predicted p, double y) { return -std::log(NormalDensityAt(y, p[0], p[1])); },
       [](Predicted p) { return p[1]; }},
      {"mixture",
       {},
       {.family = kMixture, .components = 2},
       [](Predicted p, double y) {
         return -std::log(p[1] * NormalDensityAt(y, p[2], p[3]) +
                          p[4] * NormalDensityAt(y, p[5], p[6]));
       },
       [](Predicted p) { return p[1] * p[3] + p[4] * p[6]; }},
      {"quantiles",
       {},
       {.family = kQuantiles},
       [](Predicted p, double y) {
         double sum = 0;
         for (std::size_t j = 1; const double level : kQuantileLevels) {
           const double error = y - p[j++];
           sum += std::max(level * error, (level - 1) * error);
         }
         return sum / kQuantileLevels.size();
       }},
  };
}

// One head, fitted to the targets 1 to 4, which have different exposures under a log link.
class OneHead {
 public:
  OneHead(const net::Options& options, const RegressionSpec& spec)
      : examples_{{.rows = 4}, {OutputSpec::Regression(spec)}, {1, 2, 3, 4}, {1}, {1}},
        outputs_(examples_.inputs.shape, examples_.outputs, options, {}) {
    if (spec.power) examples_.inputs.exposures = {0.5, 1, 2, 1.5};
    outputs_.FitToTargets(examples_, 0);
  }

  [[nodiscard]] std::vector<float> RandomLogits(Random& random) const {
    std::vector<float> logits(outputs_.Units());
    for (float& logit : logits) logit = static_cast<float>(3 * random.Uniform() - 1);
    return logits;
  }

  // Returns the loss for the row whose target is row + 1, and replaces the logits by its gradient.
  double LossAndGradient(std::vector<float>& logits, std::uint32_t row) const {
    kernels::Panels matrix = AsMatrix(logits);
    float loss = 0;
    outputs_.LossAndGradient(matrix.view(), examples_, {&row, 1}, 1, {&loss, 1});
    for (std::size_t k = 0; k < logits.size(); ++k) logits[k] = matrix.view()(0, k);
    return loss;
  }

  [[nodiscard]] std::vector<float> Predict(const std::vector<float>& logits,
                                           std::size_t row) const {
    std::vector<float> predicted(outputs_.Width());
    outputs_.Predict(AsMatrix(logits).view(), predicted.data());
    predicted[0] *= static_cast<float>(std::exp(examples_.inputs.LogExposure(row)));
    return predicted;
  }

 private:
  static kernels::Panels AsMatrix(const std::vector<float>& logits) {
    kernels::Panels matrix(1, logits.size());
    for (std::size_t k = 0; k < logits.size(); ++k) matrix.view()(0, k) = logits[k];
    return matrix;
  }

  Examples examples_;
  net::Outputs outputs_;
};

class EveryRegressionHead : public testing::TestWithParam<Case> {};

TEST_P(EveryRegressionHead, HasTheGradientOfItsLoss) {
  constexpr float kStep = 1.0F / 256;
  const Case& given = GetParam();
  const OneHead head(given.options, given.spec);
  Random random(1, Purpose::kSplit);
  double largest = 0;
  for (std::uint32_t trial = 0; trial < 12; ++trial) {
    const std::uint32_t row = trial % 4;
    const std::vector<float> logits = head.RandomLogits(random);
    std::vector<float> gradient = logits;
    const double loss = head.LossAndGradient(gradient, row);
    EXPECT_GE(loss, 0);
    const double weight = given.weight(head.Predict(logits, row));
    for (std::size_t k = 0; k < logits.size(); ++k) {
      double by_formula = 0;
      double by_head = 0;
      for (const float step : {kStep, -kStep}) {
        std::vector<float> moved = logits;
        moved[k] += step;
        by_formula += given.loss(head.Predict(moved, row), row + 1) / (2 * step);
        by_head += head.LossAndGradient(moved, row) / (2 * step);
      }
      const double tolerance = 3e-4 * (1 + std::abs(by_formula) + loss);
      EXPECT_NEAR(gradient[k] / weight, by_formula, tolerance) << "unit " << k;
      EXPECT_NEAR(by_head, by_formula, tolerance) << "unit " << k;
      largest = std::max(largest, std::abs(by_formula));
    }
  }
  EXPECT_GT(largest, 0.2);
}

INSTANTIATE_TEST_SUITE_P(Listed, EveryRegressionHead, testing::ValuesIn(Cases()),
                         [](const auto& each) { return each.param.name; });

TEST(LocationScaleHead, FitsTheScaleWithoutMovingThePrediction) {
  const OneHead point({}, {});
  const OneHead scaled({}, {.family = kLocationScale});
  std::vector<float> alone = {0.5F};
  std::vector<float> both = {0.5F, 0.25F};
  const auto auxiliary_loss = [&](float logit) {
    const double scale = scaled.Predict({0.5F, logit}, 2)[1];
    return 0.1 * (scale - 2.5 * std::log(scale));
  };
  EXPECT_EQ(scaled.LossAndGradient(both, 2), point.LossAndGradient(alone, 2));
  EXPECT_EQ(both[0], alone[0]);
  EXPECT_NEAR(both[1], (auxiliary_loss(0.26F) - auxiliary_loss(0.24F)) / 0.02, 1e-4);
}

}  // namespace
}  // namespace lamella::test
