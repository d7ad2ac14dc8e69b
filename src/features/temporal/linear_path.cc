#include "features/temporal/linear_path.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <utility>

#include "data/column_lookup.h"
#include "data/parse/numbers.h"
#include "features/scaler.h"

namespace lamella {
namespace {

std::shared_ptr<const NumberColumn> NumbersNamed(const Table& table, const std::string& name) {
  return AsNumbers(table, RequireColumn(table, name, "which the model needs"), {}, true);
}

template <class Values>
Scaler SpreadOf(const Values& values, const Rows& rows) {
  std::vector<WeightedValue> finite;
  for (const std::size_t row : rows) {
    if (std::isfinite(values[row])) finite.push_back({values[row], rows.Weight(row)});
  }
  return finite.empty() ? Scaler() : StandardScaler(finite);
}

}  // namespace

// By the normal equations on standard scores. The ridge is a hundredth of a row for each
// column: enough for columns that repeat one another, and too little to bend a trend.
LinearPath LinearPath::Fit(const Table& table, const Rows& rows, std::vector<std::string> columns,
                           std::vector<TargetValues> targets, const SeriesEncoder& rule) {
  for (const SeriesEncoder::Past& other : rule.Numbers().subspan(targets.size())) {
    targets.emplace_back(NumbersNamed(table, other.column));
  }
  for (std::size_t i = 0; i < targets.size(); ++i) {
    targets[i] = LinearPath().Remainder(rule, table, targets[i], i);
  }
  LinearPath path{std::move(columns)};
  const auto count = std::ssize(path.columns);
  std::vector<std::shared_ptr<const NumberColumn>> inputs;
  std::vector<Scaler> scalers;
  for (const std::string& name : path.columns) {
    scalers.push_back(SpreadOf(inputs.emplace_back(NumbersNamed(table, name))->values, rows));
    path.means.push_back(scalers.back().centre);
  }
  for (const TargetValues& target : targets) scalers.push_back(SpreadOf(target, rows));

  // The targets are further columns, so that one sum of products holds both sides.
  const auto all = std::ssize(scalers);
  Eigen::MatrixXd products = Eigen::MatrixXd::Zero(all, all);
  std::vector<double> scores(all);
  for (const std::size_t row : rows) {
    for (std::ptrdiff_t i = 0; i < all; ++i) {
      const double value = i < count ? inputs[i]->values[row] : targets[i - count][row];
      scores[i] = std::isfinite(value) ? (value - scalers[i].centre) / scalers[i].scale : 0;
    }
    for (std::ptrdiff_t j = 0; j < count; ++j) {
      const double factor = rows.Weight(row) * scores[j];
      for (std::ptrdiff_t i = j; i < all; ++i) products(i, j) += factor * scores[i];
    }
  }
  Eigen::MatrixXd gram = products.topLeftCorner(count, count);
  gram.diagonal() *= 1 + 0.01 / static_cast<double>(rows.size());
  gram.diagonal().array() += 1e-12;
  const Eigen::LLT<Eigen::MatrixXd> factors(gram);
  for (std::ptrdiff_t target = count; target < all; ++target) {
    const Eigen::VectorXd solved = factors.solve(Eigen::VectorXd(products.row(target).head(count)));
    for (std::ptrdiff_t i = 0; i < count; ++i) {
      path.weights.push_back(solved[i] * scalers[target].scale / scalers[i].scale);
    }
    path.weights.push_back(scalers[target].centre);
  }
  return path;
}

TargetValues LinearPath::Remainder(const SeriesEncoder& rule, const Table& table,
                                   const TargetValues& values, std::size_t target) const {
  if (columns.empty() && !rule.relative) return values;
  const NumberColumn* const sizes = rule.SizesIn(table, target);
  const auto left = std::make_shared<NumberColumn>();
  for (std::size_t row = 0; const double line : At(table, Rows::AllOf(table), target)) {
    left->values.push_back(InSizes(values[row], sizes != nullptr ? sizes->values[row] : 1) - line);
    ++row;
  }
  return TargetValues(left);
}

void LinearPath::Complete(const SeriesEncoder& rule, const Table& table, const Rows& rows,
                          std::size_t target, std::span<double> remainders) const {
  const NumberColumn* const sizes = rule.SizesIn(table, target);
  for (std::size_t i = 0; const double line : At(table, rows, target)) {
    remainders[i] =
        (remainders[i] + line) * (sizes != nullptr ? sizes->values[rows.indices[i]] : 1);
    ++i;
  }
}

std::vector<double> LinearPath::At(const Table& table, const Rows& rows, std::size_t target) const {
  if (columns.empty()) return std::vector<double>(rows.size());
  const std::span<const double> own = WeightsOf(target);
  std::vector<double> sums(rows.size(), own[columns.size()]);
  for (std::size_t c = 0; c < columns.size(); ++c) {
    const auto numbers = NumbersNamed(table, columns[c]);
    for (std::size_t i = 0; i < sums.size(); ++i) {
      const double value = numbers->values[rows.indices[i]];
      if (std::isfinite(value)) sums[i] += own[c] * (value - means[c]);
    }
  }
  return sums;
}

ops::Value LinearPath::LowerComplete(const RawColumns& raw, std::size_t target,
                                     ops::Value remainder) const {
  if (columns.empty()) return remainder;
  std::vector<ops::Value> numbers(columns.size());
  std::ranges::transform(columns, numbers.begin(),
                         [&](const std::string& name) { return raw.NumberOf(name); });
  const ops::Value x = Concat(numbers);
  const std::span<const double> own = WeightsOf(target);
  return remainder +
         Sum(ops::Select(IsFinite(x), x - means, 0.0) * std::vector(own.begin(), own.end() - 1)) +
         own.back();
}

}  // namespace lamella
