#include "net/train/early_stopping.h"

#include <algorithm>
#include <cmath>

namespace lamella::net {
namespace {

// A run has diverged when its loss stays above kExplodedRatio times the initial loss for
// kExplodedEpochs, since a shorter spike may heal. The final weights must meet a tighter limit.
constexpr double kExplodedRatio = 100;
constexpr int kExplodedEpochs = 3;
constexpr double kAcceptableRatio = 3;
constexpr double kMinInitialLoss = 0.5;  // the loss of predicting the mean of a standardised target
constexpr int kUnchangedEpochs = 5;

// The adaptive schedule is that of scikit-learn's MLP.
constexpr double kAdaptiveDivisor = 5;
constexpr double kMinAdaptiveRate = 1e-6;

}  // namespace

EarlyStopping::EarlyStopping(const Options& options, double initial_loss)
    : options_(options), initial_loss_(std::max(kMinInitialLoss, initial_loss)) {}

bool EarlyStopping::IsAcceptable(double training_loss) const {
  return training_loss <= kAcceptableRatio * initial_loss_;
}

bool EarlyStopping::Update(double training_loss, std::optional<double> validation_loss) {
  if (!std::isfinite(training_loss)) {
    exploded_ = kExplodedEpochs;
    return false;
  }
  const double loss = validation_loss.value_or(training_loss);
  const bool exploded = training_loss > kExplodedRatio * initial_loss_;
  const bool best = !exploded && loss < best_loss_;
  const bool unchanged = std::abs(training_loss - last_loss_) < options_.tolerance * training_loss;
  ++epochs_;
  unimproved_ = best && loss < best_loss_ - options_.min_improvement ? 0 : unimproved_ + 1;
  unchanged_ = unchanged ? unchanged_ + 1 : 0;
  exploded_ = exploded ? exploded_ + 1 : 0;
  if (best) best_loss_ = loss;
  last_loss_ = training_loss;
  if (options_.schedule == Schedule::kAdaptive && OutOfPatience() &&
      *options_.learning_rate * rate_factor_ > kMinAdaptiveRate) {
    rate_factor_ /= kAdaptiveDivisor;
    unimproved_ = 0;
  }
  return best;
}

bool EarlyStopping::OutOfPatience() const {
  return *options_.patience > 0 && unimproved_ >= *options_.patience;
}

std::optional<StopReason> EarlyStopping::Reason() const {
  if (exploded_ >= kExplodedEpochs) return StopReason::kDiverged;
  if (last_loss_ < options_.stop_error) return StopReason::kSmallError;
  if (unchanged_ >= kUnchangedEpochs) return StopReason::kNoChange;
  if (epochs_ >= *options_.epochs) return StopReason::kEpochs;
  if (OutOfPatience()) return StopReason::kEarlyStopping;
  return std::nullopt;
}

}  // namespace lamella::net
