#include "learner/distributions/parameters.h"

#include <numeric>
#include <utility>

#include "base/append.h"
#include "features/output_spec.h"
#include "learner/distributions/calibration.h"

namespace lamella {
namespace {

using enum DistributionFamily;
using Batch = Distributions::Batch;
using ops::Value;

// Returns the width of an average's row once another term has been added.
std::size_t WidthOfAverage(DistributionFamily joint, std::size_t so_far, std::size_t added) {
  return joint == kMixture ? so_far + added - 1 : 1 + RegressionSpec{joint}.Parameters();
}

// Puts batches of one family into one. A mixture with fewer components than the others gets copies
// of its last one, with no weight.
Batch Merged(const Distributions& all) {
  Batch merged{all.batches[0].model, std::ranges::max(Mapped(all.batches, &Batch::width))};
  for (const Batch& batch : all.batches) {
    merged.model.support = Spanning(merged.model.support, batch.model.support);
    for (std::size_t row = 0; row < batch.rows(); ++row) {
      const std::span<const double> own = batch[row];
      Append(merged.outputs, own);
      for (std::size_t k = own.size(); k < merged.width; k += 3) {
        Append(merged.outputs, {0, own[own.size() - 2], own.back()});
      }
    }
  }
  return merged;
}

Batch WeightedSum(const Batch& a, const Batch& b, double share) {
  const DistributionFamily family = FamilyOfAverage(a.model.family, b.model.family);
  Batch sum{{family, Spanning(a.model.support, b.model.support)},
            WidthOfAverage(family, a.width, b.width)};
  sum.outputs.resize(b.rows() * sum.width);
  for (std::size_t row = 0; row < b.rows(); ++row) {
    double* const out = &sum.outputs[row * sum.width];
    if (!a.outputs.empty()) {
      std::copy_n(a[row].begin(), a.model.family == family ? a.width : 1, out);
    }
    out[0] += share * b[row][0];
    for (std::size_t k = 1; k < b.width && b.model.family == family; ++k) {
      if (family == kMixture) {
        out[a.width - 1 + k] = b[row][k] * (k % 3 == 1 ? share : 1);
      } else {
        out[k] += share * b[row][k];
      }
    }
  }
  return sum;
}

}  // namespace

ParameterRoles::ParameterRoles(DistributionFamily family, std::size_t width)
    : shifts(width), scales(width, 1), widens(width) {
  shifts[0] = 1;
  for (std::size_t k = 1; k < width; ++k) {
    if (family == kQuantiles) {
      shifts[k] = 1;
      widens[k] = NormalQuantilesOfLevels()[k - 1];
    } else if (family == kMixture) {
      scales[k] = k % 3 == 1 ? 0 : 1;
      shifts[k] = k % 3 == 2 ? 1 : 0;
      widens[k] = k % 3 == 0 ? 1 : 0;
    } else if (family == kNegativeBinomial) {
      scales[k] = 0;
    } else {
      widens[k] = k + 1 == width ? 1 : 0;
    }
  }
}

void ParameterRoles::Transform(std::span<double> row, double shift, double factor) const {
  for (std::size_t k = 0; k < row.size(); ++k) {
    if (scales[k] > 0) row[k] = shift * shifts[k] + factor * row[k];
  }
}

Value ParameterRoles::LowerShift(Value row, const ops::Operand& shift) const {
  if (const auto* value = std::get_if<Value>(&shift)) return row + *value * shifts;
  std::vector<double> amounts = shifts;
  for (double& amount : amounts) amount *= std::get<double>(shift);
  return row + amounts;
}

Value ParameterRoles::LowerScale(Value row, const ops::Operand& factor) const {
  const Value scaled = row * factor;
  if (std::ranges::min(scales) > 0) return scaled;
  std::vector<std::int32_t> picks(row.width);
  for (std::size_t k = 0; k < picks.size(); ++k) {
    picks[k] = static_cast<std::int32_t>(scales[k] > 0 ? k : row.width + k);
  }
  return Gather(ops::Concat({scaled, row}), std::move(picks));
}

DistributionFamily FamilyOfAverage(DistributionFamily a, DistributionFamily b) {
  if (a == b) return a;
  return a == kLocationScale || b == kLocationScale ? kLocationScale : kPoint;
}

void AddWeighted(Distributions& means, const Distributions& terms, double share) {
  if (terms.batches.empty()) return;
  const Batch added = Merged(terms);
  means.batches = {
      WeightedSum(means.batches.empty() ? Batch{added.model} : means.batches[0], added, share)};
}

Value LowerMixtureOfMixtures(std::span<const Value> rows, std::span<const double> shares) {
  std::vector<Value> parts(1);
  for (std::size_t m = 0; m < rows.size(); ++m) {
    std::vector<double> factors(rows[m].width, 1);
    factors[0] = shares[m];
    for (std::size_t k = 1; k < factors.size(); k += 3) factors[k] = shares[m];
    const Value weighted = rows[m] * factors;
    parts[0] = m == 0 ? weighted[0] : parts[0] + weighted[0];
    parts.push_back(weighted.Slice(1, weighted.width - 1));
  }
  return Concat(parts);
}

Value LowerAverage(std::span<const Value> rows, std::span<const DistributionFamily> families,
                   std::span<const double> shares) {
  const DistributionFamily joint =
      std::accumulate(families.begin(), families.end(), families[0], FamilyOfAverage);
  if (joint == kMixture) return LowerMixtureOfMixtures(rows, shares);
  std::vector<std::int32_t> prediction_alone(1 + RegressionSpec{joint}.Parameters(), -1);
  prediction_alone[0] = 0;
  Value sum;
  for (std::size_t m = 0; m < rows.size(); ++m) {
    const Value term =
        (families[m] == joint ? rows[m] : Gather(rows[m], prediction_alone)) * shares[m];
    sum = m == 0 ? term : sum + term;
  }
  return sum;
}

}  // namespace lamella
