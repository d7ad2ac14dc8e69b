#pragma once

// A LinearPath is the linear part of a model of a time series: for each target, a least-squares fit
// to some numeric columns, which are mostly its lags. The learner is fitted to the residuals, and
// the prediction is the sum of the two. The path is computed in double from the raw cells, so it
// can follow a trend beyond the range that the learner has seen.

#include <span>
#include <string>
#include <vector>

#include "features/export/raw_columns.h"
#include "features/rows.h"
#include "features/target_encoder.h"
#include "features/temporal/series_encoder.h"

namespace lamella {

// Every table here has the encoder's added columns. If the encoder is `relative`, the path and the
// residuals are in units of the series' running scale. A path without columns does only that
// scaling.
struct LinearPath {
  std::vector<std::string> columns;
  std::vector<double> means;    // by column. Columns are centred, and a missing value counts as 0
  std::vector<double> weights;  // outputs x (columns + 1), with each output's intercept last

  // The outputs are the targets, and then the encoder's other numeric columns, which a forecast of
  // several steps must also continue.
  static LinearPath Fit(const Table& table, const Rows& rows, std::vector<std::string> columns,
                        std::vector<TargetValues> targets, const SeriesEncoder& encoder);

  // Returns, for every row, what the learner should predict of one output's `values`.
  [[nodiscard]] TargetValues Residuals(const SeriesEncoder& encoder, const Table& table,
                                       const TargetValues& values, std::size_t target) const;

  // The inverse of Residuals: turns the residuals of `rows` into values, in place.
  void AddTo(const SeriesEncoder& encoder, const Table& table, const Rows& rows, std::size_t target,
             std::span<double> residuals) const;

  // Does the work of AddTo in an exported model, without the multiplication by the series' scale.
  [[nodiscard]] ops::Value LowerAddTo(const RawColumns& raw, std::size_t target,
                                      ops::Value residual) const;

  [[nodiscard]] std::span<const double> WeightsOf(std::size_t target) const {
    return std::span(weights).subspan(target * (columns.size() + 1), columns.size() + 1);
  }

 private:
  [[nodiscard]] std::vector<double> Predict(const Table& table, const Rows& rows,
                                            std::size_t target) const;
};

}  // namespace lamella
