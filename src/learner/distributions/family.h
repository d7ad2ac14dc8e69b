#pragma once

// The mathematics of one family of predicted distributions. A Row holds a prediction and its
// parameters, as features/output_spec.h lists them, in the target's own units.

#include <functional>
#include <memory>
#include <span>

#include "ir/program.h"
#include "lamella/learner/distributions.h"

namespace lamella {

// A continuous distribution is censored at the ends of the support: whatever probability lies
// beyond an end belongs to that end.
class FamilyFunctions {
 public:
  using Row = std::span<const double>;

  // Keeps a reference to the model. Throws Error unless its distributions are available.
  static std::unique_ptr<const FamilyFunctions> Of(const DistributionModel& model);

  virtual ~FamilyFunctions() = default;

  // These two return functions, so that the work that all rows share is done once.
  [[nodiscard]] virtual std::function<double(Row)> Quantile(double level) const = 0;
  [[nodiscard]] virtual std::function<double(Row, double actual)> Crps() const = 0;

  [[nodiscard]] virtual double Exceedance(Row row, double value) const = 0;
  [[nodiscard]] virtual double LogLikelihood(Row row, double actual) const = 0;

  // Quantile() in the export IR.
  [[nodiscard]] virtual ops::Value LowerQuantile(ops::Value row, double level) const = 0;
};

// The log-likelihood of a value that a distribution rules out, which is finite as log-loss is.
inline constexpr double kLogOfImpossible = -34.538776394910684;  // log(1e-15)

std::unique_ptr<const FamilyFunctions> MakeConformal(const DistributionModel& model);
std::unique_ptr<const FamilyFunctions> MakeNormalMixture(const DistributionModel& model);
std::unique_ptr<const FamilyFunctions> MakeCounts(const DistributionModel& model);

// Support::Clamp, Distributions::Quantile and Distributions::Interval in the export IR, for one
// row.
ops::Value LowerClamp(const Support& support, ops::Value value);
ops::Value LowerQuantile(const DistributionModel& model, ops::Value row, double level);
std::pair<ops::Value, ops::Value> LowerInterval(const DistributionModel& model, ops::Value row,
                                                double coverage);

}  // namespace lamella
