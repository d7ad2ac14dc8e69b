#pragma once

// MetricsOf flattens the scores of one target into a list of named metrics. The text summaries, the
// JSON and the HTML page all show this list, so a new metric is added here once.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lamella/pipeline/model.h"

namespace lamella::report {

// One metric, for the model and for the baseline. A value is empty where it is undefined.
struct MetricValue {
  enum class Kind {
    kMean,           // a mean over rows, such as accuracy, which even one row has
    kOverall,        // a unitless metric that needs several rows, such as AUC
    kInTargetUnits,  // an error in the units of a regression target
  };

  const char* key;    // its name in JSON
  std::string label;  // its name for people
  Kind kind;
  std::optional<double> value;
  std::optional<double> baseline;
  bool worth_showing = true;  // if false, only the JSON has it
  // The mean and the sample standard deviation over the folds that define it, if at least two do.
  std::optional<double> mean;
  std::optional<double> deviation;

  // Formats a number with the precision that suits this metric.
  [[nodiscard]] std::string Spelled(std::optional<double> number) const;
};

// `folds` are the evaluations of a cross-validation's folds, which give each metric its spread.
std::vector<MetricValue> MetricsOf(const Evaluation& evaluation,
                                   std::span<const TargetInfo> targets, std::size_t target,
                                   std::span<const Evaluation> folds = {});

}  // namespace lamella::report
