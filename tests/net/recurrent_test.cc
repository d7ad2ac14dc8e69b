// The recurrent cells against their equations in double, and stepping against whole tables.

#include <fmt/format.h>

#include <cmath>
#include <map>
#include <numeric>

#include "base/random.h"
#include "data/row_codec.h"
#include "net/recurrent/through_time.h"
#include "support/support.h"

namespace lamella::test {
namespace {

using net::CellKind;
using Vector = std::vector<double>;
using Arrays = std::map<std::string, Vector>;

constexpr std::size_t kCellInputs = 3;
constexpr std::size_t kTaps = 2;
constexpr double kContextDecay = 0.75;
constexpr std::size_t kCellOutputs = 4;  // three classes, and a quantity

double Logistic(double sum) { return 1 / (1 + std::exp(-sum)); }

Vector Affine(const Arrays& arrays, const std::string& name, const Vector& x) {
  Vector sums = arrays.at(name + ".bias");
  for (auto weight = arrays.at(name + ".weight").begin(); double& sum : sums) {
    for (const double value : x) sum += *weight++ * value;
  }
  return sums;
}

Vector ResponsesTo(Vector sums) {
  const double total = std::exp(sums[0]) + std::exp(sums[1]) + std::exp(sums[2]);
  for (std::size_t k = 0; k < 3; ++k) sums[k] = std::exp(sums[k]) / total;
  return sums;
}

Vector GruStep(const Arrays& arrays, const Vector& x, Vector h) {
  const Vector a = Affine(arrays, "input", x);
  const Vector b = Affine(arrays, "state", h);
  for (std::size_t k = 0, units = h.size(); k < units; ++k) {
    const double r = Logistic(a[k] + b[k]);
    const double z = Logistic(a[units + k] + b[units + k]);
    h[k] = (1 - z) * std::tanh(a[2 * units + k] + r * b[2 * units + k]) + z * h[k];
  }
  return h;
}

// Returns the responses of the output units, and brings the context up to date.
Vector ReferenceStep(CellKind kind, const Arrays& arrays, const Vector& x, Vector& context) {
  if (kind == CellKind::kGru) {
    return ResponsesTo(Affine(arrays, "output", context = GruStep(arrays, x, context)));
  }
  Vector seen = x;
  seen.insert(seen.end(), context.begin(), context.end());
  Vector hidden = Affine(arrays, "hidden", seen);
  for (double& value : hidden) value = Logistic(value);
  Vector responses = ResponsesTo(Affine(arrays, "output", hidden));
  for (std::size_t k = 0; k < context.size(); ++k) {
    if (kind == CellKind::kElman) context[k] = hidden[k];
    if (kind == CellKind::kJordan) {
      context[k] = kContextDecay * context[k] + responses[k];
    }
    if (kind == CellKind::kGamma) {
      context[k] = std::lerp(context[k], seen[k], Logistic(arrays.at("decay")[k % kCellInputs]));
    }
  }
  return responses;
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

struct Unfolded {
  Unfolded(CellKind cell, std::size_t hidden, bool each_step, net::ThroughTime::Plan plan)
      : kind(cell),
        units(hidden),
        examples(RandomSequences(each_step)),
        net({kind, kCellInputs, units, net::Activation::kSigmoid, kTaps, kContextDecay},
            examples.inputs.shape, examples.outputs, options),
        course(net, options, plan, {examples, examples.inputs.AllRows(), 1, {}}, pool) {
    for (const auto& [name, shape, offsets] : net.Arrays()) {
      for (const std::size_t at : offsets) arrays[name].push_back(course.parameters()[at]);
    }
  }

  // Takes the lessons in order, so many at a time. Returns the loss.
  double Learn(std::size_t at_once) {
    const net::GradientSink sink{[&](const net::GradientPiece& piece) {
      std::ranges::copy(piece.values, &gradient[piece.offset]);
    }};
    const std::span<const std::uint32_t> lessons = course.samples();
    double loss = 0;
    for (std::size_t first = 0; first < lessons.size(); first += at_once) {
      const bool last = first + at_once >= lessons.size();
      loss += course.Accumulate(lessons.subspan(first, last ? lessons.size() - first : at_once), 1,
                                last ? &sink : nullptr);
    }
    return loss;
  }

  // With other weights in the last `span` steps before each row.
  [[nodiscard]] double Loss(const Arrays& changed, std::size_t span) const {
    double loss = 0;
    for (const float* target = examples.targets.data();
         const auto [first, last] : examples.inputs.spans) {
      Vector context(kind == CellKind::kJordan  ? kCellOutputs
                     : kind == CellKind::kGamma ? kTaps * kCellInputs
                                                : units);
      Vector responses;
      for (std::size_t step = first; step <= last; ++step) {
        const float* x = &examples.inputs.steps->numbers[step * kCellInputs];
        responses = ReferenceStep(kind, last - step < span ? changed : arrays, {x, x + kCellInputs},
                                  context);
      }
      loss -= std::log(responses[static_cast<std::size_t>(*target++)]);
      loss += std::pow(responses[3] - *target++, 2) / 2;
    }
    return loss;
  }

  // Along one random direction in each array.
  void ExpectFiniteDifferences(std::size_t span) const {
    constexpr double kNudge = 1e-5;
    Random random(2, Purpose::kSample);
    for (const auto& [name, shape, offsets] : net.Arrays()) {
      if (name == "sharpness") continue;
      Arrays up = arrays;
      Arrays down = arrays;
      double slope = 0;
      for (std::size_t i = 0; i < offsets.size(); ++i) {
        const double part = 2 * random.Uniform() - 1;
        up[name][i] += kNudge * part;
        down[name][i] -= kNudge * part;
        slope += part * gradient[offsets[i]];
      }
      const double expected = (Loss(up, span) - Loss(down, span)) / (2 * kNudge);
      EXPECT_NEAR(slope, expected, 2e-5 * (1 + std::abs(expected))) << name;
    }
  }

  CellKind kind;
  std::size_t units;
  net::Options options{.initial_range = 0.8, .batch = kFullBatch};
  Control control{.threads = 2};
  ThreadPool pool{control};
  Examples examples;
  net::Recurrent net;
  net::ThroughTime course;
  Arrays arrays;
  std::vector<float> gradient = std::vector<float>(net.BufferSize());
};

constexpr std::array kCellKinds = {CellKind::kElman, CellKind::kJordan, CellKind::kGamma,
                                   CellKind::kGru};

class ThroughTime : public OnEachTarget {};

INSTANTIATE_TEST_SUITE_P(Targets, ThroughTime, OnEachTarget::All(), OnEachTarget::NameOf);

TEST_P(ThroughTime, AgreesWithFiniteDifferencesForEachCell) {
  for (const CellKind kind : kCellKinds) {
    for (const auto& [units, each_step] : {std::pair(5, true), {18, false}}) {
      SCOPED_TRACE(fmt::format("cell {} of {} units", static_cast<int>(kind), units));
      Unfolded unfolded(kind, units, each_step, {SIZE_MAX, 0});
      const double loss = unfolded.Loss(unfolded.arrays, 0);
      EXPECT_NEAR(unfolded.Learn(18), loss, 1e-5 * loss);
      unfolded.ExpectFiniteDifferences(SIZE_MAX);
    }
  }
}

TEST(Truncation, ReachesBackJustSoManyStepsFromTheTrueContext) {
  for (const CellKind kind : kCellKinds) {
    Unfolded whole(kind, 5, false, {2, 0});
    whole.Learn(18);
    whole.ExpectFiniteDifferences(2);

    Unfolded singly(kind, 5, true, {1, 0});
    const double loss = singly.Loss(singly.arrays, 0);
    EXPECT_NEAR(singly.Learn(1), loss, 1e-5 * loss);
    singly.ExpectFiniteDifferences(1);
  }
}

TEST(Clipping, ShortensOnlyALongGradientAndKeepsItsDirection) {
  const auto gradient = [](double clip) {
    Unfolded unfolded(CellKind::kGru, 5, true, {SIZE_MAX, clip});
    unfolded.Learn(18);
    return unfolded.gradient;
  };
  std::vector<float> free = gradient(0);
  const double length = std::sqrt(std::inner_product(free.begin(), free.end(), free.begin(), 0.0));
  EXPECT_EQ(gradient(1.01 * length), free);
  for (float& slope : free) slope /= 4;
  EXPECT_THAT(gradient(length / 4), testing::Pointwise(testing::FloatNear(1e-5), free));
}

// Sequences of many lengths, with gaps. `first` is how each began, and `sum` adds up x.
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

// The rows with the same text in that column, one run after another.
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

class EveryCell : public testing::TestWithParam<std::string> {
 protected:
  static TrainOptions For(const std::string& target, Settings settings = {}) {
    settings.insert({{"epochs", "2"}, {"members", "2"}});
    TrainOptions options{.targets = {target}, .learner = GetParam(), .settings = settings};
    options.columns.ignore = {target == "sum" ? "first" : "sum"};
    options.series.sequence = "id";
    return options;
  }
};

INSTANTIATE_TEST_SUITE_P(Listed, EveryCell, testing::Values("elman", "jordan", "gamma", "gru"));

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
  for (const std::string learner : {"elman", "jordan", "gamma", "gru", "backprop", "lms"}) {
    TrainOptions options{.targets = {"y"}, .learner = learner, .settings = {{"epochs", "2"}}};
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

TEST(Stepping, TakesAStepAgainFromTheMemoryBeforeIt) {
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
