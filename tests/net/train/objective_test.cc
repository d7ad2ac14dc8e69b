// An Objective gives the loss and the gradient at parameters that the caller chooses.

#include "net/train/objective.h"

#include "net/ensemble_group.h"
#include "net/train/feed_forward_objective.h"
#include "net/train/validation_logits.h"
#include "support/support.h"

namespace lamella::test {
namespace {

using Sizes = std::vector<std::size_t>;

// Rows of y = 3x - 1, with x evenly spaced in [-1, 1).
Examples LineExamples(std::size_t rows) {
  Examples examples{{.shape = {.numbers = 1}, .rows = rows, .numbers = Floats(rows)},
                    {OutputSpec::Point()}};
  for (std::size_t row = 0; row < rows; ++row) {
    examples.inputs.numbers[row] = 2 * static_cast<float>(row) / static_cast<float>(rows) - 1;
    examples.targets.push_back(3 * examples.inputs.numbers[row] - 1);
  }
  return examples;
}

net::Options FullBatch(const Sizes& hidden,
                       kernels::Precision precision = kernels::Precision::kF32) {
  return {.hidden = hidden,
          .activation = net::Activation::kTanh,
          .batch = kFullBatch,
          .precision = precision};
}

class Objective : public testing::Test {
 protected:
  const Control control{.threads = 2};
  ThreadPool pool{control};
};

// At w = 0.5 and b = 1, the rows x = -1 and x = 0 have the errors 4.5 and 2.
TEST_F(Objective, GivesTheLossAndGradientOfALineAtChosenParameters) {
  const Examples examples = LineExamples(2);
  const net::Options options = FullBatch({});
  const net::Network network(examples.inputs.shape, examples.outputs, options);
  const auto objective = std::make_unique<net::FeedForwardObjective>(
      network, options, net::MemberInit{examples, {0, 1}, 0, {}}, pool);
  const net::Affine& affine = network.layer(network.last()).affines[0];
  Floats at(network.BufferSize());
  at[affine.OffsetOf(0, 0)] = 0.5F;
  at[affine.biases] = 1;

  const Floats before{std::span<const float>(objective->parameters())};
  EXPECT_EQ(objective->Loss(at, objective->samples()), (4.5 * 4.5 + 2 * 2) / 4);
  EXPECT_EQ(objective->Loss(at, objective->samples().last(1)), 2);
  EXPECT_TRUE(std::ranges::equal(objective->parameters(), before));

  std::vector<float> gradient(at.size(), 7);
  EXPECT_EQ(objective->LossAndGradient(at, objective->samples(), gradient),
            (4.5 * 4.5 + 2 * 2) / 4);
  EXPECT_EQ(gradient[affine.OffsetOf(0, 0)], -4.5 / 2);
  EXPECT_EQ(gradient[affine.biases], (4.5 + 2) / 2);
  EXPECT_EQ(std::ranges::count(gradient, 0), gradient.size() - 2);
}

// Embedding tables and bf16 copies of the weights are both derived from the parameters, and the
// batch takes several chunks.
TEST_F(Objective, DoesNotDependOnThePointsThatItWasEvaluatedAtBefore) {
  const Examples examples = LineExamples(600);
  const net::Options options = FullBatch({64, 64}, kernels::Precision::kPortableBf16);
  const net::Network network(examples.inputs.shape, examples.outputs, options,
                             {examples.inputs.shape, 4, net::ChooseKnots(examples, pool)});
  const auto make = [&] {
    return std::make_unique<net::FeedForwardObjective>(
        network, options, net::MemberInit{examples, examples.inputs.AllRows(), 0, {}}, pool);
  };
  const auto used = make();
  ASSERT_LT(used->SamplesPerChunk(), examples.rows());
  Floats at{std::span<const float>(used->parameters())};
  std::vector<float> gradient(at.size());
  const double first_loss = used->LossAndGradient(at, used->samples(), gradient);
  for (std::size_t i = 0; i < at.size(); ++i) at[i] -= 0.02F * gradient[i];
  const double loss = used->LossAndGradient(at, used->samples(), gradient);
  EXPECT_LT(loss, first_loss);

  const auto fresh = make();
  std::vector<float> expected(at.size());
  EXPECT_EQ(fresh->LossAndGradient(at, fresh->samples(), expected), loss);
  EXPECT_EQ(gradient, expected);
  EXPECT_NEAR(fresh->Loss(at, fresh->samples()), loss, 0.01 * loss) << "it computes in f32";
}

// Three groups each predict a constant for the one row, whose target is -4.
TEST_F(Objective, ValidationLetsEachOfSeveralGroupsKeepItsOwnEpoch) {
  const Examples examples = LineExamples(1);
  const net::Options options = FullBatch({});
  const net::Network network(examples.inputs.shape, examples.outputs, options);
  std::vector<net::EnsembleGroup> groups;
  groups.reserve(3);
  for (int i = 0; i < 3; ++i) groups.push_back({options, network});
  const std::vector<net::MemberGroup> views = net::MemberGroupsOf(groups);
  const std::vector<std::vector<std::uint32_t>> folds = {{0}};
  net::ValidationLogits logits(views, examples, folds, true);
  const auto choose = [&](const std::vector<float>& predictions) {
    Floats parameters(network.BufferSize());
    for (std::size_t group = 0; group < 3; ++group) {
      parameters[network.layer(network.last()).affines[0].biases] = predictions[group];
      logits.Forward(group, 0, parameters, pool);
    }
    const net::ValidationLogits::Choice choice = logits.Choose();
    logits.Keep(choice);
    return std::pair(choice.groups.begin, choice.groups.end);
  };
  EXPECT_THAT(choose({0, 0, 0}), testing::Pair(0, 3));
  EXPECT_THAT(choose({9, -9, 9}), testing::Pair(1, 2));
  EXPECT_THAT(logits.Predictions().outputs, ElementsAre(testing::FloatEq(-3)));
}

}  // namespace
}  // namespace lamella::test
