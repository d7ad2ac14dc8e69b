// Optimizer steps that can be followed by hand, and the reasons for which training stops.

#include <cmath>
#include <numeric>

#include "net/ensemble_group.h"
#include "net/graph/backprop.h"
#include "net/graph/initialization.h"
#include "net/train/early_stopping.h"

#include "net/train/member_trainer.h"
#include "support/support.h"

namespace lamella::test {
namespace {

net::Options PlainOptions(const Settings& settings) {
  net::Options options;
  Settings all = {{"hidden", "none"},    {"optimizer", "sgd"},   {"learning-rate", "0.1"},
                  {"momentum", "0"},     {"beta1", "0.9"},       {"beta2", "0.999"},
                  {"weight-decay", "0"}, {"batch", "full"},      {"epochs", "1"},
                  {"patience", "0"},     {"keep-order", "true"}, {"precision", "f32"}};
  for (const auto& [name, value] : settings) all[name] = value;
  Apply(all, options.Declare(), "the test");
  return options;
}

// Trains a chain of single units on one input. `start` and the result list each weight and its
// bias.
std::vector<double> TrainChain(const Settings& settings, const std::vector<float>& x,
                               const std::vector<float>& t,
                               const std::vector<float>& start = {0.5F, 0.1F}) {
  const net::Options options = PlainOptions(settings);
  const Examples examples{
      {.shape = {.numbers = 1}, .rows = x.size(), .numbers = Floats(x)}, {OutputSpec::Point()}, t};
  net::EnsembleGroup group{options, net::Network({.numbers = 1}, {OutputSpec::Point()}, options)};
  const net::Network& network = group.network;
  std::vector<std::size_t> places;
  for (const std::size_t layer : network.WeightedLayers()) {
    places.insert(places.end(), {network.layer(layer).affines[0].OffsetOf(0, 0),
                                 network.layer(layer).affines[0].biases});
  }
  const net::MemberGroup view = net::MemberGroupsOf({&group, 1})[0];
  net::MemberTrainer member(view, {examples, examples.inputs.AllRows(), 0, {}}, 1);
  for (std::size_t i = 0; i < places.size(); ++i) {
    member.objective().parameters()[places[i]] = start[i];
  }
  for (int epoch = 0; epoch < *options.epochs; ++epoch) {
    member.Advance(SIZE_MAX, 0);
    member.EndEpoch();
  }
  std::vector<double> result(places.size());
  for (std::size_t i = 0; i < places.size(); ++i) result[i] = member.Result()[places[i]];
  return result;
}

auto Are(double weight, double bias) {
  return ElementsAre(DoubleNear(weight, 1e-6), DoubleNear(bias, 1e-6));
}

// From w = 0.5 and b = 0.1, the row x = 2, t = 3 gives o = 1.1, so dE/dw = -3.8 and dE/db = -1.9.
// A step of 0.1 leads to o = 2.05, where they are -1.9 and -0.95.
TEST(ByHand, Sgd) {
  EXPECT_THAT(TrainChain({}, {2}, {3}), Are(0.88, 0.29));
  EXPECT_THAT(TrainChain({{"epochs", "2"}}, {2}, {3}), Are(1.07, 0.385));
}

// The second moves are 0.19 + 0.5 * 0.38 and 0.095 + 0.5 * 0.19.
TEST(ByHand, Momentum) {
  EXPECT_THAT(TrainChain({{"epochs", "2"}, {"momentum", "0.5"}}, {2}, {3}), Are(1.26, 0.48));
}

// The first step is the rate itself. Then o = 1.4 and dE/db = -1.6, so m = -0.331 / 0.19 and
// v = 0.00616639 / 0.001999, and the move is 0.1 * 1.742105 / 1.756342. For w the ratio is the
// same.
TEST(ByHand, Adam) {
  EXPECT_THAT(TrainChain({{"optimizer", "adam"}}, {2}, {3}), Are(0.6, 0.2));
  EXPECT_THAT(TrainChain({{"optimizer", "adam"}, {"epochs", "2"}}, {2}, {3}),
              Are(0.6991894, 0.2991894));
}

// Decay takes 0.1 * 0.2 * 0.5 from the weight, whatever the optimizer, and spares the bias.
TEST(ByHand, WeightDecay) {
  EXPECT_THAT(TrainChain({{"weight-decay", "0.2"}}, {2}, {3}), Are(0.87, 0.29));
  EXPECT_THAT(TrainChain({{"weight-decay", "0.2"}, {"optimizer", "adamw"}}, {2}, {3}),
              Are(0.59, 0.2));
}

// The penalty adds 10 * 0.5 to dE/dw, once for the batch. That reverses the gradient's sign, as
// Adam shows.
TEST(ByHand, WeightPenalty) {
  EXPECT_THAT(TrainChain({{"weight-penalty", "10"}}, {2, 2, 2}, {3, 3, 3}), Are(0.38, 0.29));
  EXPECT_THAT(TrainChain({{"weight-penalty", "10"}, {"optimizer", "adam"}}, {2}, {3}),
              Are(0.4, 0.2));
}

// The row x = 1, t = 0 has o = 0.6 at the start, and o = 1.17 after a step on the first row.
TEST(ByHand, BatchAndIncrementalDescent) {
  EXPECT_THAT(TrainChain({}, {2, 1}, {3, 0}), Are(0.5 + 0.1 * 3.2 / 2, 0.1 + 0.1 * 1.3 / 2));
  EXPECT_THAT(TrainChain({{"batch", "1"}}, {2, 1}, {3, 0}), Are(0.88 - 0.117, 0.29 - 0.117));
  // A short last batch takes its own mean.
  EXPECT_THAT(TrainChain({{"batch", "2"}}, {2, 2, 1}, {3, 3, 0}), Are(0.88 - 0.117, 0.29 - 0.117));
}

// The average of two steps with decay 0.5 weighs them 1 : 2.
TEST(ByHand, Averaging) {
  EXPECT_THAT(TrainChain({{"epochs", "2"}, {"averaging", "0.5"}}, {2}, {3}),
              Are((0.88 + 2 * 1.07) / 3, (0.29 + 2 * 0.385) / 3));
}

// Each full step halves the error. The fourth of four has half the rate, on an error of 1.9 / 8.
TEST(ByHand, DecayingRate) {
  const double moved = 0.1 * 1.9 * (1 + 0.5 + 0.25 + 0.125 / 2);
  EXPECT_THAT(TrainChain({{"epochs", "4"}, {"schedule", "decay"}}, {2}, {3}),
              Are(0.5 + 2 * moved, 0.1 + moved));
}

// Both pre-activations are 0, so both units give 0.5. The output's delta is 0.25 * (1 - 0.5) =
// 0.125, and the hidden unit's is 0.25 * 2 * 0.125 = 0.0625.
TEST(ByHand, TheTextbookRule) {
  const Settings settings = {{"hidden", "1"},
                             {"activation", "sigmoid"},
                             {"output-activation", "sigmoid"},
                             {"learning-rate", "1"}};
  EXPECT_THAT(TrainChain(settings, {2}, {1}, {0.5F, -1, 2, -1}),
              ElementsAre(0.5 + 0.0625 * 2, -1 + 0.0625, 2 + 0.125 * 0.5, -1 + 0.125));
}

// The input is on only in the first of thousands of steps. Adam's means for its weight then decay,
// and would stick among the subnormals, where each step is many times as slow.
TEST(Adam, LeavesNoSubnormalsBehindAnInputThatIsNearlyAlwaysZero) {
  std::vector<float> x(3000);
  x[0] = 1;
  const net::Options options =
      PlainOptions({{"optimizer", "adam"}, {"beta2", "0.95"}, {"batch", "1"}});
  const Examples examples{
      {.shape = {.numbers = 1}, .rows = x.size(), .numbers = Floats(x)}, {OutputSpec::Point()}, x};
  const net::Network network({.numbers = 1}, {OutputSpec::Point()}, options);
  std::vector<std::uint32_t> rows(x.size());
  std::iota(rows.begin(), rows.end(), 0);
  Floats parameters = net::InitialParameters(network, 0);
  const Control control;
  ThreadPool pool(control);
  net::Backprop backprop(network, parameters, examples, pool, {1});
  net::Optimizer optimizer(options, parameters);
  for (const std::uint32_t& row : rows) {
    optimizer.NextStep(0);
    backprop.Add({&row, 1}, 1, &optimizer.sink());
  }
  for (const float* buffer : optimizer.sink().buffers) {
    EXPECT_NE(std::fpclassify(buffer[network.layer(1).affines[0].OffsetOf(0, 0)]), FP_SUBNORMAL);
  }
}

TEST(Xor, NeedsAHiddenLayer) {
  const Table table = ReadText("a,b,y\n0,0,0\n0,1,1\n1,0,1\n1,1,0\n");
  const auto train = [&](const std::string& hidden) {
    return Train(table, {.targets = {"y"},
                         .learner = "backprop",
                         .settings = {{"hidden", hidden},
                                      {"activation", "sigmoid"},
                                      {"loss", "squared"},
                                      {"optimizer", "sgd"},
                                      {"learning-rate", "0.5"},
                                      {"momentum", "0.9"},
                                      {"batch", "1"},
                                      {"epochs", "5000"},
                                      {"stop-error", "0.001"}},
                         .scale = false});
  };
  const Trained solved = train("4");
  EXPECT_EQ(solved.fit.stop, StopReason::kSmallError);
  EXPECT_THAT(solved.model.Predict(table).targets[0].labels, ElementsAre(0, 1, 1, 0));
  const Trained linear = train("none");
  EXPECT_EQ(linear.fit.stop, StopReason::kEpochs);
  EXPECT_LE(ClassesOf(*linear.training).accuracy, 0.75);
}

// The epoch at which these losses stop a run that began at a loss of 1, and why.
std::pair<int, std::string_view> StopOf(Settings settings, const std::vector<double>& training,
                                        const std::vector<double>& validation = {}) {
  settings.emplace("epochs", "100");
  const net::Options options = PlainOptions(settings);
  net::EarlyStopping stopping(options, 1);
  for (std::size_t i = 0; i < training.size(); ++i) {
    stopping.Update(training[i], validation.empty() ? std::nullopt : std::optional(validation[i]));
    if (const auto stop = stopping.Reason()) return {i + 1, Name(*stop)};
  }
  return {0, "never"};
}

TEST(EarlyStopping, GivesEachReason) {
  using testing::Pair;
  EXPECT_THAT(StopOf({{"epochs", "2"}}, {3, 2, 1}), Pair(2, "epochs"));
  EXPECT_THAT(StopOf({{"stop-error", "1.5"}}, {3, 2, 1, 0}), Pair(3, "small_error"));
  EXPECT_THAT(StopOf({{"tolerance", "0.01"}}, {2, 2, 2, 1, 1, 1.001, 1, 1, 1, 1}),
              Pair(9, "no_change"));
  EXPECT_THAT(StopOf({{"patience", "2"}}, {5, 4, 3, 2, 1}, {5, 6, 4, 4, 5}),
              Pair(5, "early_stopping"));
  EXPECT_THAT(StopOf({{"patience", "2"}}, {2, 1, 1, 1, 0}), Pair(4, "early_stopping"));
  EXPECT_THAT(StopOf({}, {1, NAN}), Pair(2, "diverged"));
  EXPECT_THAT(StopOf({}, {1, 500, 900, 5000}), Pair(4, "diverged"));
}

TEST(EarlyStopping, LetsARunGoOnUnlessAsked) {
  EXPECT_EQ(StopOf({}, {1, 1, 1, 1, 1, 1, 1, 0, 0}).second, "never");
  EXPECT_EQ(StopOf({}, {1, 500, 900, 1, 500, 1}).second, "never");
}

}  // namespace
}  // namespace lamella::test
