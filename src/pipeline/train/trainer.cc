#include "pipeline/train/trainer.h"

#include <algorithm>
#include <utility>

#include "base/append.h"
#include "base/fail.h"
#include "features/infer/column_notes.h"
#include "pipeline/explain/input_gradients.h"
#include "pipeline/forecast/forecaster.h"
#include "pipeline/train/checks/leaks.h"
#include "pipeline/train/feature_selection.h"
#include "pipeline/train/monotone.h"
#include "pipeline/train/online/online_run.h"
#include "pipeline/train/online/trace.h"
#include "pipeline/train/support.h"

namespace lamella {
namespace {

// This cannot be cancelled, since even an interrupted fit needs it.
void FitExtrapolation(SingleModel& model, const Examples& training, std::size_t threads) {
  const Control uncancellable{.threads = threads};
  ThreadPool pool(uncancellable);
  model.extrapolation =
      Extrapolation::Fit(model.preprocessor.inputs, training, *model.predictor, pool);
  for (std::size_t i = 0; TargetInfo & target : model.info().targets) {
    Support& support = target.distribution.support;
    if (model.extrapolation.OutgrowsTrainingValues(i++)) support = WithOnlyZeroBound(support);
  }
}

}  // namespace

FitResult MakeModel(const TrainPlan& plan, const Preprocessor& encoders, FittedPredictor fitted,
                    std::size_t rows, const Source& source) {
  Preprocessor own = encoders;
  ModelInfo& info = own.info;
  info.curves = std::move(fitted.curves);
  info.learner = plan.options().learner;
  info.settings = std::move(fitted.settings);
  info.seed = plan.options().seed;
  info.training_rows += rows;
  info.stop_reason = Name(fitted.report.stop);
  FitResult fit{.report = fitted.report};
  if (fitted.predictor && encoders.series) {
    fit.model = std::make_shared<Forecaster>(std::move(own), std::move(fitted.predictor));
  } else if (fitted.predictor) {
    fit.model = std::make_shared<SingleModel>(std::move(own), std::move(fitted.predictor));
  }
  if (fit.report.stop == StopReason::kDiverged) {
    throw Diverged(MakeMessage("training on {} diverged by epoch {}; try a lower --learning-rate{}",
                               source.name, std::max(fit.report.epochs, 1),
                               plan.options().scale ? "" : ", or --scale auto"),
                   fit.model ? std::optional(Model(fit.model)) : std::nullopt);
  }
  if (!fit.model) throw Interrupted();
  return fit;
}

Trainer::Trainer(const TrainPlan& plan, RunContext& context, const Dataset& data,
                 const Split& split, TrainerSetup setup)
    : plan_(plan),
      context_(context),
      data_(data),
      split_(split),
      member_folds_(setup.member_folds),
      preprocessing_(setup.preprocessing
                         ? std::move(*setup.preprocessing)
                         : FitPreprocessing(plan, data, training_rows(), context.pool)) {
  if (plan.options().select && !setup.preprocessing) {
    SelectFeatures(plan, context, data, training_rows(), setup.selection_time, preprocessing_);
  }
  ReadValidationFile();
  Encode();
}

void Trainer::ReadValidationFile() {
  const Preprocessor& encoders = preprocessing_.encoders;
  const std::unique_ptr<Reader> reader =
      plan_.OpenValidationFile(encoders, data_.table.source(), context_.diagnostics);
  if (!reader) return;
  const Table& table = file_.emplace(reader->ReadAll(context_.pool));
  SkippedRows skipped;
  file_rows_ = skipped.WithWeight(table, plan_.options().weight);
  skipped.KeepLabelled(table, ReadTargets(table, encoders.targets, {}), encoders.sequences.get(),
                       file_rows_);
  if (file_rows_.size() == 0) Fail("{} has no rows with a target", table.source().name);
  Append(context_.diagnostics, table.source().diagnostics);
  Append(context_.diagnostics, skipped.Notes());
}

void Trainer::Encode() {
  const Preprocessor& encoders = preprocessing_.encoders;
  const Table& table = data_.table;
  const Rows& rows = training_rows();
  ThreadPool& pool = context_.pool;
  // An online learner applies the class weights itself, because its progressive scores need the
  // rows' own weights.
  const auto class_weights =
      plan_.online() != nullptr ? std::span<const double>() : preprocessing_.class_weights;
  EncodingWarnings warnings = preprocessing_.outlier_warnings;
  std::vector<std::uint32_t> kernel_columns;
  if (encoders.kernel_matrix) kernel_columns = encoders.KernelColumnsOf(table, rows);
  training_ = preprocessing_.outliers.Encode(encoders, table, rows, class_weights, pool, warnings);
  if (plan_.online() == nullptr) BoundUnweightedRows(training_);
  training_.kernel_columns = std::move(kernel_columns);
  training_.inputs.shape = encoders.inputs.ShapeWithColumns();
  if (const std::vector<std::string>& slopes = plan_.options().columns.slopes; !slopes.empty()) {
    AddTargetGradients(KnownGradient::Parse(slopes), encoders, table, rows, warnings, training_);
  }
  training_.monotone = MonotoneSigns(plan_.options().monotone, encoders, table);
  // Validation rows that the learner will not see are encoded too, so that an error in them shows
  // before the fit, and so that they can be checked for duplicates.
  if (stops_on_validation() || (validation_rows().size() > 0 && !plan_.is_inner())) {
    // Rows held out of the same table always have some rare categories, which need no warning.
    validation_ = encoders.Encode(validation_table(), validation_rows(), class_weights, pool,
                                  file_ ? warnings : EncodingWarnings::Discard());
  }
  if (stops_on_validation()) {  // an outlier must not choose the epoch either
    FindOutliers(plan_, encoders, validation_table(), validation_rows(),
                 OutlierRows::Search::kResiduals, pool, warnings)
        .ZeroWeights(validation_rows(), *validation_);
    BoundUnweightedRows(*validation_);
  }
  Append(preprocessing_.diagnostics,
         NotesOnCategoryLimit(encoders.inputs, warnings, plan_.options().learner,
                              plan_.traits().encoding.max_categories));
  Append(preprocessing_.diagnostics, warnings.ToDiagnostics());
}

void Trainer::CheckForLeaks(bool scored) {
  if (plan_.continued() != nullptr) return;
  Preprocessor& encoders = preprocessing_.encoders;
  ThreadPool& pool = context_.pool;
  Append(preprocessing_.diagnostics, CheckTargetLeakage(encoders, training_, pool));
  if (scored && !plan_.is_inner()) {
    if (!file_) {
      Append(preprocessing_.diagnostics,
             CheckDependentRows(encoders, data_, training_rows(), pool));
    }
    if (validation_) {
      Append(context_.diagnostics,
             CheckDuplicates(encoders, training_.inputs, &validation_->inputs, {}, pool));
    } else if (member_folds_ && !plan_.options().select) {
      const Folds folds = data_.RandomSplitter(training_rows(), plan_.seed()).LeaveOneOut();
      Append(context_.diagnostics,
             CheckDuplicates(encoders, training_.inputs, nullptr, folds.numbers, pool));
    }
  }
  if (!stops_on_validation()) validation_.reset();
  if (plan_.options().more_to_come) return;
  RowHashes hashes = HashRows(training_.inputs, pool);
  if (validation_) Append(hashes, HashRows(validation_->inputs, pool));
  encoders.seen = RowSketch::Of(hashes);
}

FitResult Trainer::Fit(const FitRequest& request) const {
  if (plan_.online() != nullptr) return FitOnline(request);
  FittedPredictor fitted = RunBatchLearner(request);
  const OutOfFold out_of_fold = std::move(fitted.out_of_fold);
  const std::vector<std::uint32_t> support = std::move(fitted.support);
  const std::size_t learned =
      training_.rows() - (out_of_fold.learned ? 0 : out_of_fold.rows.size());
  FitResult fit =
      MakeModel(plan_, preprocessing_.encoders, std::move(fitted), learned, data_.table.source());

  if (!fit.model->info().series && !fit.model->IsStateful()) {
    FitExtrapolation(dynamic_cast<SingleModel&>(*fit.model), training_, context_.pool.size());
  }

  // The learner numbers the rows that it was given, and the result needs the table's numbers.
  const Rows& rows = training_rows();
  for (const std::size_t row : support) fit.support.push_back(rows.indices[row]);
  if (out_of_fold.rows.empty()) return fit;
  fit.out_of_fold_rows = {Gathered(rows.indices, out_of_fold.rows), rows.weights};
  fit.out_of_fold =
      fit.model->As<SingleModel>()->Decode(out_of_fold.outputs, data_.table, fit.out_of_fold_rows);
  return fit;
}

FitResult Trainer::FitOnline(const FitRequest& request) const {
  OnlineRun run(plan_, context_.pool.control(), preprocessing_, training_, training_.rows(),
                request);
  run.Load(training_, data_.table, training_rows());
  std::optional<StopReason> stop;
  if (context_.checkpoints) {
    Fingerprint fingerprint;
    fingerprint.Add(training_);
    fingerprint.AddAll(preprocessing_.class_weights);
    stop = run.Resume(*context_.checkpoints->Begin(fingerprint));
  }
  FitResult fit =
      MakeModel(plan_, preprocessing_.encoders, run.Finish(stop ? *stop : run.RunOnLoaded()),
                training_.rows(), data_.table.source());
  // Features that were selected on these same rows would inflate a progressive score.
  if (!plan_.options().select) fit.progressive = run.Progressive(fit.diagnostics);
  return fit;
}

FittedPredictor Trainer::RunBatchLearner(const FitRequest& request) const {
  const auto folds = [&](std::size_t count) {
    const Splitter splitter = data_.RandomSplitter(training_rows(), plan_.seed());
    return member_folds_ ? splitter.AssignMemberFolds(count) : splitter.AssignFolds(count);
  };
  const Examples* validation = stops_on_validation() ? &*validation_ : nullptr;
  Checkpoint* checkpoint = nullptr;
  if (context_.checkpoints) {
    Fingerprint fingerprint;
    fingerprint.Add(training_);
    if (validation != nullptr) fingerprint.Add(*validation);
    if (member_folds_) fingerprint.AddAll(folds(2));
    checkpoint = context_.checkpoints->Begin(fingerprint);
  }
  const std::string& trace_file = plan_.options().trace;
  std::optional<Trace> trace;
  const TraceSink sink{
      preprocessing_.encoders.Namer(),
      [&](std::span<const std::string> names) { trace.emplace(trace_file, names, false); },
      [&](int epoch, std::span<const double> values) { trace->Add(epoch, std::nullopt, values); }};
  const Learner& learner = request.learner != nullptr ? *request.learner : plan_.learner();
  std::vector<std::uint32_t> groups;
  if (data_.groups) groups = Gathered(data_.groups->codes, training_rows());
  const Stopwatch clock;
  FittedPredictor fitted = dynamic_cast<const BatchLearner&>(learner).Fit(
      training_, validation,
      {request.seed, request.seconds, context_.pool, folds, member_folds_, checkpoint,
       plan_.members(), request.warm_start, trace_file.empty() ? nullptr : &sink, groups});
  fitted.report.seconds = clock.Seconds();
  if (trace) trace->Commit();
  return fitted;
}

}  // namespace lamella
