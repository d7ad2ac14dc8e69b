#include "net/learners.h"

#include <algorithm>

#include <utility>

#include "base/fail.h"
#include "net/descent.h"
#include "net/network.h"
#include "net/options.h"
#include "net/predictor.h"
#include "net/recipe.h"

namespace lamella::net {
namespace {

// A few members still hold out only a small share each. There are no folds if the rows do not
// divide.
std::vector<std::uint8_t> FoldsFor(const Options& options, std::size_t rows,
                                   const FitContext& context) {
  if (!context.by_folds) return {};
  const auto members = static_cast<std::size_t>(*options.members) / TwinsOf(options);
  const std::size_t fewest =
      std::clamp<std::size_t>(rows * members / 10'000, rows < 2000 ? 5 : 10, 100);
  std::vector<std::uint8_t> folds =
      context.folds(members >= 4 && rows < 100'000 ? members : std::max(members, fewest));
  if (std::ranges::count(folds, folds[0]) == std::ssize(folds)) folds.clear();
  return folds;
}

class NetLearner : public BatchLearner {
 public:
  explicit NetLearner(Options options) : options_(std::move(options)) {}

  std::vector<Option> Declare() override { return options_.Declare(); }

  void CheckOptions() const override {
    const bool sgd = options_.optimizer == Rule::kSgd;
    if (!sgd && options_.momentum) {
      Fail<UsageError>("--momentum is for --optimizer sgd; Adam's counterpart is --beta1");
    }
    if (sgd && (options_.beta1 || options_.beta2)) {
      Fail<UsageError>("--beta1 and --beta2 are for Adam; with --optimizer sgd use --momentum");
    }
  }

  [[nodiscard]] Needs needs() const override {
    return {.held_out_rows = true, .folds = options_.preset.has_value(), .most_terms = 20'000};
  }

  [[nodiscard]] Fitted Fit(const Examples& training, const Examples* validation,
                           const FitContext& context) const override {
    Options options =
        Resolved(options_, training.inputs.shape, static_cast<std::int64_t>(training.rows()));
    const InputShape& shape = training.inputs.shape;
    Network network(shape, training.classes, options,
                    *options.embedding > 0
                        ? Embedding(shape, *options.embedding, ChooseKnots(training))
                        : Embedding());
    network.outputs().FitRanges(training);
    const std::vector<std::uint8_t> folds = FoldsFor(options, training.rows(), context);
    Descended descended = Descend(network, options, training, folds, validation, context);
    descended.out_of_fold.learned = *options.members > 1;
    Fitted fitted{nullptr, Values(options.Declare()), descended.report,
                  std::move(descended.out_of_fold)};
    if (!descended.members.empty()) {
      fitted.predictor = MakePredictor(std::move(network), std::move(descended.members));
    }
    return fitted;
  }

  [[nodiscard]] std::unique_ptr<const Predictor> Restore(const InputShape& inputs,
                                                         const TargetShape& targets,
                                                         const Tensors& tensors) const override {
    return RestorePredictor(inputs, targets, options_, tensors);
  }

 private:
  Options options_;
};

}  // namespace

std::unique_ptr<Learner> MakeMlp() {
  return std::make_unique<NetLearner>(Options{.preset = Preset::kBalanced,
                                              .members = {},
                                              .embedding = {},
                                              .hidden = {},

                                              .optimizer = Rule::kAdamW,
                                              .schedule = Schedule::kDecay,
                                              .warmup = 0.05,
                                              .batch = {},
                                              .dropout = {},
                                              .averaging = 0.98,
                                              .calibrate = true,
                                              .epochs = {}});
}

std::unique_ptr<Learner> MakeBackprop() { return std::make_unique<NetLearner>(Options()); }

}  // namespace lamella::net
