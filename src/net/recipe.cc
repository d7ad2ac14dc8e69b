#include "net/recipe.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/fail.h"
#include "kernels/simd/dispatch.h"
#include "net/graph/blueprint_checks.h"
#include "net/layers/embedding.h"

namespace lamella::net {
namespace {

// How much net to use, and for how long.
struct Size {
  std::int64_t members;
  std::vector<std::size_t> hidden;
  std::int64_t epochs;
  std::int64_t fewest_steps;  // a small table gets more epochs
  double dropout = 0.2;
  double weight_decay = 0.1;
  std::vector<std::size_t> smooth_hidden;  // if it differs
};

constexpr std::int64_t kFewRows = 5000;
constexpr std::size_t kManyColumns = 256;
constexpr std::size_t kMostSparseInputsOfTable = 4096;

std::size_t ColumnsOf(const InputShape& shape) {
  return shape.numbers + shape.category_counts.size();
}

// A wide table gains most, since the columns' scales learn which of them matter. But with rows
// enough, a plain first layer finds that out at a quarter of the cost. Pixels all matter alike.
std::size_t EmbeddingFor(const InputShape& shape, std::int64_t rows) {
  const std::size_t columns = ColumnsOf(shape);
  if (columns <= kManyColumns) return columns <= 32 ? 8 : 4;
  const auto is_large = [](std::size_t levels) { return levels > Embedding::kMaxDenseCategories; };
  if (std::ranges::any_of(shape.category_counts, is_large))
    return 4;  // one-hot inputs would cost far more
  return !shape.pixels && columns <= 8192 && columns * rows <= 10'000'000 ? 4 : 0;
}

Size SizeFor(Preset preset, const InputShape& shape, bool embedded, std::int64_t rows) {
  const auto by_preset = [preset](int fast, int balanced, int best) {
    return static_cast<std::uint32_t>(preset == Preset::kFast       ? fast
                                      : preset == Preset::kBalanced ? balanced
                                                                    : best);
  };
  // Text, where the first layer is nearly all the net.
  if (shape.sparse > kMostSparseInputsOfTable) {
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
  // Many narrow nets beat a few wide ones, until there are rows enough to fill those.
  const auto table = [&](std::int64_t members, std::size_t units) {
    return Size{
        members, {units, units, units}, by_preset(25, 60, 100), by_preset(1500, 2500, 5000), 0,
        0.05};
  };
  if (rows >= 1'000'000) return table(by_preset(1, 2, 4), by_preset(128, 256, 256));
  if (rows >= 100'000) return table(by_preset(2, 4, 12), by_preset(128, 256, 256));
  if (rows >= kFewRows) return table(by_preset(4, 16, 24), by_preset(96, 128, 256));
  // With so few rows, much of what depth can learn is noise.
  Size small = table(by_preset(8, 20, 32), by_preset(64, 96, 128));
  small.smooth_hidden = {by_preset(64, 128, 256)};
  return small;
}

// Narrow in the middle, since a net that is as wide as its inputs need only copy them.
std::vector<std::size_t> BottleneckFor(std::size_t inputs) {
  const std::size_t wide = inputs > kManyColumns ? 256 : 64;
  return {wide, std::clamp<std::size_t>(inputs / 3, 1, 32), wide};
}

// What the recipes for tables must leave alone.
void ResolveSpecialNets(Options& options, const Examples& training) {
  if (!training.slopes.empty()) {
    RefuseIf(options.embedding.value_or(0) > 0 || options.dropout.value_or(0) > 0,
             "--slopes needs a net without --embedding and --dropout");
    options.embedding = 0;
    options.dropout = 0;
    IfAuto(options.activation, Activation::kSilu);
    IfAuto(options.slope_weight, 1);
  }
  RefuseIf(options.slope_weight && training.slopes.empty(), "--slope-weight goes with --slopes");
  if (!MayEmbed(options)) options.embedding = 0;
  if (options.autoencode || options.grow > 0 || GivesWeights(options)) {
    IfAuto(options.members, options.twins == true ? 2 : 1);
    IfAuto(options.twins, false);
    IfAuto(options.dropout, 0);
  }
  if (options.autoencode) IfAuto(options.nu, 0.01);
  if (!HasSomethingToLearn(options)) options.epochs = 0;
  if (!options.net.empty()) return;
  if (options.grow > 0) IfAuto(options.hidden, {1});
  if (options.autoencode) IfAuto(options.hidden, BottleneckFor(training.inputs.shape.Width()));
  if (!options.preset || options.optimizer == OptimizerKind::kSgd) IfAuto(options.hidden, {100});
}

// A few members still hold out only a small share each.
std::size_t FoldCount(const Options& options, std::size_t rows) {
  const auto alike = static_cast<std::size_t>(GroupSize(options));
  if (alike >= 4 && rows < 100'000) return alike;
  return std::max(alike, std::clamp<std::size_t>(rows * alike / 10'000, rows < 2000 ? 5 : 10, 100));
}

// For an ensemble whose size the caller chose, perhaps as one of several. Its members hold out just
// enough rows between them to choose the epoch.
std::size_t SparingFoldCount(const Options& options, std::size_t rows) {
  constexpr std::size_t kRowsEnough = 1500;
  const auto alike = static_cast<std::size_t>(GroupSize(options));
  return std::max(alike, std::clamp<std::size_t>(rows * alike / kRowsEnough, 10, 50));
}

}  // namespace

// The learning rates of an embedding's parts suit only Adam, whose steps do not grow with the
// gradient.
bool MayEmbed(const Options& options) {
  if (options.embedding) return *options.embedding > 0;
  return !options.autoencode && options.net.empty() && options.optimizer != OptimizerKind::kSgd;
}

void ResolveOptimizer(Options& options, double weight_decay) {
  if (options.optimizer == OptimizerKind::kSgd) {
    IfAuto(options.learning_rate, 0.05);
    IfAuto(options.momentum, 0);
    IfAuto(options.nesterov, false);
  } else {
    IfAuto(options.learning_rate, !options.preset ? 1e-3 : *options.embedding > 0 ? 4e-3 : 2e-3);
    IfAuto(options.beta1, 0.9);
    IfAuto(options.beta2, options.preset ? 0.95 : 0.999);
  }
  if (options.schedule == Schedule::kInverseScaling) IfAuto(options.power_t, 0.5);
  IfAuto(options.weight_decay, options.optimizer == OptimizerKind::kAdamW ? weight_decay : 0);
}

Options Resolved(Options options, const Examples& training) {
  constexpr std::int64_t kMostSteps = 60'000;

  const InputShape& shape = training.inputs.shape;
  const auto rows = static_cast<std::int64_t>(training.rows());
  ResolveSpecialNets(options, training);
  IfAuto(options.activation, Activation::kRelu);
  IfAuto(options.embedding, EmbeddingFor(shape, rows));
  if (ColumnsOf(shape) == 0) options.embedding = 0;
  const Size size =
      SizeFor(options.preset.value_or(Preset::kBalanced), shape, *options.embedding > 0, rows);
  if (options.smooth_hidden) options.twins = true;
  IfAuto(options.members, size.members + (options.twins == true ? size.members % 2 : 0));
  IfAuto(options.twins,
         *options.members >= 4 && *options.members % 2 == 0 && *options.embedding > 0);
  if (*options.twins && options.net.empty()) {
    IfAuto(options.smooth_hidden,
           options.hidden.value_or(size.smooth_hidden.empty() ? size.hidden : size.smooth_hidden));
  }
  if (options.net.empty()) IfAuto(options.hidden, size.hidden);
  IfAuto(options.dropout, size.dropout);
  ResolveOptimizer(options, size.weight_decay);

  const auto batch = std::bit_floor(std::clamp<std::uint64_t>(rows / 50, 32, 256));
  // A learning rate for SGD goes with a depth and a batch size. The rates in common use go with
  // scikit-learn's, so SGD gets those: one hidden layer, and this batch.
  constexpr std::int64_t kSgdBatch = 200;
  IfAuto(options.batch,
         options.optimizer == OptimizerKind::kSgd ? kSgdBatch : static_cast<std::int64_t>(batch));
  const std::int64_t steps = *options.batch == kFullBatch ? 1 : (rows - 1) / *options.batch + 1;
  const std::int64_t epochs =
      std::clamp(size.epochs, size.fewest_steps / steps, kMostSteps / steps);
  IfAuto(options.epochs, std::clamp<std::int64_t>(epochs, 2, 500));

  const bool large = *options.batch >= 32 &&
                     std::ranges::any_of(BlueprintOf(options).layers, [](const LayerPlan& plan) {
                       return plan.units >= (plan.kind == LayerKind::kWindow ? 32 : 128);
                     });
  const bool bf16 = (large || (options.preset && *options.embedding > 0)) &&
                    options.optimizer != OptimizerKind::kSgd && kernels::HasFastBf16();
  IfAuto(options.precision, bf16 ? kernels::Precision::kBf16 : kernels::Precision::kF32);
  return options;
}

void ResolvePatience(Options& options, bool holds_out) {
  if (options.min_improvement > 0 || options.schedule == Schedule::kAdaptive) {
    IfAuto(options.patience, 10);
  }
  IfAuto(options.patience, holds_out ? std::max<std::int64_t>(10, *options.epochs * 3 / 10) : 0);
}

void ResolveSmoothing(Options& options, const Examples& training, bool holds_out) {
  const bool few_images = training.inputs.shape.pixels && training.rows() < kFewRows;
  IfAuto(options.label_smoothing,
         (*options.twins || few_images) && options.calibrate && holds_out ? 0.1 : 0);
}

std::vector<std::uint8_t> FoldsFor(const Options& options, std::size_t rows,
                                   const FitContext& context) {
  if (!context.by_folds) return {};
  std::vector<std::uint8_t> folds =
      context.folds((context.members ? SparingFoldCount : FoldCount)(options, rows));
  constexpr std::size_t kFewestHeldOut = 5;
  if (RowsHeldOut(options, folds) < kFewestHeldOut) folds.clear();
  return folds;
}

std::size_t RowsHeldOut(const Options& options, std::span<const std::uint8_t> folds) {
  return std::ranges::count_if(folds, [&](std::uint8_t fold) { return fold < GroupSize(options); });
}

}  // namespace lamella::net
