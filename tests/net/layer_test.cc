// The Layer interface and its registry, including a kind of layer that the library does not have.

#include "net/layers/layer.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "net/graph/backprop.h"
#include "net/graph/initialization.h"
#include "net/graph/tensors.h"
#include "net/layers/registry.h"
#include "support/support.h"

namespace lamella::test {
namespace {

using kernels::View;

TEST(LayerTypes, EachHasItsOwnKeywordAndOnlyKeysThatTheParserBinds) {
  LayerPlan plan;
  const std::vector<Option> keys = net::BindKeys(plan);
  for (const net::LayerType& type : net::LayerTypes()) {
    EXPECT_EQ(&net::TypeOf(type.kind), &type);
    EXPECT_EQ(std::ranges::count(net::LayerTypes(), type.keyword, &net::LayerType::keyword), 1);
    for (const std::string_view key : type.keys) {
      EXPECT_EQ(std::ranges::count(keys, key, &Option::name), 1) << key;
    }
  }
  EXPECT_THROW(Name(static_cast<LayerKind>(net::LayerTypes().size())), UsageError);
}

TEST(LayerTypes, EveryKindAndKeyIsWrittenAsItWasRead) {
  const std::string text =
      "a = columns(x, \"y z\", shape=4x4x2)\n"
      "b = window(a, units=2, activation=tanh, size=3x2, stride=2, padded=yes, frozen=yes)\n"
      "c = max_pool(b, size=2)\n"
      "d = mean_pool(b, size=2)\n"
      "e = sum(c, d, activation=relu)\n"
      "f = dense(e, weights=[[1, 0.5]], biases=[2], mask=[[1, 0]])\n"
      "g = dense(f, tie=f, transposed=yes)\n"
      "output = join(g, shape=2x1)\n";
  EXPECT_EQ(Blueprint::Parse(text).Text(), text);
}

// Computes (x W + b) * g element by element. It has two Affines, of which g has no matrix.
class ScaledLayer : public net::Layer {
 public:
  ScaledLayer(const net::Layer& dense, std::size_t gain_offset) : Layer(dense) {
    affines.push_back({.name = "gain", .units = cols(), .biases = gain_offset});
    dropout = false;
  }

  void Forward(const net::Batch& batch, const net::Epilogue& epilogue, View out) const override {
    for (std::size_t r = 0; r < out.rows; ++r) {
      for (std::size_t k = 0; k < cols(); ++k) out(r, k) = Linear(batch, r, k) * Gain(batch, k);
    }
    epilogue.Apply(out);
  }

  void AddInputGradient(const net::Batch& batch, std::size_t, View gradient) const override {
    for (std::size_t r = 0; r < gradient.rows; ++r) {
      for (std::size_t k = 0; k < cols(); ++k) {
        for (std::size_t i = 0; i < field.size(); ++i) {
          gradient(r, i) += batch.Deltas(index)(r, k) * Gain(batch, k) * Weight(batch, i, k);
        }
      }
    }
  }

  void ParameterGradient(const net::Batch& batch,
                         std::span<net::AffineGradient> gradients) const override {
    for (std::size_t a = 0; a < 2; ++a) gradients[a] = net::AffineGradient(affines[a]);
    for (std::size_t r = 0; r < batch.examples.size(); ++r) {
      for (std::size_t k = 0; k < cols(); ++k) {
        const float delta = batch.Deltas(index)(r, k);
        gradients[1].biases[k] += delta * Linear(batch, r, k);
        gradients[0].biases[k] += delta * Gain(batch, k);
        for (std::size_t i = 0; i < field.size(); ++i) {
          gradients[0].weights.view()(i, k) += delta * Gain(batch, k) * Input(batch, r, i);
        }
      }
    }
  }

  ops::Value Lower(const net::Lowering&, ops::Value&) const override { return {}; }

 private:
  [[nodiscard]] float Input(const net::Batch& batch, std::size_t r, std::size_t i) const {
    return batch.Values(sources[0])(r, i);
  }
  [[nodiscard]] float Weight(const net::Batch& batch, std::size_t i, std::size_t k) const {
    return batch.parameters[affines[0].OffsetOf(i, k)];
  }
  [[nodiscard]] float Gain(const net::Batch& batch, std::size_t k) const {
    return batch.parameters[affines[1].biases + k];
  }
  [[nodiscard]] float Linear(const net::Batch& batch, std::size_t r, std::size_t k) const {
    float sum = batch.parameters[affines[0].biases + k];
    for (std::size_t i = 0; i < field.size(); ++i) sum += Input(batch, r, i) * Weight(batch, i, k);
    return sum;
  }
};

// A net of 1-3-4-1 units, whose second hidden layer is a ScaledLayer.
class NewKindOfLayer : public ::testing::Test {
 protected:
  NewKindOfLayer() {
    // No blueprint can name the layer, so it is put in the place of a dense one.
    auto& graph = const_cast<net::Graph&>(network.graph());
    graph.layers[2] =
        std::make_shared<ScaledLayer>(*graph.layers[2], graph.Reserve(kernels::kPanel));
    parameters = net::InitialParameters(network, 1);
  }

  // Returns the loss, and leaves its gradient in `gradient`.
  double Backpropagate(float slope_weight = 0) {
    const Control control{.threads = 1};
    ThreadPool pool(control);
    gradient.assign(parameters.size(), 0);
    const net::GradientSink sink{[&](const net::GradientPiece& piece) {
      std::ranges::copy(piece.values, &gradient[piece.offset]);
    }};
    return net::Backprop(network, parameters, examples, pool,
                         {.batch = examples.rows(), .slope_weight = slope_weight})
        .Add(examples.inputs.AllRows(), 1, &sink);
  }

  static Examples Line() {
    std::vector<float> x(40);  // more than one group of rows
    for (std::size_t i = 0; i < x.size(); ++i) x[i] = static_cast<float>(i) / 20 - 1;
    return {{.shape = {.numbers = 1}, .rows = x.size(), .numbers = Floats(x)},
            {OutputSpec::Point()},
            x};
  }

  Examples examples = Line();
  net::Network network{
      examples.inputs.shape,
      examples.outputs,
      {.hidden = std::vector<std::size_t>{3, 4}, .activation = net::Activation::kTanh}};
  Floats parameters;
  std::vector<float> gradient;
};

TEST_F(NewKindOfLayer, HasTheGradientOfFiniteDifferences) {
  Backpropagate();
  const std::vector<float> computed = gradient;
  std::size_t checked = 0;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const float value = parameters[i];
    if (value == 0) continue;
    parameters[i] = value + 0.01F;
    const double above = Backpropagate();
    parameters[i] = value - 0.01F;
    const double below = Backpropagate();
    parameters[i] = value;
    EXPECT_NEAR(computed[i], (above - below) / 0.02, 2e-3) << "at " << i;
    ++checked;
  }
  EXPECT_EQ(checked, 6 + 20 + 5);
  EXPECT_EQ(network.WeightCount(), checked);
}

TEST_F(NewKindOfLayer, IsSavedRestoredQuantizedAndPrunedWithTheOthers) {
  Tensors tensors;
  net::SaveParameters(network.graph(), "net", {&parameters, 1}, tensors);
  EXPECT_THAT(tensors.at("net.gain").shape, ::testing::ElementsAre(1, 4));
  EXPECT_TRUE(std::ranges::equal(net::RestoreParameters(network.graph(), "net", 1, tensors)[0],
                                 parameters));
  EXPECT_THROW(net::RestoreParameters(network.graph(), "net", 2, tensors), Error);

  const std::vector<float> exact = ValuesOf<float>(tensors, "net.1.weight");
  ASSERT_TRUE(net::QuantizeToInt8(tensors));
  EXPECT_NE(ValuesOf<float>(tensors, "net.1.weight"), exact);

  std::size_t prunable = 0;
  net::ForEachTrainableWeight(network, [&](std::size_t) { ++prunable; });
  EXPECT_EQ(prunable, 3 + 12 + 4);
}

TEST_F(NewKindOfLayer, IsRefusedByTheDerivativeLossUnlessItDeclaresATangent) {
  examples.gradient_columns = {{0, 0}};
  examples.target_gradients.assign(examples.rows(), 1);
  EXPECT_THROW(Backpropagate(1), UsageError);
}

}  // namespace
}  // namespace lamella::test
