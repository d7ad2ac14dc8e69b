#include "net/train/validation_logits.h"

#include <algorithm>
#include <numeric>

#include "base/append.h"
#include "net/heads/ensemble_outputs.h"
#include "net/heads/temperature.h"

namespace lamella::net {
namespace {

constexpr std::size_t kRowsPerBlock = 256;
constexpr std::size_t kMaxLogits = 1 << 17;  // larger validation sets are subsampled

void ScaleLogits(const InverseTemperatures& factors, std::span<float> logits) {
  for (auto logit = logits.begin(); logit != logits.end();) {
    for (const float factor : factors) *logit++ *= factor;
  }
}

}  // namespace

ValidationLogits::ValidationLogits(std::span<const MemberGroup> groups, const Examples& examples,
                                   std::span<const std::vector<std::uint32_t>> folds,
                                   bool out_of_fold)
    : groups_(groups),
      examples_(examples),
      current_(groups.size()),
      kept_(out_of_fold || groups.size() > 1 ? groups.size() : 0) {
  for (const std::vector<std::uint32_t>& fold : folds) {
    Append(rows_, fold);
    fold_starts_.push_back(rows_.size());
  }
  for (Logits& logits : current_) logits.resize(rows_.size() * outputs().Units());
}

void ValidationLogits::Forward(std::size_t group, std::size_t fold, const Floats& parameters,
                               ThreadPool& pool) {
  const std::size_t start = fold_starts_[fold];
  groups_[group].net.Logits(parameters, examples_.inputs,
                            std::span(rows_).subspan(start, fold_starts_[fold + 1] - start), pool,
                            [&](std::size_t first, kernels::View logits) {
                              CopyRows(logits, start + first, current_[group]);
                            });
}

InverseTemperatures ValidationLogits::Calibrate(std::size_t group) {
  const std::span<float> logits = current_[group];
  const std::size_t stride = 1 + std::min(logits.size() / kMaxLogits, rows_.size() / 2000);
  InverseTemperatures factors(outputs().Units(), 1);
  for (std::size_t target = 0; target < outputs().size(); ++target) {
    const Head& head = outputs().head(target);
    HeadSample sample{head, examples_};
    for (std::size_t k = 0; k < head.units; ++k) {
      if (head.HasTemperature(k)) sample.scaled_units.push_back(head.first_unit + k);
    }
    if (sample.scaled_units.empty()) continue;
    for (std::size_t r = 0; r < rows_.size(); r += stride) {
      sample.rows.push_back(rows_[r]);
      sample.logits.emplace_back(logits.subspan(r * factors.size(), factors.size()));
    }
    const float factor = BestInverseTemperature(sample);
    for (const std::size_t unit : sample.scaled_units) factors[unit] = factor;
  }
  ScaleLogits(factors, logits);
  return factors;
}

template <class Use>
void ValidationLogits::ForEachBlock(IndexRange groups, IndexRange current, const Use& use) const {
  const float share = 1 / static_cast<float>(groups.size());
  kernels::Panels block(std::min(kRowsPerBlock, rows_.size()), outputs().Units());
  for (std::size_t first = 0; first < rows_.size(); first += kRowsPerBlock) {
    const kernels::View mean = block.view().Rows(0, std::min(kRowsPerBlock, rows_.size() - first));
    for (std::size_t g = groups.begin; g < groups.end; ++g) {
      const float* logit =
          &(g >= current.begin && g < current.end ? current_ : kept_)[g][first * mean.cols];
      for (std::size_t r = 0; r < mean.rows; ++r) {
        for (std::size_t k = 0; k < mean.cols; ++k) {
          mean(r, k) = (g > groups.begin ? mean(r, k) : 0) + *logit++ * share;
        }
      }
    }
    use(first, mean);
  }
}

ValidationLogits::Choice ValidationLogits::Choose() const {
  std::vector<float> losses(kRowsPerBlock);
  std::vector<Choice> choices;
  // Mixtures are scored one group at a time, since their logits cannot be averaged.
  const std::size_t parts = outputs().AreMixtures() ? groups_.size() : 1;
  const auto add_choice = [&](IndexRange current) {
    double total = 0;
    const auto add_losses = [&](std::size_t first, kernels::View logits) {
      outputs().LossAndGradient(logits, examples_, std::span(rows_).subspan(first, logits.rows), 1,
                                losses);
      total = std::accumulate(losses.data(), losses.data() + logits.rows, total);
    };
    for (std::size_t part = 0; part < parts; ++part) {
      ForEachBlock(IndexRange::Even(groups_.size(), part, parts), current, add_losses);
    }
    choices.push_back({current, total / static_cast<double>(parts * rows_.size())});
  };
  if (groups_.size() > 1 && !kept_[0].empty()) {
    for (std::size_t g = 0; g < groups_.size(); ++g) add_choice({g, g + 1});
  }
  add_choice({0, groups_.size()});
  return std::ranges::min(choices, {}, &Choice::loss);
}

void ValidationLogits::Keep(const Choice& choice) {
  for (std::size_t g = choice.groups.begin; g < choice.groups.end && !kept_.empty(); ++g) {
    kept_[g] = current_[g];
  }
}

void ValidationLogits::Serialize(Archive& archive, bool has_kept) {
  for (Logits& logits : kept_) {
    logits.resize(has_kept ? current_[0].size() : 0);
    archive.Serialize(logits);
  }
}

InverseTemperatures ValidationLogits::CalibrateKept() {
  ForEachBlock({0, groups_.size()}, {},
               [&](std::size_t first, kernels::View mean) { CopyRows(mean, first, current_[0]); });
  InverseTemperatures factors = Calibrate(0);
  for (Logits& logits : kept_) ScaleLogits(factors, logits);
  return factors;
}

OutOfFold ValidationLogits::Predictions() const {
  EnsembleOutputs combined(outputs(), rows_.size(), groups_.size());
  for (std::size_t g = 0; g < groups_.size(); ++g) {
    ForEachBlock({g, g + 1}, {},
                 [&](std::size_t first, kernels::View logits) { combined.Add(first, logits); });
  }
  const std::vector<float> predictions = std::move(combined).Predictions();
  const std::size_t width = predictions.size() / rows_.size();
  OutOfFold result{rows_, predictions, *groups_[0].options.members > 1};
  std::ranges::sort(result.rows);
  for (std::size_t r = 0; r < rows_.size(); ++r) {
    const auto place = std::ranges::lower_bound(result.rows, rows_[r]) - result.rows.begin();
    std::copy_n(&predictions[r * width], width, &result.outputs[place * width]);
  }
  return result;
}

}  // namespace lamella::net
