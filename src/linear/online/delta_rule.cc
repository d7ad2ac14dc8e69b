#include <algorithm>
#include <cmath>
#include <utility>

#include "base/bind.h"
#include "linear/loss.h"
#include "linear/offset.h"
#include "linear/online/update_rule.h"

namespace lamella::linear {
namespace {

constexpr double kTiny = 1e-300;  // to divide by in place of zero

double LogSumExp(std::span<const double> scores) {
  const double top = std::ranges::max(scores);
  double total = 0;
  for (const double score : scores) total += std::exp(score - top);
  return top + std::log(total);
}

// The delta rule (LMS, or SGD on a logistic loss): w += rate (target - output) x, averaged over the
// batch. The output is the score, its sigmoid, or its softmax probability. For another regression
// loss, minus its derivative takes the place of target - output. After each step, a weight that has
// broken its monotone constraint is set to zero.
//
// Without a given learning rate, each weight gets an adaptive one, as in the normalised adaptive
// gradient (NAG) of Ross, Mineiro and Langford (2013). That divides by the largest magnitude of the
// feature so far, which makes it scale-invariant, and by the root of the summed squared gradients.
// A full batch has no noise, so it uses the largest rate that is sure to be stable instead, except
// with the other regression losses.
class DeltaRule : public UpdateRule {
 public:
  DeltaRule(const OnlineOptions& options, const Examples& sample, std::size_t target)
      : UpdateRule(options, sample.inputs.shape.Width(), sample.outputs[target]) {
    for (std::size_t input = 0; input < sample.monotone.size(); ++input) {
      if (sample.monotone[input] != 0) signs_.emplace_back(input, sample.monotone[input]);
    }
    if (options.loss.kind == RegressionLoss::Kind::kSquared) return;
    loss_ = options.loss.For(sample, target);
    // These losses take short steps, which would be slow to find an intercept far from zero.
    if (options.bias != 0 && options.initial_weights.empty()) {
      weights_[inputs_] = ConstantScore(sample, target) / options.bias;
    }
  }

  bool Learn(const Sample& sample, std::span<double> scores) override {
    if (adapts_ && sample.weight > 0) UpdateScales(sample);
    DotWithBias(sample.x, weights_, scores);
    if (sample.weight == 0) return false;
    if (loss_) {
      FindErrorOfLoss(sample, scores[0]);
    } else {
      FindErrors(sample, scores);
    }
    ++samples_seen_;
    if (options_.batch != 1) return AddToBatch(sample.x);
    if (adapts_) {
      for (std::size_t k = 0; k < units_; ++k) StepAdaptively(sample, k);
      KeepSigns();
      return true;
    }
    ForEachInputAndBias(sample.x, [&](std::size_t input, double value) {
      for (std::size_t k = 0; k < units_; ++k) {
        weights_[input * units_ + k] += *options_.learning_rate * errors_[k] * value;
      }
    });
    KeepSigns();
    return true;
  }

  void PrefetchWeights(const Row& x) const override {
    if (!adapts_) return;
    for (const std::size_t index : x.indices) {
      const std::size_t input = x.dense.size() + index;
      __builtin_prefetch(&weights_[input * units_]);
      __builtin_prefetch(&history_[input * (1 + units_)]);
    }
  }

  bool Flush() override {
    if (in_batch_ == 0) return false;
    const auto rows = static_cast<double>(std::exchange(in_batch_, 0));
    const double rate = adapts_ ? GlobalRate() : 0;
    for (const std::size_t input : touched_) {
      for (std::size_t i = input * units_; i < (input + 1) * units_; ++i) {
        const double gradient = std::exchange(gradient_[i], 0) / rows;
        if (!adapts_) {
          weights_[i] += *options_.learning_rate * gradient;
        } else if (options_.batch == kFullBatch && !loss_) {
          weights_[i] += gradient * Scale(input) * Scale(input) /
                         (Curvature() * totals_.lengths / totals_.rows);
        } else {
          const double squares = Squares(input, i % units_) += gradient * gradient;
          weights_[i] += rate * gradient * Scale(input) / std::sqrt(squares + kTiny);
        }
      }
      is_touched_[input] = false;
    }
    touched_.clear();
    KeepSigns();
    return true;
  }

  std::optional<StopReason> EndEpoch() override {
    const double before = std::exchange(last_error_, epoch_error_);
    if (std::abs(std::exchange(epoch_error_, 0) - before) < options_.tolerance * before) {
      return StopReason::kNoChange;
    }
    return std::nullopt;
  }

  // An adaptive step cannot diverge. The given rows may all have a target of zero, so the baseline
  // also draws on the rows seen so far.
  [[nodiscard]] double RelativeLoss(std::span<const Sample> samples) const override {
    if (adapts_) return 0;
    std::vector<double> scores(units_);
    double loss = 0;
    double at_zero = kTiny;
    const std::vector<double> zeros(units_);
    for (const Sample& sample : samples) {
      if (sample.weight == 0) continue;
      DotWithBias(sample.x, weights_, scores);
      loss += Loss(sample.target, scores);
      at_zero += Loss(sample.target, zeros);
    }
    return loss / std::max(at_zero, zero_losses_ / (samples_seen_ + 1) *
                                        static_cast<double>(samples.size()));
  }

  [[nodiscard]] Head Snapshot() const override { return HeadOf(weights_); }

  std::span<double> weights() override { return weights_; }

  std::vector<StateArray> state() override {
    std::vector<StateArray> arrays = {{"current", weights_},
                                      {"history", history_, false},
                                      {"rows", {&totals_.rows, 1}},
                                      {"lengths", {&totals_.lengths, 1}},
                                      {"target_squares", {&totals_.target_squares, 1}}};
    if (loss_ && loss_->kind == RegressionLoss::Kind::kHuber && !options_.loss.huber_delta) {
      arrays.push_back({kHuberDelta, {&loss_->delta, 1}});
    }
    return arrays;
  }

  void Resume() override { KeepSigns(); }

  void SerializeRunState(Archive& archive) override {
    archive.Serialize(last_error_, samples_seen_, zero_losses_);
  }

 private:
  void FindErrors(const Sample& sample, std::span<const double> scores) {
    const double normaliser = Multinomial() ? LogSumExp(scores) : 0;
    for (std::size_t k = 0; k < units_; ++k) {
      const double wanted = SignedTarget(output_, k, sample.target);
      double error = wanted - scores[k];
      if (Multinomial()) {
        error = std::max(wanted, 0.0) - std::exp(scores[k] - normaliser);
      } else if (options_.logistic()) {
        error = wanted / (1 + std::exp(wanted * scores[k]));
      }
      errors_[k] = sample.weight * error;
      epoch_error_ += errors_[k] * error;
      zero_losses_ += wanted * wanted;
    }
  }

  // For the absolute and Huber losses, the curvature is that of the parabola which touches the loss
  // here and is least at the target. An implicit step with it does not pass the target.
  void FindErrorOfLoss(const Sample& sample, double score) {
    const LossDerivatives at = LossAt(sample.target, score);
    errors_[0] = -sample.weight * at.derivative;
    curvature_ =
        loss_->power || at.derivative == 0 ? at.curvature : at.derivative / (score - sample.target);
    epoch_error_ += sample.weight * at.value;
    if (!adapts_) zero_losses_ += LossAt(sample.target, 0).value;
  }

  [[nodiscard]] LossDerivatives LossAt(double target, double score) const {
    return loss_->At(target, loss_->power ? std::clamp(score, -kMaxLogMean, kMaxLogMean) : score);
  }

  void KeepSigns() {
    for (const auto& [input, sign] : signs_) weights_[input] = WithSign(weights_[input], sign);
  }

  template <class Visit>
  void ForEachInputAndBias(const Row& x, const Visit& visit) const {
    ForEachInput(x, visit);
    if (options_.bias != 0) visit(inputs_, options_.bias);
  }

  // The reciprocal of a feature's largest magnitude, and the sum of a weight's squared gradients.
  double& Scale(std::size_t input) { return history_[input * (1 + units_)]; }
  double& Squares(std::size_t input, std::size_t unit) {
    return history_[input * (1 + units_) + 1 + unit];
  }

  [[nodiscard]] bool Multinomial() const { return options_.link == Link::kSoftmax && units_ > 1; }

  // Returns the loss's largest second derivative along any direction of the scores.
  [[nodiscard]] double Curvature() const {
    if (Multinomial()) return 2 * Logistic::kCurvature;
    return options_.logistic() ? Logistic::kCurvature : 1;
  }

  [[nodiscard]] double Loss(float target, std::span<const double> scores) const {
    if (loss_) return loss_->At(target, scores[0]).value;
    if (Multinomial()) return LogSumExp(scores) - scores[static_cast<std::size_t>(target)];
    double loss = 0;
    for (std::size_t k = 0; k < units_; ++k) {
      const double y = SignedTarget(output_, k, target);
      loss += options_.logistic() ? Logistic::Primal(1, y, scores[k])
                                  : (y - scores[k]) * (y - scores[k]);
    }
    return loss;
  }

  // Caps a magnitude, since the rare huge values of a skewed feature would otherwise freeze its
  // weight.
  [[nodiscard]] double SizeOf(double value) const {
    return std::min(std::abs(value), options_.largest_size);
  }

  // Updates the features' scales. When a feature exceeds its scale, its weights shrink to match.
  void UpdateScales(const Sample& sample) {
    double length = 0;
    ForEachInputAndBias(sample.x, [&](std::size_t input, double value) {
      double& scale = Scale(input);
      if (scale == 0 || SizeOf(value) * scale > 1 + 1e-9) [[unlikely]] {
        for (std::size_t k = 0; k < units_ && scale > 0; ++k) {
          weights_[input * units_ + k] /= SizeOf(value) * scale;
        }
        scale = 1 / SizeOf(value);
      }
      length += value * scale * (value * scale);
    });
    totals_.rows += 1;
    totals_.lengths += sample.weight * length;
    // A class's score and the logarithm of a mean have no units.
    const bool has_units = !output_.is_classification() && !output_.regression().power;
    totals_.target_squares += has_units ? double{sample.target} * sample.target : 1;
  }

  // Returns the factor that all adaptive rates share: the RMS target over the RMS norm of a row.
  [[nodiscard]] double GlobalRate() const {
    return (options_.logistic() ? 1 : 0.25) *
           std::sqrt(totals_.target_squares / (totals_.lengths + kTiny));
  }

  // Takes an implicit step, which accounts for the error falling along the way and so never
  // overshoots.
  void StepAdaptively(const Sample& sample, std::size_t unit) {
    const double error = errors_[unit];
    if (std::abs(error) < 1e-100) return;
    const std::size_t most = sample.x.dense.size() + sample.x.indices.size() + 1;
    if (moves_.size() < most) {
      moves_.resize(most);
      squares_.resize(most);
    }
    std::size_t count = 0;
    ForEachInputAndBias(sample.x, [&](std::size_t input, double value) {
      moves_[count] = value * Scale(input);
      const double gradient = error * SizeOf(value);
      squares_[count++] = Squares(input, unit) += gradient * gradient;
    });
    // A separate loop lets the compiler vectorise the square roots.
    for (std::size_t i = 0; i < count; ++i) moves_[i] /= std::sqrt(squares_[i] + kTiny);
    const double* move = moves_.data();
    double reach = 0;  // the change of the score for a step of 1
    ForEachInputAndBias(sample.x,
                        [&](std::size_t /*input*/, double value) { reach += *move++ * value; });
    const double residual = std::abs(error) / sample.weight;
    const double curvature =
        sample.weight * (options_.logistic() ? residual * (1 - residual) : curvature_);
    const double step = error / (1 / GlobalRate() + reach * curvature);
    move = moves_.data();
    ForEachInputAndBias(sample.x, [&](std::size_t input, double /*value*/) {
      weights_[input * units_ + unit] += step * *move++;
    });
  }

  bool AddToBatch(const Row& x) {
    ForEachInputAndBias(x, [&](std::size_t input, double value) {
      if (!is_touched_[input]) touched_.push_back(input);
      is_touched_[input] = true;
      for (std::size_t k = 0; k < units_; ++k) gradient_[input * units_ + k] += errors_[k] * value;
    });
    return ++in_batch_ == options_.batch && Flush();
  }

  const bool adapts_ = !options_.learning_rate;
  std::optional<RegressionLoss> loss_;              // none for the squared and logistic losses
  std::vector<std::pair<std::size_t, int>> signs_;  // each constrained feature, and its sign
  Aligned<double> weights_ = Aligned<double>((inputs_ + 1) * units_);

  // For adaptive rates. The history has each feature's scale, and then each unit's squares.
  Aligned<double> history_ = Aligned<double>(adapts_ ? (inputs_ + 1) * (1 + units_) : 0);
  struct {
    double rows = 0;
    double lengths = 0;  // the sum of the rows' squared norms, after scaling
    double target_squares = 0;
  } totals_;
  std::vector<double> moves_;  // scratch for the features of the current row
  std::vector<double> squares_;

  // For batches.
  std::vector<double> gradient_ = std::vector<double>(options_.batch != 1 ? weights_.size() : 0);
  std::vector<bool> is_touched_ = std::vector<bool>(options_.batch != 1 ? inputs_ + 1 : 0);
  std::vector<std::size_t> touched_;
  std::int64_t in_batch_ = 0;

  // The current row's errors, times its weight.
  std::vector<double> errors_ = std::vector<double>(units_);
  double curvature_ = 1;    // of the current row's regression loss
  double epoch_error_ = 0;  // the sum of squared errors, or of loss_, in this epoch
  double last_error_ = 0;
  double samples_seen_ = 0;
  double zero_losses_ = 0;  // the same for zero weights, on the samples seen
};

}  // namespace

std::unique_ptr<UpdateRule> MakeDeltaRule(const OnlineOptions& options, const Examples& sample,
                                          std::size_t target) {
  return std::make_unique<DeltaRule>(options, sample, target);
}

}  // namespace lamella::linear
