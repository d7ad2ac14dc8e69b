#include "pipeline/train/checks/influential_row.h"

#include <Eigen/Cholesky>
#include <cmath>
#include <vector>

namespace lamella {
namespace {

// Rows x columns, each with a mean of 0 and a variance of 1. A missing value is the mean.
Eigen::MatrixXd Standardised(std::span<const TargetValues> columns, const Rows& rows) {
  Eigen::MatrixXd matrix(rows.size(), columns.size());
  for (Eigen::Index j = 0; j < matrix.cols(); ++j) {
    auto column = matrix.col(j).array();
    for (Eigen::Index i = 0; i < matrix.rows(); ++i) column[i] = columns[j][rows.indices[i]];
    const Eigen::ArrayX<bool> known = column.isFinite();
    const double mean =
        known.select(column, 0).sum() / std::max(static_cast<double>(known.count()), 1.0);
    column = known.select(column - mean, 0);
    const double deviation = std::sqrt(column.square().mean());
    if (deviation > 0) column /= deviation;
  }
  return matrix;
}

}  // namespace

std::optional<InfluentialRow> FindInfluentialRow(std::span<const TargetValues> columns,
                                                 const Rows& rows) {
  constexpr std::size_t kMostWork = 10'000'000;
  constexpr double kRidge = 1e-8;      // for columns that depend on one another
  constexpr double kLeastHarm = 0.15;  // as a share of the other rows' squared error
  constexpr double kRounding = 1e-3;   // of the target's standard deviation
  const std::size_t width = columns.size();
  if (width < 2 || rows.size() < 4 * width || rows.size() * width * width > kMostWork) {
    return std::nullopt;
  }
  Eigen::MatrixXd x = Standardised(columns, rows);
  const Eigen::VectorXd y = x.rightCols(1);
  x.rightCols(1).setOnes();

  // With x'x = L L', the hat matrix is q' q for q = L^-1 x'.
  Eigen::MatrixXd gram = x.transpose() * x;
  gram.diagonal().array() += kRidge * static_cast<double>(rows.size());
  const Eigen::MatrixXd q = gram.llt().matrixL().solve(x.transpose());
  Eigen::VectorXd residuals = y - q.transpose() * (q * y);
  const Eigen::ArrayXd spare = 1 - q.colwise().squaredNorm().transpose().array();  // 1 - leverage
  if (!residuals.allFinite() || spare.minCoeff() <= 0) return std::nullopt;

  Eigen::Index worst = 0;
  const double harm = (residuals.array().square() / spare).maxCoeff(&worst);
  residuals += q.transpose() * q.col(worst) * (residuals[worst] / spare[worst]);
  residuals[worst] = 0;
  if (harm < kLeastHarm * residuals.squaredNorm() || harm < kRounding * kRounding) {
    return std::nullopt;
  }

  residuals[worst] = std::sqrt(harm);
  OutlierFinder finder({residuals.begin(), residuals.end()}, rows.size(), {});
  for (Eigen::Index i = 0; i < residuals.size(); ++i) finder.Add(rows.indices[i], residuals[i]);
  const std::vector<Outlier> outliers = finder.Outliers();
  if (outliers.size() != 1 || outliers[0].row != rows.indices[worst]) return std::nullopt;

  Eigen::VectorXd distances = x.row(worst).cwiseAbs();
  distances.tail(1).setConstant(std::abs(y[worst]));
  Eigen::Index farthest = 0;
  distances.maxCoeff(&farthest);
  return InfluentialRow{outliers[0], static_cast<std::size_t>(farthest)};
}

}  // namespace lamella
