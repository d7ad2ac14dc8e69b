#include "pipeline/train/preprocessing.h"

#include <algorithm>
#include <utility>

#include "base/append.h"
#include "base/bind.h"
#include "base/fail.h"
#include "base/strings.h"
#include "features/examples.h"
#include "features/infer/column_notes.h"
#include "pipeline/train/decision_rule.h"
#include "pipeline/train/options.h"
#include "pipeline/train/support.h"

namespace lamella {
namespace {

// The inputs to reserve in each of `columns` columns for the categories and terms that later rows
// of a stream may bring. Each input costs a weight for every output.
std::size_t SpareInputs(const OutputSpecs& targets, std::size_t columns) {
  // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): there is always a target
  return std::clamp<std::size_t>((1 << 20) / OutputWidth(targets) / columns, 1 << 8, 1 << 18);
}

EncoderOptions EncoderOptionsOf(const TrainPlan& plan, std::size_t spare, ThreadPool& pool) {
  const TrainOptions& options = plan.options();
  return {.scale = options.scale && !plan.traits().TakesKernelMatrix(),
          .spec = plan.traits().encoding,
          .text = options.text,
          .image_size = options.columns.image_size,
          .colour = options.columns.colour,
          .spare = spare,
          .whole_width = plan.traits().encoding.KeepsAllInputs(options.scale) || spare > 0,
          .poll = [&pool] { pool.StopIfCancelled(); }};
}

// In the first row of a series every lag of a category is missing. Training never has that row, so
// the encoder of such a lag must be told to expect a missing value.
void AllowMissingLag(const SeriesEncoder& series, FeatureColumn& input) {
  for (const SeriesEncoder::LaggedColumn& past : series.lagged) {
    const auto is_own = [&](std::size_t lag) { return past.NameAt(lag) == input.column; };
    if (!input.encoder->categories().empty() && std::ranges::any_of(past.lags, is_own)) {
      input.encoder = input.encoder->WithMissingCategory();
    }
  }
}

void FitTarget(const TrainPlan& plan, TargetEncoder& target, const TargetValues& values,
               const Rows& rows) {
  const EncodingSpec& spec = plan.traits().encoding;
  target.Fit(values, rows, plan.options().scale, spec.target_scaling == TargetScaling::kRobust,
             spec.centre);
}

void FitTargets(const TrainPlan& plan, const Dataset& data, const Rows& rows,
                Preprocessor& encoders) {
  encoders.targets = data.targets;
  encoders.info.targets = data.DescribeTargets();
  for (std::size_t i = 0; i < data.targets.size(); ++i) {
    // A target may be constant here if more rows are to come, or if it is one of several whose
    // classes the caller has listed.
    const TargetEncoder& target = data.targets[i];
    const bool may_be_constant =
        plan.options().more_to_come || (target.given && data.targets.size() > 1);
    if (plan.options().classes.empty() && (!may_be_constant || target.classes.size() == 1)) {
      target.RequireDistinctValues(data.table, data.values[i], rows);
    }
    // The learners that cv and tune compare share a dataset, but not what they predict.
    if (target.classes.empty()) encoders.targets[i].regression = plan.traits().encoding.regression;
    FitTarget(plan, encoders.targets[i], data.values[i], rows);
    if (!target.classes.empty()) continue;
    const Support support = SupportOf(data.values[i], rows);
    encoders.info.targets[i].distribution.support =
        plan.online() != nullptr || plan.series() ? WithOnlyZeroBound(support) : support;
  }
}

// Decides the kind of each column, and returns the columns that are inputs.
std::vector<const ColumnInfo*> InferColumns(const TrainPlan& plan, const Table& table,
                                            const Rows& rows, bool is_sample, ThreadPool& pool,
                                            Preprocessing& result) {
  const LearnerTraits& traits = plan.traits();
  const bool keeps_constant_numbers = traits.TakesKernelMatrix() ||
                                      traits.encoding.numbers == NumberEncoding::kBinned ||
                                      traits.encoding.KeepsAllInputs(plan.options().scale);
  const ColumnPlan roles = plan.ColumnsOf(table.source());
  std::vector<ColumnInfo>& columns = result.encoders.info.columns;
  columns = roles.Infer(table, rows, pool);
  std::vector<const ColumnInfo*> inputs;
  for (ColumnInfo& column : columns) {
    if (column.kind == ColumnKind::kConstant) {
      const bool numbers = std::holds_alternative<NumberColumn>(table.Find(column.name)->cells);
      // Without a target, a new value in a constant column is just what the model should notice.
      if (is_sample || !traits.IsSupervised() || (numbers && keeps_constant_numbers)) {
        column.kind = numbers ? ColumnKind::kNumber : ColumnKind::kCategory;
      }
    }
    if (IsInput(column.kind)) inputs.push_back(&column);
  }
  Diagnostics& diagnostics = result.diagnostics;
  diagnostics = NotesOnUnusedColumns(columns);
  Append(diagnostics, roles.Warnings(table, columns, pool));
  if (inputs.empty() || (inputs.size() == 1 && inputs[0]->kind == ColumnKind::kExposure)) {
    Fail("{} ({}) has no column to learn from{}", table.source().name, table.source().description,
         diagnostics.empty() ? Message() : Message(": Lamella ") + diagnostics[0].message);
  }
  return inputs;
}

// Returns the options that the encoders were fitted with.
EncoderOptions FitInputs(const TrainPlan& plan, const Table& table, const Rows& training,
                         bool is_sample, ThreadPool& pool, Preprocessing& result) {
  Preprocessor& encoders = result.encoders;
  const Rows steps = encoders.sequences ? encoders.InputRowsFor(table, training) : Rows();
  const Rows& rows = encoders.sequences ? steps : training;
  const std::vector<const ColumnInfo*> inputs =
      InferColumns(plan, table, rows, is_sample, pool, result);
  const std::size_t open_ended = std::ranges::count_if(inputs, [](const ColumnInfo* column) {
    return column->kind == ColumnKind::kText || column->kind == ColumnKind::kCategory;
  });
  EncoderOptions options = EncoderOptionsOf(
      plan, is_sample ? SpareInputs(encoders.OutputSpecsOfTargets(), 1 + open_ended) : 0, pool);
  const Rows sample = SampleForStatistics(rows, inputs.size());
  encoders.inputs.features.resize(inputs.size());
  const auto fit = [&](std::size_t i, bool text) {
    if (text != (inputs[i]->kind == ColumnKind::kText)) return;
    FeatureColumn& input = encoders.inputs.features[i];
    input = FitFeatureColumn(table, *table.Find(inputs[i]->name), *inputs[i], rows, options);
    if (plan.series()) AllowMissingLag(*plan.series(), input);
    input.distribution = input.DistributionOf(table, sample, {});
  };
  // Text is fitted on the caller's thread, because only that thread may poll for cancellation.
  pool.ForEach(inputs.size(), [&](std::size_t i) { fit(i, false); });
  for (std::size_t i = 0; i < inputs.size(); ++i) fit(i, true);
  encoders.inputs.FitSharedText(table, rows, options);
  RefuseIf(encoders.inputs.Pixels() == 0 && (!options.image_size.empty() || options.colour),
           "--image-size and --colour are for a folder of images or a column of their paths");
  encoders.inputs.Annotate(encoders.info.columns);
  return options;
}

// Fits the linear part of a forecaster, and then scales each target by the residuals from it.
void FitLinearPath(const TrainPlan& plan, const Dataset& data, const Rows& rows,
                   Preprocessor& encoders) {
  const SeriesEncoder& series = *encoders.series;
  std::vector<std::string> numbers;
  for (const FeatureColumn& input : encoders.inputs.features) {
    const ColumnEncoder& encoder = *input.encoder;
    if (encoder.scaler() != nullptr && !encoder.is_matrix()) numbers.push_back(input.column);
  }
  for (const ColumnInfo& added : series.AddedColumns()) {
    if (added.kind == ColumnKind::kPast) numbers.push_back(added.name);
  }
  // Under a log link the learner must see the targets themselves, which are never negative.
  if (plan.options().series.linear_path && !plan.traits().encoding.regression.power) {
    encoders.path = LinearPath::Fit(data.table, rows, std::move(numbers), data.values, series);
  }
  for (std::size_t i = 0; i < encoders.targets.size(); ++i) {
    const std::vector<double> mean = encoders.targets[i].baseline;
    FitTarget(plan, encoders.targets[i],
              encoders.path.Residuals(series, data.table, data.values[i], i), rows);
    encoders.targets[i].baseline = mean;
  }
}

// An outlier must not set the scale of its column.
void RefitWithoutOutliers(const TrainPlan& plan, const Dataset& data, const Rows& rows,
                          const OutlierRows& outliers, const EncoderOptions& options,
                          Preprocessor& encoders) {
  if (outliers.empty()) return;
  const Table& table = data.table;
  const Rows inliers = outliers.Inliers(rows);
  for (std::size_t i = 0; i < data.targets.size(); ++i) {
    if (!outliers.HasOutlier(data.targets[i].column)) continue;
    FitTarget(plan, encoders.targets[i], data.values[i], inliers);
  }
  for (FeatureColumn& input : encoders.inputs.features) {
    if (!outliers.HasOutlier(input.column)) continue;
    const auto info = std::ranges::find(encoders.info.columns, input.column, &ColumnInfo::name);
    input.encoder =
        FitFeatureColumn(table, *table.Find(input.column), *info, inliers, options).encoder;
    input.distribution.reset();
    input.distribution = input.DistributionOf(
        table, SampleForStatistics(inliers, encoders.inputs.features.size()), {});
  }
}

}  // namespace

Preprocessing FitPreprocessing(const TrainPlan& plan, const Dataset& data, const Rows& rows,
                               ThreadPool& pool, bool is_sample) {
  RefuseIf(HasDecisionRule(plan.options()) && !plan.traits().probabilities,
           "--threshold and --costs need a learner with probabilities; svm has --probability");
  Preprocessing result;
  Preprocessor& encoders = result.encoders;
  std::optional<EncoderOptions> fitted_with;
  if (plan.continued() != nullptr) {
    encoders = plan.continued()->preprocessor;
    encoders.seen = {};  // the sketch has no room for more rows
    for (std::size_t i = 0; TargetInfo & target : encoders.info.targets) {
      const TargetEncoder& given = data.targets[i++];
      target.distribution.calibration = nullptr;  // it was of the old weights
      if (given.threshold || !given.costs.empty()) target.threshold = given.threshold;
      if (!given.costs.empty()) target.costs = given.costs;
    }
    if (!plan.options().monotone.empty()) {  // they may have been given anew
      encoders.info.preparation["monotone"] = RecordedOptions(plan.options()).at("monotone");
    }
    result.diagnostics = NotesOnNewWords(encoders.inputs, data.table, rows);
  } else {
    encoders.habits = data.table.source().habits;
    encoders.kernel_matrix = plan.traits().TakesKernelMatrix();
    encoders.info.preparation = RecordedOptions(plan.options());
    encoders.info.tags = plan.options().tags;
    encoders.sequences = data.sequences;
    encoders.series = plan.series();
    FitTargets(plan, data, rows, encoders);
    fitted_with =
        FitInputs(plan, data.table, rows, is_sample || plan.options().more_to_come, pool, result);
    if (encoders.series && !encoders.series->use.classes) FitLinearPath(plan, data, rows, encoders);
  }
  result.outliers = FindOutliers(plan, encoders, data.table, rows, OutlierRows::Search::kResiduals,
                                 pool, result.outlier_warnings);
  result.outliers.WidenRanges(encoders.inputs);
  if (fitted_with) RefitWithoutOutliers(plan, data, rows, result.outliers, *fitted_with, encoders);
  result.class_weights = ClassWeightsOf(plan.options(), encoders.targets);
  return result;
}

InputEncoder KeepAttributes(const TrainPlan& plan, const InputEncoder& inputs,
                            std::span<const Attribute> attributes, const Table& table,
                            const Rows& rows, ThreadPool& pool) {
  InputEncoder kept = inputs.Only(attributes);
  kept.FitSharedText(table, rows, EncoderOptionsOf(plan, 0, pool));
  return kept;
}

OutlierRows FindOutliers(const TrainPlan& plan, const Preprocessor& encoders, const Table& table,
                         const Rows& rows, OutlierRows::Search search, ThreadPool& pool,
                         EncodingWarnings& warnings) {
  if (encoders.kernel_matrix || encoders.sequences) return {};
  // The spikes and level shifts of a time series are what its model must learn.
  const bool keeps =
      encoders.series || plan.options().keeps_outliers.value_or(!plan.options().scale);
  return {encoders, table, rows, keeps ? OutlierRows::Search::kNone : search, pool, warnings};
}

std::vector<double> ClassWeightsOf(const TrainOptions& options,
                                   std::span<const TargetEncoder> targets) {
  const std::vector<std::string>& items = options.class_weight;
  const TargetEncoder& target = targets[0];
  if (items.empty()) return {};
  RefuseIf(targets.size() > 1 || !target.Output().is_classification() || target.one_class,
           "--class-weight needs a single target with classes; use --weight instead");
  if (items.size() == 1 && items[0] == "balanced") {
    const auto count = static_cast<double>(target.classes.size());
    return Mapped(target.baseline,
                  [&](double share) { return share > 0 ? 1 / (count * share) : 1; });
  }
  constexpr double kHeaviest = 1e100;
  std::vector<double> weights(target.classes.size(), 1);
  for (const std::string_view item : items) {
    const std::size_t equals = item.rfind('=');  // a class may be named <=50K
    if (equals == std::string_view::npos) {
      FailChoice("class-weight", item, "balanced, or items such as yes=5,no=1");
    }
    const std::size_t index =
        ClassNamed(target, item.substr(0, equals), MakeMessage("--class-weight"));
    weights[index] = ParseReal("class-weight", item.substr(equals + 1), Between(0, kHeaviest));
  }
  if (std::ranges::max(weights) == 0) Fail<UsageError>("--class-weight leaves no class any weight");
  return weights;
}

}  // namespace lamella
