#include "net/stopping.h"

#include <algorithm>
#include <cmath>

namespace lamella::net {
namespace {

constexpr double kUnsoundFactor = 100;
constexpr int kUnsoundEpochs = 3;  // a spike that heals sooner is not divergence
constexpr int kUnchangedEpochs = 5;

}  // namespace

Stopping::Stopping(const Options& options, double initial_loss)
    : options_(options), ceiling_(kUnsoundFactor * std::max(1.0, initial_loss)) {}

Stopping::Verdict Stopping::Judge(double training_loss, std::optional<double> validation_loss) {
  if (!std::isfinite(training_loss)) return {.stop = StopReason::kDiverged};
  const double loss = validation_loss.value_or(training_loss);
  const bool best = Sound(training_loss) && loss < best_loss_;
  const bool changed = !(std::abs(training_loss - last_loss_) < options_.tolerance * training_loss);
  ++epochs_;
  not_best_ = best ? 0 : not_best_ + 1;
  unchanged_ = changed ? 0 : unchanged_ + 1;
  unsound_ = Sound(training_loss) ? 0 : unsound_ + 1;
  if (best) best_loss_ = loss;
  last_loss_ = training_loss;

  if (unsound_ >= kUnsoundEpochs) return {best, StopReason::kDiverged};
  if (training_loss < options_.stop_error) return {best, StopReason::kSmallError};
  if (unchanged_ >= kUnchangedEpochs) return {best, StopReason::kNoChange};
  if (epochs_ >= *options_.epochs) return {best, StopReason::kEpochs};
  if (validation_loss && *options_.patience > 0 && not_best_ >= *options_.patience) {
    return {best, StopReason::kEarlyStopping};
  }
  return {best, std::nullopt};
}

}  // namespace lamella::net
