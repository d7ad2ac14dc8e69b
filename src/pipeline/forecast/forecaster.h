#pragma once

// A Forecaster is a model of a time series. It adds lag and calendar columns to a table, predicts
// one step ahead with a linear model plus a learner for its residuals, and forecasts further by
// feeding its predictions back and blending them with simple baselines.

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "features/temporal/timeline.h"
#include "pipeline/model/single_model.h"

namespace lamella {

class Forecaster final : public SingleModel {
 public:
  // The weights of four forecasts: the model's, the autoregression's, the naive one and the
  // seasonal naive one.
  using Blend = std::array<double, 4>;

  // What a backtest on held-out rows chose for one forecast horizon.
  struct Horizon {
    Blend blend;
    std::vector<double> errors;  // quantiles of |actual - forecast|, in units of the volatility
  };

  // The preprocessor must have a SeriesEncoder.
  Forecaster(Preprocessor fitted_preprocessor, std::unique_ptr<const Predictor> fitted_predictor);

  // The inverse of Save.
  static Model Load(Safetensors& file, const KernelFunction& kernel);

  [[nodiscard]] const SeriesEncoder& series() const { return *preprocessor.series; }

  // Completes training: fits the autoregressions on the `training` rows of `lagged`, which is the
  // timeline's table with its lags, and measures up to `horizon` steps on the `validation` rows.
  // With `refit_path`, it first fits the linear path again to the predictor's residuals.
  void Calibrate(const Timeline& timeline, const Table& lagged, const Rows& training,
                 const Rows& validation, bool refit_path, std::optional<std::size_t> horizon,
                 ThreadPool& pool);

  [[nodiscard]] ColumnRequest RequiredColumns() const override;
  [[nodiscard]] std::shared_ptr<const Table> Prepare(const Table& table) const override;
  [[nodiscard]] Predicted Decode(std::span<const float> outputs, const Table& table,
                                 const Rows& rows) const override;
  ScoredTable Score(const Table& table, const EvaluateOptions& options, Scorer& scorer,
                    ThreadPool& pool) const override;
  [[nodiscard]] std::vector<double> NaivePredictions(const Table& table, const Rows& rows,
                                                     std::size_t target) const override;
  [[nodiscard]] Safetensors Save() const override;
  [[nodiscard]] std::size_t StateWidth() const override;
  std::vector<ops::Value> Lower(RawColumns& columns, LoweredState& state) const override;
  [[nodiscard]] std::shared_ptr<ModelImpl> Clone(const Edit& edit) const override;

  // For each target, the horizons from one step on. There are none if no rows were held out.
  std::vector<std::vector<Horizon>> horizons;
  // For each target, a weight for each of its own lags and then the intercept, or nothing.
  std::vector<std::vector<double>> autoregressions;

 private:
  bool PrepareStep(Table& row, StepState& state, EncodingWarnings& warnings) const override;
  [[nodiscard]] ops::Value LowerRegression(std::size_t target, ops::Value output,
                                           const RawColumns& columns) const override;
};

}  // namespace lamella
