#include "svm/solver/gradients.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace lamella::svm {

Gradients::Gradients(KernelMatrix& matrix, std::span<const Variable> variables, Workers& workers)
    : matrix_(matrix),
      variables_(variables),
      workers_(workers),
      in_double_(!matrix.rounding().allows_float),
      values_(variables.size()),
      sums_(variables.size()) {
  constexpr double kLargeForFloat = 1e12;
  for (const Variable& variable : variables) {
    if (rows_.empty() || rows_.back() != variable.row) rows_.push_back(variable.row);
    const double range = variable.upper - variable.lower;
    const double reach = std::isinf(range) ? 1 / variable.ridge : range;
    in_double_ |= std::max({std::abs(variable.linear), variable.ridge, reach}) > kLargeForFloat;
  }
}

ActiveSet Gradients::Reconstruct() {
  const KernelExpansion coefficients = Coefficients();
  const KernelExpansion changes = Changes();
  const bool from_zero = stale_ || changes.size() >= coefficients.size();
  const KernelExpansion& terms = from_zero ? coefficients : changes;
  const Aligned<double> sums = Evaluate(terms, rows_);

  stale_ = false;
  from_zero_ = from_zero;
  length_ = std::hypot(from_zero ? 0 : length_, terms.Norm());
  for (std::size_t i = 0, at = 0; i < variables_.size(); ++i) {
    at += variables_[i].row == rows_[at] ? 0 : 1;
    sums_[i] = (from_zero ? 0 : sums_[i]) + sums[at];
    values_[i] = variables_[i].value;
  }
  std::vector<std::uint32_t> all(variables_.size());
  std::iota(all.begin(), all.end(), 0);
  return SetOf(all, sums_);
}

ActiveSet Gradients::ReconstructOnly(Chosen chosen) {
  ActiveSet set = SetOf(chosen, sums_);
  set.Add(Evaluate(Changes(), set.rows()).data());
  return set;
}

ActiveSet Gradients::FromScratch(Chosen chosen, bool in_double) {
  ActiveSet set = SetOf(chosen, {});
  set.Add((in_double ? matrix_.EvaluateUncached<double>(Coefficients(), set.rows(), workers_)
                     : EvaluateUncached(Coefficients(), set.rows()))
              .data());
  return set;
}

// The errors of the kernel values are assumed to be independent, so they add in quadrature.
double Gradients::error() const {
  return (in_double_ ? matrix_.rounding().in_double : matrix_.rounding().in_float) * length_;
}

double Gradients::SampledError() {
  const std::vector<std::uint32_t> sample = Sample(64);
  ActiveSet rough = SetOf(sample, sums_);
  ActiveSet exact = FromScratch(sample, true);
  double worst = 0;
  for (std::size_t i = 0; i < sample.size(); ++i) {
    worst = std::max(worst, std::abs(exact[i].gradient - rough[i].gradient));
  }
  return worst;
}

Aligned<double> Gradients::Evaluate(const KernelExpansion& terms, RowList rows) {
  return in_double_ ? matrix_.Evaluate<double>(terms, rows, workers_)
                    : matrix_.Evaluate<float>(terms, rows, workers_);
}

Aligned<double> Gradients::EvaluateUncached(const KernelExpansion& terms, RowList rows) {
  return in_double_ ? matrix_.EvaluateUncached<double>(terms, rows, workers_)
                    : matrix_.EvaluateUncached<float>(terms, rows, workers_);
}

std::vector<std::uint32_t> Gradients::Sample(std::size_t count) const {
  std::vector<std::uint32_t> sample(std::min(count, variables_.size()));
  for (std::size_t i = 0; i < sample.size(); ++i) sample[i] = i * variables_.size() / sample.size();
  return sample;
}

KernelExpansion Gradients::Coefficients() const {
  KernelExpansion terms;
  for (const Variable& variable : variables_) terms.Add(variable.row, variable.value);
  return terms;
}

KernelExpansion Gradients::Changes() const {
  KernelExpansion changes;
  for (std::size_t i = 0; i < variables_.size(); ++i) {
    changes.Add(variables_[i].row, variables_[i].value - values_[i]);
  }
  return changes;
}

// `sums` holds (K b) for every variable, or is empty to mean zeros.
ActiveSet Gradients::SetOf(Chosen chosen, std::span<const double> sums) const {
  std::vector<ActiveSet::Entry> entries(chosen.size());
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    const Variable& variable = variables_[chosen[i]];
    const double sum = sums.empty() ? 0 : sums[chosen[i]];
    entries[i] = {.gradient = sum + variable.ridge * variable.value + variable.linear,
                  .variable = chosen[i],
                  .row = variable.row,
                  .group = static_cast<std::uint8_t>(variable.group)};
    entries[i].UpdateStatus(variable);
  }
  return ActiveSet(std::move(entries));
}

}  // namespace lamella::svm
