#include "net/learners.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/fail.h"
#include "net/descent.h"
#include "net/network.h"
#include "net/options.h"
#include "net/predictor.h"

namespace lamella::net {
namespace {

// The values that "auto" has under Adam, where the two learners differ.
struct AdamDefaults {
  double learning_rate;
  double beta2;
};

template <class T>
void IfAuto(std::optional<T>& option, std::type_identity_t<T> value) {
  option = option.value_or(value);
}

class NetLearner : public BatchLearner {
 public:
  NetLearner(Options options, AdamDefaults adam) : options_(std::move(options)), adam_(adam) {}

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
    return {.held_out_rows = true, .most_terms = 20'000};
  }

  [[nodiscard]] Fitted Fit(const Examples& training, const Examples* validation,
                           const FitContext& context) const override {
    Options options = Resolved(static_cast<std::int64_t>(training.rows()));
    Network network(training.inputs.shape, training.classes, options);
    network.outputs().FitRanges(training);
    Descended descended = Descend(network, network.RandomParameters(context.seed), options,
                                  training, validation, context);
    Fitted fitted{nullptr, Values(options.Declare()), descended.report};
    if (descended.parameters.size() > 0) {
      fitted.predictor = MakePredictor(std::move(network), std::move(descended.parameters));
    }
    return fitted;
  }

  [[nodiscard]] std::unique_ptr<const Predictor> Restore(const InputShape& inputs,
                                                         const TargetShape& targets,
                                                         const Tensors& tensors) const override {
    return RestorePredictor(Network(inputs, targets, options_), tensors);
  }

 private:
  [[nodiscard]] Options Resolved(std::int64_t rows) const {
    constexpr std::int64_t kUsualEpochs = 40;
    constexpr std::int64_t kMostEpochs = 500;
    constexpr std::int64_t kFewestSteps = 2'500;
    constexpr std::int64_t kMostSteps = 100'000;

    Options options = options_;
    if (options.optimizer == Rule::kSgd) {
      IfAuto(options.learning_rate, 0.05);
      IfAuto(options.momentum, 0);
    } else {
      IfAuto(options.learning_rate, adam_.learning_rate);
      IfAuto(options.beta1, 0.9);
      IfAuto(options.beta2, adam_.beta2);
    }
    IfAuto(options.weight_decay, options.optimizer == Rule::kAdamW ? 0.1 : 0);

    const auto batch = std::bit_floor(std::clamp<std::uint64_t>(rows / 50, 32, 256));
    IfAuto(options.batch, static_cast<std::int64_t>(batch));
    const std::int64_t steps = *options.batch == kFullBatch ? 1 : (rows - 1) / *options.batch + 1;
    const std::int64_t epochs = std::clamp(kUsualEpochs, kFewestSteps / steps, kMostSteps / steps);
    IfAuto(options.epochs, std::clamp<std::int64_t>(epochs, 2, kMostEpochs));
    IfAuto(options.patience, std::max<std::int64_t>(10, *options.epochs / 4));
    return options;
  }

  Options options_;
  AdamDefaults adam_;
};

}  // namespace

std::unique_ptr<Learner> MakeMlp() {
  Options options;
  options.hidden = {256, 256, 256};
  options.activation = Activation::kSilu;
  options.optimizer = Rule::kAdamW;
  options.schedule = Schedule::kDecay;
  options.batch.reset();
  options.dropout = 0.1;
  options.averaging = 0.98;
  options.epochs.reset();
  return std::make_unique<NetLearner>(options, AdamDefaults{.learning_rate = 3e-3, .beta2 = 0.95});
}

std::unique_ptr<Learner> MakeBackprop() {
  return std::make_unique<NetLearner>(Options(),
                                      AdamDefaults{.learning_rate = 1e-3, .beta2 = 0.999});
}

}  // namespace lamella::net
