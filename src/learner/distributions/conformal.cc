// The families whose quantiles come from conformity scores: kPoint, kLocationScale and kQuantiles.
// A row maps a score to a value, and its group in the calibration maps a level to a score.

#include <cmath>

#include "base/append.h"
#include "base/distributions.h"
#include "learner/distributions/calibration.h"
#include "learner/distributions/family.h"
#include "learner/distributions/lowered_normal.h"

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
    return [this, level, scores = ScoresAt(level)](Row row) {
      return ValueAt(row, ScaleOf(row), ScoreOf(row, calibration_.GroupOf(row[0]), level, scores));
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
        const double error = actual - ValueAt(row, scale, ScoreOf(row, group, level, scores));
        sum += weight * std::max(level * error, (level - 1) * error);
      }
      return sum;
    };
  }

  [[nodiscard]] double Exceedance(Row row, double value) const override {
    if (value < support_.low) return 1;
    if (value >= support_.high) return 0;
    const ScoreGroup& group = GroupOf(row);
    return group.at_high + Between(group, row) * NormalCdf(-NormalQuantileOf(row, value).value);
  }

  [[nodiscard]] double LogLikelihood(Row row, double actual) const override {
    if (actual != support_.Clamp(actual)) return kLogOfImpossible;
    const ScoreGroup& group = GroupOf(row);
    const auto [z, slope] = NormalQuantileOf(row, actual);
    if (actual > support_.low && actual < support_.high) {
      const double share = std::max(Between(group, row), std::exp(kLogOfImpossible));
      return std::log(share * slope * NormalDensity(0)) - z * z / 2;
    }
    const double mass = actual == support_.low
                            ? group.AtLow(row[0]) + Between(group, row) * NormalCdf(z)
                            : group.at_high + Between(group, row) * NormalCdf(-z);
    return std::max(std::log(mass), kLogOfImpossible);
  }

  [[nodiscard]] Value LowerQuantile(Value row, double level) const override {
    if (has_quantiles_) {
      const double score = ScoresAt(level)[0];
      // At a given score, the interpolation is a weighted sum of the quantiles.
      std::vector<double> weights(row.width);
      for (std::size_t k = 1; k < row.width; ++k) {
        std::vector<double> unit(row.width - 1);
        unit[k - 1] = 1;
        weights[k] = Interpolate(NormalQuantilesOfLevels(), unit, score).value;
      }
      return LowerClamp(support_,
                        Sum(row * weights) * calibration_.weights[1] + calibration_.weights[0]);
    }
    const Value prediction = row[0];
    const std::array<double, 4>& weights = calibration_.weights;
    Value scale = Max(prediction - calibration_.least_prediction, 0.0) * weights[2] + weights[0];
    scale = scale + Max(calibration_.greatest_prediction - prediction, 0.0) * weights[3];
    if (row.width > 1) scale = scale + Sum(row * std::vector{0.0, weights[1], 1.0});
    Value score = LowerScore(calibration_.groups[0], level, prediction);
    for (const ScoreGroup& group : std::span(calibration_.groups).subspan(1)) {
      const Value own = LowerScore(group, level, prediction);
      score = Select(Less(group.start, prediction), own, score);
    }
    const bool has_events = calibration_.groups[0].event_rate > 0;
    const Value centre = has_events ? Max(prediction, calibration_.least_prediction) : prediction;
    return LowerClamp(support_, centre + scale * score);
  }

 private:
  // Leaves predicted quantiles as they are.
  static const Calibration& Identity() {
    static const Calibration kIdentity{.groups = {{.normal_quantiles = {0, 1}, .scores = {0, 1}}}};
    return kIdentity;
  }

  // The probability of a value between the ends of the support.
  static double Between(const ScoreGroup& group, Row row) {
    return std::max(1 - group.AtLow(row[0]) - group.at_high, 0.0);
  }

  [[nodiscard]] const ScoreGroup& GroupOf(Row row) const {
    return calibration_.groups[calibration_.GroupOf(row[0])];
  }

  // Returns each group's score at a level, for its typical prediction.
  [[nodiscard]] std::vector<double> ScoresAt(double level) const {
    return Mapped(calibration_.groups, [&](const ScoreGroup& own) {
      return own.ScoreAt(level, own.typical_prediction);
    });
  }

  // `typical` is ScoresAt(level), which serves unless the score depends on the prediction.
  [[nodiscard]] double ScoreOf(Row row, std::size_t group, double level,
                               std::span<const double> typical) const {
    const ScoreGroup& own = calibration_.groups[group];
    return own.event_rate > 0 ? own.ScoreAt(level, row[0]) : typical[group];
  }

  // ScoreGroup::ScoreAt in the export IR. A piecewise linear function is a line plus a hinge at
  // each inner knot.
  static Value LowerScore(const ScoreGroup& group, double level, Value prediction) {
    if (group.event_rate == 0 || level >= 1 - group.at_high) {
      return Gather(prediction, {-1}) + group.ScoreAt(level, 0);
    }
    const Value low = Exp(prediction * -group.event_rate) * (1 - group.at_high);
    const Value z = LowerNormalQuantile((level - low) / Max(1 - group.at_high - low, 1e-300));
    const std::vector<double>& xs = group.normal_quantiles;
    const auto slope_after = [&](double x) { return Interpolate(xs, group.scores, x).slope; };
    std::vector<double> bends(xs.size());
    for (std::size_t k = 1; k < xs.size(); ++k) {
      bends[k] = slope_after(xs[k]) - slope_after(xs[k - 1]);
    }
    const Value hinges = Sum(Max(Repeat(z, xs.size()) - xs, 0.0) * bends);
    const Value score = (z - xs[0]) * slope_after(xs[0]) + hinges + group.scores[0];
    return Select(Less(low, level), score, -kVastScore);
  }

  [[nodiscard]] double ScaleOf(Row row) const {
    return has_quantiles_ ? calibration_.weights[1] : calibration_.ScaleOf(row);
  }

  [[nodiscard]] double ValueAt(Row row, double scale, double score) const {
    if (!has_quantiles_) return support_.Clamp(calibration_.CentreOf(row) + scale * score);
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
                                   : Interpolated{(value - calibration_.CentreOf(row)) / scale, 1};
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
