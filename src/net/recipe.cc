#include "net/recipe.h"

#include <algorithm>
#include <bit>

#include "base/fail.h"
#include "kernels/simd/dispatch.h"
#include "net/graph/blueprint_checks.h"
#include "net/layers/embedding.h"

namespace lamella::net {
namespace {

// The default size of an ensemble, and how long and with what regularisation it trains.
struct NetSize {
  std::int64_t members;
  std::vector<std::size_t> hidden;
  std::int64_t epochs;
  std::int64_t min_steps;  // a small table gets more epochs to reach this
  double dropout = 0.2;
  double weight_decay = 0.1;
  std::vector<std::size_t> smooth_hidden;  // the smooth twin's layers, if they differ
};

constexpr std::int64_t kFewRows = 5000;
constexpr std::size_t kManyColumns = 256;
constexpr std::size_t kMaxSparseInputsOfTable = 4096;

std::size_t ColumnsOf(const InputShape& shape) {
  return shape.numbers + shape.category_counts.size();
}

// Returns the default embedding width, or 0 for none. A wide table gains most from embeddings,
// whose scales learn which columns matter. But given enough rows, a plain first layer learns that
// at a quarter of the cost. Pixels all matter equally, and so gain nothing.
std::size_t EmbeddingFor(const InputShape& shape, std::int64_t rows) {
  const std::size_t columns = ColumnsOf(shape);
  if (columns <= kManyColumns) return columns <= 32 ? 8 : 4;
  // One-hot inputs for very many categories would cost far more.
  const auto is_large = [](std::size_t count) { return count > Embedding::kMaxDenseCategories; };
  if (std::ranges::any_of(shape.category_counts, is_large)) return 4;
  return !shape.pixels && columns <= 8192 && columns * rows <= 10'000'000 ? 4 : 0;
}

NetSize SizeFor(Preset preset, const InputShape& shape, bool embedded, std::int64_t rows) {
  const auto by_preset = [preset](int fast, int balanced, int best) {
    return static_cast<std::uint32_t>(preset == Preset::kFast       ? fast
                                      : preset == Preset::kBalanced ? balanced
                                                                    : best);
  };
  // With text, nearly all the weights are in the first layer.
  if (shape.sparse > kMaxSparseInputsOfTable) {
    return {by_preset(1, 2, 4), {64}, by_preset(4, 8, 12), 500};
  }
  if (ColumnsOf(shape) > kManyColumns) {
    if (embedded) {
      return {by_preset(4, 8, 16),
              {64, 64},
              by_preset(10, 20, 40),
              by_preset(200, 400, 800),
              0,
              0.05,
              {64}};
    }
    if (rows < kFewRows) {
      return {by_preset(2, 5, 12), {128}, by_preset(15, 40, 60), by_preset(800, 1500, 2500)};
    }
    return {by_preset(1, 2, 12), {by_preset(256, 384, 512), 256}, by_preset(15, 40, 60), 2500};
  }
  // Many narrow nets beat a few wide ones, until there are enough rows to train wide ones.
  const auto table = [&](std::int64_t members, std::size_t units) {
    return NetSize{
        members, {units, units, units}, by_preset(25, 60, 100), by_preset(1500, 2500, 5000), 0,
        0.05};
  };
  if (rows >= 1'000'000) return table(by_preset(1, 2, 4), by_preset(128, 256, 256));
  if (rows >= 100'000) return table(by_preset(2, 4, 12), by_preset(128, 256, 256));
  if (rows >= kFewRows) return table(by_preset(4, 16, 24), by_preset(96, 128, 256));
  // With so few rows, a deep net learns much noise, so the smooth twin is shallow.
  NetSize small = table(by_preset(8, 20, 32), by_preset(64, 96, 128));
  small.smooth_hidden = {by_preset(64, 128, 256)};
  return small;
}

// Returns an autoencoder's hidden layers. The middle one is narrow, since a net that is as wide as
// its inputs could simply copy them.
std::vector<std::size_t> BottleneckFor(std::size_t inputs) {
  const std::size_t wide = inputs > kManyColumns ? 256 : 64;
  return {wide, std::clamp<std::size_t>(inputs / 3, 1, 32), wide};
}

// Resolves the options of nets that the recipe for tables does not suit: those that fit --slopes,
// autoencoders, and those that grow or are given as a blueprint.
void ResolveSpecialNets(Options& options, const Examples& training) {
  if (!training.target_gradients.empty()) {
    RefuseIf(options.embedding.value_or(0) > 0 || options.dropout.value_or(0) > 0,
             "--slopes needs a net without --embedding and --dropout");
    const RegressionSpec& spec = training.outputs[training.gradient_columns[0].target].regression();
    RefuseIf(spec.power || spec.family == DistributionFamily::kMixture,
             "--slopes cannot go with a log link or a mixture");
    options.embedding = 0;
    options.dropout = 0;
    // The activation must be smooth, and silu is not monotone.
    SetIfAuto(options.activation,
              training.monotone.empty() ? Activation::kSilu : Activation::kTanh);
    SetIfAuto(options.slope_weight, 1);
  }
  RefuseIf(options.slope_weight && training.target_gradients.empty(),
           "--slope-weight goes with --slopes");
  if (!MayEmbed(options)) options.embedding = 0;
  if (options.autoencode || options.grow > 0 || GivesWeights(options)) {
    SetIfAuto(options.members, options.twins == true ? 2 : 1);
    SetIfAuto(options.twins, false);
    SetIfAuto(options.dropout, 0);
  }
  if (options.autoencode) SetIfAuto(options.nu, 0.01);
  if (!HasSomethingToLearn(options)) options.epochs = 0;
  if (!options.net.empty()) return;
  if (options.grow > 0) SetIfAuto(options.hidden, {1});
  if (options.autoencode) SetIfAuto(options.hidden, BottleneckFor(training.inputs.shape.Width()));
  if (!options.preset || options.optimizer == OptimizerKind::kSgd) SetIfAuto(options.hidden, {100});
}

// Returns the number of folds. A small group or a large table gets more folds than members, so that
// each member holds out only a small fraction of the rows. If the caller has given the ensemble's
// size, as tuning does, the members hold out just enough rows between them to choose the epoch.
std::size_t FoldCount(std::size_t group_size, std::size_t rows, bool size_is_given) {
  constexpr std::size_t kEnoughRows = 1500;
  if (size_is_given) {
    return std::max(group_size, std::clamp<std::size_t>(rows * group_size / kEnoughRows, 10, 50));
  }
  if (group_size >= 4 && rows < 100'000) return group_size;
  return std::max(group_size,
                  std::clamp<std::size_t>(rows * group_size / 10'000, rows < 2000 ? 5 : 10, 100));
}

}  // namespace

// The learning rates of an embedding's parameters suit only Adam, whose step size does not depend
// on the size of the gradient.
bool MayEmbed(const Options& options) {
  if (options.embedding) return *options.embedding > 0;
  return !options.autoencode && options.net.empty() && options.optimizer != OptimizerKind::kSgd;
}

void ResolveOptimizer(Options& options, double weight_decay) {
  if (options.optimizer == OptimizerKind::kSgd) {
    SetIfAuto(options.learning_rate, 0.05);
    SetIfAuto(options.momentum, 0);
    SetIfAuto(options.nesterov, false);
  } else {
    SetIfAuto(options.learning_rate, !options.preset ? 1e-3 : *options.embedding > 0 ? 4e-3 : 2e-3);
    SetIfAuto(options.beta1, 0.9);
    SetIfAuto(options.beta2, options.preset ? 0.95 : 0.999);
  }
  if (options.schedule == Schedule::kInverseScaling) SetIfAuto(options.power_t, 0.5);
  SetIfAuto(options.weight_decay, options.optimizer == OptimizerKind::kAdamW ? weight_decay : 0);
}

Options Resolved(Options options, const Examples& training) {
  constexpr std::int64_t kMaxSteps = 60'000;

  const InputShape& shape = training.inputs.shape;
  const auto rows = static_cast<std::int64_t>(training.rows());
  ResolveSpecialNets(options, training);
  SetIfAuto(options.activation, Activation::kRelu);
  SetIfAuto(options.embedding, EmbeddingFor(shape, rows));
  if (ColumnsOf(shape) == 0) options.embedding = 0;
  const NetSize size =
      SizeFor(options.preset.value_or(Preset::kBalanced), shape, *options.embedding > 0, rows);
  if (options.smooth_hidden) options.twins = true;
  SetIfAuto(options.members, size.members + (options.twins == true ? size.members % 2 : 0));
  SetIfAuto(options.twins,
            *options.members >= 4 && *options.members % 2 == 0 && *options.embedding > 0);
  if (*options.twins && options.net.empty()) {
    SetIfAuto(
        options.smooth_hidden,
        options.hidden.value_or(size.smooth_hidden.empty() ? size.hidden : size.smooth_hidden));
  }
  if (options.net.empty()) SetIfAuto(options.hidden, size.hidden);
  SetIfAuto(options.dropout, size.dropout);
  ResolveOptimizer(options, size.weight_decay);

  const auto batch = std::bit_floor(std::clamp<std::uint64_t>(rows / 50, 32, 256));
  // A good learning rate for SGD depends on the depth and the batch size. The rates in common use
  // suit scikit-learn's defaults, so SGD gets those: one hidden layer, and this batch size.
  constexpr std::int64_t kSgdBatch = 200;
  SetIfAuto(options.batch, options.optimizer == OptimizerKind::kSgd
                               ? kSgdBatch
                               : static_cast<std::int64_t>(batch));
  const std::int64_t steps = *options.batch == kFullBatch ? 1 : (rows - 1) / *options.batch + 1;
  const std::int64_t epochs = std::clamp(size.epochs, size.min_steps / steps, kMaxSteps / steps);
  SetIfAuto(options.epochs, std::clamp<std::int64_t>(epochs, 2, 500));

  const bool large = *options.batch >= 32 &&
                     std::ranges::any_of(BlueprintOf(options).layers, [](const LayerPlan& plan) {
                       return plan.units >= (plan.kind == LayerKind::kWindow ? 32 : 128);
                     });
  ResolvePrecision(options, large || (options.preset && *options.embedding > 0));
  return options;
}

void ResolvePrecision(Options& options, bool large) {
  const bool bf16 = large && options.optimizer != OptimizerKind::kSgd && kernels::HasFastBf16();
  SetIfAuto(options.precision, bf16 ? kernels::Precision::kBf16 : kernels::Precision::kF32);
}

void ResolvePatience(Options& options, bool holds_out) {
  if (options.min_improvement > 0 || options.schedule == Schedule::kAdaptive) {
    SetIfAuto(options.patience, 10);
  }
  SetIfAuto(options.patience, holds_out ? std::max<std::int64_t>(10, *options.epochs * 3 / 10) : 0);
}

void ResolveSmoothing(Options& options, const Examples& training, bool holds_out) {
  const bool few_images = training.inputs.shape.pixels && training.rows() < kFewRows;
  SetIfAuto(options.label_smoothing,
            (*options.twins || few_images) && options.calibrate && holds_out ? 0.1 : 0);
}

std::vector<std::uint8_t> FoldsFor(const Options& options, std::size_t rows,
                                   const FitContext& context) {
  if (!context.by_folds) return {};
  std::vector<std::uint8_t> folds =
      context.folds(FoldCount(GroupSize(options), rows, context.members.has_value()));
  constexpr std::size_t kMinHeldOut = 5;
  if (RowsHeldOut(options, folds) < kMinHeldOut) folds.clear();
  return folds;
}

std::size_t RowsHeldOut(const Options& options, std::span<const std::uint8_t> folds) {
  return std::ranges::count_if(folds, [&](std::uint8_t fold) { return fold < GroupSize(options); });
}

}  // namespace lamella::net
