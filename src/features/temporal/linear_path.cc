#include "features/temporal/linear_path.h"

#include <Eigen/Cholesky>
#include <cmath>
#include <utility>

#include "base/append.h"
#include "data/column_lookup.h"
#include "data/parse/numbers.h"
#include "features/scaler.h"

namespace lamella {
namespace {

std::shared_ptr<const NumberColumn> NumbersNamed(const Table& table, const std::string& name) {
  return AsNumbers(table, RequireColumn(table, name, "which the model needs"), {}, true);
}

template <class Values>
Scaler ScalerOf(const Values& values, const Rows& rows) {
  const std::vector<WeightedValue> finite = FiniteValues(values, rows);
  return finite.empty() ? Scaler() : StandardScaler(finite);
}

}  // namespace

// Solves the normal equations on standardised columns. The ridge penalty is worth a hundredth of a
// row for each column: enough for collinear columns, and too little to flatten a trend.
LinearPath LinearPath::Fit(const Table& table, const Rows& rows, std::vector<std::string> columns,
                           std::vector<TargetValues> targets, const SeriesEncoder& encoder) {
  for (const SeriesEncoder::LaggedColumn& other : encoder.Numbers().subspan(targets.size())) {
    targets.emplace_back(NumbersNamed(table, other.column));
  }
  for (std::size_t i = 0; i < targets.size(); ++i) {
    targets[i] = LinearPath().Residuals(encoder, table, targets[i], i);
  }
  LinearPath path{std::move(columns)};
  const auto count = std::ssize(path.columns);
  std::vector<std::shared_ptr<const NumberColumn>> inputs;
  std::vector<Scaler> scalers;
  for (const std::string& name : path.columns) {
    scalers.push_back(ScalerOf(inputs.emplace_back(NumbersNamed(table, name))->values, rows));
    path.means.push_back(scalers.back().centre);
  }
  for (const TargetValues& target : targets) scalers.push_back(ScalerOf(target, rows));

  // The targets count as further columns, so that one matrix of products holds both sides.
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

TargetValues LinearPath::Residuals(const SeriesEncoder& encoder, const Table& table,
                                   const TargetValues& values, std::size_t target) const {
  if (columns.empty() && !encoder.relative) return values;
  const NumberColumn* const scales = encoder.ScalesIn(table, target);
  const auto residuals = std::make_shared<NumberColumn>();
  for (std::size_t row = 0; const double line : Predict(table, Rows::AllOf(table), target)) {
    residuals->values.push_back(
        DivideByScale(values[row], scales != nullptr ? scales->values[row] : 1) - line);
    ++row;
  }
  return TargetValues(residuals);
}

void LinearPath::AddTo(const SeriesEncoder& encoder, const Table& table, const Rows& rows,
                       std::size_t target, std::span<double> residuals) const {
  const NumberColumn* const scales = encoder.ScalesIn(table, target);
  for (std::size_t i = 0; const double line : Predict(table, rows, target)) {
    residuals[i] =
        (residuals[i] + line) * (scales != nullptr ? scales->values[rows.indices[i]] : 1);
    ++i;
  }
}

std::vector<double> LinearPath::Predict(const Table& table, const Rows& rows,
                                        std::size_t target) const {
  if (columns.empty()) return std::vector<double>(rows.size());
  const std::span<const double> own = WeightsOf(target);
  std::vector<double> predictions(rows.size(), own[columns.size()]);
  for (std::size_t c = 0; c < columns.size(); ++c) {
    const auto numbers = NumbersNamed(table, columns[c]);
    for (std::size_t i = 0; i < predictions.size(); ++i) {
      const double value = numbers->values[rows.indices[i]];
      if (std::isfinite(value)) predictions[i] += own[c] * (value - means[c]);
    }
  }
  return predictions;
}

ops::Value LinearPath::LowerAddTo(const RawColumns& raw, std::size_t target,
                                  ops::Value residual) const {
  if (columns.empty()) return residual;
  const ops::Value x =
      Concat(Mapped(columns, [&](const auto& name) { return raw.NumberOf(name); }));
  const std::span<const double> own = WeightsOf(target);
  return residual +
         Sum(ops::Select(IsFinite(x), x - means, 0.0) * std::vector(own.begin(), own.end() - 1)) +
         own.back();
}

}  // namespace lamella
