#include <algorithm>
#include <cmath>
#include <utility>

#include "linear/online/update_rule.h"

namespace lamella::linear {
namespace {

// Demotion stops here, since a weight that reached zero could never be promoted again.
constexpr double kMinWeight = 1e-300;

// In Winnow, a unit fires when the weights of its active features sum to the threshold. After a
// false negative it multiplies those weights by the factor (promotion), and after a false positive
// it divides or zeroes them (demotion). With more than two classes, each class has a unit.
//
// The weights of the negated features follow those of the features. Most negations are active, so
// their part of a score is their total minus those of the active features. Only a mistake visits
// them all.
class Winnow : public UpdateRule {
 public:
  using UpdateRule::UpdateRule;

  bool Learn(const Sample& sample, std::span<double> scores) override {
    std::ranges::fill(scores, 0);
    AddDot(sample.x, weights_.data(), scores);
    std::ranges::fill(negated_scores_, 0);
    if (options_.negations) AddDot(sample.x, &weights_[inputs_ * units_], negated_scores_);
    bool wrong = false;
    for (std::size_t k = 0; k < units_; ++k) {
      scores[k] += negation_totals_[k] - negated_scores_[k];
      const bool positive = SignedTarget(output_, k, sample.target) > 0;
      if (positive != (scores[k] >= *options_.threshold) && sample.weight > 0) {
        const double factor = std::pow(options_.factor, positive ? sample.weight : -sample.weight);
        Multiply(sample.x, k, positive || !options_.eliminate ? factor : 0);
        wrong = true;
      }
      scores[k] -= JustBelowThreshold();
      if (positive || output_.classes() > 2) continue;
      ForEachInput(sample.x, [&](std::size_t input, float /*one*/) { ++on_in_negatives_[input]; });
      ++on_in_negatives_.back();
    }
    mistakes_ += wrong ? 1 : 0;
    clean_ &= !wrong;
    return wrong;
  }

  std::optional<StopReason> EndEpoch() override {
    if (std::exchange(clean_, true)) return StopReason::kSeparated;
    return std::nullopt;
  }

  [[nodiscard]] Head Snapshot() const override {
    const std::size_t count = inputs_ * units_;
    Head head{output_, std::vector<float>(count), negation_totals_};
    for (std::size_t i = 0; i < count; ++i) {
      head.weights[i] =
          static_cast<float>(weights_[i] - (options_.negations ? weights_[count + i] : 0));
    }
    for (double& bias : head.biases) bias -= JustBelowThreshold();
    if (std::vector<std::uint32_t> literals = Disjunction(); !literals.empty()) {
      head.records[kDisjunction] = VectorTensor(std::move(literals));
    }
    return head;
  }

  std::span<double> weights() override { return weights_; }

  std::vector<StateArray> state() override {
    return {
        {"current", weights_}, {"on_in_negatives", on_in_negatives_}, {kMistakes, {&mistakes_, 1}}};
  }

  void Resume() override {
    std::ranges::fill(negation_totals_, 0);
    for (std::size_t i = inputs_ * units_; i < weights_.size(); ++i) {
      negation_totals_[i % units_] += weights_[i];
    }
  }

  void SerializeRunState(Archive& archive) override { archive.Serialize(negation_totals_); }

 private:
  // A saved model fires when its score is above zero, so the bias is set just below the threshold.
  // With negations, the margin also covers the rounding of their weights to floats.
  [[nodiscard]] double JustBelowThreshold() const {
    return *options_.threshold * (1 - (options_.negations ? 0x1p-22 : 0x1p-40));
  }

  void Multiply(const Row& x, std::size_t unit, double factor) {
    const auto multiply = [&](std::size_t input) {
      double& weight = weights_[input * units_ + unit];
      weight = factor == 0 || weight == 0 ? 0 : std::clamp(weight * factor, kMinWeight, 1e30);
    };
    for (const std::uint32_t input : x.indices) multiply(input);
    if (!options_.negations) return;
    negation_totals_[unit] = 0;
    for (std::size_t input = 0, next = 0; input < inputs_; ++input) {
      if (next < x.indices.size() && x.indices[next] == input) {
        ++next;
      } else {
        multiply(inputs_ + input);
      }
      negation_totals_[unit] += weights_[(inputs_ + input) * units_ + unit];
    }
  }

  // Returns the literals of the learned disjunction: those that fire the unit alone, and those with
  // a large weight that were never active in a negative row.
  [[nodiscard]] std::vector<std::uint32_t> Disjunction() const {
    std::vector<std::uint32_t> literals;
    const double threshold = *options_.threshold;
    for (std::uint32_t literal = 0; output_.classes() == 2 && literal < 2 * inputs_;
         literal += options_.negations ? 1 : 2) {
      const bool negated = literal % 2 == 1;
      const double weight = weights_[literal / 2 + (negated ? inputs_ : 0)];
      const bool never_in_negatives =
          on_in_negatives_[literal / 2] == (negated ? on_in_negatives_.back() : 0);
      if (weight >= threshold || (never_in_negatives && weight > std::max(1.0, threshold / 8))) {
        literals.push_back(literal);
      }
    }
    return literals;
  }

  std::vector<double> weights_ =
      std::vector<double>((options_.negations ? 2 : 1) * inputs_ * units_, 1);
  std::vector<double> negation_totals_ =
      std::vector<double>(units_, options_.negations ? static_cast<double>(inputs_) : 0);
  // For two classes: how many negative rows had each feature active, and then their total number.
  std::vector<double> on_in_negatives_ =
      std::vector<double>(output_.classes() == 2 ? inputs_ + 1 : 0);
  std::vector<double> negated_scores_ = std::vector<double>(units_);
  double mistakes_ = 0;
  bool clean_ = true;  // whether this epoch has had no mistake
};

}  // namespace

std::unique_ptr<UpdateRule> MakeWinnowRule(const OnlineOptions& options, std::size_t inputs,
                                           OutputSpec output) {
  return std::make_unique<Winnow>(options, inputs, output);
}

}  // namespace lamella::linear
