#include "pipeline/train/plan.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/bind.h"
#include "base/fail.h"
#include "base/strings.h"
#include "data/readers/registry.h"
#include "pipeline/explain/input_gradients.h"
#include "pipeline/model/open_data.h"
#include "pipeline/model/registry.h"
#include "pipeline/train/decision_rule.h"
#include "pipeline/train/monotone.h"

namespace lamella {
namespace {

// Some formats have a column of labels, which is the target unless the options name another.
TrainOptions WithImplicitTarget(TrainOptions options, const Source& source, bool supervised) {
  const FormatTraits& format = TraitsOf(source);
  const bool labelled =
      format.implicit_label && std::ranges::count(source.fields, kLabelColumn) > 0;
  if (!supervised && labelled) options.columns.ignore.emplace_back(kLabelColumn);
  if (!supervised || !options.targets.empty()) return options;
  if (!format.implicit_label) {
    Fail<UsageError>("name the column to predict with --target; {} has {}", source.name,
                     QuotedList(source.fields));
  }
  if (!labelled) {
    const Message message = MakeMessage("{} has no labels; {}", source.name, format.label_hint);
    if (format.has_label_file) throw UsageError(message);
    throw Error(message);
  }
  options.targets = {kLabelColumn};
  return options;
}

void CheckTargets(const TrainPlan& plan) {
  const TrainOptions& options = plan.options();
  RefuseIf(!plan.traits().IsSupervised() && (!options.targets.empty() || options.task),
           "--one-class and --autoencode take no --target or --task; --ignore leaves labels out");
  RefuseIf(!options.labels.empty() && options.labels.size() != options.targets.size(),
           "there must be a list of labels for each target");
  RefuseIf(
      !options.classes.empty() && (options.targets.size() > 1 || options.task == Task::kRegression),
      "--classes needs a single target with classes");
}

void CheckValidation(const TrainPlan& plan) {
  const TrainOptions& options = plan.options();
  const bool has_file = plan.validation_file() != nullptr;
  const double* fraction = plan.validation_fraction();
  const bool holds_out = fraction != nullptr
                             ? *fraction > 0
                             : has_file || plan.traits().validation != ValidationUse::kUnused;
  RefuseIf(options.threshold_for && !holds_out,
           "--threshold-for is tuned on held-out rows; hold some out with --validation");
  RefuseIf(options.threshold_for && HasDecisionRule(options),
           "--threshold-for tunes the decision that --threshold and --costs give; use one of them");
  RefuseIf(!options.costs.empty() && !options.class_weight.empty(),
           "--class-weight shifts the probabilities from which --costs decides; use one of them");
  RefuseIf(!options.validation_labels.empty() && !has_file,
           "--validation-labels goes with --validation FILE");
  RefuseIf(!options.group.empty() && has_file,
           "--group shapes a split, and with --validation FILE there is none; use --ignore");
}

void CheckCapabilities(const TrainPlan& plan) {
  const TrainOptions& options = plan.options();
  if (!options.checkpoint.empty() || !options.resume.empty()) plan.learner().Require<Resumable>();
  if (!options.trace.empty()) plan.learner().Require<Traceable>();
  const bool monotone = !MonotoneColumn::Parse(options.monotone).empty();
  if (monotone) plan.learner().Require<MonotoneConstrained>();
  RefuseIf(monotone && (!plan.traits().IsSupervised() || !options.series.time.empty()),
           "--monotone needs a target, and cannot go with --time");
  RefuseIf(!options.columns.exposure.empty() && !plan.traits().encoding.regression.power,
           "--exposure needs a log link: --loss poisson, gamma or tweedie, or --distribution "
           "poisson or negative-binomial");
  RefuseIf(!options.columns.exposure.empty() && !options.series.time.empty(),
           "--exposure cannot go with --time");
  RefuseIf(!options.resume.empty() && !options.trace.empty(),
           "--trace would lack the steps before --resume");
  RefuseIf(plan.online() == nullptr && (options.from || !options.classes.empty()),
           "--continue and --classes are for the online learners: perceptron, winnow, lms and "
           "logistic --stream");
  RefuseIf(plan.online() == nullptr && options.more_to_come,
           "only an online learner can take more rows");
}

void CheckSelectionAndRestarts(const TrainOptions& options, const LearnerTraits& traits) {
  const bool restarts = options.restarts > 1;
  RefuseIf(options.select_count && !options.select, "--select-count goes with --select");
  RefuseIf(options.select && (!traits.IsSupervised() || traits.TakesKernelMatrix()),
           "--select needs a target, and columns that are not a kernel's values");
  RefuseIf(options.mixes_restarts && !restarts, "--restarts-keep goes with --restarts");
  RefuseIf(restarts && traits.convex,
           "--restarts is for the nets and the online learners; this one reaches the same optimum "
           "every time");
  RefuseIf((restarts || options.select) && (options.from || options.more_to_come),
           "--select and --restarts need all the rows at once, so they cannot go on from a model");
  RefuseIf(restarts && !options.trace.empty(),
           "--trace follows one run, so it cannot go with --restarts");
}

void CheckColumns(const TrainPlan& plan) {
  const TrainOptions& options = plan.options();
  const ColumnOptions& columns = options.columns;
  Validate(TextOptions(options.text).Declare());
  RefuseIf(options.text.word_ngrams == 0 && options.text.longest_char_ngram == 0,
           "--word-ngrams 0 leaves no terms without --char-ngrams");
  RefuseIf(options.text.hash > 0 && options.text.vocabulary,
           "--hash keeps no vocabulary; give it or --vocabulary");
  Validate(ColumnOptions(columns).Declare());
  const bool slopes = !KnownGradient::Parse(columns.slopes).empty();
  if (slopes) plan.learner().Require<GradientSupervised>();
  RefuseIf(slopes && !plan.traits().IsSupervised(), GradientSupervised::kRefusal);
  RefuseIf(options.select && (slopes || plan.traits().encoding.constants == ConstantInputs::kKept),
           "--slopes and --net count on their columns, so they cannot go with --select");
  RefuseIf(columns.window.empty() && columns.window_size != ColumnOptions().window_size,
           "--window-size goes with --window");
}

void CheckSeries(const TrainPlan& plan) {
  const TrainOptions& options = plan.options();
  const SeriesOptions& series = options.series;
  Validate(SeriesOptions(series).Declare());
  RefuseIf(series.time.empty() && HasForecastOptions(series),
           "--ahead, --step, --season, --lags, --horizon and --linear-path go with --time");
  RefuseIf(series.label_per && (series.sequence.empty() || HasForecastOptions(series)),
           "--label-per goes with --sequence, and with none of the options for a forecast");
  if (series.time.empty() && series.sequence.empty()) return;
  if (series.time.empty() || series.label_per) plan.learner().Require<SequenceLearner>();
  RefuseIf(!plan.traits().IsSupervised() || options.from || options.more_to_come ||
               options.select || !options.columns.window.empty() ||
               !options.columns.slopes.empty() || plan.traits().TakesKernelMatrix(),
           "--time and --sequence need a target, and cannot go with --window, --continue, "
           "--select, --slopes or a precomputed kernel");
  for (const std::string& name : series.ahead) {
    if (std::ranges::count(series.time, name) + std::ranges::count(options.columns.ignore, name) >
        0) {
      Fail<UsageError>("--ahead names {}, which is the time or is ignored; give it one role",
                       Quoted(name));
    }
  }
}

}  // namespace

TrainOptions WithoutFiles(TrainOptions options) {
  options.checkpoint = options.resume = options.trace = options.validation_labels = "";
  if (std::holds_alternative<std::filesystem::path>(options.validation)) {
    options.validation = std::monostate();
    options.threshold_for.reset();
  }
  return options;
}

bool HasForecastOptions(const SeriesOptions& given) {
  SeriesOptions plain{given.time, given.sequence, given.label_per};
  return Values(SeriesOptions(given).Declare()) != Values(plain.Declare());
}

TrainPlan::TrainPlan(TrainOptions given) : options_(std::move(given)) {
  Validate(TrainOptions(options_).Declare());
  // Winnow has no probabilities, and its own --threshold is on its weighted sum.
  if (!options_.threshold.empty() && HasOption(options_.learner, options_.settings, "threshold")) {
    options_.settings["threshold"] = std::exchange(options_.threshold, "");
  }
  learner_ = MakeLearner(options_.learner, options_.settings, options_.kernel);
  traits_ = learner_->traits();
  if (traits_.encoding.numbers == NumberEncoding::kRaw) options_.scale = false;
  if (traits_.targets == AcceptedTargets::kNumbers) {
    RefuseIf(options_.task == Task::kClassification || !options_.labels.empty() ||
                 !options_.classes.empty(),
             "this --loss or --distribution is for regression, and not for classes");
    options_.task = Task::kRegression;
  }
  // With --window each letter is a row, and the letters of one word stay on one side of a split.
  if (options_.group.empty() && validation_file() == nullptr) {
    options_.group = options_.columns.window;
  }
  CheckCapabilities(*this);
  CheckValidation(*this);
  CheckSelectionAndRestarts(options_, traits_);
  CheckColumns(*this);
  CheckSeries(*this);
  CheckTargets(*this);
}

TrainPlan TrainPlan::ForInnerFit(std::optional<std::size_t> members) const {
  TrainPlan plan = *this;
  plan.options_ = WithoutFiles(options_);
  plan.inner_ = true;
  plan.members_ = traits_.resizable ? members : std::nullopt;
  return plan;
}

TrainPlan TrainPlan::ForSeries(std::shared_ptr<const SeriesEncoder> series, Task task) const {
  TrainPlan plan = *this;
  plan.series_ = std::move(series);
  plan.options_.task = task;
  // The residuals from a linear path may be negative, and a log link cannot fit those.
  if (traits_.encoding.regression.power) plan.options_.series.linear_path = false;
  return plan;
}

TrainPlan TrainPlan::WithColumns(ColumnOptions columns) const {
  TrainPlan plan = *this;
  plan.options_.columns = std::move(columns);
  return plan;
}

const SingleModel* TrainPlan::continued() const {
  return options_.from ? options_.from->impl().As<SingleModel>() : nullptr;
}

std::size_t TrainPlan::HoldOutSize(std::size_t rows, std::size_t automatic) const {
  if (const double* fraction = validation_fraction()) {
    return std::lround(*fraction * static_cast<double>(rows));
  }
  return validation_file() != nullptr || rows < kFewestRowsToSplit ? 0 : automatic;
}

ColumnPlan TrainPlan::ColumnsOf(const Source& source) const {
  return {source, WithImplicitTarget(options_, source, traits_.IsSupervised()), series_.get()};
}

std::unique_ptr<Reader> TrainPlan::Open(const std::filesystem::path& data) const {
  if (continued() != nullptr) {
    std::unique_ptr<Reader> reader =
        OpenLabelled(continued()->RequiredColumns(), data, options_.read, options_.weight);
    reader->ReadAs(ReadMode::kText, {&options_.group, options_.group.empty() ? 0U : 1U});
    return reader;
  }
  std::unique_ptr<Reader> reader = Reader::Open(data, options_.read, {options_.targets});
  if (const ColumnOptions& columns = options_.columns; !columns.window.empty()) {
    reader->SetLetterWindow(
        {columns.window, static_cast<std::size_t>(columns.window_size), options_.targets});
  }
  ColumnsOf(reader->source()).Configure(*reader, options_.task);
  return reader;
}

std::unique_ptr<Reader> TrainPlan::OpenValidationFile(const Preprocessor& encoders,
                                                      const Source& training,
                                                      Diagnostics& diagnostics) const {
  if (validation_file() == nullptr) return nullptr;
  if (std::error_code absent;
      std::filesystem::equivalent(*validation_file(), training.name, absent)) {
    diagnostics.push_back(
        Note("validation-is-training",
             "the validation file is the training file, so no row was really held out"));
  }
  ReadOptions read = options_.read;
  read.labels = options_.validation_labels;
  return OpenLabelled(encoders.RequiredColumns(), *validation_file(), read, options_.weight);
}

void TrainPlan::RequireLearnable(std::span<const TargetEncoder> targets) const {
  bool has_binary = false;
  for (const TargetEncoder& target : targets) {
    const OutputSpec output = target.Output();
    has_binary |= output.classes() == 2;
    if (traits_.targets != AcceptedTargets::kClasses || output.is_classification()) continue;
    Fail<UsageError>(
        "{} learns classes, and {} is a regression target; use --learner linear-svm or lms, or "
        "give --task classification",
        options_.learner, Quoted(target.column));
  }
  RefuseIf(options_.threshold_for && !has_binary,
           "--threshold-for needs a target with two classes");
}

}  // namespace lamella
