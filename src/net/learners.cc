#include "net/learners.h"

#include <algorithm>
#include <utility>

#include "base/fail.h"
#include "base/machine.h"
#include "net/duplicate_rows.h"
#include "net/ensemble_group.h"
#include "net/graph/backprop.h"
#include "net/graph/blueprint_checks.h"
#include "net/graph/grow_prune.h"
#include "net/graph/tensors.h"
#include "net/options.h"
#include "net/predictor.h"
#include "net/recipe.h"
#include "net/train/ensemble_trainer.h"

namespace lamella::net {
namespace {

// In full-batch descent without dropout, a row of weight 2 is equivalent to two copies, and the
// order of the rows is irrelevant, except for rounding. Over many steps that rounding grows to
// about 1%, so a small table's rows are merged and sorted first.
bool IsOneSmallBatch(const Options& options, std::size_t rows) {
  constexpr std::size_t kMaxRows = 1024;
  const bool whole = *options.batch == kFullBatch || std::cmp_greater_equal(*options.batch, rows);
  return whole && rows <= kMaxRows && *options.dropout == 0;
}

// Throws Error if the ensemble would be too large. Each member has its current and its best
// parameters, and the optimizer has up to three more buffers of that size.
void RequireRoomToTrain(std::span<const EnsembleGroup> groups, const Examples& training,
                        const Examples* validation, std::size_t rows_in_folds, bool checkpoints) {
  constexpr const char* kRemedy = "use a smaller --hidden or fewer --members";
  std::size_t weights = 0;
  std::size_t floats = 0;
  for (const auto& [options, network, parameters] : groups) {
    const auto members = static_cast<std::size_t>(*options.members);
    const std::size_t copies = 2 + (options.optimizer == OptimizerKind::kSgd ? 0 : 2) +
                               (options.averaging > 0 ? 1 : 0) +
                               (options.precision == kernels::Precision::kF32 ? 0 : 1);
    const std::size_t held_out =
        validation != nullptr ? members * validation->rows() : rows_in_folds;
    weights += members * network.WeightCount();
    const std::size_t chunk = Backprop::ChunkRows(network, BatchSize(options, training.rows()));
    const std::size_t buffers = 2 + 2 * training.gradient_columns.size();
    floats += members * (copies * network.BufferSize() + training.rows() +
                         buffers * chunk * network.WideValues()) +
              2 * held_out * network.outputs().Units();
  }
  if (weights > kMaxWeights) {
    Fail("the nets would have {} weights, and the limit is {}; {}", weights, kMaxWeights, kRemedy);
  }
  // Saving a checkpoint takes two more copies of everything, and scratch space adds a tenth.
  RequireMemory(4 * (checkpoints ? 3.1 : 1.1) * static_cast<double>(floats), "training", kRemedy);
}

SearchSpace SpaceOfPlainLayers(const Options& options) {
  const SearchDimension dropout{.option = "dropout", .choices = {"0.2", "0", "0.1", "0.3"}};
  if (!options.preset) {
    return {{{"hidden", 0.25, 4, 2.5, 1},
             {"learning-rate", 0.1, 10, 3},
             dropout,
             {.option = "activation", .choices = {"silu", "relu", "tanh"}},
             {.option = "weight-decay", .choices = {"0.1", "0", "0.01", "1"}},
             {"batch", 0.5, 8, 4}}};
  }
  return {{{"epochs", 0.6, 5, 2.5, 1},
           {"weight-decay", 0.1, 10, 6},
           {.option = "activation", .choices = {"silu", "relu"}},
           dropout,
           {"hidden", 0.7, 3, 2, 1.5},
           {"bend", 0.1, 10, 0.3},
           {"learning-rate", 0.25, 2, 0.5},
           {.option = "embedding", .choices = {"16", "4", "8"}}}};
}

class FeedForwardLearner : public BatchLearner,
                           public Resumable,
                           public Traceable,
                           public GradientSupervised,
                           public MonotoneConstrained {
 public:
  explicit FeedForwardLearner(Options options) : options_(std::move(options)) {}

  std::vector<Option> Declare() override { return options_.Declare(); }

  void CheckOptions() const override { options_.Check(); }

  [[nodiscard]] LearnerTraits traits() const override {
    const bool linear = options_.embedding == 0 && options_.net.empty() &&
                        (options_.activation == Activation::kLinear ||
                         (options_.hidden && options_.hidden->empty() && options_.grow == 0));
    LearnerTraits traits{
        .encoding = {.max_terms = options_.autoencode ? 1000U : 20'000U,
                     .max_categories =
                         MayEmbed(options_) ? SIZE_MAX : Embedding::kMaxDenseCategories},
        .targets = options_.autoencode ? AcceptedTargets::kNone : AcceptedTargets::kAny,
        .probabilities = !options_.autoencode,
        .resizable = !options_.members && options_.grow == 0};
    options_.AdjustTraits(traits);
    if (linear) traits.encoding.numbers = NumberEncoding::kAffine;
    if (GivesWeights(options_)) traits.encoding.numbers = NumberEncoding::kRaw;
    if (!options_.net.empty()) traits.encoding.constants = ConstantInputs::kKept;
    if (HasSomethingToLearn(options_)) {
      traits.validation =
          options_.preset && !options_.autoencode ? ValidationUse::kFolds : ValidationUse::kHoldout;
    }
    return traits;
  }

  [[nodiscard]] SearchSpace Space() const override {
    SearchSpace space = SpaceOfPlainLayers(options_);
    std::erase_if(space.dimensions, [&](const SearchDimension& dimension) {
      return (dimension.option == "hidden" && (options_.grow > 0 || !options_.net.empty())) ||
             ((dimension.option == "embedding" || dimension.option == "bend") &&
              !options_.net.empty());
    });
    return space;
  }

  [[nodiscard]] FittedPredictor Fit(const Examples& given, const Examples* validation,
                                    const FitContext& context) const override {
    const InputShape& shape = given.inputs.shape;
    Options options = Resolved(options_, given);
    if (context.members) {
      options.members =
          RoundUp(std::min<std::size_t>(*context.members, kMaxMembers), *options.twins ? 2 : 1);
    }
    const std::vector<std::uint8_t> folds = FoldsFor(options, given.rows(), context);
    std::optional<Examples> merged;
    RefuseIf(options.grow > 0 && validation == nullptr && folds.empty(),
             "--grow needs held-out rows; hold some out with --validation");
    RefuseIf(options.HasStages() && (context.checkpoint != nullptr || context.trace != nullptr),
             "--grow and --prune change the net as they go, so they take no --checkpoint, --resume "
             "or --trace");
    if (folds.empty() && given.target_gradients.empty() && IsOneSmallBatch(options, given.rows())) {
      merged = MergeDuplicateRows(given);
    }
    const Examples& training = merged ? *merged : given;
    const Knots knots = *options.embedding > 0 ? ChooseKnots(training, context.pool) : Knots();
    if (!options.net.empty()) {
      options.calibrate &=
          MakeGroups(options, shape, training.outputs, knots)[0].network.CanScaleOutputs();
    }
    const bool holds_out = validation != nullptr || !folds.empty();
    ResolvePatience(options, holds_out);
    ResolveSmoothing(options, given, holds_out);
    std::vector<EnsembleGroup> groups = MakeGroups(options, shape, training.outputs, knots);
    for (EnsembleGroup& group : groups) {
      group.network.outputs().FitToTargets(training, *group.options.label_smoothing);
    }
    RequireRoomToTrain(groups, training, validation, RowsHeldOut(options, folds),
                       context.checkpoint != nullptr);
    std::optional<Tracer> tracer;
    if (context.trace != nullptr) tracer.emplace(*context.trace, groups[0].network, given);
    const Stage stage = [&](std::span<EnsembleGroup> current, std::optional<double> seconds) {
      FitContext stage_context = context;
      stage_context.seconds = seconds;
      return TrainEnsemble(MemberGroupsOf(current), training, folds, validation, stage_context,
                           tracer ? &*tracer : nullptr);
    };
    FittedPredictor fitted = options.grow > 0    ? Grow(groups, stage, context)
                             : options.prune > 0 ? Prune(groups, training, stage, context)
                                                 : stage(groups, context.seconds);
    if (tracer) fitted.curves.history = std::move(*tracer).Finish();
    fitted.report.members = *options.members;
    fitted.settings = Values(options.Declare());
    if (groups[0].members.empty()) return fitted;
    fitted.predictor =
        options.autoencode
            ? MakeAutoencoder(std::move(groups), validation != nullptr ? *validation : given,
                              context.pool.size())
            : MakePredictor(std::move(groups));
    return fitted;
  }

  [[nodiscard]] std::unique_ptr<const Predictor> Restore(const InputShape& inputs,
                                                         const OutputSpecs& targets,
                                                         const Tensors& tensors) const override {
    if (options_.autoencode && targets != OutputSpecs{OutputSpec::Classes(2)}) {
      Fail("an autoencoder has targets");
    }
    return RestorePredictor(RestoreGroups(inputs, targets, options_, tensors), tensors);
  }

 private:
  Options options_;
};

}  // namespace

std::unique_ptr<Learner> MakeMlp() {
  return std::make_unique<FeedForwardLearner>(Options{.preset = Preset::kBalanced,
                                                      .members = {},
                                                      .twins = {},
                                                      .embedding = {},
                                                      .optimizer = OptimizerKind::kAdamW,
                                                      .schedule = Schedule::kDecay,
                                                      .batch = {},
                                                      .dropout = {},
                                                      .label_smoothing = {},
                                                      .averaging = 0.98,
                                                      .calibrate = true,
                                                      .epochs = {}});
}

std::unique_ptr<Learner> MakeBackprop() { return std::make_unique<FeedForwardLearner>(Options()); }

}  // namespace lamella::net
