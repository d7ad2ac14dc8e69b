#include "net/heads/ensemble_outputs.h"

#include <utility>

#include "base/append.h"
#include "learner/distributions/parameters.h"

namespace lamella::net {

EnsembleOutputs::EnsembleOutputs(const Outputs& heads, std::size_t rows, std::size_t members)
    : heads_(heads),
      rows_(rows),
      members_(members),
      mean_logits_(heads.AreMixtures() ? 0 : rows, heads.Units()) {
  if (!heads.AreMixtures()) return;
  mixtures_.resize(rows * (heads.size() + members * heads.Units()));
  added_.resize(rows);
}

void EnsembleOutputs::Add(std::size_t first_row, kernels::ConstView logits) {
  const auto count = static_cast<float>(members_);
  if (!heads_.AreMixtures()) {
    const kernels::View mean = mean_logits_.view().Rows(first_row, logits.rows);
    for (std::size_t r = 0; r < logits.rows; ++r) {
      for (std::size_t k = 0; k < logits.cols; ++k) mean(r, k) += logits(r, k) / count;
    }
    return;
  }
  std::vector<float> own(logits.rows * heads_.Width());
  heads_.Predict(logits, own.data());
  const std::size_t parameters = heads_.head(0).units;
  const float* next = own.data();
  for (std::size_t row = first_row; row < first_row + logits.rows; ++row) {
    const std::size_t member = added_[row]++;
    for (std::size_t target = 0; target < heads_.size(); ++target) {
      float* const out = &mixtures_[(row * heads_.size() + target) * (1 + members_ * parameters)];
      out[0] += *next++ / count;
      for (std::size_t k = 0; k < parameters; ++k) {
        out[1 + member * parameters + k] = *next++ / (k % 3 == 0 ? count : 1);
      }
    }
  }
}

std::vector<float> EnsembleOutputs::Predictions() && {
  if (heads_.AreMixtures()) return std::move(mixtures_);
  std::vector<float> predictions(rows_ * heads_.Width());
  heads_.Predict(mean_logits_.view(), predictions.data());
  return predictions;
}

ops::Value EnsembleOutputs::Lower(const Outputs& heads, std::span<const ops::Value> logits) {
  const auto count = static_cast<double>(logits.size());
  if (!heads.AreMixtures()) {
    ops::Value total = logits[0];
    for (const ops::Value& own : logits.subspan(1)) total = total + own;
    return heads.LowerPredictions(total / count);
  }
  const auto members = Mapped(logits, [&](ops::Value own) { return heads.LowerPredictions(own); });
  const std::vector<double> shares(members.size(), 1 / count);
  const std::size_t width = heads.Width() / heads.size();
  std::vector<ops::Value> targets(heads.size());
  for (std::size_t first = 0; ops::Value & target : targets) {
    const auto own = Mapped(members, [&](ops::Value all) { return all.Slice(first, width); });
    target = LowerMixtureOfMixtures(own, shares);
    first += width;
  }
  return Concat(targets);
}

}  // namespace lamella::net
