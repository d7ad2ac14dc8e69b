#pragma once

// ModelImpl is the interface behind the public Model class. Prediction, scoring, explanation,
// saving and export are written against it, and need not know the kind of model:
//
//   SingleModel  fitted preprocessing and one predictor   (single_model.h)
//   Ensemble     the weighted mean of several models      (ensemble.h)
//   Forecaster   a model of a time series                 (pipeline/forecast/forecaster.h)
//
// A model is changed only while training completes it. Once it is in a Model, it is immutable.

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "features/export/raw_columns.h"
#include "ir/program.h"
#include "pipeline/model/io/safetensors.h"
#include "pipeline/model/model_schema.h"
#include "pipeline/model/open_data.h"
#include "pipeline/model/predictions.h"

namespace lamella {

class Scorer;
class SingleModel;
struct StepState;

// What scoring a table yields besides the scores themselves.
struct ScoredTable {
  Source source;                     // the table's source, with any notes that scoring added
  std::optional<Backtest> backtest;  // only for a time series with regression targets
};

// The state of an exported model, which its caller passes from each step to the next.
struct LoweredState {
  ops::Value current;
  std::size_t read = 0;          // how many elements of `current` have been taken
  std::vector<ops::Value> next;  // the pieces of the next state, in the order of taking

  ops::Value Take(std::size_t count) { return current.Slice((read += count) - count, count); }
};

class ModelImpl {
 public:
  // One of the preprocessor-and-predictor pairs inside a model, and its weight in the prediction.
  struct Component {
    const SingleModel& model;
    double share;
  };

  using Edit = std::function<void(SingleModel&)>;

  virtual ~ModelImpl() = default;

  [[nodiscard]] virtual const ModelSchema& schema() const = 0;
  [[nodiscard]] const ModelInfo& info() const { return schema().info; }
  [[nodiscard]] ModelInfo& info() { return const_cast<ModelInfo&>(schema().info); }
  [[nodiscard]] const Habits& habits() const { return schema().habits; }
  [[nodiscard]] const std::vector<TargetEncoder>& targets() const { return schema().targets; }

  // Returns one line for a person, such as "layers 4-16-3, 131 weights".
  [[nodiscard]] virtual std::string Describe() const = 0;

  // Returns this model as the given kind, or null. It is for operations that only that kind has.
  template <class Kind>
  [[nodiscard]] const Kind* As() const {
    return dynamic_cast<const Kind*>(this);
  }

  // Reading rows.

  [[nodiscard]] virtual ColumnRequest RequiredColumns() const;

  // Returns the table that Predict takes: `table` itself, which must outlive the result, or a copy
  // with derived columns such as lags. Throws Error if an input column is absent.
  [[nodiscard]] virtual std::shared_ptr<const Table> Prepare(const Table& table) const;

  // Whether a prediction reads other rows of the prepared table.
  [[nodiscard]] bool IsStateful() const { return schema().IsStateful(); }

  // Predicting and scoring.

  // Predicts some rows of a prepared table, in the targets' own units.
  virtual Predicted Predict(const Table& table, const Rows& rows, ThreadPool& pool,
                            EncodingWarnings& warnings) const = 0;

  // The same, for rows whose encoding warnings have been reported already, or are of no interest.
  Predicted PredictQuietly(const Table& table, const Rows& rows, ThreadPool& pool) const {
    return Predict(table, rows, pool, EncodingWarnings::Discard());
  }

  // Returns the decision function of every row of a prepared table, as Decisions describes.
  virtual std::vector<double> Decide(const Table& table, ThreadPool& pool,
                                     EncodingWarnings& warnings) const = 0;

  // Predicts raw rows as the next steps of the one sequence that `state` has followed so far.
  virtual Predicted Step(const Table& rows, StepState& state, ThreadPool& pool,
                         EncodingWarnings& warnings) const = 0;

  // Adds the rows of a raw table that should be scored to `scorer`.
  virtual ScoredTable Score(const Table& table, const EvaluateOptions& options, Scorer& scorer,
                            ThreadPool& pool) const;

  // Returns a baseline prediction of a regression target for each row, or nothing if the baseline
  // is the training mean.
  [[nodiscard]] virtual std::vector<double> NaivePredictions(const Table& /*table*/,
                                                             const Rows& /*rows*/,
                                                             std::size_t /*target*/) const {
    return {};
  }

  // Saving and exporting.

  // Returns the contents of the model's file, which docs/model-file.md describes.
  [[nodiscard]] virtual Safetensors Save() const = 0;

  // The number of elements that Lower takes from its state.
  [[nodiscard]] virtual std::size_t StateWidth() const = 0;

  // Writes Predict for one row as operations of the export IR. Returns, for each target, its
  // class scores, or its predicted value followed by its distribution's parameters.
  virtual std::vector<ops::Value> Lower(RawColumns& columns, LoweredState& state) const = 0;

  // Looking inside.

  // Returns a copy, in which `edit`, unless it is null, has been applied to each component.
  [[nodiscard]] virtual std::shared_ptr<ModelImpl> Clone(const Edit& edit) const = 0;

  // The components are for tools that need a predictor's own inputs, layers or loss curves.
  [[nodiscard]] virtual std::vector<Component> Components() const = 0;
  [[nodiscard]] std::vector<const InputEncoder*> InputEncoders() const;    // one for each component
  [[nodiscard]] std::vector<const FeatureColumn*> FeatureColumns() const;  // of all those encoders
};

}  // namespace lamella
