#include <algorithm>
#include <limits>

#include "linear/online/rule.h"

namespace lamella::linear {
namespace {

// Tells when the mean loss of an epoch has stopped falling, by scikit-learn's rule.
class Plateau {
 public:
  void Add(double lead) {
    loss_ += std::max(-lead, 0.0);
    ++rows_;
  }

  void EndEpoch(const RuleOptions& options) {
    const double loss = std::exchange(loss_, 0) / std::max(std::exchange(rows_, 0), 1.0);
    if (reached_ || !options.min_improvement) return;
    unimproved_ = loss > best_ - *options.min_improvement ? unimproved_ + 1 : 0;
    best_ = std::min(best_, loss);
    reached_ = unimproved_ >= options.patience;
  }

  [[nodiscard]] bool reached() const { return reached_; }
  void Serialize(Archive& archive) { archive.Serialize(best_, unimproved_, reached_); }

 private:
  double loss_ = 0;
  double rows_ = 0;
  double best_ = std::numeric_limits<double>::infinity();
  std::int64_t unimproved_ = 0;
  bool reached_ = false;
};

// When t (w . x + b) <= 0, it adds r t x to w and r t to b. With many classes, the true one gains
// r x and the best of the others loses it, unless the true one is strictly ahead. Or else
// each class is told from the rest by the first rule, and stops on its own.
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
        lags_(own_.size()),
        plateaus_(options.one_vs_rest ? own_.size() : 1) {}

  bool Learn(const Lesson& lesson, std::span<double> sums) override {
    SumWithBias(lesson.x, weights_, options_.bias, own_);
    if (options_.average && (lesson.scored || clean_)) {
      SumWithBias(lesson.x, lag_, options_.bias, lags_);
    }
    for (std::size_t k = 0; k < sums.size(); ++k) {
      sums[k] = own_[k] - lags_[k] / std::max(steps_, 1.0);
    }

    const bool apart = plateaus_.size() > 1;
    if ((apart ? lesson.weight_among_rest : lesson.weight) == 0) return false;

    const bool wrong = apart ? LearnOneVsRest(lesson) : LearnJointly(lesson);
    if (wrong) {
      ++mistakes_;
      clean_ = false;
    }
    ++steps_;
    return wrong;
  }

  // After a clean epoch the weights would never change again. Their mean is taken as if it had run
  // on until that separates the rows too, unless it also stands for other rows.
  std::optional<StopReason> EndEpoch() override {
    const double needed = std::exchange(steps_needed_, 0);
    for (Plateau& plateau : plateaus_) plateau.EndEpoch(options_);
    if (!std::exchange(clean_, true)) {
      if (std::ranges::all_of(plateaus_, &Plateau::reached)) return StopReason::kNoChange;
      return std::nullopt;
    }
    if (!has_past_) steps_ = std::max(steps_, 1.1 * needed);
    return std::ranges::any_of(plateaus_, &Plateau::reached) ? StopReason::kNoChange
                                                             : StopReason::kSeparated;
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
  void CarryRest(Archive& archive) override {
    archive.Serialize(has_past_, lags_);
    for (Plateau& plateau : plateaus_) plateau.Serialize(archive);
  }

 private:
  // Each of these returns whether the row was a mistake.
  bool LearnJointly(const Lesson& lesson) {
    const auto truth = static_cast<std::size_t>(lesson.target);
    std::size_t rival = truth == 0 ? 1 : 0;
    for (std::size_t k = rival + 1; k < classes_; ++k) {
      if (k != truth && own_[k] > own_[rival]) rival = k;
    }
    const double lead = SequenceSpan(own_, truth, rival);
    plateaus_[0].Add(lead);
    if (lead <= 0) {
      Move(lesson.x, truth, lesson.weight);
      Move(lesson.x, rival, -lesson.weight);
      return true;
    }
    for (std::size_t k = 0; clean_ && k < classes_; ++k) {
      if (k != truth) {
        steps_needed_ =
            std::max(steps_needed_, SequenceSpan(lags_, truth, k) / SequenceSpan(own_, truth, k));
      }
    }
    return false;
  }

  bool LearnOneVsRest(const Lesson& lesson) {
    bool wrong = false;
    for (std::size_t k = 0; k < classes_; ++k) {
      if (plateaus_[k].reached()) continue;
      const bool is_own = k == static_cast<std::size_t>(lesson.target);
      const double lead = is_own ? own_[k] : -own_[k];
      plateaus_[k].Add(lead);
      if (lead <= 0) {
        Move(lesson.x, k, is_own ? lesson.weight : -lesson.weight_among_rest);
        wrong = true;
      } else if (clean_) {
        steps_needed_ = std::max(steps_needed_, lags_[k] / own_[k]);
      }
    }
    return wrong;
  }

  [[nodiscard]] double SequenceSpan(std::span<const double> sums, std::size_t of,
                                    std::size_t over) const {
    if (classes_ == 2) return of == 1 ? sums[0] : -sums[0];
    return sums[of] - sums[over];
  }

  // Of two classes, only the second has a unit.
  void Move(const Row& x, std::size_t of_class, double signed_weight) {
    if (classes_ == 2 && of_class == 0) return;
    const std::size_t unit = classes_ == 2 ? 0 : of_class;
    const double step = signed_weight * *options_.learning_rate;
    const auto move = [&](std::size_t input, double value) {
      weights_[input * own_.size() + unit] += step * value;
      if (options_.average) lag_[input * own_.size() + unit] += steps_ * step * value;
    };
    ForEachInput(x, move);
    move(weights_.size() / own_.size() - 1, options_.bias);
  }

  RuleOptions options_;
  std::size_t classes_;
  std::vector<double> weights_;
  std::vector<double> lag_;
  std::vector<double> own_;  // a row's sums under each of those
  std::vector<double> lags_;
  std::vector<Plateau> plateaus_;  // one, or one for each class against the rest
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
