#include "net/train/validation_logits.h"

#include <algorithm>
#include <numeric>

#include "base/append.h"

namespace lamella::net {
namespace {

constexpr std::size_t kRowsJudged = 256;

void Sharpen(const Sharpness& sharpness, std::span<float> sums) {
  for (auto sum = sums.begin(); sum != sums.end();) {
    for (const float factor : sharpness) *sum++ *= factor;
  }
}

}  // namespace

HeldOut::HeldOut(std::span<const MemberGroup> cohorts, const Examples& examples,
                 std::span<const std::vector<std::uint32_t>> folds)
    : cohorts_(cohorts), examples_(examples), new_(cohorts.size()), kept_(cohorts.size()) {
  for (const std::vector<std::uint32_t>& fold : folds) {
    Append(rows_, fold);
    starts_.push_back(rows_.size());
  }
  for (Sums& sums : new_) sums.resize(rows_.size() * outputs().Units());
}

void HeldOut::Forward(std::size_t cohort, std::size_t member, const Floats& parameters,
                      ThreadPool& pool) {
  const std::size_t start = starts_[member];
  cohorts_[cohort].net.Logits(parameters, examples_.inputs,
                              std::span(rows_).subspan(start, starts_[member + 1] - start), pool,
                              [&](std::size_t first, kernels::View sums) {
                                float* out = &new_[cohort][(start + first) * sums.cols];
                                for (std::size_t r = 0; r < sums.rows; ++r) {
                                  for (std::size_t k = 0; k < sums.cols; ++k) *out++ = sums(r, k);
                                }
                              });
}

Sharpness HeldOut::Calibrate(std::size_t cohort) {
  Sharpness sharpness = FitSharpness(outputs(), new_[cohort], examples_, rows_);
  Sharpen(sharpness, new_[cohort]);
  return sharpness;
}

template <class Use>
void HeldOut::ForEachBlock(std::bitset<2> renewed, const Use& use) const {
  const std::size_t units = outputs().Units();
  const std::size_t last = cohorts_.size() - 1;
  const float* one = (renewed[0] ? new_ : kept_)[0].data();
  const float* other = (renewed[last] ? new_ : kept_)[last].data();
  kernels::Panels block(std::min(kRowsJudged, rows_.size()), units);
  for (std::size_t first = 0; first < rows_.size(); first += kRowsJudged) {
    const kernels::View sums = block.view().Rows(0, std::min(kRowsJudged, rows_.size() - first));
    for (std::size_t r = 0; r < sums.rows; ++r) {
      for (std::size_t k = 0; k < units; ++k) sums(r, k) = *one++ / 2 + *other++ / 2;
    }
    use(first, sums);
  }
}

HeldOut::Choice HeldOut::Choose() const {
  std::vector<float> losses(kRowsJudged);
  const auto judge = [&](std::bitset<2> renewed) {
    double total = 0;
    ForEachBlock(renewed, [&](std::size_t first, kernels::View sums) {
      outputs().Differentiate(sums, examples_, std::span(rows_).subspan(first, sums.rows), 1,
                              losses);
      total = std::accumulate(losses.data(), losses.data() + sums.rows, total);
    });
    return Choice{renewed, total / static_cast<double>(rows_.size())};
  };
  if (cohorts_.size() == 1) return judge(0b01);
  if (!HasKept()) return judge(0b11);
  return std::ranges::min({judge(0b01), judge(0b10), judge(0b11)}, {}, &Choice::loss);
}

void HeldOut::Keep(const Choice& choice) {
  for (std::size_t cohort = 0; cohort < cohorts_.size(); ++cohort) {
    if (choice.renewed[cohort]) kept_[cohort] = new_[cohort];
  }
}

void HeldOut::Serialize(Archive& archive) {
  bool has_kept = HasKept();
  archive.Serialize(has_kept);
  for (Sums& sums : kept_) {
    sums.resize(has_kept ? new_[0].size() : 0);
    archive.Serialize(sums);
  }
}

Sharpness HeldOut::CalibrateKept() {
  Sums& mean = new_[0];
  std::ranges::transform(kept_.front(), kept_.back(), mean.begin(),
                         [](float one, float other) { return one / 2 + other / 2; });
  Sharpness sharpness = FitSharpness(outputs(), mean, examples_, rows_);
  for (Sums& sums : kept_) Sharpen(sharpness, sums);
  return sharpness;
}

OutOfFold HeldOut::Predictions() const {
  const std::size_t width = OutputWidth(examples_.outputs);
  OutOfFold all{rows_, std::vector<float>(rows_.size() * width)};
  std::ranges::sort(all.rows);
  ForEachBlock({}, [&](std::size_t first, kernels::View sums) {
    for (std::size_t r = 0; r < sums.rows; ++r) {
      const auto place = std::ranges::lower_bound(all.rows, rows_[first + r]) - all.rows.begin();
      outputs().Predict(sums.Rows(r, 1), &all.outputs[place * width]);
    }
  });
  return all;
}

}  // namespace lamella::net
