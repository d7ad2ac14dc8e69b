#pragma once

// What a model predicts for each of its targets. A target's encoder chooses the OutputSpec, and
// learners build their outputs from it: a net makes one head for each, which holds the loss and
// turns logits into predictions (net/heads/head.h).

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "base/parallel/thread_pool.h"
#include "lamella/features/distribution_family.h"

namespace lamella {

inline constexpr std::array<std::string_view, 7> kFamilyNames = {
    "point", "location-scale", "normal", "mixture", "quantiles", "poisson", "negative-binomial"};

// The levels that DistributionFamily::kQuantiles predicts. Other quantiles are interpolated between
// them.
inline constexpr std::array kQuantileLevels = {0.005, 0.025, 0.05, 0.1, 0.2,  0.3,   0.4,  0.5,
                                               0.6,   0.7,   0.8,  0.9, 0.95, 0.975, 0.995};

// What a learner predicts for a regression target. It writes the point prediction, followed by the
// family's parameters, all on the scale of the encoded target:
//
//   kPoint, kPoisson    none
//   kLocationScale      the expected absolute error, and then an addition to it, which is 0 unless
//                       the row lies outside the training range
//   kNormal             the standard deviation
//   kMixture            each component's weight, mean and standard deviation; an ensemble writes
//                       the components of all its members
//   kQuantiles          the quantile at each of kQuantileLevels, in ascending order
//   kNegativeBinomial   the dispersion a, with which a count of mean m has the variance m + a m^2
struct RegressionSpec {
  static constexpr std::size_t kMaxComponents = 32;

  DistributionFamily family = DistributionFamily::kPoint;
  std::size_t components = 0;  // of a mixture
  // Set if the learner fits the logarithm of the mean. It is the power p of a Tweedie variance,
  // mean^p: 1 for counts and 2 for the gamma loss. The target is then scaled but not centred.
  std::optional<double> power;

  [[nodiscard]] std::size_t Parameters() const;

  bool operator==(const RegressionSpec&) const = default;
};

// The kind and the size of the prediction for one target.
class OutputSpec {
 public:
  static OutputSpec Point() { return {0, {}}; }
  static OutputSpec Regression(const RegressionSpec& spec) { return {0, spec}; }
  // Classification: a probability, or else a score, for each class.
  static OutputSpec Classes(std::size_t count) { return {count, {}}; }

  [[nodiscard]] bool is_classification() const { return classes_ > 0; }
  // The number of classes. A regression target has none.
  [[nodiscard]] std::size_t classes() const { return classes_; }
  [[nodiscard]] const RegressionSpec& regression() const { return regression_; }

  // The number of floats that a predictor writes for this target in each row.
  [[nodiscard]] std::size_t Width() const {
    return is_classification() ? classes_ : 1 + regression_.Parameters();
  }

  bool operator==(const OutputSpec&) const = default;

 private:
  OutputSpec(std::size_t classes, const RegressionSpec& spec)
      : classes_(classes), regression_(spec) {}

  std::size_t classes_;
  RegressionSpec regression_;
};

// One OutputSpec for each target of a model, in order.
using OutputSpecs = std::vector<OutputSpec>;

// The number of floats that a predictor writes for a row. The targets follow one another.
inline std::size_t OutputWidth(std::span<const OutputSpec> outputs) {
  std::size_t width = 0;
  for (const OutputSpec& output : outputs) width += output.Width();
  return width;
}

// Returns where each target lies in a row of `width` outputs. An ensemble of mixtures writes more
// than OutputWidth(), and the same number for each target.
std::vector<IndexRange> OutputColumns(std::span<const OutputSpec> outputs, std::size_t width);

}  // namespace lamella
