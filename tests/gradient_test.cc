// Backpropagation against finite differences of a plain double network.

#include <fmt/core.h>

#include <cmath>
#include <numeric>

#include "base/random.h"
#include "net/backprop.h"
#include "reference.h"
#include "support.h"

namespace lamella::test {
namespace {

using Sizes = std::vector<std::size_t>;
using kernels::Precision;
using net::Loss;
using net::OutputActivation;

double HeadLoss(const net::Head& head, std::span<const double> sums, double target) {
  double normaliser = 0;
  for (const double sum : sums) normaliser += std::exp(sum);
  double loss = 0;
  for (std::size_t k = 0; k < sums.size(); ++k) {
    double output = sums[k];
    if (head.activation == OutputActivation::kSigmoid) output = 1 / (1 + std::exp(-sums[k]));
    if (head.activation == OutputActivation::kTanh) output = std::tanh(sums[k]);
    if (head.activation == OutputActivation::kSoftmax) output = std::exp(sums[k]) / normaliser;
    double wanted = target;
    if (head.classes > 0) {
      const bool on = target == (sums.size() == 1 ? 1 : static_cast<double>(k));
      wanted = on ? 1 : head.activation == OutputActivation::kTanh ? -1 : 0;
    }
    if (head.loss == Loss::kSquared) {
      loss += (wanted - output) * (wanted - output) / 2;
    } else {
      loss -= wanted * std::log(output);
      if (head.activation == OutputActivation::kSigmoid) {
        loss -= (1 - wanted) * std::log(1 - output);
      }
    }
  }
  return loss;
}

double ReferenceLoss(const net::Network& network, const std::vector<double>& parameters,
                     const Examples& examples) {
  double total = 0;
  for (std::size_t row = 0; row < examples.rows(); ++row) {
    const float* numbers = &examples.inputs.numbers[row * examples.inputs.shape.numbers];
    std::vector<double> values(numbers, numbers + examples.inputs.shape.numbers);
    for (const net::Layer& layer : network.layers()) {
      std::vector<double> next(layer.units);
      for (std::size_t unit = 0; unit < layer.units; ++unit) {
        double sum = parameters[layer.biases + unit];
        for (std::size_t input = 0; input < layer.inputs; ++input) {
          sum += values[input] * layer.WeightsIn(parameters.data())(input, unit);
        }
        next[unit] = Unit(layer.activation, sum);
      }
      values = next;
    }
    std::span<const double> sums = values;
    const float* target = examples.TargetsOf(row);
    for (const net::Head& head : network.outputs().heads()) {
      total += examples.Weight(row) * HeadLoss(head, sums.first(head.Units()), *target++);
      sums = sums.subspan(head.Units());
    }
  }
  return total;
}

Examples RandomExamples(std::size_t rows, std::size_t inputs, const TargetShape& classes) {
  Random random(3, Purpose::kSplit);
  Examples examples{{.shape = {.numbers = inputs}, .rows = rows, .numbers = Floats(rows * inputs)},
                    classes};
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

Computed Backpropagate(const net::Network& network, Floats& parameters, const Examples& examples,
                       float dropout = 0, Precision precision = Precision::kF32,
                       net::Curves* curves = nullptr) {
  const Control control{.threads = 3};
  Team team(control);
  net::Backprop backprop(network, parameters, examples, team,
                         {examples.rows(), dropout, 1, precision}, curves);
  Computed computed{0, std::vector<double>(parameters.size())};
  const net::GradientSink sink{[&](const net::GradientPiece& piece) {
    for (std::size_t i = 0; i < piece.values.size(); ++i) {
      computed.gradient[piece.offset + i] += piece.values[i];
    }
  }};
  std::vector<std::uint32_t> all(examples.rows());
  std::iota(all.begin(), all.end(), 0);
  for (std::span<const std::uint32_t> rest = all; !rest.empty();) {
    const auto chunk = rest.first(std::min(rest.size(), backprop.chunk_rows()));
    rest = rest.subspan(chunk.size());
    computed.loss += backprop.Add(chunk, 1, rest.empty() ? &sink : nullptr);
  }
  return computed;
}

// Checks every `step`-th float of the buffer. Padding has no effect, so its gradient must be zero.
void CheckGradient(const net::Options& options, const Examples& examples, std::size_t step = 1) {
  const net::Network network(examples.inputs.shape, examples.classes, options);
  Floats parameters = network.RandomParameters(5);
  const Computed computed = Backpropagate(network, parameters, examples);
  std::vector<double> exact(parameters.begin(), parameters.end());
  const double loss = ReferenceLoss(network, exact, examples);
  ASSERT_NEAR(computed.loss, loss, 1e-5 * loss);

  constexpr double kNudge = 1e-6;
  int nonzero = 0;
  for (std::size_t i = 0; i < exact.size(); i += step) {
    if (parameters[i] == 0) {
      ASSERT_EQ(computed.gradient[i], 0) << "padding at " << i;
      continue;
    }
    exact[i] += kNudge;
    const double above = ReferenceLoss(network, exact, examples);
    exact[i] -= 2 * kNudge;
    const double below = ReferenceLoss(network, exact, examples);
    exact[i] = parameters[i];
    const double slope = (above - below) / (2 * kNudge);
    ASSERT_NEAR(computed.gradient[i], slope, 1e-4 * std::abs(slope) + 1e-6 * loss) << "at " << i;
    nonzero += std::abs(slope) > 1e-5 * loss ? 1 : 0;
  }
  EXPECT_GT(nonzero, 3);
}

TEST(Gradient, OfEveryHiddenUnit) {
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
          EXPECT_THROW(net::Network({.numbers = 3}, {classes}, options), UsageError);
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

TEST(Gradient, ThroughAnEmbedding) {
  Examples examples = RandomExamples(40, 2, {0});
  Inputs& inputs = examples.inputs;
  inputs.shape.levels = {3};
  inputs.numbers[5] = NAN;
  for (std::uint32_t row = 0; row < 40; ++row) {
    inputs.codes.push_back(row % 4 == 3 ? kNoLevel : row % 4);
  }
  const Control alone{.threads = 1};
  Team serial(alone);
  for (const std::size_t width : {4, 8, 16}) {
    const net::Network network(inputs.shape, {0},
                               {.hidden = Sizes{5}, .activation = net::Activation::kTanh},
                               {inputs.shape, width, net::ChooseKnots(examples, serial)});
    net::Curves curves(network.embedding(), network.BufferSize(), 1);
    Floats parameters = network.RandomParameters(5, curves.BufferSize());
    Random random(0, Purpose::kWeights);
    for (float& value : std::span(parameters).subspan(network.BufferSize())) {
      value = static_cast<float>(random.Uniform() - 0.4);
    }
    const auto run = [&] {
      curves.DrawTables(parameters);
      return Backpropagate(network, parameters, examples, 0, Precision::kF32, &curves);
    };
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

TEST(Gradient, InBf16IsNearThatInFloats) {
  const Examples examples = RandomExamples(530, 67, {3});
  const net::Network network(examples.inputs.shape, {3},
                             {.hidden = Sizes{130, 70, 33}, .activation = net::Activation::kSilu});
  Floats parameters = network.RandomParameters(5);
  const std::vector<double> exact = Backpropagate(network, parameters, examples).gradient;
  for (const Precision precision : {Precision::kBf16, Precision::kPortableBf16}) {
    const std::vector<double> rough =
        Backpropagate(network, parameters, examples, 0, precision).gradient;
    for (const net::Layer& layer : network.layers()) {
      double size = 0;
      double error = 0;
      for (std::size_t i = layer.weights; i < layer.biases; ++i) {
        size += exact[i] * exact[i];
        error += (rough[i] - exact[i]) * (rough[i] - exact[i]);
      }
      EXPECT_LT(std::sqrt(error / size), 0.01);
      EXPECT_GT(std::sqrt(error / size), 1e-5);
    }
  }
}

// The first chunk of every run draws the same mask, so the loss is a smooth function to difference.
TEST(Gradient, ThroughDropout) {
  const Examples examples = RandomExamples(4, 3, {0});
  const net::Network network({.numbers = 3}, {0},
                             {.hidden = Sizes{8, 8}, .activation = net::Activation::kTanh});
  Floats parameters = network.RandomParameters(5);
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
