#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "base/append.h"
#include "base/bind.h"
#include "base/fail.h"
#include "learner/online.h"
#include "linear/learners.h"
#include "linear/offset.h"
#include "linear/online/online_options.h"
#include "linear/online/pocket.h"

namespace lamella::linear {
namespace {

// Divergence is tested on this many rows.
constexpr std::size_t kProbeRows = 256;

// With more features than this, the weights do not stay in the CPU's cache and are prefetched.
constexpr std::size_t kInputsInCache = 10'000;

// A standardised feature beyond this magnitude is in the tail of its distribution.
constexpr double kLargestScaledSize = 4;

// Training has diverged if the loss exceeds both the initial loss and that of zero weights by this
// factor.
constexpr double kDivergenceFactor = 100;

LinearSpec SpecOf(const OnlineOptions& options) {
  return {options.kind == RuleKind::kWinnow, options.link};
}

// Records of the first head: the row weight that counts as 1, and the class weights.
constexpr const char* kUnitWeight = "unit_weight";
constexpr const char* kClassWeights = "class_weights";

std::unique_ptr<UpdateRule> MakeRule(OnlineOptions& options, const Examples& sample,
                                     std::size_t target) {
  if (options.kind == RuleKind::kDelta) return MakeDeltaRule(options, sample, target);
  const std::size_t inputs = sample.inputs.shape.Width();
  const OutputSpec output = sample.outputs[target];
  if (options.kind == RuleKind::kPerceptron) {
    options.learning_rate = options.learning_rate.value_or(1);
    return MakePerceptronRule(options, inputs, output);
  }
  const std::size_t literals = (options.negations ? 2 : 1) * inputs;
  options.threshold = options.threshold.value_or(static_cast<double>(literals));
  return MakeWinnowRule(options, inputs, output);
}

// An online fit that applies one UpdateRule to each target.
class RuleFit : public OnlineFit {
 public:
  RuleFit(OnlineOptions options, const OnlineSetup& setup)
      : options_(std::move(options)),
        inputs_(setup.sample.inputs.shape.Width()),
        targets_(setup.sample.outputs),
        class_weights_(setup.class_weights.begin(), setup.class_weights.end()),
        trace_(setup.trace),
        epochs_(options_.epochs.value_or(
            setup.from != nullptr
                ? 1
                : options_.EpochsFor(setup.rows, inputs_, OutputWidth(targets_)))) {
    RequireRoomForWeights(inputs_, targets_, 3 * sizeof(double));
    if (setup.scaled) options_.largest_size = kLargestScaledSize;
    rules_.reserve(targets_.size());
    for (std::size_t target = 0; target < targets_.size(); ++target) {
      rules_.push_back(MakeRule(options_, setup.sample, target));
    }
    RuleFit::Load(setup.sample);
    double total = 0;
    for (std::size_t row = 0; row < examples_->rows(); ++row) total += WeightOf(row);
    // Row weights are normalised to a mean of 1, except when imitating scikit-learn's perceptron.
    if (total > 0 && !options_.one_vs_rest) {
      unit_weight_ = total / static_cast<double>(examples_->rows());
    }

    std::vector<Head> earlier;
    if (setup.from != nullptr) Resume(earlier = HeadsFrom(setup.from->Save(), inputs_, targets_));
    for (std::size_t target = 0; target < rules_.size(); ++target) {
      if (earlier.empty() && !options_.initial_weights.empty()) Initialize(target);
      if (options_.kind != RuleKind::kWinnow) continue;
      Pocket& pocket = pockets_.emplace_back(SampleRows(OnlineSetup::kRowsInSample, target));
      if (!earlier.empty()) pocket.Offer(std::move(earlier[target]));
    }
    initial_relative_loss_ = RelativeLoss();
  }

  [[nodiscard]] int epochs() const override { return static_cast<int>(epochs_); }
  [[nodiscard]] bool HasProbabilities() const override { return options_.logistic(); }

  void Load(const Examples& examples) override {
    examples_ = &examples;
    design_.emplace(examples.inputs, SpecOf(options_).binary);
  }

  void Learn(std::span<const std::uint32_t> rows, std::span<float> predictions) override {
    const std::size_t width = OutputWidth(targets_);
    for (std::size_t target = 0, first = 0; target < targets_.size();
         first += targets_[target++].Width()) {
      UpdateRule& rule = *rules_[target];
      std::vector<double> scores(UnitsFor(targets_[target]));
      for (std::size_t i = 0; i < rows.size(); ++i) {
        if (i + 4 < rows.size()) design_->Prefetch(rows[i + 2], rows[i + 4]);
        if (i + 1 < rows.size() && inputs_ > kInputsInCache) {
          rule.PrefetchWeights((*design_)[rows[i + 1]]);
        }
        Sample sample = SampleOf(rows[i], target);
        sample.scored = !predictions.empty();
        if (rule.Learn(sample, scores) && trace_) trace_({rows[i], rule.weights()});
        if (predictions.empty()) continue;
        WriteOutputs(targets_[target], scores, options_.link, &predictions[i * width + first]);
      }
    }
  }

  std::optional<StopReason> EndEpoch() override {
    Flush();
    std::optional<StopReason> reason;
    bool all_done = true;
    for (std::size_t target = 0; target < rules_.size(); ++target) {
      reason = rules_[target]->EndEpoch();
      all_done &= reason.has_value();
      if (UsesPockets()) pockets_[target].Offer(rules_[target]->Snapshot());
    }
    return all_done ? reason : std::nullopt;
  }

  void Serialize(Archive& archive) override {
    bool pockets = UsesPockets();
    archive.Serialize(pockets);
    Archive::Require(pockets == UsesPockets());
    for (std::size_t target = 0; target < rules_.size(); ++target) {
      for (const UpdateRule::StateArray& part : rules_[target]->state()) {
        archive.Serialize(part.values);
      }
      rules_[target]->SerializeRunState(archive);
      if (pockets) pockets_[target].Serialize(archive, rules_[target]->Snapshot());
    }
  }

  [[nodiscard]] bool HasDiverged() override {
    return !(RelativeLoss() <= kDivergenceFactor * std::max(initial_relative_loss_, 1.0));
  }

  FittedPredictor Snapshot() override {
    Flush();

    FittedPredictor fitted{nullptr, Values(options_.Declare())};
    const auto finite = [](const auto& values) {
      return std::ranges::all_of(values, [](auto value) { return std::isfinite(value); });
    };
    std::vector<Head> heads;
    for (std::size_t target = 0; target < rules_.size(); ++target) {
      const auto& rule = rules_[target];
      Head& head = heads.emplace_back(rule->Snapshot());
      if (UsesPockets()) head = pockets_[target].Offer(std::move(head));
      if (!pockets_.empty()) pockets_[target].CheckDisjunction(head);
      if (!finite(head.weights)) return fitted;
      for (const auto& [name, values, required] : rule->state()) {
        if (!finite(values)) return fitted;
        head.records[name] = VectorTensor(std::vector(values.begin(), values.end()));
      }
    }
    heads[0].records[kUnitWeight] = VectorTensor(std::vector{unit_weight_});
    heads[0].records[kClassWeights] = VectorTensor(class_weights_);
    if (!HasDiverged()) fitted.predictor = MakePredictor(std::move(heads), SpecOf(options_));
    return fitted;
  }

  [[nodiscard]] std::vector<std::string> WeightNames(
      const InputNamer& name_of, std::span<const std::string> classes) const override {
    const std::size_t units = UnitsFor(targets_[0]);
    std::vector<std::string> names(rules_[0]->weights().size());
    for (std::size_t i = 0; i < names.size(); ++i) {
      const std::size_t input = i / units;
      names[i] = input < inputs_      ? name_of(input)
                 : options_.negations ? "not " + name_of(input - inputs_)
                                      : "bias";
      if (units > 1) names[i] += " for " + classes[i % units];
    }
    return names;
  }

 private:
  // With an explicit --epochs, Winnow returns its last weights, as the textbook algorithm does.
  [[nodiscard]] bool UsesPockets() const { return !pockets_.empty() && !options_.epochs; }

  void Resume(const std::vector<Head>& heads) {
    for (std::size_t target = 0; target < rules_.size(); ++target) {
      for (const auto& [name, values, required] : rules_[target]->state()) {
        RefuseIf(name == kHuberDelta && !heads[target].records.contains(name),
                 "the saved model has no delta for the Huber loss; give --huber-delta");
        const std::vector<double>& saved = ValuesOf<double>(heads[target].records, name);
        RefuseIf(required && saved.size() != values.size(),
                 "the saved model's state does not match; training cannot continue with a "
                 "different --average or --negations");
        if (saved.size() == values.size()) std::ranges::copy(saved, values.begin());
      }
      rules_[target]->Resume();
    }
    if (!class_weights_.empty()) return;
    unit_weight_ = ValuesOf<double>(heads[0].records, kUnitWeight, {1})[0];
    class_weights_ = ValuesOf<double>(heads[0].records, kClassWeights);
    if (unit_weight_ <= 0 ||
        (!class_weights_.empty() && class_weights_.size() != targets_[0].classes())) {
      Fail("the saved model's row and class weights are invalid");
    }
  }

  void Initialize(std::size_t target) {
    const std::vector<double>& given = options_.initial_weights;
    const std::span<double> weights = rules_[target]->weights();
    const bool winnow = options_.kind == RuleKind::kWinnow;
    const std::size_t without_bias = weights.size() - (winnow ? 0 : UnitsFor(targets_[target]));
    RefuseIf(winnow && std::ranges::min(given) < 0,
             "winnow's --initial-weights cannot be below zero");
    if (given.size() == 1) {
      std::ranges::fill(weights.first(without_bias), given[0]);
    } else if (given.size() == weights.size() || given.size() == without_bias) {
      std::ranges::copy(given, weights.begin());
    } else {
      Fail<UsageError>("--initial-weights has {}, but there are {}{}", Count(given.size(), "value"),
                       Count(without_bias, "weight"), winnow ? "" : ", and then the bias");
    }
    rules_[target]->Resume();
  }

  [[nodiscard]] double WeightOf(std::size_t row) const {
    const double of_class = class_weights_.empty() ? 1 : class_weights_[examples_->LabelOf(row, 0)];
    return examples_->Weight(row) * of_class / unit_weight_;
  }

  [[nodiscard]] Sample SampleOf(std::size_t row, std::size_t target) const {
    Sample sample{.x = (*design_)[row],
                  .target = examples_->TargetsOf(row)[target],
                  .weight = WeightOf(row),
                  .weight_among_rest = examples_->Weight(row) / unit_weight_};
    if (!examples_->inputs.exposures.empty()) {
      const auto [rate, factor] = AbsorbOffset(*examples_, row, target);
      sample.target = static_cast<float>(rate);
      sample.weight *= factor;
    }
    return sample;
  }

  // Returns at most `most` evenly spaced rows of the loaded examples.
  [[nodiscard]] std::vector<Sample> SampleRows(std::size_t most, std::size_t target) const {
    return Mapped(examples_->inputs.SampleOfRows(most),
                  [&](std::size_t row) { return SampleOf(row, target); });
  }

  [[nodiscard]] double RelativeLoss() const {
    double relative_loss = 0;
    for (std::size_t target = 0; target < rules_.size(); ++target) {
      relative_loss += rules_[target]->RelativeLoss(SampleRows(kProbeRows, target));
    }
    return relative_loss;
  }

  void Flush() {
    for (const auto& rule : rules_) {
      if (rule->Flush() && trace_) trace_({std::nullopt, rule->weights()});
    }
  }

  OnlineOptions options_;
  std::size_t inputs_;
  OutputSpecs targets_;
  std::vector<double> class_weights_;
  std::function<void(const Update&)> trace_;
  std::int64_t epochs_;
  std::vector<std::unique_ptr<UpdateRule>> rules_;
  std::vector<Pocket> pockets_;  // for each of Winnow's targets
  double unit_weight_ = 1;
  double initial_relative_loss_ = 0;
  const Examples* examples_ = nullptr;
  std::optional<DesignMatrix> design_;
};

class RuleLearner : public OnlineLearner {
 public:
  explicit RuleLearner(OnlineOptions options) : options_(std::move(options)) {}

  std::vector<Option> Declare() override { return options_.Declare(); }

  void CheckOptions() const override {
    RefuseIf(!options_.stream, "leave the option 'stream' out, rather than turn it off");
    options_.loss.Check();
  }

  [[nodiscard]] LearnerTraits traits() const override {
    const bool regresses = options_.kind == RuleKind::kDelta && !options_.logistic();
    LearnerTraits traits{.encoding = {.numbers = SpecOf(options_).binary ? NumberEncoding::kBinned
                                                                         : NumberEncoding::kAffine,
                                      .constants = ConstantInputs::kKeptIfUnscaled,
                                      .centre = options_.bias != 0,
                                      .max_categories = kMaxCategories},
                         .targets = regresses ? AcceptedTargets::kAny : AcceptedTargets::kClasses,
                         .probabilities = options_.logistic()};
    options_.loss.AdjustTraits(traits);
    return traits;
  }

  [[nodiscard]] SearchSpace Space() const override {
    const SearchDimension epochs{"epochs", 0.05, 4, 0.2, 1};
    if (options_.kind == RuleKind::kWinnow) {
      return {{epochs,
               {"threshold", 0.1, 2, 0.5},
               {.option = "factor", .choices = {"1.2", "1.05", "1.5", "2"}}}};
    }
    if (options_.kind == RuleKind::kPerceptron) return {{epochs, {"bias", 0.1, 10, 3}}};
    return {{epochs, {.option = "batch", .choices = {"8", "1", "64"}}}};
  }

  [[nodiscard]] bool keeps_order() const override { return options_.keep_order; }
  [[nodiscard]] bool repeats() const override {
    return options_.epochs ? *options_.epochs > 1 : options_.batch == kFullBatch;
  }

  [[nodiscard]] std::unique_ptr<OnlineFit> Start(const OnlineSetup& setup) const override {
    for (const OutputSpec& output : setup.sample.outputs) {
      RefuseIf(output.regression() != traits().encoding.regression ||
                   (output.is_classification() && traits().targets == AcceptedTargets::kNumbers),
               "the saved model has another task or link; training cannot continue with this "
               "--loss or --tweedie-power");
    }
    return std::make_unique<RuleFit>(options_, setup);
  }

  [[nodiscard]] std::unique_ptr<const Predictor> Restore(const InputShape& inputs,
                                                         const OutputSpecs& targets,
                                                         const Tensors& tensors) const override {
    return MakePredictor(HeadsFrom(tensors, inputs.Width(), targets), SpecOf(options_));
  }

 private:
  OnlineOptions options_;
};

class DeltaRuleLearner : public RuleLearner, public MonotoneConstrained {
 public:
  using RuleLearner::RuleLearner;
};

}  // namespace

std::unique_ptr<Learner> MakePerceptron() {
  return std::make_unique<RuleLearner>(
      OnlineOptions{.kind = RuleKind::kPerceptron, .average = true});
}

std::unique_ptr<Learner> MakeWinnow() {
  return std::make_unique<RuleLearner>(OnlineOptions{RuleKind::kWinnow});
}

std::unique_ptr<Learner> MakeLms() {
  return std::make_unique<DeltaRuleLearner>(OnlineOptions{RuleKind::kDelta});
}

std::unique_ptr<Learner> MakeStreamingLogistic() {
  return std::make_unique<DeltaRuleLearner>(
      OnlineOptions{.kind = RuleKind::kDelta, .link = Link::kSoftmax});
}

}  // namespace lamella::linear
