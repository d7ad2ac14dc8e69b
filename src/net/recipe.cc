#include "net/recipe.h"

#include <algorithm>
#include <bit>

#include "kernels/dispatch.h"

namespace lamella::net {
namespace {

template <class T>
void IfAuto(std::optional<T>& option, const std::type_identity_t<T>& value) {
  option = option.value_or(value);
}

// How much net to use, and for how long.
struct Size {
  std::int64_t members;
  std::vector<std::size_t> hidden;
  std::int64_t epochs;
  std::int64_t fewest_steps;  // a small table gets more epochs
  double dropout = 0;
  double weight_decay = 0.1;
};

constexpr std::size_t kMostColumnsEmbedded = 256;
constexpr std::size_t kMostSparseInputsOfTable = 4096;

Size SizeFor(Preset preset, const InputShape& shape, std::int64_t rows) {
  const auto by_preset = [preset](std::int64_t fast, std::int64_t balanced, std::int64_t best) {
    return preset == Preset::kFast ? fast : preset == Preset::kBalanced ? balanced : best;
  };
  if (shape.sparse >
      kMostSparseInputsOfTable) {  // text, where the first layer is nearly all the net
    return {by_preset(1, 2, 4), {64, 64}, by_preset(4, 8, 12), 500, 0.2};
  }
  if (shape.numbers + shape.levels.size() > kMostColumnsEmbedded) {  // such as an image
    const auto units = static_cast<std::size_t>(by_preset(256, 384, 512));
    return {by_preset(1, 2, 12), {units, 256}, by_preset(15, 40, 60), 2500, 0.2};
  }
  // Many narrow nets beat a few wide ones, until there are rows enough to fill those.
  const std::int64_t members = rows < 5000        ? by_preset(8, 20, 32)
                               : rows < 100'000   ? by_preset(4, 16, 24)
                               : rows < 1'000'000 ? by_preset(2, 4, 12)
                                                  : by_preset(1, 2, 4);
  const auto units = static_cast<std::size_t>(rows < 5000      ? by_preset(64, 96, 128)
                                              : rows < 100'000 ? by_preset(128, 128, 256)
                                                               : by_preset(128, 256, 256));
  return {members, {units, units, units}, by_preset(30, 60, 100), by_preset(1500, 2500, 5000), 0.03,
          0.05};
}

std::size_t EmbeddingFor(const InputShape& shape) {
  const std::size_t columns = shape.numbers + shape.levels.size();
  return columns <= 32 ? 8 : columns <= kMostColumnsEmbedded ? 4 : 0;
}

void ResolveRule(Options& options, double weight_decay) {
  if (options.optimizer == Rule::kSgd) {
    IfAuto(options.learning_rate, 0.05);
    IfAuto(options.momentum, 0);
  } else {
    IfAuto(options.learning_rate, !options.preset ? 1e-3 : *options.embedding > 0 ? 4e-3 : 2e-3);
    IfAuto(options.beta1, 0.9);
    IfAuto(options.beta2, options.preset ? 0.95 : 0.999);
  }
  IfAuto(options.weight_decay, options.optimizer == Rule::kAdamW ? weight_decay : 0);
}

}  // namespace

Options Resolved(Options options, const InputShape& shape, std::int64_t rows) {
  constexpr std::int64_t kMostSteps = 60'000;
  const Size size = SizeFor(options.preset.value_or(Preset::kBalanced), shape, rows);
  IfAuto(options.members, size.members);
  IfAuto(options.embedding, EmbeddingFor(shape));
  if (shape.numbers + shape.levels.size() == 0) options.embedding = 0;
  IfAuto(options.hidden, size.hidden);
  IfAuto(options.dropout, size.dropout);
  ResolveRule(options, size.weight_decay);

  const auto batch = std::bit_floor(std::clamp<std::uint64_t>(rows / 50, 32, 256));
  IfAuto(options.batch, static_cast<std::int64_t>(batch));
  const std::int64_t steps = *options.batch == kFullBatch ? 1 : (rows - 1) / *options.batch + 1;
  const std::int64_t epochs =
      std::clamp(size.epochs, size.fewest_steps / steps, kMostSteps / steps);
  IfAuto(options.epochs, std::clamp<std::int64_t>(epochs, 2, 500));
  IfAuto(options.patience, std::max<std::int64_t>(10, *options.epochs * 3 / 10));

  const bool large =
      *options.batch >= 32 &&
      std::ranges::any_of(*options.hidden, [](std::size_t units) { return units >= 128; });
  const bool bf16 = (large || (options.preset && *options.embedding > 0)) &&
                    options.optimizer != Rule::kSgd && kernels::HasFastBf16();
  IfAuto(options.precision, bf16 ? kernels::Precision::kBf16 : kernels::Precision::kF32);
  return options;
}

}  // namespace lamella::net
