#include "net/train/early_stopping.h"

#include <algorithm>
#include <cmath>

namespace lamella::net {
namespace {

// A run is given up when its loss stays at kSoaring times its start; a shorter spike may heal. What
// it ends with is held to the tighter kUnsound.
constexpr double kSoaring = 100;
constexpr int kSoaringEpochs = 3;
constexpr double kUnsound = 3;
constexpr double kLeastInitialLoss = 0.5;  // that of guessing the mean of a scaled target
constexpr int kUnchangedEpochs = 5;

// The adaptive schedule is scikit-learn's.
constexpr double kAdaptiveDivisor = 5;
constexpr double kLeastAdaptiveRate = 1e-6;

}  // namespace

EarlyStopping::EarlyStopping(const Options& options, double initial_loss)
    : options_(options), initial_loss_(std::max(kLeastInitialLoss, initial_loss)) {}

bool EarlyStopping::Sound(double training_loss) const {
  return training_loss <= kUnsound * initial_loss_;
}

EarlyStopping::Verdict EarlyStopping::Update(double training_loss,
                                             std::optional<double> validation_loss) {
  if (!std::isfinite(training_loss)) return {.stop = StopReason::kDiverged};
  const double loss = validation_loss.value_or(training_loss);
  const bool soaring = training_loss > kSoaring * initial_loss_;
  const bool best = !soaring && loss < best_loss_;
  const bool changed = !(std::abs(training_loss - last_loss_) < options_.tolerance * training_loss);
  ++epochs_;
  unimproved_ = best && loss < best_loss_ - options_.min_improvement ? 0 : unimproved_ + 1;
  unchanged_ = changed ? 0 : unchanged_ + 1;
  soaring_ = soaring ? soaring_ + 1 : 0;
  if (best) best_loss_ = loss;
  last_loss_ = training_loss;
  if (options_.schedule == Schedule::kAdaptive && OutOfPatience() &&
      *options_.learning_rate * rate_factor_ > kLeastAdaptiveRate) {
    rate_factor_ /= kAdaptiveDivisor;
    unimproved_ = 0;
  }
  return {best, Reason()};
}

bool EarlyStopping::OutOfPatience() const {
  return *options_.patience > 0 && unimproved_ >= *options_.patience;
}

std::optional<StopReason> EarlyStopping::Reason() const {
  if (soaring_ >= kSoaringEpochs) return StopReason::kDiverged;
  if (last_loss_ < options_.stop_error) return StopReason::kSmallError;
  if (unchanged_ >= kUnchangedEpochs) return StopReason::kNoChange;
  if (epochs_ >= *options_.epochs) return StopReason::kEpochs;
  if (OutOfPatience()) return StopReason::kEarlyStopping;
  return std::nullopt;
}

}  // namespace lamella::net
