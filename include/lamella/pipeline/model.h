#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "lamella/base/control.h"
#include "lamella/base/options.h"
#include "lamella/base/output_file.h"
#include "lamella/data/read.h"
#include "lamella/data/table.h"
#include "lamella/features/column_info.h"
#include "lamella/learner/fact.h"
#include "lamella/learner/scores.h"
#include "lamella/learner/threshold.h"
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

  // What to add to a prediction for the two ends of a range that holds this share of actual values.
  // Throws Error if there are no errors to go by.
  [[nodiscard]] std::pair<double, double> Interval(double share) const;
};

// What a model is, and how it came about.
struct ModelInfo {
  std::string learner;
  Settings settings;  // the learner's options, as they were used
  std::vector<TargetInfo> targets;
  std::vector<ColumnInfo> columns;  // every column of the training data, in order
  bool has_probabilities = true;    // for its classes; otherwise they get scores
  std::uint64_t seed = 0;
  std::size_t training_rows = 0;
  std::string stop_reason;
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
};

// A model's scores, beside those of always guessing from the training rows' targets alone.
template <class Scores>
struct Compared {
  Scores model;
  Scores baseline;
};

struct Evaluation {
  std::size_t rows = 0;
  std::vector<std::variant<Compared<ClassScores>, Compared<RegressionScores>, OutlierScores>>
      targets;
  std::vector<std::string> notes;
};

struct PredictOptions {
  std::vector<std::string> keep;
  bool verbatim = false;
  std::optional<double> interval;
  ReadOptions read;

  std::vector<Option> Declare();  // all but those of `read`
};

struct EvaluateOptions {
  std::string weight;
  ReadOptions read;

  std::vector<Option> Declare();  // all but those of `read`
};

struct Written {
  std::size_t rows = 0;
  std::vector<std::string> notes;
};

struct ModelParts;

// Everything needed to predict from raw rows. It is immutable and cheap to copy, and any number of
// threads may use one at once. Columns are found by name; others are passed over.
class Model {
 public:
  explicit Model(std::shared_ptr<const ModelParts> parts);

  // Both throw Error unless the model is whole and sound. One that was trained with a kernel
  // function needs the same function to predict.
  static Model Load(const std::filesystem::path& path, const KernelFunction& kernel = {});
  static Model FromBytes(std::string_view bytes, const KernelFunction& kernel = {});

  // Whether a regular file starts as a model does.
  static bool IsModelFile(const std::filesystem::path& path);

  // Replaces the file only once all of the model is on disk.
  void Save(const std::filesystem::path& path) const;
  [[nodiscard]] std::string ToBytes() const;

  [[nodiscard]] const ModelParts& parts() const { return *parts_; }  // for the library itself
  [[nodiscard]] const ModelInfo& info() const;
  [[nodiscard]] std::string Describe() const;  // such as "layers 4-16-3, 131 weights"

  [[nodiscard]] Predictions Predict(const Table& table, const Control& control = {}) const;

  // Streams a file through the model in constant memory, and writes one CSV row for each of its
  // rows. The caller commits the output.
  Written Predict(const std::filesystem::path& data, OutputFile& output,
                  const PredictOptions& options = {}, const Control& control = {}) const;

  [[nodiscard]] Evaluation Evaluate(const Table& table, const EvaluateOptions& options = {},
                                    const Control& control = {}) const;
  [[nodiscard]] Evaluation Evaluate(const std::filesystem::path& data,
                                    const EvaluateOptions& options = {},
                                    const Control& control = {}) const;

 private:
  std::shared_ptr<const ModelParts> parts_;
};

}  // namespace lamella
