// The recurrent cells against their equations in double, alone and stacked, and stepping through
// live rows against predicting whole tables.

#include <fmt/format.h>

#include <cmath>
#include <map>
#include <numeric>

#include "base/random.h"
#include "data/row_codec.h"
#include "net/recurrent/cells/elman.h"
#include "net/recurrent/cells/gamma.h"
#include "net/recurrent/cells/gru.h"
#include "net/recurrent/cells/jordan.h"
#include "net/recurrent/cells/lstm.h"
#include "net/recurrent/sequence_objective.h"
#include "support/support.h"

namespace lamella::test {
namespace {

using Vector = std::vector<double>;
using Arrays = std::map<std::string, Vector>;  // the parameters, by the name of their tensor
using Sizes = std::vector<std::size_t>;

constexpr std::size_t kCellInputs = 3;
constexpr std::size_t kTaps = 2;
constexpr double kContextDecay = 0.75;
constexpr std::size_t kCellOutputs = 4;  // three classes, and a regression target

double Logistic(double sum) { return 1 / (1 + std::exp(-sum)); }

Vector Affine(const Arrays& arrays, const std::string& name, const Vector& x) {
  Vector sums = arrays.at(name + ".bias");
  for (auto weight = arrays.at(name + ".weight").begin(); double& sum : sums) {
    for (const double value : x) sum += *weight++ * value;
  }
  return sums;
}

Vector OutputsFrom(Vector sums) {
  const double total = std::exp(sums[0]) + std::exp(sums[1]) + std::exp(sums[2]);
  for (std::size_t k = 0; k < 3; ++k) sums[k] = std::exp(sums[k]) / total;
  return sums;
}

Vector Joined(Vector first, const Vector& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// One recurrent layer in plain double. Each Step returns the hidden values, and updates the state.
struct ReferenceLayer {
  std::string prefix;  // of its tensors
  Vector state;
  Vector lstm_cell = state;

  Vector GruStep(const Arrays& arrays, const Vector& x) {
    const Vector a = Affine(arrays, prefix + "input", x);
    const Vector b = Affine(arrays, prefix + "state", state);
    for (std::size_t k = 0, units = state.size(); k < units; ++k) {
      const double r = Logistic(a[k] + b[k]);
      const double z = Logistic(a[units + k] + b[units + k]);
      state[k] = (1 - z) * std::tanh(a[2 * units + k] + r * b[2 * units + k]) + z * state[k];
    }
    return state;
  }

  Vector LstmStep(const Arrays& arrays, const Vector& x) {
    const Vector a = Affine(arrays, prefix + "hidden", Joined(x, state));
    for (std::size_t k = 0, units = state.size(); k < units; ++k) {
      lstm_cell[k] =
          Logistic(a[units + k]) * lstm_cell[k] + Logistic(a[k]) * std::tanh(a[2 * units + k]);
      state[k] = Logistic(a[3 * units + k]) * std::tanh(lstm_cell[k]);
    }
    return state;
  }

  Vector Step(const std::string& cell, const Arrays& arrays, const Vector& x) {
    if (cell == "gru") return GruStep(arrays, x);
    if (cell == "lstm") return LstmStep(arrays, x);
    const Vector both = Joined(x, state);
    Vector hidden = Affine(arrays, prefix + "hidden", both);
    for (double& value : hidden) value = Logistic(value);
    for (std::size_t k = 0; k < state.size(); ++k) {
      if (cell == "elman") {
        state[k] = hidden[k];
      } else if (cell == "jordan") {
        state[k] = kContextDecay * state[k] + OutputsFrom(Affine(arrays, "output", hidden))[k];
      } else {
        state[k] =
            std::lerp(state[k], both[k], Logistic(arrays.at(prefix + "decay")[k % x.size()]));
      }
    }
    return hidden;
  }
};

net::CellType CellNamed(const std::string& name) {
  const std::map<std::string, net::CellType (*)()> types = {{"elman", net::ElmanType},
                                                            {"jordan", net::JordanType},
                                                            {"gamma", net::GammaType},
                                                            {"gru", net::GruType},
                                                            {"lstm", net::LstmType}};
  net::CellType type = types.at(name)();
  for (const Option& option : type.options) {
    option.set(option.name == "taps" ? fmt::to_string(kTaps) : fmt::to_string(kContextDecay));
  }
  return type;
}

// Sequences of 1 to 6 steps, more than fill one group. The rows are each step, or each last one.
Examples RandomSequences(bool each_step) {
  Random random(0, Purpose::kSample);
  Examples examples{.inputs = {.shape = {.numbers = kCellInputs}},
                    .outputs = {OutputSpec::Classes(3), OutputSpec::Point()}};
  std::uint32_t steps = 0;
  for (std::size_t sequence = 0; sequence < 18; ++sequence) {
    const std::uint32_t first = std::exchange(steps, steps + 1 + sequence % 6);
    for (std::uint32_t last = each_step ? first : steps - 1; last < steps; ++last) {
      examples.inputs.spans.push_back({first, last});
      examples.targets.push_back(static_cast<float>(random.Below(3)));
      examples.targets.push_back(static_cast<float>(random.Uniform()));
    }
  }
  Floats numbers(steps * kCellInputs);
  for (float& x : numbers) x = static_cast<float>(2 * random.Uniform() - 1);
  examples.inputs.rows = examples.inputs.spans.size();
  examples.inputs.steps =
      std::make_unique<Inputs>(Inputs{examples.inputs.shape, steps, std::move(numbers)});
  return examples;
}

// A net with random parameters, its objective on RandomSequences, and a reference for its loss.
struct CheckedNet {
  CheckedNet(const std::string& name, const Sizes& hidden, bool each_step,
             net::SequenceObjective::Limits limits = {SIZE_MAX, 0}, double dropout = 0,
             kernels::Precision precision = kernels::Precision::kF32)
      : cell(name),
        options{.hidden = hidden,
                .activation = net::Activation::kSigmoid,
                .initial_range = 0.8,
                .batch = kFullBatch,
                .precision = precision,
                .dropout = dropout},
        examples(RandomSequences(each_step)),
        net(CellNamed(name), examples.inputs.shape, examples.outputs, options),
        objective(net, options, limits, {examples, examples.inputs.AllRows(), 1, {}}, pool) {
    for (const net::ParameterTensor& tensor : net.graph().ParameterTensors()) {
      if (tensor.name == "sharpness") continue;
      tensor.ForEachOffset([&](std::size_t at) {
        offsets[tensor.name].push_back(at);
        arrays[tensor.name].push_back(objective.parameters()[at]);
      });
    }
  }

  // Takes the segments in order, `chunk` at a time. Fills `gradient`, and returns the summed loss.
  double Backpropagate(std::size_t chunk = 18) {
    const net::GradientSink sink{[&](const net::GradientPiece& piece) {
      std::ranges::copy(piece.values, &gradient[piece.offset]);
    }};
    const std::span<const std::uint32_t> all = objective.samples();
    double loss = 0;
    for (std::size_t first = 0; first < all.size(); first += chunk) {
      const bool last = first + chunk >= all.size();
      loss += objective.Accumulate(all.subspan(first, last ? all.size() - first : chunk), 1,
                                   last ? &sink : nullptr);
    }
    return loss;
  }

  [[nodiscard]] std::vector<ReferenceLayer> ReferenceLayers() const {
    std::vector<ReferenceLayer> layers;
    for (std::size_t inputs = kCellInputs; const std::size_t units : *options.hidden) {
      const std::size_t size = cell == "jordan"  ? kCellOutputs
                               : cell == "gamma" ? kTaps * inputs
                                                 : units;
      layers.push_back({layers.empty() ? "" : fmt::format("{}.", layers.size()), Vector(size)});
      inputs = units;
    }
    return layers;
  }

  // Returns the loss if the last `span` steps before each row have the `changed` parameters.
  [[nodiscard]] double ReferenceLoss(const Arrays& changed, std::size_t span = SIZE_MAX) const {
    double loss = 0;
    for (const float* target = examples.targets.data();
         const auto [first, last] : examples.inputs.spans) {
      std::vector<ReferenceLayer> layers = ReferenceLayers();
      Vector values;
      for (std::size_t step = first; step <= last; ++step) {
        const float* x = &examples.inputs.steps->numbers[step * kCellInputs];
        values.assign(x, x + kCellInputs);
        for (ReferenceLayer& layer : layers) {
          values = layer.Step(cell, last - step < span ? changed : arrays, values);
        }
      }
      const Vector outputs = OutputsFrom(Affine(changed, "output", values));
      loss -= std::log(outputs[static_cast<std::size_t>(*target++)]);
      loss += std::pow(outputs[3] - *target++, 2) / 2;
    }
    return loss;
  }

  // Compares `gradient` with a central difference of `loss`, along a random direction in each
  // tensor.
  template <class Loss>
  void ExpectGradientOf(const Loss& loss, double nudge, double tolerance) const {
    Random random(2, Purpose::kSample);
    for (const auto& [name, own] : offsets) {
      Arrays up = arrays;
      Arrays down = arrays;
      double derivative = 0;
      for (std::size_t i = 0; i < own.size(); ++i) {
        const double part = 2 * random.Uniform() - 1;
        up[name][i] += nudge * part;
        down[name][i] -= nudge * part;
        derivative += part * gradient[own[i]];
      }
      const double expected = (loss(up) - loss(down)) / (2 * nudge);
      EXPECT_NEAR(derivative, expected, tolerance * (1 + std::abs(expected))) << name;
    }
  }

  void ExpectFiniteDifferences(std::size_t span = SIZE_MAX) const {
    ExpectGradientOf([&](const Arrays& changed) { return ReferenceLoss(changed, span); }, 1e-5,
                     2e-5);
  }

  std::string cell;
  net::Options options;
  Control control{.threads = 2};
  ThreadPool pool{control};
  Examples examples;
  net::RecurrentNet net;
  net::SequenceObjective objective;
  std::map<std::string, Sizes> offsets;
  Arrays arrays;
  std::vector<float> gradient = std::vector<float>(net.BufferSize());
};

constexpr std::array kStackableCells = {"elman", "gamma", "gru", "lstm"};
constexpr std::array kAllCells = {"elman", "jordan", "gamma", "gru", "lstm"};

class ThroughTime : public OnEachTarget {
 protected:
  static void ExpectReferenceLossAndGradient(const char* cell, const Sizes& hidden,
                                             bool each_step) {
    SCOPED_TRACE(fmt::format("{} with {} units", cell, fmt::join(hidden, ",")));
    CheckedNet checked(cell, hidden, each_step);
    const double loss = checked.ReferenceLoss(checked.arrays);
    EXPECT_NEAR(checked.Backpropagate(), loss, 1e-5 * loss);
    checked.ExpectFiniteDifferences();
  }
};

INSTANTIATE_TEST_SUITE_P(Targets, ThroughTime, OnEachTarget::All(), OnEachTarget::NameOf);

TEST_P(ThroughTime, AgreesWithFiniteDifferencesForEachCell) {
  for (const char* cell : kAllCells) {
    ExpectReferenceLossAndGradient(cell, {5}, true);
    ExpectReferenceLossAndGradient(cell, {18}, false);
  }
}

TEST_P(ThroughTime, AgreesWithFiniteDifferencesForStackedCells) {
  for (const char* cell : kStackableCells) {
    ExpectReferenceLossAndGradient(cell, {5, 3, 4}, true);
    ExpectReferenceLossAndGradient(cell, {18, 17}, false);
  }
}

// bf16 has 8 significant bits. The sizes leave some columns without a partner when they are paired.
TEST_P(ThroughTime, Bf16GivesNearlyTheGradientOfF32) {
  for (const std::string cell : kAllCells) {
    const Sizes hidden = cell == "jordan" ? Sizes{50} : Sizes{50, 33};
    CheckedNet exact(cell, hidden, true);
    CheckedNet rounded(cell, hidden, true, {SIZE_MAX, 0}, 0, kernels::Precision::kBf16);
    const double loss = exact.Backpropagate();
    EXPECT_NEAR(rounded.Backpropagate(), loss, 0.01 * loss) << cell;
    // A Jordan cell's state is as narrow as the outputs, so its products stay in f32.
    EXPECT_EQ(rounded.gradient == exact.gradient, cell == "jordan") << cell;
    for (const auto& [name, offsets] : exact.offsets) {
      double error = 0;
      double norm = 0;
      for (const std::size_t at : offsets) {
        error = std::hypot(error, rounded.gradient[at] - exact.gradient[at]);
        norm = std::hypot(norm, exact.gradient[at]);
      }
      EXPECT_LT(error, 0.03 * norm) << cell << " " << name;
    }
  }
}

// A new objective draws the same masks, so its own loss in float can be differenced.
TEST(RecurrentDropout, AgreesWithFiniteDifferencesUnderTheSameMasks) {
  for (const char* cell : kStackableCells) {
    SCOPED_TRACE(cell);
    const auto make = [&] { return CheckedNet(cell, {6, 5}, true, {SIZE_MAX, 0}, 0.3); };
    const auto loss_at = [&](const Arrays& changed) {
      CheckedNet other = make();
      for (const auto& [name, offsets] : other.offsets) {
        for (std::size_t i = 0; const std::size_t at : offsets) {
          other.objective.parameters()[at] = static_cast<float>(changed.at(name)[i++]);
        }
      }
      return other.Backpropagate();
    };
    CheckedNet checked = make();
    const double loss = checked.Backpropagate();
    checked.ExpectGradientOf(loss_at, 3e-3, 1e-3);

    const double without = checked.ReferenceLoss(checked.arrays);
    EXPECT_GT(std::abs(loss - without), 1e-4 * without);
    EXPECT_NE(checked.Backpropagate(), loss) << "each batch has masks of its own";
    const std::vector<std::uint32_t> rows = checked.examples.inputs.AllRows();
    EXPECT_NEAR(checked.objective.Loss(checked.objective.parameters(), rows) *
                    static_cast<double>(rows.size()),
                without, 1e-5 * without);
  }
}

// With one step in the batch, a dropped unit's bias gets no gradient at all.
TEST(RecurrentDropout, DropsTheGivenFractionOfEachLayer) {
  CheckedNet checked("lstm", {200, 200}, false, {SIZE_MAX, 0}, 0.25);
  checked.objective.LossAndGradient(checked.net.InitialParameters(1, 0.1),
                                    checked.objective.samples().first(1), checked.gradient);
  for (const char* name : {"hidden.bias", "1.hidden.bias"}) {
    const auto input_gates = std::span(checked.offsets.at(name)).first(200);
    const auto is_dropped = [&](std::size_t at) { return checked.gradient[at] == 0; };
    EXPECT_NEAR(std::ranges::count_if(input_gates, is_dropped), 50, 20) << name;
  }
}

TEST(Truncation, ReachesBackJustSoManyStepsFromTheTrueState) {
  for (const std::string cell : kAllCells) {
    for (const Sizes& hidden : {Sizes{5}, Sizes{5, 4}}) {
      if (cell == "jordan" && hidden.size() > 1) continue;
      CheckedNet whole(cell, hidden, false, {2, 0});
      whole.Backpropagate();
      whole.ExpectFiniteDifferences(2);

      CheckedNet singly(cell, hidden, true, {1, 0});
      const double loss = singly.ReferenceLoss(singly.arrays);
      EXPECT_NEAR(singly.Backpropagate(1), loss, 1e-5 * loss);
      singly.ExpectFiniteDifferences(1);
    }
  }
}

TEST(Clipping, ShortensOnlyALongGradientAndKeepsItsDirection) {
  const auto gradient = [](double clip) {
    CheckedNet checked("gru", {5}, true, {SIZE_MAX, clip});
    checked.Backpropagate();
    return checked.gradient;
  };
  std::vector<float> free = gradient(0);
  const double length = std::sqrt(std::inner_product(free.begin(), free.end(), free.begin(), 0.0));
  EXPECT_EQ(gradient(1.01 * length), free);
  for (float& value : free) value /= 4;
  EXPECT_THAT(gradient(length / 4), testing::Pointwise(testing::FloatNear(1e-5), free));
}

// Sequences of many lengths, with missing values. `first` is how each began, and `sum` adds up x.
Table Recordings(std::size_t count, std::uint64_t seed) {
  Random random(seed, Purpose::kSample);
  std::string text = "id,x,mood,first,sum\n";
  for (std::size_t id = 0; id < count; ++id) {
    const std::size_t first = random.Below(2);
    double sum = 0;
    for (std::size_t step = 0, length = id == 1 ? 150 : 1 + random.Below(20); step < length;
         ++step) {
      const double x = step == 0 ? static_cast<double>(first) : random.Uniform();
      text += fmt::format("r{},{},{},{},{}\n", id, step == 3 ? "" : fmt::to_string(x),
                          x > 0.3 ? "up" : "down", first, sum += x);
    }
  }
  return ReadText(text);
}

// With a step missing, a time twice, a spike, blanks, and two series of unlike sizes.
Table UntidySeries() {
  Random random(0, Purpose::kSample);
  std::string text = "t,shop,other,kind,y\n";
  for (const int size : {1, 30}) {
    for (int t = 0; t < 120; ++t) {
      for (int copies = t % 50 == 17 ? 0 : t == 40 ? 2 : 1; copies > 0; --copies) {
        const double y = size * (t == 70 ? 500 : 5 + std::sin(t) + random.Uniform());
        text += fmt::format("{},{},{},{},{}\n", t, size, random.Uniform(), t % 3 == 0 ? "" : "a",
                            t % 31 == 0 ? "" : fmt::to_string(y));
      }
    }
  }
  return ReadText(text);
}

// Splits a table into runs of consecutive rows that have the same text in `column`.
std::vector<Table> RunsOf(const Table& table, std::string_view column) {
  const std::vector<std::string> cells = CellsOf(table, column);
  std::vector<Table> runs;
  for (std::size_t first = 0, row = 1; row <= cells.size(); ++row) {
    if (row < cells.size() && cells[row] == cells[first]) continue;
    runs.push_back(RowCodec::Slice(table, {std::exchange(first, row), row}));
  }
  return runs;
}

Vector Stepped(const Model& model, const Table& table, std::string_view column) {
  Vector all;
  for (const Table& run : RunsOf(table, column)) {
    State state;
    for (const IndexRange rows : {IndexRange{0, 1}, IndexRange{1, run.rows()}}) {
      if (rows.size() == 0) continue;
      const Vector own = model.Step(RowCodec::Slice(run, rows), state).targets[0].values;
      all.insert(all.end(), own.begin(), own.end());
    }
  }
  return all;
}

// The parameter is a learner's name, followed by "_stacked" for two layers with dropout.
class EveryCell : public testing::TestWithParam<std::string> {
 protected:
  static TrainOptions For(const std::string& target, Settings settings = {}) {
    settings.insert({{"epochs", "2"}, {"members", "2"}});
    const std::string learner = GetParam().substr(0, GetParam().find('_'));
    if (learner != GetParam()) {
      settings["hidden"] = settings.contains("hidden") ? settings["hidden"] + ",20" : "18,7";
      settings["dropout"] = "0.2";
    }
    TrainOptions options{.targets = {target}, .learner = learner, .settings = settings};
    options.columns.ignore = {target == "sum" ? "first" : "sum"};
    options.series.sequence = "id";
    return options;
  }
};

INSTANTIATE_TEST_SUITE_P(Listed, EveryCell,
                         testing::Values("elman", "jordan", "gamma", "gru", "lstm", "gamma_stacked",
                                         "lstm_stacked"));

TEST_P(EveryCell, GivesASequenceTheSameAloneInABatchAndStepByStep) {
  const Model model = Model::FromBytes(Train(Recordings(40, 0), For("sum")).model.ToBytes());
  const Table table = Recordings(60, 1);
  const Vector together = model.Predict(table, {.threads = 3}).targets[0].values;
  Vector alone;
  for (const Table& run : RunsOf(table, "id")) {
    const Vector own = model.Predict(run).targets[0].values;
    alone.insert(alone.end(), own.begin(), own.end());
  }
  EXPECT_EQ(alone, together);
  EXPECT_EQ(Stepped(model, table, "id"), together);
}

TEST_P(EveryCell, EndsItsStepsWithTheLabelOfTheWholeSequence) {
  const Model model = Train(Recordings(40, 0), For("first")).model;
  const Table run = RunsOf(Recordings(2, 1), "id")[1];
  State state;
  const std::vector<float> steps = model.Step(run, state).targets[0].probabilities;
  const std::vector<float> whole = model.Predict(run).targets[0].probabilities;
  EXPECT_EQ(steps.back(), whole.back());
  EXPECT_EQ(whole[1], whole.back());
  EXPECT_NE(steps[1], steps.back());
}

TEST_P(EveryCell, GivesTheSameBytesOnAnyNumberOfThreadsAndAfterResuming) {
  const Table table = Recordings(150, 0);
  TrainOptions options = For("sum", {{"members", "1"},
                                     {"hidden", "48"},
                                     {"batch", "150"},
                                     {"truncate", "7"},
                                     {"schedule", "constant"}});
  const std::string bytes = Train(table, options, {.threads = 1}).model.ToBytes();
  EXPECT_TRUE(Train(table, options, {.threads = 3}).model.ToBytes() == bytes);

  const Folder folder;
  TrainOptions begun = options;
  begun.settings["epochs"] = "1";
  options.resume = begun.checkpoint = folder.path() / "checkpoint";
  Train(table, begun);
  EXPECT_TRUE(Train(table, options).model.ToBytes() == bytes);
}

TEST(Stepping, GivesASeriesWhatPredictDoes) {
  const Table table = UntidySeries();
  for (const std::string learner : {"elman", "jordan", "gamma", "gru", "lstm", "backprop", "lms"}) {
    TrainOptions options{.targets = {"y"}, .learner = learner, .settings = {{"epochs", "2"}}};
    if (learner == "lstm") options.settings["hidden"] = "9,5";
    options.series = {.time = {"t"}, .sequence = "shop", .lags = 5, .horizon = 1};
    const Model model = Train(table, options).model;
    EXPECT_EQ(Stepped(model, table, "shop"), model.Predict(table).targets[0].values) << learner;
  }
}

TEST(Series, DecidesTheClassesThatItPredicts) {
  std::string text = "t,y\n";
  for (int t = 0; t < 100; ++t) text += fmt::format("{},{}\n", t, t % 3 == 0 ? "b" : "a");
  const Table classes = ReadText(text);
  TrainOptions options{.targets = {"y"}, .learner = "linear-svm"};
  options.series.time = {"t"};
  const Model model = Train(classes, options).model;
  const std::vector<double> decisions = model.Decide(classes).values;
  const std::vector<std::uint32_t> labels = model.Predict(classes).targets[0].labels;
  ASSERT_EQ(decisions.size(), labels.size());
  for (std::size_t row = 0; row < labels.size(); ++row) {
    EXPECT_EQ(decisions[row] > 0, labels[row] == 1) << row;
  }
}

TEST(Stepping, TakesAStepAgainFromTheStateBeforeIt) {
  TrainOptions options{.targets = {"y"}, .learner = "gru", .settings = {{"epochs", "1"}}};
  options.series = {.time = {"t"}, .sequence = "shop", .ahead = {"other"}, .horizon = 1};
  const Model model = Train(UntidySeries(), options).model;
  const std::string header = "t,shop,other,kind,y\n1,1,0,a,5\n";
  const std::string told = "2,1,1,a,6\n3,1,0,a,7\n";
  State state;
  Vector asked = model.Step(ReadText(header + "2,1,,a,\n" + told), state).targets[0].values;
  EXPECT_NE(asked[1], asked[2]);
  asked.erase(asked.begin() + 1);
  EXPECT_EQ(asked, model.Predict(ReadText(header + told)).targets[0].values);
}

TEST(Stepping, RefusesRowsThatDoNotFollowAndLeavesTheStateAsItWas) {
  TrainOptions options{.targets = {"y"}, .learner = "gru", .settings = {{"epochs", "1"}}};
  options.series = {.time = {"t"}, .sequence = "shop", .horizon = 1};
  const Model model = Train(UntidySeries(), options).model;
  const auto step = [&](const std::string& rows, State& state) {
    return model.Step(ReadText("t,shop,other,kind,y\n" + rows), state).targets[0].values;
  };
  State state;
  step("1,1,0,a,5\n2,1,0,a,6\n", state);
  State copy = state;
  EXPECT_THAT(MessageOf([&] { return step("3,1,0,a,9\n2,1,0,a,5\n", state); }),
              AllOf(HasSubstr("line 3"), HasSubstr("does not follow")));
  EXPECT_THAT(MessageOf([&] { return step("3,30,0,a,9\n", state); }),
              HasSubstr("a state for each"));
  EXPECT_EQ(step("3,1,0,a,4\n4,1,0,a,4\n", state), step("3,1,0,a,4\n4,1,0,a,4\n", copy));

  const Model other = Model::FromBytes(model.ToBytes());
  EXPECT_THAT(MessageOf([&] { return other.Step(Toy(1), state); }), HasSubstr("another model"));
  const Model plain = Train(Toy(40), ForToy("label", "logistic")).model;
  EXPECT_THAT(MessageOf([&] { return plain.Step(Toy(1), state); }), HasSubstr("only a model of"));
}

}  // namespace
}  // namespace lamella::test
