#include "net/held_out.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/append.h"

namespace lamella::net {
namespace {

constexpr std::size_t kBlockRows = 256;

// Calls use(rows, their sums as a matrix), a block at a time, with each unit's times its factor.
template <class Use>
void ForEachBlock(std::span<const std::uint32_t> rows, const float* sums,
                  std::span<const float> factors, const Use& use) {
  kernels::Panels block(std::min(kBlockRows, rows.size()), factors.size());
  for (std::size_t first = 0; first < rows.size(); first += kBlockRows) {
    const auto own = rows.subspan(first, std::min(kBlockRows, rows.size() - first));
    for (std::size_t r = 0; r < own.size(); ++r) {
      for (std::size_t k = 0; k < factors.size(); ++k) block.view()(r, k) = factors[k] * *sums++;
    }
    use(own, block.view().Rows(0, own.size()));
  }
}

}  // namespace

HeldOut::HeldOut(const Network& network, std::vector<Selection> selections, std::size_t twins)
    : network_(network), selections_(std::move(selections)), twins_(twins) {
  for (const Selection& own : selections_) {
    sums_.emplace_back(own.rows.size() * network.outputs().Units());
  }
  for (const std::vector<float>& sums : sums_) own_sums_.insert(own_sums_.end(), twins, sums);
}

void HeldOut::Pool() {
  for (std::size_t fold = 0; fold < sums_.size(); ++fold) {
    for (std::size_t i = 0; i < sums_[fold].size(); ++i) {
      sums_[fold][i] = (own_sums_[fold * twins_][i] + own_sums_[(fold + 1) * twins_ - 1][i]) / 2;
    }
  }
}

void HeldOut::Forward(std::size_t member, const Floats& parameters, Team& team) {
  const Selection& own = selections_[member / twins_];
  network_.Forward(
      parameters, own.examples->inputs, own.rows, team,
      [&](std::size_t first, std::span<const std::uint32_t> /*rows*/, kernels::View sums) {
        float* out = &own_sums_[member][first * sums.cols];
        for (std::size_t r = 0; r < sums.rows; ++r) {
          for (std::size_t k = 0; k < sums.cols; ++k) *out++ = sums(r, k);
        }
      });
}

std::vector<float> HeldOut::FitSharpness() const {
  std::vector<float> sharpness;
  for (std::size_t target = 0; const Head& head : network_.outputs().heads()) {
    const bool fits =
        head.activation == OutputActivation::kSoftmax && head.loss == Loss::kCrossEntropy;
    sharpness.insert(sharpness.end(), head.Units(),
                     fits ? FitSharpness(target, sharpness.size()) : 1);
    ++target;
  }
  return sharpness;
}

// Newton's method on a convex loss. A weak pull towards 1 keeps rows that are all right from
// asking for certainty.
float HeldOut::FitSharpness(std::size_t target, std::size_t first_unit) const {
  constexpr double kPull = 4;
  constexpr std::size_t kMostSums = 1 << 16;
  const std::size_t units = network_.outputs().Units();
  const std::size_t classes = network_.outputs().heads()[target].classes;
  double factor = 1;
  for (int round = 0; round < 12; ++round) {
    double slope = kPull * (1 - 1 / factor);
    double curvature = kPull / (factor * factor);
    for (std::size_t member = 0; member < sums_.size(); ++member) {
      const auto& [examples, rows] = selections_[member];
      const std::size_t stride = 1 + rows.size() * sums_.size() * classes / kMostSums / 4;
      for (std::size_t r = 0; r < rows.size(); r += stride) {
        const auto sums = std::span(sums_[member]).subspan(r * units + first_unit, classes);
        const float top = std::ranges::max(sums);
        double total = 0;
        double mean = 0;
        double square = 0;
        for (const float sum : sums) {
          const double share = std::exp(static_cast<float>(factor) * (sum - top));
          total += share;
          mean += share * (sum - top);
          square += share * (sum - top) * (sum - top);
        }
        mean /= total;
        const double weight = examples->RelativeWeight(rows[r]);
        slope += weight * (mean + top -
                           sums[static_cast<std::size_t>(examples->TargetsOf(rows[r])[target])]);
        curvature += weight * (square / total - mean * mean);
      }
    }
    if (!std::isfinite(slope / curvature)) return 1;
    const double step = std::clamp(-slope / curvature, -factor / 2, factor);
    factor += step;
    if (std::abs(step) < 0.03 * factor) break;
  }
  return static_cast<float>(factor);
}

double HeldOut::MeanLoss(std::span<const float> sharpness) const {
  const double pooled = MeanLoss(sums_, sharpness);
  if (twins_ == 1) return pooled;
  constexpr double kShareToCome = 0.7;  // it would be 1 for endless members and the squared loss

  return std::max(pooled - kShareToCome * (MeanLoss(own_sums_, sharpness) - pooled), pooled / 2);
}

double HeldOut::MeanLoss(std::span<const std::vector<float>> all,
                         std::span<const float> sharpness) const {
  double loss = 0;
  double count = 0;
  std::vector<float> losses(kBlockRows);
  for (std::size_t member = 0; member < all.size(); ++member) {
    const Selection& own = selections_[member * selections_.size() / all.size()];
    ForEachBlock(own.rows, all[member].data(), sharpness, [&](auto rows, kernels::View sums) {
      network_.outputs().Differentiate(sums, *own.examples, rows, 1, losses);
      loss = std::accumulate(losses.begin(), losses.begin() + std::ssize(rows), loss);
    });
    count += static_cast<double>(own.rows.size());
  }
  return loss / count;
}

OutOfFold HeldOut::Predictions() const {
  const Examples& examples = *selections_[0].examples;
  const std::size_t width = OutputWidth(examples.classes);
  OutOfFold all;
  for (const Selection& own : selections_) Append(all.rows, own.rows);
  std::ranges::sort(all.rows);
  all.outputs.resize(all.rows.size() * width);
  const std::vector<float> ones(network_.outputs().Units(), 1);
  for (std::size_t member = 0; member < sums_.size(); ++member) {
    ForEachBlock(selections_[member].rows, sums_[member].data(), ones,
                 [&](auto rows, kernels::View sums) {
                   for (std::size_t r = 0; r < rows.size(); ++r) {
                     const std::size_t place =
                         std::ranges::lower_bound(all.rows, rows[r]) - all.rows.begin();
                     network_.outputs().Predict(sums.Rows(r, 1), &all.outputs[place * width]);
                   }
                 });
  }
  return all;
}

}  // namespace lamella::net
