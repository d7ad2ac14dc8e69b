#include <algorithm>
#include <limits>
#include <utility>

#include "linear/online/update_rule.h"

namespace lamella::linear {
namespace {

// Detects when the mean loss of an epoch has stopped falling, as scikit-learn's tol and
// n_iter_no_change do.
class Plateau {
 public:
  void Add(double margin) {
    loss_ += std::max(-margin, 0.0);
    ++rows_;
  }

  void EndEpoch(const OnlineOptions& options) {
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

// When t (w . x + b) <= 0, the perceptron adds r t x to w and r t to b, for a learning rate r. With
// more than two classes, it adds r x to the true class and subtracts it from the best other class,
// unless the true class is strictly ahead. With one_vs_rest, each class instead has a binary
// perceptron that stops on its own.
//
// The averaged weights are w - lag / steps, where lag sums each change times the number of steps
// before it. A step without a mistake therefore writes nothing.
class Perceptron : public UpdateRule {
 public:
  using UpdateRule::UpdateRule;

  bool Learn(const Sample& sample, std::span<double> scores) override {
    DotWithBias(sample.x, weights_, scores_);
    if (options_.average && (sample.scored || clean_)) {
      DotWithBias(sample.x, lag_, lag_scores_);
    }
    for (std::size_t k = 0; k < scores.size(); ++k) {
      scores[k] = scores_[k] - lag_scores_[k] / std::max(steps_, 1.0);
    }

    const bool one_vs_rest = plateaus_.size() > 1;
    if ((one_vs_rest ? sample.weight_among_rest : sample.weight) == 0) return false;

    const bool wrong = one_vs_rest ? LearnOneVsRest(sample) : LearnJointly(sample);
    if (wrong) {
      ++mistakes_;
      clean_ = false;
    }
    ++steps_;
    return wrong;
  }

  // After an epoch without mistakes, the weights would never change again. The average is then
  // taken as if training had run on until the average separates the rows too. A resumed run skips
  // that, since its average also reflects earlier data.
  std::optional<StopReason> EndEpoch() override {
    const double needed = std::exchange(steps_needed_, 0);
    for (Plateau& plateau : plateaus_) plateau.EndEpoch(options_);
    if (!std::exchange(clean_, true)) {
      if (std::ranges::all_of(plateaus_, &Plateau::reached)) return StopReason::kNoChange;
      return std::nullopt;
    }
    if (!resumed_) steps_ = std::max(steps_, 1.1 * needed);
    return std::ranges::any_of(plateaus_, &Plateau::reached) ? StopReason::kNoChange
                                                             : StopReason::kSeparated;
  }

  [[nodiscard]] Head Snapshot() const override {
    std::vector<double> weights = weights_;
    for (std::size_t i = 0; i < lag_.size(); ++i) weights[i] -= lag_[i] / std::max(steps_, 1.0);
    return HeadOf(weights);
  }

  std::span<double> weights() override { return weights_; }

  std::vector<StateArray> state() override {
    return {{"current", weights_},
            {"lag", lag_},
            {"steps", {&steps_, 1}},
            {kMistakes, {&mistakes_, 1}}};
  }

  void Resume() override { resumed_ = steps_ > 0; }
  void SerializeRunState(Archive& archive) override {
    archive.Serialize(resumed_, lag_scores_);
    for (Plateau& plateau : plateaus_) plateau.Serialize(archive);
  }

 private:
  // The next two functions return whether the row was a mistake.
  bool LearnJointly(const Sample& sample) {
    const auto truth = static_cast<std::size_t>(sample.target);
    std::size_t rival = truth == 0 ? 1 : 0;
    for (std::size_t k = rival + 1; k < output_.classes(); ++k) {
      if (k != truth && scores_[k] > scores_[rival]) rival = k;
    }
    const double margin = Margin(scores_, truth, rival);
    plateaus_[0].Add(margin);
    if (margin <= 0) {
      Move(sample.x, truth, sample.weight);
      Move(sample.x, rival, -sample.weight);
      return true;
    }
    for (std::size_t k = 0; clean_ && k < output_.classes(); ++k) {
      if (k != truth) {
        steps_needed_ =
            std::max(steps_needed_, Margin(lag_scores_, truth, k) / Margin(scores_, truth, k));
      }
    }
    return false;
  }

  bool LearnOneVsRest(const Sample& sample) {
    bool wrong = false;
    for (std::size_t k = 0; k < output_.classes(); ++k) {
      if (plateaus_[k].reached()) continue;
      const bool is_own = k == static_cast<std::size_t>(sample.target);
      const double margin = is_own ? scores_[k] : -scores_[k];
      plateaus_[k].Add(margin);
      if (margin <= 0) {
        Move(sample.x, k, is_own ? sample.weight : -sample.weight_among_rest);
        wrong = true;
      } else if (clean_) {
        steps_needed_ = std::max(steps_needed_, lag_scores_[k] / scores_[k]);
      }
    }
    return wrong;
  }

  [[nodiscard]] double Margin(std::span<const double> scores, std::size_t of,
                              std::size_t over) const {
    if (output_.classes() == 2) return of == 1 ? scores[0] : -scores[0];
    return scores[of] - scores[over];
  }

  // With two classes, only the second has a unit.
  void Move(const Row& x, std::size_t of_class, double signed_weight) {
    if (output_.classes() == 2 && of_class == 0) return;
    const std::size_t unit = output_.classes() == 2 ? 0 : of_class;
    const double step = signed_weight * *options_.learning_rate;
    const auto move = [&](std::size_t input, double value) {
      weights_[input * units_ + unit] += step * value;
      if (options_.average) lag_[input * units_ + unit] += steps_ * step * value;
    };
    ForEachInput(x, move);
    move(inputs_, options_.bias);
  }

  std::vector<double> weights_ = std::vector<double>((inputs_ + 1) * units_);
  std::vector<double> lag_ = std::vector<double>(options_.average ? weights_.size() : 0);
  // The current row's scores under weights_ and under lag_.
  std::vector<double> scores_ = std::vector<double>(units_);
  std::vector<double> lag_scores_ = std::vector<double>(units_);
  std::vector<Plateau> plateaus_ = std::vector<Plateau>(options_.one_vs_rest ? units_ : 1);
  double steps_ = 0;
  double mistakes_ = 0;
  bool resumed_ = false;  // whether training continues from a saved model

  bool clean_ = true;        // whether this epoch has had no mistake
  double steps_needed_ = 0;  // for the average to classify this epoch's rows correctly
};

}  // namespace

std::unique_ptr<UpdateRule> MakePerceptronRule(const OnlineOptions& options, std::size_t inputs,
                                               OutputSpec output) {
  return std::make_unique<Perceptron>(options, inputs, output);
}

}  // namespace lamella::linear
