#include "net/stopping.h"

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

}  // namespace

Stopping::Stopping(const Options& options, double initial_loss)
    : options_(options), initial_loss_(std::max(kLeastInitialLoss, initial_loss)) {}

bool Stopping::Sound(double training_loss) const {
  return training_loss <= kUnsound * initial_loss_;
}

Stopping::Verdict Stopping::Judge(double training_loss, std::optional<double> validation_loss) {
  if (!std::isfinite(training_loss)) return {.stop = StopReason::kDiverged};
  const double loss = validation_loss.value_or(training_loss);
  const bool soaring = training_loss > kSoaring * initial_loss_;
  const bool best = !soaring && loss < best_loss_;
  const bool changed = !(std::abs(training_loss - last_loss_) < options_.tolerance * training_loss);
  ++epochs_;
  not_best_ = best ? 0 : not_best_ + 1;
  unchanged_ = changed ? 0 : unchanged_ + 1;
  soaring_ = soaring ? soaring_ + 1 : 0;
  if (best) best_loss_ = loss;
  last_loss_ = training_loss;
  return {best, Reason(validation_loss.has_value())};
}

std::optional<StopReason> Stopping::Reason(bool validated) const {
  if (soaring_ >= kSoaringEpochs) return StopReason::kDiverged;
  if (last_loss_ < options_.stop_error) return StopReason::kSmallError;
  if (unchanged_ >= kUnchangedEpochs) return StopReason::kNoChange;
  if (epochs_ >= *options_.epochs) return StopReason::kEpochs;
  if (validated && *options_.patience > 0 && not_best_ >= *options_.patience) {
    return StopReason::kEarlyStopping;
  }
  return std::nullopt;
}

}  // namespace lamella::net
