#include <algorithm>
#include <cmath>

#include "linear/online/rule.h"

namespace lamella::linear {
namespace {

// Demotion stops here, since a weight that reached zero could never be promoted again.
constexpr double kLeastWeight = 1e-300;

// A unit fires when the weights of its inputs that are on reach the threshold. After a missed
// positive it multiplies those weights by the factor, and after a false alarm it divides or zeroes
// them. Many classes have a unit each.
//
// The negations of the inputs come after them. They are mostly on, so their part of a sum is their
// total less those of the inputs that are on, and only a mistake has to visit them all.
class Winnow : public Rule {
 public:
  Winnow(const RuleOptions& options, std::size_t inputs, std::size_t classes)
      : options_(options),
        classes_(classes),
        inputs_(inputs),
        units_(UnitsFor(classes)),
        weights_((options.negations ? 2 : 1) * inputs * units_, 1),
        negation_totals_(units_),
        on_in_negatives_(classes == 2 ? inputs + 1 : 0),
        negated_sums_(units_) {
    TotalNegations();
  }

  bool Learn(const Lesson& lesson, std::span<double> sums) override {
    std::ranges::fill(sums, 0);
    SumInputs(lesson.x, weights_.data(), sums);
    std::ranges::fill(negated_sums_, 0);
    if (options_.negations) SumInputs(lesson.x, &weights_[inputs_ * units_], negated_sums_);
    bool wrong = false;
    for (std::size_t k = 0; k < units_; ++k) {
      sums[k] += negation_totals_[k] - negated_sums_[k];
      const bool positive = Wanted(classes_, k, lesson.target) > 0;
      if (positive != (sums[k] >= *options_.threshold) && lesson.weight > 0) {
        const double factor = std::pow(options_.factor, positive ? lesson.weight : -lesson.weight);
        Multiply(lesson.x, k, positive || !options_.eliminate ? factor : 0);
        wrong = true;
      }
      sums[k] -= JustBelowThreshold();
      if (positive || classes_ > 2) continue;
      ForEachInput(lesson.x, [&](std::size_t input, float /*one*/) { ++on_in_negatives_[input]; });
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
    Head head{classes_, std::vector<float>(count), negation_totals_};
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

  std::vector<Part> state() override {
    return {
        {"current", weights_}, {"on_in_negatives", on_in_negatives_}, {kMistakes, {&mistakes_, 1}}};
  }

  void Resume() override { TotalNegations(); }
  void CarryRest(Archive& archive) override { archive.Serialize(negation_totals_); }

 private:
  // A model's unit fires above zero, and a sum that just reaches the threshold must. With
  // negations, the margin also covers the rounding of their weights to floats.
  [[nodiscard]] double JustBelowThreshold() const {
    return *options_.threshold * (1 - (options_.negations ? 0x1p-22 : 0x1p-40));
  }

  void TotalNegations() {
    std::ranges::fill(negation_totals_, 0);
    for (std::size_t i = inputs_ * units_; i < weights_.size(); ++i) {
      negation_totals_[i % units_] += weights_[i];
    }
  }

  void Multiply(const Row& x, std::size_t unit, double factor) {
    const auto multiply = [&](std::size_t input) {
      double& weight = weights_[input * units_ + unit];
      weight = factor == 0 || weight == 0 ? 0 : std::clamp(weight * factor, kLeastWeight, 1e30);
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

  // The literals that fire the unit alone, and those that have grown to a good part of that and
  // were never on in a negative row.
  [[nodiscard]] std::vector<std::uint32_t> Disjunction() const {
    std::vector<std::uint32_t> literals;
    const double threshold = *options_.threshold;
    for (std::uint32_t literal = 0; classes_ == 2 && literal < 2 * inputs_;
         literal += options_.negations ? 1 : 2) {
      const bool negated = literal % 2 == 1;
      const double weight = weights_[literal / 2 + (negated ? inputs_ : 0)];
      const bool blameless =
          on_in_negatives_[literal / 2] == (negated ? on_in_negatives_.back() : 0);
      if (weight >= threshold || (blameless && weight > std::max(1.0, threshold / 8))) {
        literals.push_back(literal);
      }
    }
    return literals;
  }

  RuleOptions options_;
  std::size_t classes_;
  std::size_t inputs_;
  std::size_t units_;
  std::vector<double> weights_;
  std::vector<double> negation_totals_;
  std::vector<double> on_in_negatives_;  // of two classes: for each input, and then of all rows
  std::vector<double> negated_sums_;
  double mistakes_ = 0;
  bool clean_ = true;  // whether this epoch has had no mistake
};

}  // namespace

std::unique_ptr<Rule> MakeWinnowRule(const RuleOptions& options, std::size_t inputs,
                                     std::size_t classes) {
  return std::make_unique<Winnow>(options, inputs, classes);
}

}  // namespace lamella::linear
