// The recurrent learners: their options, and what "auto" stands for.

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <utility>

#include "base/fail.h"
#include "net/learners.h"
#include "net/recipe.h"
#include "net/recurrent/recurrent_predictor.h"
#include "net/recurrent/through_time.h"
#include "net/train/ensemble_trainer.h"

namespace lamella::net {
namespace {

// The options of every net that also apply here, with any help of their own.
const std::map<std::string_view, std::string_view>& SharedOptions() {
  static const std::map<std::string_view, std::string_view> kHelp = {
      {"members",
       "Nets in the ensemble. Auto is 1 with --hidden, and otherwise up to 8 for little data."},
      {"hidden", "Units in the one hidden layer. Auto is 32 to 128, by the amount of data."},
      {"activation", "The hidden units. Auto is tanh."},
      {"output-activation", ""},
      {"loss", ""},
      {"initial-range",
       "The first weights are uniform between minus and plus this. Auto is 1 / sqrt(hidden), and "
       "twice that in jordan."},
      {"optimizer", ""},
      {"learning-rate",
       "The step size, applied to the mean gradient of a batch. Auto is 0.05 for sgd; for Adam it "
       "is 0.01 with 32 units, and falls as one over their root."},
      {"momentum", ""},
      {"nesterov", ""},
      {"beta1", ""},
      {"beta2", "For Adam: decay of the mean square. Auto is 0.99."},
      {"schedule", ""},
      {"power-t", ""},
      {"batch", "Sequences, or stretches of them, in each step. Auto is up to 32."},
      {"keep-order", "Take them in the file's order in every epoch."},
      {"precision", "A recurrent net always computes in f32."},
      {"weight-decay", ""},
      {"weight-penalty", ""},
      {"label-smoothing",
       "The share of each label that is spread over the classes. Auto is 0.1 if it is calibrated."},
      {"averaging", ""},
      {"epochs", "The most passes over the rows. Auto is 30, or more for little data."},
      {"patience", ""},
      {"min-improvement", ""},
      {"stop-error", ""},
      {"tolerance", ""},
      {"calibrate", ""}};
  return kHelp;
}

struct CellOptions {
  CellKind kind;
  Options net = {.members = {},
                 .optimizer = OptimizerKind::kAdamW,
                 .schedule = Schedule::kDecay,
                 .batch = {},
                 .label_smoothing = {},
                 .averaging = 0.98,
                 .calibrate = true,
                 .epochs = {}};
  std::optional<std::int64_t> truncate;
  double clip = 1;
  std::int64_t taps = 8;
  double decay = 0.9;

  std::vector<Option> Declare() {
    std::vector<Option> options;
    for (Option& option : net.Declare()) {
      const auto help = SharedOptions().find(option.name);
      if (help == SharedOptions().end()) continue;
      if (kind == CellKind::kGru && option.name == "activation") continue;
      if (!help->second.empty()) option.help = help->second;
      options.push_back(std::move(option));
    }
    options.push_back(BindBatch(truncate,
                                "The most steps that an error goes back through. Auto is full, or "
                                "32 where a sequence has over 200 targets, as a long series does.",
                                "truncate"));
    options.push_back(
        BindNumber("clip", clip, AtLeast(0),
                   "A batch's gradient is shortened to this length if it is longer; 0 leaves it."));
    if (kind == CellKind::kGamma) {
      options.push_back(BindNumber("taps", taps, Between(1, 256),
                                   "The leaky units in the memory of each input."));
    }
    if (kind == CellKind::kJordan) {
      options.push_back(
          BindNumber("context-decay", decay, Between(0, 1),
                     "The share of the context that stays as the outputs are added."));
    }
    return options;
  }

  [[nodiscard]] std::size_t Span() const { return *truncate == kFullBatch ? SIZE_MAX : *truncate; }
};

CellOptions Resolved(CellOptions cell, const Examples& training) {
  constexpr std::size_t kMostTargetsUntruncated = 200;
  constexpr std::int64_t kFewestUpdates = 2000;
  Options& options = cell.net;
  const Marks marks(training.inputs, training.inputs.AllRows());
  const bool dense = std::ranges::any_of(
      marks.lanes, [](const Lane& lane) { return lane.marks.size() > kMostTargetsUntruncated; });
  IfAuto(cell.truncate, dense ? 32 : kFullBatch);
  std::size_t steps = 0;
  std::size_t lessons = 0;
  for (const Lane& lane : marks.lanes) {
    steps += lane.steps.size();
    lessons += std::min(lane.marks.size(), (lane.steps.size() - 1) / cell.Span() + 1);
  }

  IfAuto(options.members, options.hidden || steps > 500'000 ? 1 : steps > 10'000 ? 4 : 8);
  IfAuto(options.hidden, {steps > 500'000 ? 128U : steps > 50'000 ? 64U : 32U});
  IfAuto(options.activation, Activation::kTanh);
  // Little passes through a Jordan net's few outputs, unless its weights start large.
  IfAuto(options.initial_range,
         (cell.kind == CellKind::kJordan ? 2 : 1) / std::sqrt(options.hidden->front()));
  options.precision = kernels::Precision::kF32;
  if (options.optimizer != OptimizerKind::kSgd) {
    IfAuto(options.learning_rate,
           0.01 * std::sqrt(32.0 / std::max(static_cast<double>(options.hidden->front()), 32.0)));
    IfAuto(options.beta2, 0.99);
  }
  ResolveOptimizer(options, 0.05);
  IfAuto(options.batch,
         static_cast<std::int64_t>(std::bit_floor(std::clamp<std::size_t>(lessons / 8, 4, 32))));
  const auto updates = static_cast<std::int64_t>((lessons - 1) / BatchSize(options, lessons) + 1);
  IfAuto(options.epochs, std::clamp<std::int64_t>(kFewestUpdates / updates, 30, 500));
  return cell;
}

class RecurrentLearner : public BatchLearner, public Resumable, public SequenceLearner {
 public:
  explicit RecurrentLearner(CellKind kind) : options_{kind} {}

  std::vector<Option> Declare() override { return options_.Declare(); }

  void CheckOptions() const override {
    const Options& options = options_.net;
    options.Check();
    RefuseIf(options.hidden && options.hidden->size() != 1,
             "a recurrent net has one hidden layer, so --hidden takes one number");
    RefuseIf(options.precision.value_or(kernels::Precision::kF32) != kernels::Precision::kF32,
             "a recurrent net always computes in f32");
  }

  [[nodiscard]] LearnerTraits traits() const override {
    const bool learns = options_.net.epochs != 0;
    return {.encoding = {.max_terms = 1000},
            .validation = learns ? ValidationUse::kFolds : ValidationUse::kUnused};
  }

  [[nodiscard]] SearchSpace Space() const override {
    return {{{"hidden", 0.5, 4, 2, 1.5},
             {"learning-rate", 0.1, 3, 0.3},
             {"weight-decay", 0.1, 10, 6},
             {"epochs", 0.6, 5, 2.5, 1}}};
  }

  [[nodiscard]] FittedPredictor Fit(const Examples& training, const Examples* validation,
                                    const FitContext& context) const override {
    CellOptions cell = Resolved(options_, training);
    Options& options = cell.net;
    const std::vector<std::uint8_t> folds = FoldsFor(options, training.rows(), context);
    const bool holds_out = validation != nullptr || !folds.empty();
    ResolvePatience(options, holds_out);
    IfAuto(options.label_smoothing, options.calibrate && holds_out ? 0.1 : 0);
    std::unique_ptr<Recurrent> net = NetOf(cell, training.inputs.shape, training.outputs);
    net->outputs().FitRanges(training);
    net->outputs().SmoothLabels(*options.label_smoothing, training);

    std::vector<Floats> members;
    const auto enrol = [&](MemberInit given, ThreadPool& pool) {
      return std::make_unique<ThroughTime>(*net, options, ThroughTime::Plan{cell.Span(), cell.clip},
                                           std::move(given), pool);
    };
    const MemberGroup cohort{options, *net, members, enrol};
    TrainingResult descended =
        TrainEnsemble({&cohort, 1}, training, folds, validation, context, nullptr);
    descended.report.members = *options.members;
    descended.out_of_fold.learned = *options.members > 1;
    return {members.empty() ? nullptr : MakePredictor(std::move(net), std::move(members)),
            Values(cell.Declare()), descended.report, std::move(descended.out_of_fold),
            std::move(descended.curves)};
  }

  [[nodiscard]] std::unique_ptr<const Predictor> Restore(const InputShape& inputs,
                                                         const OutputSpecs& targets,
                                                         const Tensors& tensors) const override {
    if (!options_.net.hidden || !options_.net.members) Fail("its options lack the size of the net");
    std::unique_ptr<Recurrent> net = NetOf(options_, inputs, targets);
    std::vector<Floats> members = RestoreMembers(*net, *options_.net.members, tensors);
    net->outputs().SetRanges(tensors, "cell.ranges");
    return MakePredictor(std::move(net), std::move(members));
  }

 private:
  static std::unique_ptr<Recurrent> NetOf(const CellOptions& cell, const InputShape& inputs,
                                          const OutputSpecs& targets) {
    const Cell::Plan plan{cell.kind,
                          inputs.Width(),
                          cell.net.hidden->front(),
                          cell.net.activation.value_or(Activation::kTanh),
                          static_cast<std::size_t>(cell.taps),
                          static_cast<float>(cell.decay)};
    return std::make_unique<Recurrent>(plan, inputs, targets, cell.net);
  }

  CellOptions options_;
};

}  // namespace

std::unique_ptr<Learner> MakeRecurrent(CellKind kind) {
  return std::make_unique<RecurrentLearner>(kind);
}

}  // namespace lamella::net
