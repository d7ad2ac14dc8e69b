#include "net/train/validation_logits.h"

#include <algorithm>
#include <numeric>

#include "base/append.h"

namespace lamella::net {
namespace {

constexpr std::size_t kRowsPerBlock = 256;

void ScaleLogits(const InverseTemperatures& factors, std::span<float> logits) {
  for (auto logit = logits.begin(); logit != logits.end();) {
    for (const float factor : factors) *logit++ *= factor;
  }
}

// Copies a block of rows into its place in a row-major matrix.
void CopyRows(kernels::ConstView block, std::size_t first_row, std::span<float> matrix) {
  float* out = matrix.data() + first_row * block.cols;
  for (std::size_t r = 0; r < block.rows; ++r) {
    for (std::size_t k = 0; k < block.cols; ++k) *out++ = block(r, k);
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
  InverseTemperatures factors =
      FitInverseTemperatures(outputs(), current_[group], examples_, rows_);
  ScaleLogits(factors, current_[group]);
  return factors;
}

template <class Use>
void ValidationLogits::ForEachBlock(IndexRange current, const Use& use) const {
  const float share = 1 / static_cast<float>(groups_.size());
  kernels::Panels block(std::min(kRowsPerBlock, rows_.size()), outputs().Units());
  for (std::size_t first = 0; first < rows_.size(); first += kRowsPerBlock) {
    const kernels::View mean = block.view().Rows(0, std::min(kRowsPerBlock, rows_.size() - first));
    for (std::size_t g = 0; g < groups_.size(); ++g) {
      const float* logit =
          &(g >= current.begin && g < current.end ? current_ : kept_)[g][first * mean.cols];
      for (std::size_t r = 0; r < mean.rows; ++r) {
        for (std::size_t k = 0; k < mean.cols; ++k) {
          mean(r, k) = (g > 0 ? mean(r, k) : 0) + *logit++ * share;
        }
      }
    }
    use(first, mean);
  }
}

ValidationLogits::Choice ValidationLogits::Choose() const {
  std::vector<float> losses(kRowsPerBlock);
  std::vector<Choice> choices;
  const auto add_choice = [&](IndexRange groups) {
    double total = 0;
    ForEachBlock(groups, [&](std::size_t first, kernels::View logits) {
      outputs().LossAndGradient(logits, examples_, std::span(rows_).subspan(first, logits.rows), 1,
                                losses);
      total = std::accumulate(losses.data(), losses.data() + logits.rows, total);
    });
    choices.push_back({groups, total / static_cast<double>(rows_.size())});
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
  ForEachBlock({},
               [&](std::size_t first, kernels::View mean) { CopyRows(mean, first, current_[0]); });
  InverseTemperatures factors = Calibrate(0);
  for (Logits& logits : kept_) ScaleLogits(factors, logits);
  return factors;
}

OutOfFold ValidationLogits::Predictions() const {
  const std::size_t width = outputs().Width();
  OutOfFold result{rows_, std::vector<float>(rows_.size() * width),
                   *groups_[0].options.members > 1};
  std::ranges::sort(result.rows);
  ForEachBlock({}, [&](std::size_t first, kernels::View logits) {
    for (std::size_t r = 0; r < logits.rows; ++r) {
      const auto place =
          std::ranges::lower_bound(result.rows, rows_[first + r]) - result.rows.begin();
      outputs().Predict(logits.Rows(r, 1), &result.outputs[place * width]);
    }
  });
  return result;
}

}  // namespace lamella::net
