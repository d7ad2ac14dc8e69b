#pragma once

// A Forecaster is a model of a time series. It adds lag and calendar columns to a table, predicts
// one step ahead with a linear model of the lags (the "linear path") plus a learner fitted to that
// model's residuals, and forecasts further by feeding its predictions back and blending them with
// simple baselines.

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "features/temporal/timeline.h"
#include "pipeline/model/single_model.h"

namespace lamella {

class Forecaster final : public SingleModel {
 public:
  // The weights of four forecasts: the model's, that of a linear autoregression on the target's own
  // lags, the naive one (the last value) and the seasonal naive one (the value a season earlier).
  using Blend = std::array<double, 4>;

  // What a backtest on held-out rows chose for one forecast horizon.
  struct Horizon {
    Blend blend;
    // Quantiles of |actual - forecast|, divided by the series' volatility: its mean absolute change
    // over recent steps. They give the prediction intervals.
    std::vector<double> errors;
  };

  // The preprocessor must have a SeriesEncoder.
  Forecaster(Preprocessor fitted_preprocessor, std::unique_ptr<const Predictor> fitted_predictor);

  // The inverse of Save.
  static Model Load(Safetensors& file, const KernelFunction& kernel);

  [[nodiscard]] const SeriesEncoder& series() const { return *preprocessor.series; }

  // Completes training. `lagged` is the table of `timeline` with the lag columns added. It fits
  // `autoregressions` on the `training` rows, and fills `horizons` by backtesting up to `horizon`
  // steps ahead on the `validation` rows. With `refit_path`, it first fits the linear path again,
  // to the part of each target that the predictor leaves unexplained.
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
  // For each target, a weight for each of its own lags and then the intercept. The inner lists are
  // empty if there is no linear path.
  std::vector<std::vector<double>> autoregressions;

 private:
  bool PrepareStep(Table& row, StepState& state, EncodingWarnings& warnings) const override;
  [[nodiscard]] ops::Value LowerRegression(std::size_t target, ops::Value output,
                                           const RawColumns& columns) const override;
};

}  // namespace lamella
