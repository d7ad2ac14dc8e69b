#pragma once

// A SingleModel is what one fit produces: a Preprocessor that encodes rows, and a Predictor that
// maps the encoded rows to outputs. It corresponds to a scikit-learn Pipeline.

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "features/temporal/lag_buffer.h"
#include "learner/learner.h"
#include "pipeline/model/extrapolation.h"
#include "pipeline/model/model_impl.h"
#include "pipeline/model/preprocessor.h"

namespace lamella {

// What Model::Step keeps between the rows of one sequence or time series.
struct StepState {
  std::optional<std::string> sequence;  // the sequence's name, once a row has given it
  std::vector<float> hidden;            // the predictor's hidden state after the last step
  std::vector<float> previous;  // the state before it, in case the next row has the same time
  LagBuffer lags;               // the recent values of a time series

  // Throws Error if the row's `column` names another sequence than earlier rows did.
  void RequireSameSequence(const Table& row, const std::string& column, const Habits& habits);
};

class SingleModel : public ModelImpl {
 public:
  // Completes the schema's ModelInfo from the two parts, keeping what calibration gave it.
  SingleModel(Preprocessor fitted_preprocessor, std::unique_ptr<const Predictor> fitted_predictor);

  [[nodiscard]] const ModelSchema& schema() const override { return preprocessor; }
  [[nodiscard]] std::string Describe() const override { return predictor->Describe(); }
  Predicted Predict(const Table& table, const Rows& rows, ThreadPool& pool,
                    EncodingWarnings& warnings) const override;
  std::vector<double> Decide(const Table& table, ThreadPool& pool,
                             EncodingWarnings& warnings) const override;
  Predicted Step(const Table& rows, StepState& state, ThreadPool& pool,
                 EncodingWarnings& warnings) const override;
  [[nodiscard]] Safetensors Save() const override;
  [[nodiscard]] std::size_t StateWidth() const override;
  std::vector<ops::Value> Lower(RawColumns& columns, LoweredState& state) const override;
  [[nodiscard]] std::shared_ptr<ModelImpl> Clone(const Edit& edit) const override;
  [[nodiscard]] std::vector<Component> Components() const override { return {{*this, 1}}; }

  // Returns the predictor's outputs, adjusted for any row outside the training range.
  [[nodiscard]] std::vector<float> Outputs(const Inputs& inputs, ThreadPool& pool) const;

  // A learner that predicts a spread has its predictions clamped to the target's support. A line
  // or a forecast is left as it is.
  [[nodiscard]] Support RangeOfPredictions(std::size_t target) const;

  // Turns Outputs() for some rows of a prepared table into predictions.
  [[nodiscard]] virtual Predicted Decode(std::span<const float> outputs, const Table& table,
                                         const Rows& rows) const;

  // Predicts each row of a prepared table as one step from its own hidden state, and updates that
  // state. `hidden` is rows x the width of the state.
  Predicted StepEach(const Table& table, std::span<float> hidden, ThreadPool& pool,
                     EncodingWarnings& warnings) const;

  Preprocessor preprocessor;
  std::shared_ptr<const Predictor> predictor;
  Extrapolation extrapolation;

 protected:
  // Prepares one raw row for Step. Returns false if the row repeats the previous time step.
  virtual bool PrepareStep(Table& row, StepState& state, EncodingWarnings& warnings) const;

  // Undoes a regression target's scaling in an exported model, as Decode does in the library.
  // `output` is the prediction, followed by its distribution's parameters.
  [[nodiscard]] virtual ops::Value LowerRegression(std::size_t target, ops::Value output,
                                                   const RawColumns& columns) const;
};

}  // namespace lamella
