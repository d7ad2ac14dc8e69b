#pragma once

// Model is a trained model: its fitted preprocessing and its weights. It predicts, explains,
// forecasts and evaluates from raw rows, and is saved as one file. The other types here describe a
// model, or hold the options and results of its methods. In each result, `diagnostics` has the
// notes and warnings, and `notes` repeats their text.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "lamella/base/control.h"
#include "lamella/base/diagnostic.h"
#include "lamella/base/options.h"
#include "lamella/base/output_file.h"
#include "lamella/base/tensor.h"
#include "lamella/data/matrix.h"
#include "lamella/data/read.h"
#include "lamella/data/table.h"
#include "lamella/features/column_info.h"
#include "lamella/features/threshold.h"
#include "lamella/learner/distributions.h"
#include "lamella/learner/fact.h"
#include "lamella/learner/fit_report.h"
#include "lamella/learner/layer_info.h"
#include "lamella/learner/scores.h"
#include "lamella/pipeline/forecast.h"
#include "lamella/pipeline/state.h"
#include "lamella/svm/kernel_function.h"

namespace lamella {

// One of the columns that a model predicts.
struct TargetInfo {
  std::string name;
  std::vector<std::string> classes;  // empty for regression
  bool one_class = false;   // outlier detection: no name, and the classes inlier and outlier
  std::vector<Fact> facts;  // details of the fit, such as the number of support vectors
  std::optional<Threshold> threshold;  // a decision threshold, for two classes
  // costs[actual * classes + predicted], or empty. Unless there is a threshold, each row gets the
  // class with the least expected cost.
  std::vector<double> costs;
  DistributionModel distribution;  // for regression
  // For regression: a prediction is centre + scale * the learner's output.
  double centre = 0;
  double scale = 1;
};

// The value of ModelInfo::learner for an ensemble whose members have different learners.
inline constexpr std::string_view kMixture = "mixture";

// Describes a model, and how it was trained.
struct ModelInfo {
  std::string learner;
  Settings settings;  // the learner's options, as they were used
  std::vector<TargetInfo> targets;
  std::vector<ColumnInfo> columns;  // every column of the training data, in order
  bool has_header = true;           // if false, columns are matched by position
  bool has_probabilities = true;    // if false, classes get uncalibrated scores
  std::uint64_t seed = 0;
  std::size_t training_rows = 0;
  std::string stop_reason;  // why training ended
  LossCurves curves;
  std::optional<SeriesInfo> series;       // set for a model of a time series
  std::optional<SequenceInfo> sequences;  // set for a model of labelled sequences
  // The options for scaling, columns, text, class weights, thresholds, feature selection and
  // restarts that differed from their defaults.
  Settings preparation;
  Settings tags;  // as in TrainOptions
};

// One target's predictions, row by row.
struct TargetPredictions {
  std::vector<double> values;         // regression
  std::vector<std::uint32_t> labels;  // classification: the index of the best class
  std::vector<float> probabilities;   // classification: rows x classes
  std::vector<float> scores;          // in their place, for a model without probabilities
  Distributions distributions;        // regression: intervals, quantiles and the like
};

// The result of Model::Predict and Model::Step.
struct Predictions {
  std::vector<TargetPredictions> targets;  // in the order of ModelInfo::targets
  std::vector<std::string> notes;
  Diagnostics diagnostics;
};

// The decision function of the first target, row by row: the logits of a linear model, or for an
// SVM a value for each pair of classes, which is positive for the first of the pair.
struct Decisions {
  std::vector<double> values;
  std::vector<std::string> notes;
  Diagnostics diagnostics;
};

// How much one column adds to one row's prediction, compared with typical training values in its
// place. The effect is on the predicted value for regression, on the log-odds of the predicted
// class, or, without probabilities, on that class's score less the mean score.
struct Reason {
  std::string column;  // empty where a row has no more reasons
  double effect = 0;
};

// The result of Model::Explain.
struct Explanations {
  std::vector<std::vector<Reason>> targets;  // by target: rows x reasons, the strongest first
  std::vector<std::string> notes;
  Diagnostics diagnostics;
};

// Named numbers for each row: the input gradients of Model::Slopes, or the activations of a layer.
struct Readings {
  std::vector<std::string> names;
  std::vector<double> values;  // rows x names
  std::vector<std::string> notes;
  Diagnostics diagnostics;
};

// A model's metrics, beside those of a baseline that ignores the inputs. The baseline predicts the
// training mean or class frequencies, or for a time series the last value.
template <class Scores>
struct Compared {
  Scores model;
  Scores baseline;
};

// Permutation importance: how much worse a model gets when the values of one column are shuffled
// among the rows.
struct Importance {
  struct OfColumn {
    std::string name;
    double loss;   // the metric's fall, or its rise where lower is better
    double error;  // the standard error of `loss`
  };

  std::string metric;
  double score = 0;  // with nothing shuffled
  std::size_t rows = 0;
  std::vector<OfColumn> columns;  // the most important first
  std::size_t unmeasured = 0;  // the least informative columns of a wide table, which were skipped
};

// A model's metrics on some rows, with one entry of `targets` for each of its targets.
struct Evaluation {
  std::size_t rows = 0;
  std::vector<std::variant<Compared<ClassScores>, Compared<RegressionScores>, OutlierScores>>
      targets;
  std::vector<std::string> notes;
  Diagnostics diagnostics;
  std::optional<Importance> importance;  // set if the options asked for it
  std::optional<Backtest> backtest;      // for a time series; `targets` is for one step ahead
};

// The options of `lamella predict`. Most add columns to its output.
struct PredictOptions {
  // The input columns to copy to the output. By default none are copied, unless the output's rows
  // are not the lines of a file. Each is then identified by its image's path, its letter's word or
  // its sequence's name.
  std::vector<std::string> keep;
  bool verbatim = false;           // whether to leave text unescaped that a spreadsheet would run
  std::optional<double> interval;  // the coverage of a prediction interval, such as 0.9
  std::vector<double> quantiles;   // their levels, such as 0.05
  std::vector<double> exceed;      // values for which to give the probability of a greater one
  bool explain = false;            // the columns that most affect each prediction
  std::int64_t reasons = 3;        // how many such columns
  bool slopes = false;             // a net's input gradients
  std::vector<std::string> activations;  // the layers of a net whose activations to add
  ReadOptions read;

  std::vector<Option> Declare();  // all but those of `read`
};

// The options of `lamella evaluate`.
struct EvaluateOptions {
  std::string weight;                 // the column of sample weights, if any
  bool importance = false;            // whether to measure permutation importance
  std::optional<std::int64_t> steps;  // for a time series, how far ahead to backtest
  ReadOptions read;

  std::vector<Option> Declare();  // all but those of `read`
};

// The result of writing predictions or forecasts to a file.
struct Written {
  std::size_t rows = 0;
  std::vector<std::string> notes;
  Diagnostics diagnostics;
};

class ModelImpl;

// A Model is immutable and cheap to copy, and any number of threads may use one at once. It finds
// its columns in a table by name, and ignores the others.
class Model {
 public:
  explicit Model(std::shared_ptr<const ModelImpl> impl);

  // Both throw Error if the model is damaged or invalid. A model that was trained with a custom
  // kernel function needs the same function to predict.
  static Model Load(const std::filesystem::path& path, const KernelFunction& kernel = {});
  static Model FromBytes(std::string_view bytes, const KernelFunction& kernel = {});

  // Returns an ensemble that predicts the mean of several models, weighted by their numbers of
  // training rows. Throws Error unless they have the same learner, columns and classes.
  static Model Join(std::span<const Model> members);

  // Whether the path is a regular file whose first bytes are those of a model file.
  static bool IsModelFile(const std::filesystem::path& path);

  // Save replaces an existing file only once the whole model is on disk.
  void Save(const std::filesystem::path& path) const;
  [[nodiscard]] std::string ToBytes() const;

  [[nodiscard]] const ModelImpl& impl() const { return *impl_; }  // for the library itself
  [[nodiscard]] const ModelInfo& info() const;
  [[nodiscard]] std::string Describe() const;  // such as "layers 4-16-3, 131 weights"

  [[nodiscard]] std::span<const Model> members() const;  // empty unless it is an ensemble
  [[nodiscard]] std::span<const double> shares() const;  // the members' weights

  // The encoded inputs that the learner sees, and its tensors as docs/model-file.md names them.
  // Both are empty for an ensemble.
  [[nodiscard]] std::vector<InputInfo> DescribeInputs() const;
  [[nodiscard]] Tensors Weights() const;
  [[nodiscard]] std::vector<LayerInfo> Layers() const;  // of the first net, or empty

  // A matrix must have the training data's columns in order, without the target, weight and group.
  // If the model labels whole sequences, every row of a sequence gets that label.
  [[nodiscard]] Predictions Predict(const Table& table, const Control& control = {}) const;
  [[nodiscard]] Predictions Predict(const Matrix& matrix, const Control& control = {}) const;
  // Predicts live data. It takes `rows`, in order, as the next steps of the one series or sequence
  // that `state` has followed. Each row gets what Predict would give it as the last row of a table.
  // After an error the state is unchanged.
  [[nodiscard]] Predictions Step(const Table& rows, State& state) const;

  // The decision function. A net has none, and throws UsageError.
  [[nodiscard]] Decisions Decide(const Table& table, const Control& control = {}) const;
  [[nodiscard]] Decisions Decide(const Matrix& matrix, const Control& control = {}) const;

  // Returns the `reasons` columns that most affect the prediction of each row.
  [[nodiscard]] Explanations Explain(const Table& table, std::size_t reasons,
                                     const Control& control = {}) const;

  // These two are for nets, and throw UsageError otherwise. Slopes returns input gradients: the
  // derivative of each regression target with respect to each numeric column, in the data's own
  // units, and NaN where the input is missing. Activations takes the layer names of Layers(), or
  // "last" or "narrowest" for a hidden layer.
  [[nodiscard]] Readings Slopes(const Table& table, const Control& control = {}) const;
  [[nodiscard]] Readings Activations(const Table& table, const std::vector<std::string>& layers,
                                     const Control& control = {}) const;

  // Streams a file through the model in constant memory, and writes one CSV row for each of its
  // rows. Series and sequences are read whole, and a sequence with one label gets one row. The
  // caller must then call output.Commit().
  Written Predict(const std::filesystem::path& data, OutputFile& output,
                  const PredictOptions& options = {}, const Control& control = {}) const;

  // Forecasts a time series from its last known target. (Predict gives each row of a series a
  // one-step prediction from the rows before it.) The second form writes CSV.
  [[nodiscard]] Forecasts Forecast(const Table& table, const ForecastOptions& options,
                                   const Control& control = {}) const;
  Written Forecast(const std::filesystem::path& data, OutputFile& output,
                   const ForecastOptions& options, const Control& control = {}) const;

  // Scores the model on rows that have their targets.
  [[nodiscard]] Evaluation Evaluate(const Table& table, const EvaluateOptions& options = {},
                                    const Control& control = {}) const;
  [[nodiscard]] Evaluation Evaluate(const std::filesystem::path& data,
                                    const EvaluateOptions& options = {},
                                    const Control& control = {}) const;

 private:
  std::shared_ptr<const ModelImpl> impl_;
};

}  // namespace lamella
