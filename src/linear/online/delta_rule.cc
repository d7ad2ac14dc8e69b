#include <algorithm>
#include <cmath>

#include "linear/convex/loss.h"
#include "linear/online/rule.h"

namespace lamella::linear {
namespace {

constexpr double kTiny = 1e-300;  // to divide by in place of zero

double LogSumExp(std::span<const double> sums) {
  const double top = std::ranges::max(sums);
  double total = 0;
  for (const double sum : sums) total += std::exp(sum - top);
  return top + std::log(total);
}

// w += r (t - o) x, as a mean over the batch. The output o is the sum, its sigmoid, or its
// share of a softmax.
//
// Without a given rate each weight gets its own, as in Ross, Mineiro and Langford (2013). It
// divides by the largest size that its input has had, so units do not matter, and by the root of
// its squared gradients so far. A full batch has no noise to calm, and takes the largest rate that
// is sure to be stable instead.
class DeltaRule : public Rule {
 public:
  DeltaRule(const RuleOptions& options, std::size_t inputs, std::size_t classes)
      : options_(options),
        adapts_(!options.learning_rate),
        classes_(classes),
        inputs_(inputs),
        units_(UnitsFor(classes)),
        weights_((inputs + 1) * units_),
        history_(adapts_ ? (inputs + 1) * (1 + units_) : 0),
        gradient_(options.batch != 1 ? weights_.size() : 0),
        is_touched_(options.batch != 1 ? inputs + 1 : 0),
        errors_(units_) {}

  bool Learn(const Lesson& lesson, std::span<double> sums) override {
    if (adapts_ && lesson.weight > 0) Measure(lesson);
    SumWithBias(lesson.x, weights_, options_.bias, sums);
    if (lesson.weight == 0) return false;
    const double normaliser = Multinomial() ? LogSumExp(sums) : 0;
    for (std::size_t k = 0; k < units_; ++k) {
      const double wanted = Wanted(classes_, k, lesson.target);
      double error = wanted - sums[k];
      if (Multinomial()) {
        error = std::max(wanted, 0.0) - std::exp(sums[k] - normaliser);
      } else if (options_.logistic()) {
        error = wanted / (1 + std::exp(wanted * sums[k]));
      }
      errors_[k] = lesson.weight * error;
      epoch_error_ += errors_[k] * error;
      zero_losses_ += wanted * wanted;
    }
    ++lessons_;
    if (options_.batch != 1) return AddToBatch(lesson.x);
    if (adapts_) {
      for (std::size_t k = 0; k < units_; ++k) StepAdaptively(lesson, k);
      return true;
    }
    ForEachInputAndBias(lesson.x, [&](std::size_t input, double value) {
      for (std::size_t k = 0; k < units_; ++k) {
        weights_[input * units_ + k] += *options_.learning_rate * errors_[k] * value;
      }
    });
    return true;
  }

  void Expect(const Row& x) const override {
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
    const double stride = adapts_ ? Stride() : 0;
    for (const std::size_t input : touched_) {
      for (std::size_t i = input * units_; i < (input + 1) * units_; ++i) {
        const double gradient = std::exchange(gradient_[i], 0) / rows;
        if (!adapts_) {
          weights_[i] += *options_.learning_rate * gradient;
        } else if (options_.batch == kFullBatch) {
          weights_[i] +=
              gradient * Scale(input) * Scale(input) / (Curvature() * tally_.lengths / tally_.rows);
        } else {
          const double squares = Squares(input, i % units_) += gradient * gradient;
          weights_[i] += stride * gradient * Scale(input) / std::sqrt(squares + kTiny);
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

  // An adaptive step cannot overshoot. The rows at hand may all have a target of zero, so the rows
  // so far count too.
  [[nodiscard]] double Excess(std::span<const Lesson> lessons) const override {
    if (adapts_) return 0;
    std::vector<double> sums(units_);
    double loss = 0;
    double at_zero = kTiny;
    const std::vector<double> zeros(units_);
    for (const Lesson& lesson : lessons) {
      if (lesson.weight == 0) continue;
      SumWithBias(lesson.x, weights_, options_.bias, sums);
      loss += Loss(lesson.target, sums);
      at_zero += Loss(lesson.target, zeros);
    }
    return loss /
           std::max(at_zero, zero_losses_ / (lessons_ + 1) * static_cast<double>(lessons.size()));
  }

  [[nodiscard]] Head Snapshot() const override { return HeadOf(classes_, weights_, options_.bias); }

  std::span<double> weights() override { return weights_; }

  std::vector<Part> state() override {
    return {{"current", weights_},
            {"history", history_, false},
            {"rows", {&tally_.rows, 1}},
            {"lengths", {&tally_.lengths, 1}},
            {"target_squares", {&tally_.target_squares, 1}}};
  }

  void CarryRest(Archive& archive) override {
    archive.Serialize(last_error_, lessons_, zero_losses_);
  }

 private:
  template <class Visit>
  void ForEachInputAndBias(const Row& x, const Visit& visit) const {
    ForEachInput(x, visit);
    if (options_.bias != 0) visit(inputs_, options_.bias);
  }

  // One over the largest size of an input, and the sum of a weight's squared gradients.
  double& Scale(std::size_t input) { return history_[input * (1 + units_)]; }
  double& Squares(std::size_t input, std::size_t unit) {
    return history_[input * (1 + units_) + 1 + unit];
  }

  [[nodiscard]] bool Multinomial() const { return options_.link == Link::kSoftmax && units_ > 1; }

  // The most that the loss curves along any direction of the sums.
  [[nodiscard]] double Curvature() const {
    if (Multinomial()) return 2 * Logistic::kCurvature;
    return options_.logistic() ? Logistic::kCurvature : 1;
  }

  [[nodiscard]] double Loss(float target, std::span<const double> sums) const {
    if (Multinomial()) return LogSumExp(sums) - sums[static_cast<std::size_t>(target)];
    double loss = 0;
    for (std::size_t k = 0; k < units_; ++k) {
      const double y = Wanted(classes_, k, target);
      loss += options_.logistic() ? Logistic::Primal(1, y, sums[k]) : (y - sums[k]) * (y - sums[k]);
    }
    return loss;
  }

  // The rare huge values of a skewed column would otherwise bring its weight to a halt.
  [[nodiscard]] double SizeOf(double value) const {
    return std::min(std::abs(value), options_.largest_size);
  }

  // When an input outgrows its size, its weights shrink to match.
  void Measure(const Lesson& lesson) {
    double length = 0;
    ForEachInputAndBias(lesson.x, [&](std::size_t input, double value) {
      double& scale = Scale(input);
      if (scale == 0 || SizeOf(value) * scale > 1 + 1e-9) [[unlikely]] {
        for (std::size_t k = 0; k < units_ && scale > 0; ++k) {
          weights_[input * units_ + k] /= SizeOf(value) * scale;
        }
        scale = 1 / SizeOf(value);
      }
      length += value * scale * (value * scale);
    });
    tally_.rows += 1;
    tally_.lengths += lesson.weight * length;
    tally_.target_squares += classes_ == 0 ? double{lesson.target} * lesson.target : 1;
  }

  // What all adaptive rates share: the size of the targets, over that of a row.
  [[nodiscard]] double Stride() const {
    return (options_.logistic() ? 1 : 0.25) *
           std::sqrt(tally_.target_squares / (tally_.lengths + kTiny));
  }

  // The step is cut to what it would be if the error fell along the way, so it never overshoots.
  void StepAdaptively(const Lesson& lesson, std::size_t unit) {
    const double error = errors_[unit];
    if (std::abs(error) < 1e-100) return;
    const std::size_t most = lesson.x.dense.size() + lesson.x.indices.size() + 1;
    if (moves_.size() < most) {
      moves_.resize(most);
      squares_.resize(most);
    }
    std::size_t count = 0;
    ForEachInputAndBias(lesson.x, [&](std::size_t input, double value) {
      moves_[count] = value * Scale(input);
      const double gradient = error * SizeOf(value);
      squares_[count++] = Squares(input, unit) += gradient * gradient;
    });
    // A loop of its own, so that the roots are taken in vectors.
    for (std::size_t i = 0; i < count; ++i) moves_[i] /= std::sqrt(squares_[i] + kTiny);
    const double* move = moves_.data();
    double reach = 0;  // of the sum, for a step of 1
    ForEachInputAndBias(lesson.x,
                        [&](std::size_t /*input*/, double value) { reach += *move++ * value; });
    const double miss = std::abs(error) / lesson.weight;
    const double curvature = lesson.weight * (options_.logistic() ? miss * (1 - miss) : 1);
    const double step = error / (1 / Stride() + reach * curvature);
    move = moves_.data();
    ForEachInputAndBias(lesson.x, [&](std::size_t input, double /*value*/) {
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

  RuleOptions options_;
  bool adapts_;
  std::size_t classes_;
  std::size_t inputs_;
  std::size_t units_;
  Aligned<double> weights_;

  // For adaptive rates.
  Aligned<double> history_;  // each input has its scale and its squares side by side
  struct {
    double rows = 0;
    double lengths = 0;  // squared, with each input over its size
    double target_squares = 0;
  } tally_;
  std::vector<double> moves_;  // for the inputs of the row at hand
  std::vector<double> squares_;

  // For batches.
  std::vector<double> gradient_;
  std::vector<bool> is_touched_;
  std::vector<std::size_t> touched_;
  std::int64_t in_batch_ = 0;

  std::vector<double> errors_;  // of the row at hand, times its weight
  double epoch_error_ = 0;      // squared
  double last_error_ = 0;
  double lessons_ = 0;
  double zero_losses_ = 0;  // the squared errors that no weights would have had on those
};

}  // namespace

std::unique_ptr<Rule> MakeDeltaRule(const RuleOptions& options, std::size_t inputs,
                                    std::size_t classes) {
  return std::make_unique<DeltaRule>(options, inputs, classes);
}

}  // namespace lamella::linear
