#pragma once

// Fits everything that comes before the learner: the encoders of the inputs and targets, the class
// weights, and the list of outlier rows. All of it is computed from the given training rows alone,
// so nothing leaks from the rows that will score the model.

#include <span>
#include <vector>

#include "pipeline/model/preprocessor.h"
#include "pipeline/model/selection_metric.h"
#include "pipeline/train/checks/outlier_rows.h"
#include "pipeline/train/dataset.h"

namespace lamella {

struct Preprocessing {
  Preprocessor encoders;
  std::vector<double> class_weights;  // empty without --class-weight
  OutlierRows outliers;               // among the training rows
  EncodingWarnings outlier_warnings;  // a warning for each of those outliers
  Diagnostics diagnostics;            // on how the columns were understood

  // The metric that is nearest to the loss that the learner minimises, on some rows.
  [[nodiscard]] SelectionMetric MetricFor(const TrainPlan& plan,
                                          std::span<const TargetValues> values,
                                          const Rows& rows) const {
    return {encoders.targets, values,       rows, plan.traits().probabilities,
            std::nullopt,     class_weights};
  }
};

// Fits the encoders on `rows`, or takes those of the model that the plan continues. With
// `is_sample`, the rows stand for a longer stream, and the encoders leave room for the categories
// and words that later rows will bring.
Preprocessing FitPreprocessing(const TrainPlan& plan, const Dataset& data, const Rows& rows,
                               ThreadPool& pool, bool is_sample = false);

// Returns an input encoder for only some attributes of `inputs`, to be used on `rows`.
InputEncoder KeepAttributes(const TrainPlan& plan, const InputEncoder& inputs,
                            std::span<const Attribute> attributes, const Table& table,
                            const Rows& rows, ThreadPool& pool);

// Searches rows for outliers, unless the plan or the kind of data rules that out.
OutlierRows FindOutliers(const TrainPlan& plan, const Preprocessor& encoders, const Table& table,
                         const Rows& rows, OutlierRows::Search search, ThreadPool& pool,
                         EncodingWarnings& warnings);

// Parses --class-weight. Returns a factor for each class of the single target, which must have been
// fitted, or nothing without --class-weight. Throws UsageError for a malformed item, and Error for
// an unknown class.
std::vector<double> ClassWeightsOf(const TrainOptions& options,
                                   std::span<const TargetEncoder> targets);

}  // namespace lamella
