#include "net/learners.h"

#include <algorithm>
#include <utility>

#include "base/fail.h"
#include "net/descent.h"
#include "net/network.h"
#include "net/options.h"
#include "net/predictor.h"
#include "net/recipe.h"
#include "net/tensors.h"

namespace lamella::net {
namespace {

// There are none if the rows do not divide.
std::vector<std::uint8_t> FoldsFor(const Options& options, std::size_t rows,
                                   const FitContext& context) {
  if (!context.by_folds) return {};
  std::vector<std::uint8_t> folds = context.folds(FoldCount(options, rows));
  constexpr std::ptrdiff_t kFewestHeldOut = 5;
  const auto held_out = [&](std::uint8_t fold) { return fold < BreedSize(options); };
  if (std::ranges::count_if(folds, held_out) < kFewestHeldOut) folds.clear();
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
    const bool twins = options_.twins.value_or(options_.smooth_hidden.has_value());
    if (twins && options_.members.value_or(2) % 2 > 0) {
      Fail<UsageError>("twins need an even number of --members");
    }
    if (!twins && options_.smooth_hidden) {
      Fail<UsageError>("--smooth-hidden is for --twins yes");
    }
  }

  [[nodiscard]] Needs needs() const override {
    return {.held_out_rows = true, .folds = options_.preset.has_value(), .most_terms = 20'000};
  }

  [[nodiscard]] Fitted Fit(const Examples& training, const Examples* validation,
                           const FitContext& context) const override {
    const InputShape& shape = training.inputs.shape;
    Options options = Resolved(options_, shape, static_cast<std::int64_t>(training.rows()));
    const std::vector<std::uint8_t> folds = FoldsFor(options, training.rows(), context);
    ResolveSmoothing(options, validation != nullptr || !folds.empty());
    std::vector<Breed> breeds = MakeBreeds(
        options, shape, training.classes, *options.embedding > 0 ? ChooseKnots(training) : Knots());
    for (Breed& breed : breeds) {
      breed.network.outputs().FitRanges(training);
      breed.network.outputs().SmoothLabels(*breed.options.label_smoothing, training);
    }
    Descended descended = Descend(breeds, training, folds, validation, context);
    descended.out_of_fold.learned = *breeds[0].options.members > 1;
    Fitted fitted{nullptr, Values(options.Declare()), descended.report,
                  std::move(descended.out_of_fold)};
    if (!breeds[0].members.empty()) fitted.predictor = MakePredictor(std::move(breeds));
    return fitted;
  }

  [[nodiscard]] std::unique_ptr<const Predictor> Restore(const InputShape& inputs,
                                                         const TargetShape& targets,
                                                         const Tensors& tensors) const override {
    return MakePredictor(RestoreBreeds(inputs, targets, options_, tensors));
  }

 private:
  Options options_;
};

}  // namespace

std::unique_ptr<Learner> MakeMlp() {
  return std::make_unique<NetLearner>(Options{.preset = Preset::kBalanced,
                                              .members = {},
                                              .twins = {},
                                              .embedding = {},
                                              .hidden = {},
                                              .optimizer = Rule::kAdamW,
                                              .schedule = Schedule::kDecay,

                                              .batch = {},
                                              .dropout = {},
                                              .label_smoothing = {},
                                              .averaging = 0.98,
                                              .calibrate = true,
                                              .epochs = {}});
}

std::unique_ptr<Learner> MakeBackprop() { return std::make_unique<NetLearner>(Options()); }

}  // namespace lamella::net
