#pragma once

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
#include "lamella/learner/fact.h"
#include "lamella/learner/fit_report.h"
#include "lamella/learner/layer_info.h"
#include "lamella/learner/scores.h"
#include "lamella/learner/threshold.h"
#include "lamella/pipeline/forecast.h"
#include "lamella/pipeline/state.h"
#include "lamella/svm/kernel_function.h"

namespace lamella {

struct TargetInfo {
  std::string name;
  std::vector<std::string> classes;  // empty for regression
  bool one_class = false;            // then it has no name, and its classes are inlier and outlier
  std::vector<Fact> facts;
  std::optional<Threshold> threshold;
  // Of a quantity: evenly spaced quantiles of actual - predicted on held-out rows, if there were
  // enough.
  std::vector<double> errors;
  // A quantity is centre + scale * what the learner gives.
  double centre = 0;
  double scale = 1;

  // What to add to a prediction for the two ends of a range that holds this share of actual values.
  // Throws Error if there are no errors to go by.
  [[nodiscard]] std::pair<double, double> Interval(double share) const;
};

// The learner of a model whose members have several.
inline constexpr std::string_view kMixture = "mixture";

// What a model is, and how it came about.
struct ModelInfo {
  std::string learner;
  Settings settings;  // the learner's options, as they were used
  std::vector<TargetInfo> targets;
  std::vector<ColumnInfo> columns;  // every column of the training data, in order
  bool has_header = true;           // if not, a file or an array has the columns by position
  bool has_probabilities = true;    // for its classes; otherwise they get scores
  std::uint64_t seed = 0;
  std::size_t training_rows = 0;
  std::string stop_reason;
  LossCurves curves;
  std::optional<SeriesInfo> series;
  std::optional<SequenceInfo> sequences;
  // The options for scaling, columns, text, class weights, thresholds, selection and restarts,
  // where they were not the defaults.
  Settings preparation;
  Settings tags;  // as in TrainOptions
};

// One target's predictions, row by row.
struct TargetPredictions {
  std::vector<double> values;         // regression
  std::vector<std::uint32_t> labels;  // classification: the index of the best class
  std::vector<float> probabilities;   // classification: rows x classes
  std::vector<float> scores;          // in their place, if the model has none
};

struct Predictions {
  std::vector<TargetPredictions> targets;  // in the order of ModelInfo::targets
  std::vector<std::string> notes;
  Diagnostics diagnostics;
};

// The values that the first target's class follows from, row by row: the sums of a linear model's
// units, or the decisions of an SVM's boundaries, which are above zero for the first of a pair.
struct Decisions {
  std::vector<double> values;
  std::vector<std::string> notes;
  Diagnostics diagnostics;
};

// What a column adds to one row's prediction, against typical cells of training in its place: to
// the quantity, to the log-odds of the predicted class, or else to the lead of that class's score.
struct Reason {
  std::string column;  // empty where a row has no more reasons
  double effect = 0;
};

struct Explanations {
  std::vector<std::vector<Reason>> targets;  // for each: rows x reasons, the strongest first
  std::vector<std::string> notes;
  Diagnostics diagnostics;
};

// Further numbers for each row.
struct Readings {
  std::vector<std::string> names;
  std::vector<double> values;  // rows x names
  std::vector<std::string> notes;
  Diagnostics diagnostics;
};

// A model's scores, beside those of always guessing from the training rows' targets alone.
template <class Scores>
struct Compared {
  Scores model;
  Scores baseline;
};

// How much worse a model gets when the cells of one column are shuffled among the rows.
struct Importance {
  struct OfColumn {
    std::string name;
    double loss;   // of the metric: its fall, or its rise where lower is better
    double error;  // the standard error of that, from the shuffles and the rows
  };

  std::string metric;
  double score = 0;  // with nothing shuffled
  std::size_t rows = 0;
  std::vector<OfColumn> columns;  // the most important first
  std::size_t unmeasured = 0;     // of a wide table: those that say least about the target
};

struct Evaluation {
  std::size_t rows = 0;
  std::vector<std::variant<Compared<ClassScores>, Compared<RegressionScores>, OutlierScores>>
      targets;
  std::vector<std::string> notes;
  Diagnostics diagnostics;
  std::optional<Importance> importance;  // if it was asked for
  std::optional<Backtest> backtest;      // of a series. The other scores are for one step ahead
};

struct PredictOptions {
  std::vector<std::string>
      keep;  // if empty, what names an image of a folder or a letter of a window
  bool verbatim = false;
  std::optional<double> interval;
  bool explain = false;
  std::int64_t reasons = 3;
  bool slopes = false;
  std::vector<std::string> activations;
  ReadOptions read;

  std::vector<Option> Declare();  // all but those of `read`
};

struct EvaluateOptions {
  std::string weight;
  bool importance = false;
  std::optional<std::int64_t> steps;
  ReadOptions read;

  std::vector<Option> Declare();  // all but those of `read`
};

struct Written {
  std::size_t rows = 0;
  std::vector<std::string> notes;
  Diagnostics diagnostics;
};

class ModelImpl;

// Everything needed to predict from raw rows. It is immutable and cheap to copy, and any number of
// threads may use one at once. Columns are found by name; others are passed over.
class Model {
 public:
  explicit Model(std::shared_ptr<const ModelImpl> impl);

  // Both throw Error unless the model is whole and sound. One that was trained with a kernel
  // function needs the same function to predict.
  static Model Load(const std::filesystem::path& path, const KernelFunction& kernel = {});
  static Model FromBytes(std::string_view bytes, const KernelFunction& kernel = {});

  // One model that predicts the mean of several, each by its share of their training rows. They
  // need one learner, and the same columns and classes. Throws Error otherwise.
  static Model Join(std::span<const Model> members);

  // Whether a regular file starts as a model does.
  static bool IsModelFile(const std::filesystem::path& path);

  // Replaces the file only once all of the model is on disk.
  void Save(const std::filesystem::path& path) const;
  [[nodiscard]] std::string ToBytes() const;

  [[nodiscard]] const ModelImpl& impl() const { return *impl_; }  // for the library itself
  [[nodiscard]] const ModelInfo& info() const;
  [[nodiscard]] std::string Describe() const;  // such as "layers 4-16-3, 131 weights"

  [[nodiscard]] std::span<const Model> members() const;  // that were joined, or none
  [[nodiscard]] std::span<const double> shares() const;  // of those, in its predictions

  // The learner's inputs, and its tensors as docs/model-file.md names them. A joined model has
  // none.
  [[nodiscard]] std::vector<InputInfo> DescribeInputs() const;
  [[nodiscard]] Tensors Weights() const;
  [[nodiscard]] std::vector<LayerInfo> Layers() const;  // of a net, or of the first of several

  // A matrix has the training data's columns in their order, without the target, weight and group.
  // If a model gives each sequence one label, all the rows of that sequence get it.
  [[nodiscard]] Predictions Predict(const Table& table, const Control& control = {}) const;
  [[nodiscard]] Predictions Predict(const Matrix& matrix, const Control& control = {}) const;
  // For live data of a series or a sequence. It takes these rows, in their order, as the next of
  // the one that the state has followed. Each gets what Predict would give it if it were the last.
  // After an error the state is as it was.
  [[nodiscard]] Predictions Step(const Table& rows, State& state) const;

  // A net has none, and throws UsageError.
  [[nodiscard]] Decisions Decide(const Table& table, const Control& control = {}) const;
  [[nodiscard]] Decisions Decide(const Matrix& matrix, const Control& control = {}) const;

  [[nodiscard]] Explanations Explain(const Table& table, std::size_t reasons,
                                     const Control& control = {}) const;

  // These two are for nets, and throw UsageError otherwise. A slope is that of a quantity along a
  // column of numbers, in their own units, and NaN at a gap. Layers are named as in Layers(), or as
  // the "last" or the "narrowest" hidden one.
  [[nodiscard]] Readings Slopes(const Table& table, const Control& control = {}) const;
  [[nodiscard]] Readings Activations(const Table& table, const std::vector<std::string>& layers,
                                     const Control& control = {}) const;

  // Streams a file through the model in constant memory, and writes one CSV row for each of its
  // rows. Series and sequences are read whole, and a sequence with one label gets one row. The
  // caller commits the output.
  Written Predict(const std::filesystem::path& data, OutputFile& output,
                  const PredictOptions& options = {}, const Control& control = {}) const;

  // For a model of a series, which also predicts each row of a table from the rows before it. The
  // second writes CSV.
  [[nodiscard]] Forecasts Forecast(const Table& table, const ForecastOptions& options,
                                   const Control& control = {}) const;
  Written Forecast(const std::filesystem::path& data, OutputFile& output,
                   const ForecastOptions& options, const Control& control = {}) const;

  [[nodiscard]] Evaluation Evaluate(const Table& table, const EvaluateOptions& options = {},
                                    const Control& control = {}) const;
  [[nodiscard]] Evaluation Evaluate(const std::filesystem::path& data,
                                    const EvaluateOptions& options = {},
                                    const Control& control = {}) const;

 private:
  std::shared_ptr<const ModelImpl> impl_;
};

}  // namespace lamella
