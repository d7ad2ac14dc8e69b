// The families whose quantiles come from conformity scores: kPoint, kLocationScale and kQuantiles.
// A row maps a score to a value, and its group in the calibration maps a level to a score.

#include <cmath>

#include "base/append.h"
#include "base/distributions.h"
#include "learner/distributions/calibration.h"
#include "learner/distributions/family.h"

namespace lamella {
namespace {

using ops::Value;

class Conformal final : public FamilyFunctions {
 public:
  explicit Conformal(const DistributionModel& model)
      : calibration_(model.calibration ? *model.calibration : Identity()),
        support_(model.support),
        has_quantiles_(model.family == DistributionFamily::kQuantiles) {}

  [[nodiscard]] std::function<double(Row)> Quantile(double level) const override {
    return [this, scores = ScoresAt(level)](Row row) {
      return ValueAt(row, ScaleOf(row), scores[calibration_.GroupOf(row[0])]);
    };
  }

  // The CRPS is twice the quantile loss, averaged over all levels. They are taken at even steps of
  // their normal quantile, which puts many in the tails.
  [[nodiscard]] std::function<double(Row, double)> Crps() const override {
    struct Node {
      double level;
      double weight;
      std::vector<double> scores;
    };
    constexpr int kSteps = 32;
    constexpr double kStep = 0.125;
    std::vector<Node> nodes;
    for (int step = -kSteps; step <= kSteps; ++step) {
      const double level = NormalCdf(step * kStep);
      nodes.push_back({level, 2 * kStep * NormalDensity(step * kStep), ScoresAt(level)});
    }
    return [this, nodes = std::move(nodes)](Row row, double actual) {
      const std::size_t group = calibration_.GroupOf(row[0]);
      const double scale = ScaleOf(row);
      double sum = 0;
      for (const auto& [level, weight, scores] : nodes) {
        const double error = actual - ValueAt(row, scale, scores[group]);
        sum += weight * std::max(level * error, (level - 1) * error);
      }
      return sum;
    };
  }

  [[nodiscard]] double Exceedance(Row row, double value) const override {
    if (value < support_.low) return 1;
    if (value >= support_.high) return 0;
    const ScoreGroup& group = GroupOf(row);
    return group.at_high + Between(group) * NormalCdf(-NormalQuantileOf(row, value).value);
  }

  [[nodiscard]] double LogLikelihood(Row row, double actual) const override {
    if (actual != support_.Clamp(actual)) return kLogOfImpossible;
    const ScoreGroup& group = GroupOf(row);
    const auto [z, slope] = NormalQuantileOf(row, actual);
    if (actual > support_.low && actual < support_.high) {
      return std::log(Between(group) * slope * NormalDensity(0)) - z * z / 2;
    }
    const double mass = actual == support_.low ? group.at_low + Between(group) * NormalCdf(z)
                                               : group.at_high + Between(group) * NormalCdf(-z);
    return std::max(std::log(mass), kLogOfImpossible);
  }

  [[nodiscard]] Value LowerQuantile(Value row, double level) const override {
    const std::vector<double> scores = ScoresAt(level);
    if (has_quantiles_) {
      // At a given score, the interpolation is a weighted sum of the quantiles.
      std::vector<double> weights(row.width);
      for (std::size_t k = 1; k < row.width; ++k) {
        std::vector<double> unit(row.width - 1);
        unit[k - 1] = 1;
        weights[k] = Interpolate(NormalQuantilesOfLevels(), unit, scores[0]).value;
      }
      return LowerClamp(support_,
                        Sum(row * weights) * calibration_.weights[1] + calibration_.weights[0]);
    }
    const Value prediction = row[0];
    const std::array<double, 4>& weights = calibration_.weights;
    Value scale = Max(prediction - calibration_.least_prediction, 0.0) * weights[2] + weights[0];
    scale = scale + Max(calibration_.greatest_prediction - prediction, 0.0) * weights[3];
    if (row.width > 1) scale = scale + Sum(row * std::vector{0.0, weights[1], 1.0});
    Value quantile = prediction + scale * scores[0];
    for (std::size_t g = 1; g < scores.size(); ++g) {
      const Value is_in_or_above = Less(calibration_.groups[g].start, prediction);
      quantile = Select(is_in_or_above, prediction + scale * scores[g], quantile);
    }
    return LowerClamp(support_, quantile);
  }

 private:
  // Leaves predicted quantiles as they are.
  static const Calibration& Identity() {
    static const Calibration kIdentity{.groups = {{.normal_quantiles = {0, 1}, .scores = {0, 1}}}};
    return kIdentity;
  }

  // The probability of a value between the ends of the support.
  static double Between(const ScoreGroup& group) { return 1 - group.at_low - group.at_high; }

  [[nodiscard]] const ScoreGroup& GroupOf(Row row) const {
    return calibration_.groups[calibration_.GroupOf(row[0])];
  }

  [[nodiscard]] std::vector<double> ScoresAt(double level) const {
    return Mapped(calibration_.groups, [&](const ScoreGroup& own) { return own.ScoreAt(level); });
  }

  [[nodiscard]] double ScaleOf(Row row) const {
    return has_quantiles_ ? calibration_.weights[1] : calibration_.ScaleOf(row);
  }

  [[nodiscard]] double ValueAt(Row row, double scale, double score) const {
    if (!has_quantiles_) return support_.Clamp(row[0] + scale * score);
    const double quantile = Interpolate(NormalQuantilesOfLevels(), row.subspan(1), score).value;
    return support_.Clamp(calibration_.weights[0] + scale * quantile);
  }

  // Returns the normal quantile of a value's level among those between the ends of the support,
  // and its derivative with respect to the value.
  [[nodiscard]] Interpolated NormalQuantileOf(Row row, double value) const {
    const double scale = ScaleOf(row);
    const Interpolated score = has_quantiles_
                                   ? Interpolate(row.subspan(1), NormalQuantilesOfLevels(),
                                                 (value - calibration_.weights[0]) / scale)
                                   : Interpolated{(value - row[0]) / scale, 1};
    const ScoreGroup& group = GroupOf(row);
    const Interpolated normal = Interpolate(group.scores, group.normal_quantiles, score.value);
    return {normal.value, normal.slope * score.slope / scale};
  }

  const Calibration& calibration_;
  Support support_;
  bool has_quantiles_;
};

}  // namespace

std::unique_ptr<const FamilyFunctions> MakeConformal(const DistributionModel& model) {
  return std::make_unique<Conformal>(model);
}

}  // namespace lamella
