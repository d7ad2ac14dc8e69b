#include "features/outliers.h"
#include "base/append.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <span>

namespace lamella {
namespace {

// More extreme values than this are a feature of the data, which later rows will have too.
constexpr std::size_t kMostOutliers = 5;
// The tail below the outliers is judged from at most this many distances, and from at least half as
// many, or half of the rows.
constexpr std::size_t kTailSize = 20;
constexpr std::size_t kFewestRows = 8;

// An outlier lies this many times as far out as any ordinary value: the first ratio applies in a
// light tail, and the second in a heavy or unknown one.
constexpr double kLeastRatio = 3;
constexpr double kSureRatio = 8;

// Returns the ratio that the top spacing of this tail exceeds with probability exp(-7), clamped to
// those bounds.
double RatioFor(std::span<const double> descending) {
  double hill = 0;
  for (const double distance : descending) hill += std::log(distance / descending.back());
  hill /= static_cast<double>(descending.size() - 1);
  return std::clamp(std::exp(7 * hill), kLeastRatio, kSureRatio);
}

}  // namespace

OutlierFinder::OutlierFinder(std::vector<double> sample, std::size_t rows,
                             const ValueRange& earlier)
    : most_outliers_(std::clamp<std::size_t>(rows / 100, 1, kMostOutliers)),
      shortest_tail_(std::min(kTailSize, std::max(rows, kFewestRows)) / 2) {
  std::erase_if(sample, [](double value) { return !std::isfinite(value); });
  if (rows < kTailSize && earlier.low < earlier.high) {
    median_ = std::midpoint(earlier.low, earlier.high);
    least_kept_ = earlier.high - median_;
    farthest_.assign(shortest_tail_, {least_kept_, 0});
  } else if (rows < kFewestRows || sample.empty()) {
    most_outliers_ = 0;
  } else {
    const auto middle = sample.begin() + std::ssize(sample) / 2;
    std::ranges::nth_element(sample, middle);
    median_ = *middle;
    smooth_tail_ = 2 * std::ranges::count(sample, median_) < std::ssize(sample);
  }
}

void OutlierFinder::Keep(std::uint32_t row, double distance) {
  farthest_.push_back({distance, row});
  std::ranges::push_heap(farthest_, std::greater());
  if (farthest_.size() <= kMostOutliers + kTailSize) return;
  std::ranges::pop_heap(farthest_, std::greater());
  farthest_.pop_back();
  least_kept_ = farthest_.front().distance;
}

std::vector<Outlier> OutlierFinder::Outliers() const {
  std::vector<Far> far = farthest_;
  std::ranges::sort(far, std::greater());
  const std::vector<double> distances = Mapped(far, &Far::distance);
  for (std::size_t count = most_outliers_; count > 0; --count) {
    if (count + shortest_tail_ > far.size()) continue;
    const auto tail = std::span(distances).subspan(count, std::min(kTailSize, far.size() - count));
    const double ratio = distances[count - 1] / tail[0];
    if (ratio < kLeastRatio || ratio < (smooth_tail_ ? RatioFor(tail) : kSureRatio)) continue;
    std::vector<Outlier> outliers(count);
    for (std::size_t i = 0; i < count; ++i) outliers[i] = {far[i].row, far[i].distance / tail[0]};
    return outliers;
  }
  return {};
}

}  // namespace lamella
