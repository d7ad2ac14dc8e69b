// Checks backpropagation against finite differences of a reference net in double precision.

#include <fmt/core.h>

#include <cmath>

#include "base/random.h"
#include "net/graph/initialization.h"
#include "net/layers/embedding_trainer.h"
#include "net/reference_net.h"
#include "net/train/feed_forward_objective.h"
#include "support/reference.h"
#include "support/support.h"

namespace lamella::test {
namespace {

using Sizes = std::vector<std::size_t>;
using kernels::Precision;
using net::Loss;
using net::OutputActivation;

// A count of 0 classes stands for a regression target.
OutputSpecs SpecsOf(const Sizes& classes) {
  OutputSpecs specs;
  for (const std::size_t count : classes) {
    specs.push_back(count == 0 ? OutputSpec::Point() : OutputSpec::Classes(count));
  }
  return specs;
}

Examples RandomExamples(std::size_t rows, std::size_t inputs, const Sizes& classes) {
  Random random(3, Purpose::kSplit);
  Examples examples{{.shape = {.numbers = inputs}, .rows = rows, .numbers = Floats(rows * inputs)},
                    SpecsOf(classes)};
  std::vector<InputColumn> columns(inputs);
  for (std::size_t i = 0; i < inputs; ++i) columns[i] = {std::to_string(i), {i, i + 1}};
  examples.inputs.shape.columns = std::make_shared<std::vector<InputColumn>>(columns);
  for (float& x : examples.inputs.numbers) x = static_cast<float>(4 * random.Uniform() - 2);
  for (std::size_t row = 0; row < rows; ++row) {
    examples.weights.push_back(static_cast<float>(2 * random.Uniform()));
    for (const std::size_t count : classes) {
      examples.targets.push_back(count == 0 ? static_cast<float>(random.Uniform())
                                            : static_cast<float>(random.Below(count)));
    }
  }
  return examples;
}

struct Computed {
  double loss = 0;
  std::vector<double> gradient;
};

Computed Backpropagate(const net::Network& network, const Floats& parameters,
                       const Examples& examples, float dropout = 0,
                       Precision precision = Precision::kF32, float slope_weight = 0) {
  const Control control{.threads = 3};
  ThreadPool pool(control);
  const net::Options options{.slope_weight = slope_weight,
                             .batch = kFullBatch,
                             .precision = precision,
                             .dropout = dropout};
  const auto objective = std::make_unique<net::FeedForwardObjective>(
      network, options, net::MemberInit{examples, examples.inputs.AllRows(), 1, {}}, pool);
  std::vector<float> gradient(parameters.size());
  const auto rows = static_cast<double>(examples.rows());
  Computed computed{rows * objective->LossAndGradient(parameters, objective->samples(), gradient)};
  for (const float mean : gradient) computed.gradient.push_back(rows * mean);
  return computed;
}

// Checks every `step`-th float of the buffer. Padding has no effect, so its gradient must be zero.
void CheckGradient(const net::Options& options, const Examples& examples, std::size_t step = 1) {
  const net::Network network(examples.inputs.shape, examples.outputs, options);
  Floats parameters = net::InitialParameters(network, 5);
  const Computed computed = Backpropagate(network, parameters, examples, 0, Precision::kF32,
                                          static_cast<float>(options.slope_weight.value_or(0)));
  std::vector<double> exact(parameters.begin(), parameters.end());
  const double loss = ReferenceLoss(network, exact, examples, options);
  if (examples.target_gradients.empty()) {
    ASSERT_NEAR(computed.loss, loss, 1e-5 * loss);
  }

  const double epsilon = examples.target_gradients.empty()
                             ? 1e-6
                             : 1e-4;  // the derivative loss is itself a difference
  int nonzero = 0;
  for (std::size_t i = 0; i < exact.size(); i += step) {
    if (parameters[i] == 0) {
      ASSERT_EQ(computed.gradient[i], 0) << "padding at " << i;
      continue;
    }
    exact[i] += epsilon;
    const double above = ReferenceLoss(network, exact, examples, options);
    exact[i] -= 2 * epsilon;
    const double below = ReferenceLoss(network, exact, examples, options);
    exact[i] = parameters[i];
    const double numerical = (above - below) / (2 * epsilon);
    ASSERT_NEAR(computed.gradient[i], numerical, 1e-4 * std::abs(numerical) + 1e-6 * loss)
        << "at " << i;
    nonzero += std::abs(numerical) > 1e-5 * loss ? 1 : 0;
  }
  EXPECT_GT(nonzero, 3);
}

TEST(Gradient, OfEveryActivation) {
  for (const net::Activation activation : kActivations) {
    SCOPED_TRACE(static_cast<int>(activation));
    CheckGradient({.hidden = Sizes{19, 7, 5}, .activation = activation}, RandomExamples(7, 3, {4}));
  }
}

TEST(Gradient, OfEveryOutputAndLoss) {
  using enum OutputActivation;
  for (const std::size_t classes : {0, 2, 3, 19}) {
    for (const OutputActivation output : {kLinear, kSigmoid, kTanh, kSoftmax}) {
      for (const Loss loss : {Loss::kSquared, Loss::kCrossEntropy}) {
        SCOPED_TRACE(fmt::format("{} classes, output {}, loss {}", classes,
                                 static_cast<int>(output), static_cast<int>(loss)));
        const net::Options options{.hidden = Sizes{5},
                                   .activation = net::Activation::kTanh,
                                   .output_activation = output,
                                   .loss = loss};
        const bool needs_squared = output == kLinear || output == kTanh;
        if ((classes == 0 && output == kSoftmax) || (needs_squared && loss != Loss::kSquared)) {
          EXPECT_THROW(net::Network({.numbers = 3}, SpecsOf({classes}), options), UsageError);
        } else {
          CheckGradient(options, RandomExamples(6, 3, {classes}));
        }
      }
    }
  }
}

TEST(Gradient, OfSeveralTargetsOfMixedKinds) {
  CheckGradient({.hidden = Sizes{6}}, RandomExamples(5, 4, {0, 13, 0, 7, 2}));
}

TEST(Gradient, WithoutHiddenLayers) {
  CheckGradient({.hidden = Sizes{}}, RandomExamples(1, 18, {3}));
}

TEST(Gradient, AcrossBlocksChunksAndThreads) {
  CheckGradient({.hidden = Sizes{130, 70}, .activation = net::Activation::kSilu},
                RandomExamples(530, 67, {3}), 601);
}

net::Options TanhNet(const std::string& text) {
  return {.net = text, .activation = net::Activation::kTanh};
}

constexpr const char* kBranches = R"(
    left = columns(4, 0, 1)
    right = columns(2, 3, 4)
    a = dense(left, units=17, activation=sigmoid)
    b = dense(right, units=17, activation=silu)
    both = sum(a, b, a, activation=tanh)
    twin = dense(right, tie=a)
    all = join(both, twin)
    back = dense(both, tie=a, transposed=yes)
    output = dense(all, input, back, b))";

TEST(Gradient, ThroughBranchesSumsJoinsAndTies) {
  CheckGradient(TanhNet(kBranches), RandomExamples(6, 5, {3}));
}

TEST(Gradient, OfATiedAutoencoder) {
  for (const std::string activation : {"linear", "sigmoid"}) {
    net::Options options = TanhNet(
        "code = dense(input, units=67, activation=sigmoid) "
        "output = dense(code, tie=code, transposed=yes, activation=" +
        activation + ")");
    options.autoencode = true;
    CheckGradient(options, RandomExamples(3, 70, {2}), 23);
  }
}

TEST(Gradient, ThroughAnOutputThatIsASum) {
  CheckGradient(TanhNet("a = dense(input, units=3) b = dense(a, units=3) output = sum(a, b)"),
                RandomExamples(5, 2, {3}));
}

using GradientOnTarget = OnEachTarget;

TEST_P(GradientOnTarget, ThroughConvolutionsAndPools) {
  CheckGradient(TanhNet(R"(
      image = join(input, shape=7x5x2)
      a = window(image, size=3, units=16, padded=yes)
      b = max_pool(a, size=2)
      c = window(b, size=2x1, units=19, padded=yes, activation=silu)
      d = join(b, c)
      e = mean_pool(d, size=3x1)
      f = window(image, size=2x3, stride=2x1, units=2)
      g = max_pool(f, size=1x3)
      h = max_pool(image, size=4)
      output = dense(e, g, f, h))"),
                RandomExamples(2, 70, {3}), 13);
}

INSTANTIATE_TEST_SUITE_P(, GradientOnTarget, OnEachTarget::All(), OnEachTarget::NameOf);

TEST(Gradient, OfTiedConvolutionsAcrossGroupsAndChunks) {
  CheckGradient(TanhNet(R"(
      series = join(input, shape=6x2)
      a = window(series, size=3, units=2, padded=yes)
      b = window(a, size=3, tie=a)
      c = window(b, size=2, units=3)
      output = max_pool(c, size=3))"),
                RandomExamples(530, 12, {3}));
}

TEST(Gradient, OfTheDerivativeLossWithMissingValues) {
  using enum net::Activation;
  Examples examples = RandomExamples(4, 5, {0, 3, 0});
  examples.gradient_columns = {{0, 1}, {2, 1}, {0, 4}};
  examples.target_gradients = {1, -1, 0.5, NAN, 2, 0, NAN, NAN, NAN, -0.3F, 0.7F, NAN};
  for (const net::Activation activation : {kTanh, kSigmoid, kSilu, kLinear}) {
    CheckGradient({.hidden = Sizes{6, 4}, .activation = activation, .slope_weight = 3}, examples);
  }
  for (const OutputActivation output : {OutputActivation::kSigmoid, OutputActivation::kTanh}) {
    net::Options options = TanhNet(kBranches);
    options.output_activation = output;
    options.slope_weight = 0.5;
    CheckGradient(options, examples, 3);
  }
}

TEST(Gradient, SkipsAFrozenLayerButFlowsThroughIt) {
  const Examples examples = RandomExamples(5, 3, {0});
  const auto gradient = [&](const std::string& frozen) {
    const net::Network network(examples.inputs.shape, examples.outputs,
                               TanhNet("a = dense(input, units=4) b = dense(a, units=4, frozen=" +
                                       frozen + ") output = dense(b)"));
    Floats parameters = net::InitialParameters(network, 5);
    return std::pair(Backpropagate(network, parameters, examples).gradient, network.graph());
  };
  auto [expected, graph] = gradient("no");
  std::fill(&expected[graph.layers[2]->affines[0].weights],
            &expected[graph.layers[3]->affines[0].weights], 0);
  EXPECT_EQ(gradient("yes").first, expected);
}

TEST(Gradient, ThroughAnEmbedding) {
  Examples examples = RandomExamples(40, 2, {0});
  Inputs& inputs = examples.inputs;
  inputs.shape.category_counts = {3};
  inputs.numbers[5] = NAN;
  for (std::uint32_t row = 0; row < 40; ++row) {
    inputs.codes.push_back(row % 4 == 3 ? kNoCategory : row % 4);
  }
  const Control alone{.threads = 1};
  ThreadPool serial(alone);
  for (const std::size_t width : {4, 8, 16}) {
    const net::Network network(inputs.shape, examples.outputs,
                               {.hidden = Sizes{5}, .activation = net::Activation::kTanh},
                               {inputs.shape, width, net::ChooseKnots(examples, serial)});
    net::EmbeddingTrainer embedding(network.embedding(), network.BufferSize(), 1);
    Floats parameters = net::InitialParameters(network, 5, {}, embedding.BufferSize());
    Random random(0, Purpose::kWeights);
    for (float& value : std::span(parameters).subspan(network.BufferSize())) {
      value = static_cast<float>(random.Uniform() - 0.4);
    }
    const auto run = [&] { return Backpropagate(network, parameters, examples); };
    const Computed computed = run();
    int checked = 0;
    for (std::size_t i = network.BufferSize(); i < parameters.size(); ++i) {
      if (computed.gradient[i] == 0) continue;
      const float value = std::exchange(parameters[i], parameters[i] + 0.01F);
      const double above = run().loss;
      parameters[i] = value - 0.01F;
      const double below = run().loss;
      parameters[i] = value;
      ASSERT_NEAR(computed.gradient[i], (above - below) / 0.02,
                  2e-3 * (1 + std::abs(computed.gradient[i])))
          << "at " << i;
      ++checked;
    }
    EXPECT_GT(checked, 15 * width);
  }
}

void CheckBf16(const net::Options& options, const Examples& examples) {
  const net::Network network(examples.inputs.shape, examples.outputs, options);
  Floats parameters = net::InitialParameters(network, 5);
  const std::vector<double> exact = Backpropagate(network, parameters, examples).gradient;
  for (const Precision precision : {Precision::kBf16, Precision::kPortableBf16}) {
    const std::vector<double> rough =
        Backpropagate(network, parameters, examples, 0, precision).gradient;
    for (const std::size_t layer : network.WeightedLayers()) {
      const net::Affine& affine = network.layer(layer).affines[0];
      double size = 0;
      double error = 0;
      for (std::size_t i = affine.weights; i < affine.biases; ++i) {
        size += exact[i] * exact[i];
        error += (rough[i] - exact[i]) * (rough[i] - exact[i]);
      }
      EXPECT_LT(std::sqrt(error / size), 0.01);
      EXPECT_GT(std::sqrt(error / size), 1e-5);
    }
  }
}

TEST(Gradient, InBf16IsNearThatInFloats) {
  CheckBf16({.hidden = Sizes{130, 70, 33}, .activation = net::Activation::kSilu},
            RandomExamples(530, 67, {3}));
  CheckBf16({.net = "a = dense(input, units=180) b = join(a, shape=6x6x5) "
                    "c = window(b, size=3, units=35, padded=yes) output = dense(c, a)",
             .activation = net::Activation::kSilu},
            RandomExamples(40, 33, {3}));
}

// The first chunk of every run draws the same mask, so the loss is a smooth function to difference.
TEST(Gradient, ThroughDropout) {
  const Examples examples = RandomExamples(4, 3, {0});
  const net::Network network({.numbers = 3}, examples.outputs,
                             {.hidden = Sizes{8, 8}, .activation = net::Activation::kTanh});
  Floats parameters = net::InitialParameters(network, 5);
  const Computed computed = Backpropagate(network, parameters, examples, 0.4F);
  EXPECT_GT(std::abs(computed.loss - Backpropagate(network, parameters, examples).loss), 0.01);
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const float weight = parameters[i];
    if (weight == 0) continue;
    parameters[i] = weight + 0.004F;
    const double above = Backpropagate(network, parameters, examples, 0.4F).loss;
    parameters[i] = weight - 0.004F;
    const double below = Backpropagate(network, parameters, examples, 0.4F).loss;
    parameters[i] = weight;
    ASSERT_NEAR(computed.gradient[i], (above - below) / 0.008, 2e-3) << "at " << i;
  }
}

}  // namespace
}  // namespace lamella::test
