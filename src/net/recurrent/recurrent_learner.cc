#include "net/recurrent/recurrent_learner.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "base/append.h"
#include "base/fail.h"
#include "net/recipe.h"
#include "net/recurrent/recurrent_predictor.h"
#include "net/recurrent/sequence_objective.h"
#include "net/train/ensemble_trainer.h"

namespace lamella::net {
namespace {

// Lists the options of feed-forward nets that also apply here, with any help that differs.
const std::map<std::string_view, std::string_view>& SharedOptions() {
  static const std::map<std::string_view, std::string_view> kHelp = {
      {"members",
       "Number of nets in the ensemble. Auto is 1 with --hidden, and otherwise up to 8 for little "
       "data."},
      {"hidden",
       "Units in each recurrent layer; jordan has only one. Auto is one layer of 32 to 128 units, "
       "depending on the amount of data."},
      {"activation", "Activation function of the hidden units. Auto is tanh."},
      {"output-activation", ""},
      {"loss", ""},
      {"huber-delta", ""},
      {"tweedie-power", ""},
      {"distribution", ""},
      {"components", ""},
      {"initial-range",
       "Range of the uniform initial weights. Auto is 1 / sqrt(units in the widest layer), and "
       "twice that in jordan."},
      {"optimizer", ""},
      {"learning-rate",
       "Step size for the mean gradient of a batch. Auto is 0.05 for sgd. For Adam it is 0.01 up "
       "to 32 units, and falls as 1 / sqrt(units) beyond."},
      {"momentum", ""},
      {"nesterov", ""},
      {"beta1", ""},
      {"beta2", "Adam's decay rate for the squared gradient. Auto is 0.99."},
      {"schedule", ""},
      {"power-t", ""},
      {"batch", "Sequences, or truncated segments, in a batch. Auto is up to 32."},
      {"keep-order", "Do not shuffle the sequences between epochs."},
      {"precision", ""},
      {"weight-decay", ""},
      {"weight-penalty", ""},
      {"dropout",
       "Dropout rate after each recurrent layer. A layer's own state is never dropped. Auto is 0."},
      {"label-smoothing",
       "Fraction of each label spread over the classes. Auto is 0.1 if the net is calibrated."},
      {"averaging", ""},
      {"epochs", "Maximum passes over the data. Auto is 30, or more for little data."},
      {"patience", ""},
      {"min-improvement", ""},
      {"stop-error", ""},
      {"tolerance", ""},
      {"calibrate", ""}};
  return kHelp;
}

struct RecurrentOptions {
  CellType cell;
  Options net = {.members = {},
                 .optimizer = OptimizerKind::kAdamW,
                 .schedule = Schedule::kDecay,
                 .batch = {},
                 .dropout = {},
                 .label_smoothing = {},
                 .averaging = 0.98,
                 .calibrate = true,
                 .epochs = {}};
  std::optional<std::int64_t> truncate;
  double clip = 1;

  std::vector<Option> Declare() {
    std::vector<Option> options;
    for (Option& option : net.Declare()) {
      const auto help = SharedOptions().find(option.name);
      if (help == SharedOptions().end()) continue;
      if (option.name == "activation" && !cell.has_activation) continue;
      if (option.name == "dropout" && cell.feeds_back_outputs) continue;
      if (!help->second.empty()) option.help = help->second;
      if (option.name == "hidden") option.placeholder = cell.feeds_back_outputs ? "N" : "N,...";
      options.push_back(std::move(option));
    }
    options.push_back(BindBatch(truncate,
                                "Maximum steps of backpropagation through time. Auto is full, or "
                                "32 if a sequence has over 200 labels, as a long series does.",
                                "truncate"));
    options.push_back(BindNumber("clip", clip, AtLeast(0),
                                 "Maximum norm of a batch's gradient; 0 for no clipping."));
    Append(options, cell.options);
    return options;
  }

  // Requires that `truncate` is no longer "auto".
  [[nodiscard]] std::size_t Truncation() const {
    return *truncate == kFullBatch ? SIZE_MAX : *truncate;
  }
};

// Replaces each "auto" that depends only on the training data.
RecurrentOptions Resolved(RecurrentOptions all, const Examples& training) {
  constexpr std::size_t kMaxUntruncatedLabels = 200;
  constexpr std::int64_t kMinUpdates = 2000;
  Options& options = all.net;
  const Readouts readouts(training.inputs, training.inputs.AllRows());
  const bool many_labels = std::ranges::any_of(readouts.sequences, [](const Sequence& sequence) {
    return sequence.readouts.size() > kMaxUntruncatedLabels;
  });
  SetIfAuto(all.truncate, many_labels ? 32 : kFullBatch);
  std::size_t steps = 0;
  std::size_t segments = 0;
  for (const Sequence& sequence : readouts.sequences) {
    steps += sequence.steps.size();
    segments +=
        std::min(sequence.readouts.size(), (sequence.steps.size() - 1) / all.Truncation() + 1);
  }

  SetIfAuto(options.members, options.hidden || steps > 500'000 ? 1 : steps > 10'000 ? 4 : 8);
  SetIfAuto(options.hidden, {steps > 500'000 ? 128U : steps > 50'000 ? 64U : 32U});
  SetIfAuto(options.activation, Activation::kTanh);
  const auto widest = static_cast<double>(std::ranges::max(*options.hidden));
  SetIfAuto(options.initial_range, all.cell.initial_range_factor / std::sqrt(widest));
  if (options.optimizer != OptimizerKind::kSgd) {
    SetIfAuto(options.learning_rate, 0.01 * std::sqrt(32.0 / std::max(widest, 32.0)));
    SetIfAuto(options.beta2, 0.99);
  }
  ResolveOptimizer(options, 0.05);
  SetIfAuto(options.batch, static_cast<std::int64_t>(
                               std::bit_floor(std::clamp<std::size_t>(segments / 8, 4, 32))));
  ResolvePrecision(options, widest >= 128 && BatchSize(options, segments) >= 32);
  const auto updates = static_cast<std::int64_t>((segments - 1) / BatchSize(options, segments) + 1);
  SetIfAuto(options.epochs, std::clamp<std::int64_t>(kMinUpdates / updates, 30, 500));
  return all;
}

class RecurrentLearner : public BatchLearner, public Resumable, public SequenceLearner {
 public:
  explicit RecurrentLearner(CellType type) : options_{std::move(type)} {}

  std::vector<Option> Declare() override { return options_.Declare(); }

  void CheckOptions() const override {
    const Options& options = options_.net;
    options.Check();
    const std::size_t layers = options.hidden ? options.hidden->size() : 1;
    RefuseIf(layers == 0, "a recurrent net needs at least one hidden layer; give --hidden a size");
    RefuseIf(layers > 1 && options_.cell.feeds_back_outputs,
             "jordan cannot be stacked, since it feeds back the outputs of the whole net; give "
             "--hidden one size");
  }

  [[nodiscard]] LearnerTraits traits() const override {
    const bool learns = options_.net.epochs != 0;
    LearnerTraits traits{.encoding = {.max_terms = 1000},
                         .validation = learns ? ValidationUse::kFolds : ValidationUse::kUnused};
    options_.net.AdjustTraits(traits);
    return traits;
  }

  [[nodiscard]] SearchSpace Space() const override {
    return {{{"hidden", 0.5, 4, 2, 1.5},
             {"learning-rate", 0.1, 3, 0.3},
             {"weight-decay", 0.1, 10, 6},
             {"epochs", 0.6, 5, 2.5, 1}}};
  }

  [[nodiscard]] FittedPredictor Fit(const Examples& training, const Examples* validation,
                                    const FitContext& context) const override {
    RecurrentOptions all = Resolved(options_, training);
    Options& options = all.net;
    const std::vector<std::uint8_t> folds = FoldsFor(options, training.rows(), context);
    const bool holds_out = validation != nullptr || !folds.empty();
    ResolvePatience(options, holds_out);
    SetIfAuto(options.label_smoothing, options.calibrate && holds_out ? 0.1 : 0);
    auto net =
        std::make_unique<RecurrentNet>(all.cell, training.inputs.shape, training.outputs, options);
    net->outputs().FitToTargets(training, *options.label_smoothing);

    std::vector<Floats> members;
    const SequenceObjective::Limits limits{all.Truncation(), all.clip};
    const auto make_objective = [&](MemberInit init, ThreadPool& pool) {
      return std::make_unique<SequenceObjective>(*net, options, limits, std::move(init), pool);
    };
    const MemberGroup group{options, *net, members, make_objective};
    FittedPredictor fitted =
        TrainEnsemble({&group, 1}, training, folds, validation, context, nullptr);
    fitted.report.members = *options.members;
    // A net without dropout records none, so that a release that lacks the option can open it.
    fitted.settings = Values(all.Declare());
    if (options.dropout.value_or(0) == 0) fitted.settings.erase("dropout");
    if (!members.empty()) fitted.predictor = MakePredictor(std::move(net), std::move(members));
    return fitted;
  }

  [[nodiscard]] std::unique_ptr<const Predictor> Restore(const InputShape& inputs,
                                                         const OutputSpecs& targets,
                                                         const Tensors& tensors) const override {
    const Options& options = options_.net;
    if (!options.hidden || !options.members) Fail("its options lack the size of the net");
    return RestorePredictor(std::make_unique<RecurrentNet>(options_.cell, inputs, targets, options),
                            *options.members, tensors);
  }

 private:
  RecurrentOptions options_;
};

}  // namespace

std::unique_ptr<Learner> MakeRecurrent(CellType type) {
  return std::make_unique<RecurrentLearner>(std::move(type));
}

}  // namespace lamella::net
