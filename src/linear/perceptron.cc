#include <algorithm>

#include "linear/rule.h"

namespace lamella::linear {
namespace {

// When t (w . x + b) <= 0, it adds r t x to w and r t to b. With many classes, the true one gains
// r x and the best of the others loses it, unless the true one is strictly ahead.
//
// The mean of the weights over all steps is w - lag / steps, where lag sums each change times the
// steps that came before it. So a step without a mistake writes nothing.
class Perceptron : public Rule {
 public:
  Perceptron(const RuleOptions& options, std::size_t inputs, std::size_t classes)
      : options_(options),
        classes_(classes),
        weights_((inputs + 1) * UnitsFor(classes)),
        lag_(options.average ? weights_.size() : 0),
        own_(UnitsFor(classes)),
        lags_(own_.size()) {}

  bool Learn(const Lesson& lesson, std::span<double> sums) override {
    SumWithBias(lesson.x, weights_, options_.bias, own_);
    if (options_.average && (lesson.scored || clean_)) {
      SumWithBias(lesson.x, lag_, options_.bias, lags_);
    }
    for (std::size_t k = 0; k < sums.size(); ++k) {
      sums[k] = own_[k] - lags_[k] / std::max(steps_, 1.0);
    }

    if (lesson.weight == 0) return false;

    const auto truth = static_cast<std::size_t>(lesson.target);
    std::size_t rival = truth == 0 ? 1 : 0;
    for (std::size_t k = rival + 1; k < classes_; ++k) {
      if (k != truth && own_[k] > own_[rival]) rival = k;
    }
    const bool wrong = Lead(own_, truth, rival) <= 0;
    if (wrong) {
      Move(lesson, truth, +1);
      Move(lesson, rival, -1);
      ++mistakes_;
      clean_ = false;
    }
    for (std::size_t k = 0; clean_ && k < classes_; ++k) {
      if (k != truth) {
        steps_needed_ = std::max(steps_needed_, Lead(lags_, truth, k) / Lead(own_, truth, k));
      }
    }
    ++steps_;
    return wrong;
  }

  // After a clean epoch the weights would never change again. Their mean is taken as if it had run
  // on until that separates the rows too, unless it also stands for other rows.
  std::optional<StopReason> EndEpoch() override {
    const double needed = std::exchange(steps_needed_, 0);
    if (!std::exchange(clean_, true)) return std::nullopt;
    if (!has_past_) steps_ = std::max(steps_, 1.1 * needed);
    return StopReason::kSeparated;
  }

  [[nodiscard]] Head Snapshot() const override {
    std::vector<double> weights = weights_;
    for (std::size_t i = 0; i < lag_.size(); ++i) weights[i] -= lag_[i] / std::max(steps_, 1.0);
    return HeadOf(classes_, weights, options_.bias);
  }

  std::span<double> weights() override { return weights_; }

  std::vector<Part> state() override {
    return {{"current", weights_},
            {"lag", lag_},
            {"steps", {&steps_, 1}},
            {kMistakes, {&mistakes_, 1}}};
  }

  void Resume() override { has_past_ = steps_ > 0; }
  void CarryRest(Archive& archive) override { archive.Carry(has_past_, lags_); }

 private:
  [[nodiscard]] double Lead(std::span<const double> sums, std::size_t of, std::size_t over) const {
    if (classes_ == 2) return of == 1 ? sums[0] : -sums[0];
    return sums[of] - sums[over];
  }

  // Of two classes, only the second has a unit.
  void Move(const Lesson& lesson, std::size_t of_class, double sign) {
    if (classes_ == 2 && of_class == 0) return;
    const std::size_t unit = classes_ == 2 ? 0 : of_class;
    const double step = sign * *options_.learning_rate * lesson.weight;
    const auto move = [&](std::size_t input, double value) {
      weights_[input * own_.size() + unit] += step * value;
      if (options_.average) lag_[input * own_.size() + unit] += steps_ * step * value;
    };
    ForEachInput(lesson.x, move);
    move(weights_.size() / own_.size() - 1, options_.bias);
  }

  RuleOptions options_;
  std::size_t classes_;
  std::vector<double> weights_;
  std::vector<double> lag_;
  std::vector<double> own_;  // a row's sums under each of those
  std::vector<double> lags_;
  double steps_ = 0;
  double mistakes_ = 0;
  bool has_past_ = false;  // whether it goes on from a model

  bool clean_ = true;        // whether this epoch has had no mistake
  double steps_needed_ = 0;  // for the mean to get the rows of this epoch right
};

}  // namespace

std::unique_ptr<Rule> MakePerceptronRule(const RuleOptions& options, std::size_t inputs,
                                         std::size_t classes) {
  return std::make_unique<Perceptron>(options, inputs, classes);
}

}  // namespace lamella::linear
