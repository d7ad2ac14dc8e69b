#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "base/fail.h"
#include "learner/online.h"
#include "linear/learners.h"
#include "linear/online_options.h"

namespace lamella::linear {
namespace {

constexpr std::size_t kProbeRows = 256;
constexpr std::size_t kRowsForPocket = 4096;
constexpr std::size_t kInputsInCache = 10'000;

// A loss this many times that of the start, and that of no weights, means divergence.
constexpr double kRuin = 100;

Form FormOf(const OnlineOptions& options) {
  return {options.kind == RuleKind::kWinnow, options.rule.logistic};
}

// Runs a rule for each target.
class RuleFit : public OnlineFit {
 public:
  RuleFit(OnlineOptions options, const OnlineSetup& setup)
      : options_(std::move(options)),
        inputs_(setup.sample.inputs.shape.Width()),
        targets_(setup.sample.classes),
        class_weights_(setup.class_weights.begin(), setup.class_weights.end()),
        trace_(setup.trace),
        epochs_(options_.epochs.value_or(
            options_.EpochsFor(setup.rows, inputs_, OutputWidth(targets_)))) {
    RuleOptions& rule = options_.rule;
    if (options_.kind == RuleKind::kPerceptron) rule.learning_rate = rule.learning_rate.value_or(1);
    if (options_.kind == RuleKind::kWinnow) {
      rule.threshold =
          rule.threshold.value_or(static_cast<double>((rule.negations ? 2 : 1) * inputs_));
    }
    const auto make = std::array{MakePerceptronRule, MakeWinnowRule, MakeDeltaRule}.at(
        static_cast<std::size_t>(options_.kind));
    for (const std::size_t classes : targets_) rules_.push_back(make(rule, inputs_, classes));
    if (setup.from != nullptr) {
      Resume(HeadsFrom(setup.from->Save(), inputs_, targets_));
    } else if (!options_.initial_weights.empty()) {
      for (std::size_t target = 0; target < rules_.size(); ++target) Initialise(target);
    }

    if (options_.kind == RuleKind::kWinnow && !options_.epochs) pockets_.resize(rules_.size());

    RuleFit::Load(setup.sample);
    double total = 0;
    for (std::size_t row = 0; row < examples_->rows(); ++row) total += WeightOf(row);
    if (total > 0) unit_weight_ = total / static_cast<double>(examples_->rows());
    first_loss_ = ProbeLoss();
  }

  [[nodiscard]] int epochs() const override { return static_cast<int>(epochs_); }
  [[nodiscard]] bool HasProbabilities() const override { return options_.rule.logistic; }

  void Load(const Examples& examples) override {
    examples_ = &examples;
    design_.emplace(examples.inputs, FormOf(options_).binary);
  }

  void Learn(std::span<const std::uint32_t> rows, std::span<float> forecasts) override {
    const std::size_t width = OutputWidth(targets_);
    for (std::size_t target = 0, first = 0; target < targets_.size();
         first += OutputWidth({targets_[target++]})) {
      Rule& rule = *rules_[target];
      std::vector<double> sums(UnitsFor(targets_[target]));
      for (std::size_t i = 0; i < rows.size(); ++i) {
        if (i + 4 < rows.size()) design_->Prefetch(rows[i + 2], rows[i + 4]);
        if (i + 1 < rows.size() && inputs_ > kInputsInCache) rule.Expect((*design_)[rows[i + 1]]);
        Lesson lesson = LessonOf(rows[i], target);
        lesson.scored = !forecasts.empty();
        if (rule.Learn(lesson, sums) && trace_) {
          trace_({rows[i], rule.state()[0].second});
        }
        if (forecasts.empty()) continue;
        WriteOutputs(targets_[target], sums, options_.rule.logistic, &forecasts[i * width + first]);
      }
    }
  }

  std::optional<StopReason> EndEpoch() override {
    Flush();
    std::vector<std::optional<StopReason>> reasons;
    for (const auto& rule : rules_) reasons.push_back(rule->EndEpoch());
    for (std::size_t target = 0; target < pockets_.size(); ++target) FillPocket(target);
    return std::ranges::min(reasons);
  }

  [[nodiscard]] bool HasDiverged() override {
    return !(ProbeLoss() <= kRuin * std::max(first_loss_, 1.0));
  }

  Fitted Snapshot() override {
    Flush();
    for (std::size_t target = 0; target < pockets_.size(); ++target) FillPocket(target);
    Fitted fitted{nullptr, Values(options_.Declare())};
    const auto finite = [](const auto& values) {
      return std::ranges::all_of(values, [](auto value) { return std::isfinite(value); });
    };
    std::vector<Head> heads;
    for (std::size_t target = 0; target < rules_.size(); ++target) {
      const auto& rule = rules_[target];
      Head& head = heads.emplace_back(pockets_.empty() ? rule->Snapshot() : pockets_[target].head);
      if (!finite(head.weights)) return fitted;
      for (const auto& [name, values] : rule->state()) {
        if (!finite(values)) return fitted;
        head.records[name] = VectorTensor(std::vector(values.begin(), values.end()));
      }
    }
    if (!HasDiverged()) fitted.predictor = MakePredictor(std::move(heads), FormOf(options_));
    return fitted;
  }

  [[nodiscard]] std::vector<std::string> WeightNames(
      const InputNamer& name_of, std::span<const std::string> classes) const override {
    const std::size_t units = UnitsFor(targets_[0]);
    std::vector<std::string> names(rules_[0]->state()[0].second.size());
    for (std::size_t i = 0; i < names.size(); ++i) {
      const std::size_t input = i / units;
      names[i] = input < inputs_           ? name_of(input)
                 : options_.rule.negations ? "not " + name_of(input - inputs_)
                                           : "bias";
      if (units > 1) names[i] += " for " + classes[i % units];
    }
    return names;
  }

 private:
  // The weights that have ended an epoch with the fewest errors (Gallant, 1990). On rows that it
  // cannot separate, Winnow never settles, and its last weights are a matter of luck.
  struct Pocket {
    double errors = std::numeric_limits<double>::infinity();
    Head head;
  };

  void FillPocket(std::size_t target) {
    Head head = rules_[target]->Snapshot();
    const std::size_t count = std::min(kRowsForPocket, examples_->rows());
    std::vector<double> sums;
    double errors = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const Lesson lesson = LessonOf(i * examples_->rows() / count, target);
      sums = head.biases;
      SumInputs(lesson.x, head.weights.data(), sums);
      if (head.classes == 2) sums.insert(sums.begin(), 0);
      const auto guess = static_cast<float>(std::ranges::max_element(sums) - sums.begin());
      if (guess != lesson.target) errors += lesson.weight / static_cast<double>(count);
    }
    if (errors <= pockets_[target].errors) pockets_[target] = {errors, std::move(head)};
  }

  void Resume(const std::vector<Head>& heads) {
    for (std::size_t target = 0; target < rules_.size(); ++target) {
      for (const auto& [name, values] : rules_[target]->state()) {
        const std::vector<double>& saved = ValuesOf<double>(heads[target].records, name);
        if (saved.size() == values.size()) {
          std::ranges::copy(saved, values.begin());
        } else if (name == "current" || name == "lag") {
          // The rates can start afresh, but not these.
          Fail<UsageError>("a model cannot go on with another --average or --negations");
        }
      }
      rules_[target]->Resume();
    }
  }

  void Initialise(std::size_t target) {
    const std::vector<double>& given = options_.initial_weights;
    const std::span<double> weights = rules_[target]->state()[0].second;
    const bool winnow = options_.kind == RuleKind::kWinnow;
    const std::size_t without_bias = weights.size() - (winnow ? 0 : UnitsFor(targets_[target]));
    if (winnow && std::ranges::min(given) < 0) {
      Fail<UsageError>("winnow's --initial-weights cannot be below zero");
    }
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
    const auto own =
        static_cast<std::size_t>(class_weights_.empty() ? 0 : examples_->TargetsOf(row)[0]);
    return examples_->Weight(row) * (class_weights_.empty() ? 1 : class_weights_[own]) /
           unit_weight_;
  }

  [[nodiscard]] Lesson LessonOf(std::size_t row, std::size_t target) const {
    return {(*design_)[row], examples_->TargetsOf(row)[target], WeightOf(row)};
  }

  [[nodiscard]] double ProbeLoss() const {
    double loss = 0;
    std::vector<Lesson> lessons(std::min(kProbeRows, examples_->rows()));
    for (std::size_t target = 0; target < rules_.size(); ++target) {
      for (std::size_t i = 0; i < lessons.size(); ++i) {
        lessons[i] = LessonOf(i * examples_->rows() / lessons.size(), target);
      }
      loss += rules_[target]->Loss(lessons);
    }
    return loss;
  }

  void Flush() {
    for (const auto& rule : rules_) {
      if (rule->Flush() && trace_) trace_({std::nullopt, rule->state()[0].second});
    }
  }

  OnlineOptions options_;
  std::size_t inputs_;
  TargetShape targets_;
  std::vector<double> class_weights_;
  std::function<void(const Update&)> trace_;
  std::int64_t epochs_;
  std::vector<std::unique_ptr<Rule>> rules_;
  std::vector<Pocket> pockets_;  // for each target, or none
  double unit_weight_ = 1;
  double first_loss_ = 0;
  const Examples* examples_ = nullptr;
  std::optional<Design> design_;
};

class RuleLearner : public OnlineLearner {
 public:
  explicit RuleLearner(OnlineOptions options) : options_(std::move(options)) {}

  std::vector<Option> Declare() override { return options_.Declare(); }

  void CheckOptions() const override {
    if (!options_.stream) {
      Fail<UsageError>("leave the option 'stream' out, rather than turn it off");
    }
  }

  [[nodiscard]] Needs needs() const override {
    return {.classes = options_.kind != RuleKind::kDelta || options_.rule.logistic,
            .binary_inputs = FormOf(options_).binary};
  }

  [[nodiscard]] bool keeps_order() const override { return options_.keep_order; }
  [[nodiscard]] bool repeats() const override {
    return options_.epochs ? *options_.epochs > 1 : options_.rule.batch == kFullBatch;
  }

  [[nodiscard]] std::unique_ptr<OnlineFit> Start(const OnlineSetup& setup) const override {
    return std::make_unique<RuleFit>(options_, setup);
  }

  [[nodiscard]] std::unique_ptr<const Predictor> Restore(const InputShape& inputs,
                                                         const TargetShape& targets,
                                                         const Tensors& tensors) const override {
    return MakePredictor(HeadsFrom(tensors, inputs.Width(), targets), FormOf(options_));
  }

 private:
  OnlineOptions options_;
};

}  // namespace

std::unique_ptr<Learner> MakePerceptron() {
  return std::make_unique<RuleLearner>(OnlineOptions{RuleKind::kPerceptron, {.average = true}});
}

std::unique_ptr<Learner> MakeWinnow() {
  return std::make_unique<RuleLearner>(OnlineOptions{RuleKind::kWinnow});
}

std::unique_ptr<Learner> MakeLms() {
  return std::make_unique<RuleLearner>(OnlineOptions{RuleKind::kDelta});
}

std::unique_ptr<Learner> MakeStreamingLogistic() {
  return std::make_unique<RuleLearner>(OnlineOptions{RuleKind::kDelta, {.logistic = true}});
}

}  // namespace lamella::linear
