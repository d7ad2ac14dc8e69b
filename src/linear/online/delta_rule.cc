#include <algorithm>
#include <cmath>
#include <utility>

#include "base/bind.h"
#include "linear/loss.h"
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
// batch. The output is the score, its sigmoid, or its softmax probability.
//
// Without a given learning rate, each weight gets an adaptive one, as in the normalised adaptive
// gradient (NAG) of Ross, Mineiro and Langford (2013). That divides by the largest magnitude of the
// feature so far, which makes it scale-invariant, and by the root of the summed squared gradients.
// A full batch has no noise, so it uses the largest rate that is sure to be stable instead.
class DeltaRule : public UpdateRule {
 public:
  using UpdateRule::UpdateRule;

  bool Learn(const Sample& sample, std::span<double> scores) override {
    if (adapts_ && sample.weight > 0) UpdateScales(sample);
    DotWithBias(sample.x, weights_, scores);
    if (sample.weight == 0) return false;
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
    ++samples_seen_;
    if (options_.batch != 1) return AddToBatch(sample.x);
    if (adapts_) {
      for (std::size_t k = 0; k < units_; ++k) StepAdaptively(sample, k);
      return true;
    }
    ForEachInputAndBias(sample.x, [&](std::size_t input, double value) {
      for (std::size_t k = 0; k < units_; ++k) {
        weights_[input * units_ + k] += *options_.learning_rate * errors_[k] * value;
      }
    });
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
        } else if (options_.batch == kFullBatch) {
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
    return {{"current", weights_},
            {"history", history_, false},
            {"rows", {&totals_.rows, 1}},
            {"lengths", {&totals_.lengths, 1}},
            {"target_squares", {&totals_.target_squares, 1}}};
  }

  void SerializeRunState(Archive& archive) override {
    archive.Serialize(last_error_, samples_seen_, zero_losses_);
  }

 private:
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
    totals_.target_squares +=
        output_.is_classification() ? 1 : double{sample.target} * sample.target;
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
    const double curvature = sample.weight * (options_.logistic() ? residual * (1 - residual) : 1);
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
  double epoch_error_ = 0;  // the sum of squared errors in this epoch
  double last_error_ = 0;
  double samples_seen_ = 0;
  double zero_losses_ = 0;  // the squared error of zero weights on the samples seen
};

}  // namespace

std::unique_ptr<UpdateRule> MakeDeltaRule(const OnlineOptions& options, std::size_t inputs,
                                          OutputSpec output) {
  return std::make_unique<DeltaRule>(options, inputs, output);
}

}  // namespace lamella::linear
