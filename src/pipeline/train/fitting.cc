#include "pipeline/train/fitting.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "base/fail.h"
#include "data/parse/numbers.h"
#include "features/encoders/category.h"
#include "features/encoders/number.h"
#include "pipeline/explain/slopes.h"
#include "pipeline/forecast/forecaster.h"
#include "pipeline/model/kernel_columns.h"
#include "pipeline/train/checks/dependent_rows.h"
#include "pipeline/train/checks/leaks.h"
#include "pipeline/train/class_weights.h"
#include "pipeline/train/online/online_run.h"
#include "pipeline/train/online/trace.h"

namespace lamella {
namespace {

// For each column that may bring new indices or terms. Each has a weight for every output.
std::size_t SpareInputs(const OutputSpecs& targets, std::size_t columns) {
  // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): there is always a target
  return std::clamp<std::size_t>((1 << 20) / OutputWidth(targets) / columns, 1 << 8, 1 << 18);
}

void DescribeImages(const ColumnOptions& options, const InputEncoder& inputs,
                    std::span<ColumnInfo> columns) {
  RefuseIf(inputs.Pixels() == 0 && (!options.image_size.empty() || options.colour),
           "--image-size and --colour are for a folder of images or a column of their paths");
  inputs.Annotate(columns);
}

// The first row of a series has a blank for each earlier category, though training never has that
// row.
void AdmitBlankStart(const SeriesEncoder& series, FeatureColumn& input) {
  for (const SeriesEncoder::Past& past : series.past) {
    const auto is_own = [&](std::size_t lag) { return past.NameAt(lag) == input.column; };
    const auto* category = input.As<CategoryEncoder>();
    if (category != nullptr && std::ranges::any_of(past.lags, is_own))
      input.encoder = category->WithMissingCategory();
  }
}

// A value far outside the range then gets a note. Lags have no range, since a trend leaves any.
void FitRangeIfKnownAhead(const SeriesEncoder& series, const Table& table, const Rows& rows,
                          FeatureColumn& input) {
  if (!input.HasRange() || std::ranges::count(series.ahead, input.column) == 0) return;
  const auto numbers = input.NumbersIn(table, table.source().habits.style.missing);
  for (const std::size_t row : rows) input.range.Add(numbers->values[row]);
}

// `surprises` are those of the training rows, where only the limit leaves a category unknown.
std::vector<std::string> NotesOnCategoryLimit(const Job& job, const InputEncoder& inputs,
                                              const EncodingWarnings& warnings) {
  std::vector<std::string> notes;
  for (const FeatureColumn& input : inputs.features) {
    if (input.encoder->categories().size() < job.traits.encoding.max_categories ||
        warnings.CellsIn(input.column) == 0) {
      continue;
    }
    notes.push_back(fmt::format(
        "{} learns only the {} commonest categories of column {}, since each is a one-hot input; "
        "mlp with an --embedding learns any number",
        job.options.learner, job.traits.encoding.max_categories, Quoted(input.column)));
  }
  return notes;
}

// A model that goes on learning keeps its vocabulary. Without hashed inputs it cannot learn a new
// word.
std::vector<std::string> NotesOnNewWords(const InputEncoder& inputs, const Table& table,
                                         const Rows& rows) {
  std::vector<std::string> notes;
  for (const FeatureColumn& input : inputs.features) {
    const auto* text = input.As<TextEncoder>();
    if (text == nullptr || text->factors.size() > text->terms.size() || text->shape.words == 0) {
      continue;
    }
    const auto cells = AsText(table, *table.Find(input.column));
    TermSplitter splitter({.words = 1});
    std::size_t words = 0;
    Strays unknown;
    for (const std::size_t row : SampleForStatistics(rows, 1)) {
      splitter.Split((*cells)[row], [&](std::string_view word) {
        ++words;
        if (text->InputsIn(word).empty()) unknown.Add(row, word);
      });
    }
    if (unknown.count == 0) continue;
    notes.push_back(fmt::format(
        "{:.0f}% of the words of column {} are new, such as {}, and the model has no inputs to "
        "learn "
        "them with; train it anew, with --hash if more text is to come",
        std::ceil(100 * static_cast<double>(unknown.count) / static_cast<double>(words)),
        Quoted(input.column), Quoted(unknown.words[0])));
  }
  return notes;
}

Settings PreparationOf(TrainOptions options) {
  TrainOptions usual;
  Settings all = Values(options.text.Declare());
  all.merge(Values(options.columns.Declare()));
  Settings defaults = Values(usual.text.Declare());
  defaults.merge(Values(usual.columns.Declare()));
  defaults.merge(Values(usual.Declare()));
  const Settings given = Values(options.Declare());
  for (const char* name : {"scale", "outliers", "class-weight", "threshold-for", "select",
                           "select-count", "restarts", "restarts-keep"}) {
    all[name] = given.at(name);
  }
  std::erase_if(all, [&](const auto& item) { return defaults.at(item.first) == item.second; });
  if (!options.read.merge_spellings) all["merge-spellings"] = "no";
  return all;
}

}  // namespace

Fitting::Fitting(Job& job, const Labelled& data, const Rows& rows, Rest rest)
    : job_(job), data_(data), rows_(rows) {
  if (job.from() != nullptr) {
    encoders_ = job.from()->preprocessor;
    encoders_.seen = {};  // it has no room for more rows
    for (TargetInfo& target : encoders_.info.targets) {
      target.errors.clear();  // they were of the old weights
    }
    Doubt(NotesOnNewWords(encoders_.inputs, data.table, rows));
  } else {
    encoders_.habits = data.table.source().habits;
    encoders_.kernel_matrix = job.traits.TakesKernelMatrix();
    encoders_.info.preparation = PreparationOf(job.options);
    encoders_.info.tags = job.options.tags;
    encoders_.sequences = data.sequences;
    FitTargets(job.options.more_to_come);
    FitInputs(rest == Rest::kToCome || job.options.more_to_come);
    encoders_.series = job.series;
    if (job.series && !job.series->use.classes) FitPath();
  }
  outliers_ =
      FindOutliers(data.table, rows, OutlierRows::Search::kResiduals, job.pool, outlier_notes_);
  outliers_.WidenRanges(encoders_.inputs);
  if (job.from() == nullptr) RefitWithoutOutliers();
  class_weights_ = ClassWeightsOf(job.options, encoders_.targets);
}

Fitting::Fitting(Job& job, const Fitting& other, const Rows& rows,
                 std::span<const Attribute> attributes)
    : job_(job),
      data_(other.data_),
      rows_(rows),
      encoders_{{.habits = other.encoders_.habits, .targets = other.encoders_.targets},
                other.encoders_.inputs.Only(attributes)},
      class_weights_(other.class_weights_),
      outliers_(other.outliers_) {
  encoders_.inputs.FitSharedText(data_.table, rows_, NeedsOfInputs());
}

void Fitting::Keep(std::span<const Attribute> attributes) {
  encoders_.inputs = encoders_.inputs.Only(attributes);
  encoders_.inputs.FitSharedText(data_.table, rows_, NeedsOfInputs());
  std::set<std::string_view> kept;
  for (const Attribute& attribute : attributes) kept.insert(attribute.column);
  for (ColumnInfo& column : encoders_.info.columns) {
    if (!IsInput(column.kind) || kept.contains(column.name)) continue;
    column.kind = ColumnKind::kUnselected;
    column.detail.clear();
  }
}

void Fitting::Doubt(const std::vector<std::string>& notes) {
  Append(notes_, notes);
  Append(doubts_, notes);
}

void Fitting::FitTargets(bool sample) {
  encoders_.targets = data_.targets;
  for (std::size_t i = 0; i < data_.targets.size(); ++i) {
    // Later rows may differ, and one of several targets may have no use for its other classes.
    const TargetEncoder& target = data_.targets[i];
    const bool excused = sample || (target.given && data_.targets.size() > 1);
    if (job_.options.classes.empty() && (!excused || target.classes.size() == 1)) {
      encoders_.targets[i].RequireDistinctValues(data_.table, data_.values[i], rows_);
    }
    FitTarget(i, rows_);
  }
}

void Fitting::FitTarget(std::size_t target, const Rows& rows) {
  encoders_.targets[target].Fit(data_.values[target], rows, job_.options.scale,
                                job_.traits.encoding.target_scaling == TargetScaling::kRobust,
                                job_.traits.encoding.centre);
}

EncoderOptions Fitting::NeedsOfInputs(std::size_t spare) const {
  return {.scale = job_.options.scale && !job_.traits.TakesKernelMatrix(),
          .spec = job_.traits.encoding,
          .text = job_.options.text,
          .image_size = job_.options.columns.image_size,
          .colour = job_.options.columns.colour,
          .spare = spare,
          .whole_width = job_.traits.encoding.KeepsAllInputs(job_.options.scale) || spare > 0,
          .poll = [this] { job_.pool.StopIfCancelled(); }};
}

void Fitting::FitInputs(bool sample) {
  const Table& table = data_.table;

  const bool keeps_constants = job_.traits.TakesKernelMatrix() ||
                               job_.traits.encoding.numbers == NumberEncoding::kBinned ||
                               job_.traits.encoding.KeepsAllInputs(job_.options.scale);
  std::vector<ColumnInfo>& columns = encoders_.info.columns;
  const ColumnPlan plan = job_.PlanFor(table.source());
  const Rows steps = encoders_.sequences ? encoders_.InputRowsFor(table, rows_) : Rows();
  const Rows& rows = encoders_.sequences ? steps : rows_;
  columns = plan.Survey(table, rows, job_.pool);
  std::vector<const ColumnInfo*> inputs;
  std::size_t open_ended = 1;
  for (ColumnInfo& column : columns) {
    if (column.kind == ColumnKind::kConstant) {
      const bool numbers = std::holds_alternative<NumberColumn>(table.Find(column.name)->cells);
      // Without a target, a new value in a constant column is just what the model should notice.
      if (sample || !job_.traits.IsSupervised() || (numbers && keeps_constants)) {
        column.kind = numbers ? ColumnKind::kNumber : ColumnKind::kCategory;
      }
    }
    if (IsInput(column.kind)) inputs.push_back(&column);
    open_ended += column.kind == ColumnKind::kText || column.kind == ColumnKind::kCategory ? 1 : 0;
  }
  notes_ = NotesOn(columns);
  if (std::ranges::count(columns, ColumnKind::kId, &ColumnInfo::kind) > 0) doubts_ = {notes_[0]};
  Doubt(plan.Doubts(table, columns, job_.pool));
  if (inputs.empty()) {
    Fail("{} ({}) has no column to learn from{}", table.source().name, table.source().description,
         notes_.empty() ? "" : ": Lamella " + notes_[0]);
  }
  encoder_options_ =
      NeedsOfInputs(sample ? SpareInputs(encoders_.OutputSpecsOfTargets(), open_ended) : 0);
  const Rows glance = SampleForStatistics(rows, inputs.size());
  encoders_.inputs.features.resize(inputs.size());
  const auto fit = [&](std::size_t i, bool text) {
    if (text != (inputs[i]->kind == ColumnKind::kText)) return;
    FeatureColumn& input = encoders_.inputs.features[i];
    input =
        FitFeatureColumn(table, *table.Find(inputs[i]->name), *inputs[i], rows, encoder_options_);
    if (job_.series) {
      AdmitBlankStart(*job_.series, input);
      FitRangeIfKnownAhead(*job_.series, table, rows, input);
    }
    input.distribution = input.DistributionOf(table, glance, {});
  };
  job_.pool.ForEach(inputs.size(), [&](std::size_t i) { fit(i, false); });
  for (std::size_t i = 0; i < inputs.size(); ++i) fit(i, true);
  encoders_.inputs.FitSharedText(table, rows, encoder_options_);
  DescribeImages(job_.options.columns, encoders_.inputs, columns);
}

// A series has none, since its spikes and changes of level are what it must learn.
OutlierRows Fitting::FindOutliers(const Table& table, const Rows& rows, OutlierRows::Search search,
                                  ThreadPool& pool, EncodingWarnings& notes) const {
  if (job_.traits.TakesKernelMatrix() || encoders_.series || encoders_.sequences) return {};
  const bool keeps = job_.options.keeps_outliers.value_or(!job_.options.scale);
  return {encoders_, table, rows, keeps ? OutlierRows::Search::kNone : search, pool, notes};
}

// An outlier must not set the scale of its column.
void Fitting::RefitWithoutOutliers() {
  if (outliers_.empty()) return;
  const Table& table = data_.table;
  const Rows others = outliers_.Others(rows_);
  for (std::size_t i = 0; i < data_.targets.size(); ++i) {
    if (outliers_.HasOutlier(data_.targets[i].column)) FitTarget(i, others);
  }
  for (FeatureColumn& input : encoders_.inputs.features) {
    if (!outliers_.HasOutlier(input.column)) continue;
    const auto info = std::ranges::find(encoders_.info.columns, input.column, &ColumnInfo::name);
    input.encoder =
        FitFeatureColumn(table, *table.Find(input.column), *info, others, encoder_options_).encoder;
    input.distribution.reset();
    input.distribution = input.DistributionOf(
        table, SampleForStatistics(others, encoders_.inputs.features.size()), {});
  }
}

// The targets are then scaled by what it leaves.
void Fitting::FitPath() {
  std::vector<std::string> numbers;
  for (const FeatureColumn& input : encoders_.inputs.features) {
    if (input.As<NumberEncoder>() != nullptr) numbers.push_back(input.column);
  }
  for (const ColumnInfo& added : job_.series->Added()) {
    if (added.kind == ColumnKind::kPast) numbers.push_back(added.name);
  }
  const Table& table = data_.table;
  if (job_.options.series.linear_path) {
    encoders_.path = LinearPath::Fit(table, rows_, std::move(numbers), data_.values, *job_.series);
  }
  for (std::size_t i = 0; TargetEncoder & target : encoders_.targets) {
    const std::vector<double> mean = target.baseline;
    target.Fit(encoders_.path.Remainder(*job_.series, table, data_.values[i], i), rows_,
               job_.options.scale, job_.traits.encoding.target_scaling == TargetScaling::kRobust,
               job_.traits.encoding.centre);
    target.baseline = mean;
    ++i;
  }
}

void Fitting::Encode(const Table& held_out, const Rows& validation, bool watched) {
  const Table& table = data_.table;
  // An online learner's scores need the rows' own weights, so it applies those of the classes
  // itself.
  const auto class_weights = job_.online() != nullptr ? std::span<const double>() : class_weights_;
  EncodingWarnings warnings = outlier_notes_;
  EncodingWarnings expected;  // held-out rows of the same table have rare levels of their own
  std::vector<std::uint32_t> kernel_columns;
  if (job_.traits.TakesKernelMatrix()) kernel_columns = OwnInputs(table, rows_, encoders_.inputs);
  training_ = encoders_.Encode(table, rows_, class_weights, job_.pool, warnings);
  outliers_.LeaveOut(rows_, training_);
  if (job_.online() == nullptr) BoundUnweightedRows(training_);
  warnings.Drop(kOutOfRange);
  training_.kernel_columns = std::move(kernel_columns);
  training_.inputs.shape = encoders_.inputs.ShapeWithColumns();
  if (const std::vector<std::string>& slopes = job_.options.columns.slopes; !slopes.empty()) {
    AddSlopes(SlopeItem::Parse(slopes), encoders_, table, rows_, warnings, training_);
  }
  if (validation.size() > 0) {
    validation_ = encoders_.Encode(held_out, validation, class_weights, job_.pool,
                                   &held_out == &table ? expected : warnings);
  }
  watched_ = watched && validation_ && job_.traits.UsesValidation();
  if (watched_) {  // an outlier must not choose the epoch either
    FindOutliers(held_out, validation, OutlierRows::Search::kResiduals, job_.pool, warnings)
        .LeaveOut(validation, *validation_);
    BoundUnweightedRows(*validation_);
  }
  Doubt(NotesOnCategoryLimit(job_, encoders_.inputs, warnings));
  Doubt(warnings.Notes());
}

Examples Fitting::EncodeChunk(const Table& table, const Rows& rows, ThreadPool& pool,
                              EncodingWarnings& warnings) {
  const OutlierRows outliers =
      FindOutliers(table, rows, OutlierRows::Search::kColumns, pool, warnings);
  outliers.WidenRanges(encoders_.inputs);
  Examples examples = encoders_.Encode(table, rows, {}, pool, warnings);
  outliers.LeaveOut(rows, examples);
  warnings.Drop(kOutOfRange);
  return examples;
}

std::vector<std::string> Fitting::Screen(bool by_folds) {
  if (job_.from() != nullptr) return {};
  // The past of a series is never known only after the fact.
  if (!job_.traits.TakesKernelMatrix() && !job_.series)
    Doubt(GiveAways(encoders_, training_, job_.pool));
  const bool scored = validation_ || by_folds || job_.options.scores_training;
  if (job_.scores && scored && job_.ValidationFile() == nullptr) {
    Doubt(DependentRows(encoders_, data_, rows_, job_.pool));
  }

  RowHashes hashes = HashRows(training_.inputs, job_.pool);
  std::vector<std::uint32_t> sides(hashes.size());
  if (validation_) {
    Append(hashes, HashRows(validation_->inputs, job_.pool));
    sides.resize(hashes.size(), 1);
  } else if (by_folds) {
    for (std::size_t i = 0; i < sides.size(); ++i) {
      sides[i] = 1 + (data_.groups ? data_.groups->codes[rows_.indices[i]] : i);
    }
  }
  std::vector<std::string> doubts;
  if (job_.scores && (validation_ || by_folds)) {
    doubts = Duplicates(encoders_, hashes, sides, training_.inputs, job_.pool);
  }
  if (!watched_) {
    hashes.resize(training_.rows());
    validation_.reset();
  }
  if (!job_.options.more_to_come) encoders_.seen = RowSketch::Of(hashes);
  return doubts;
}

Fit Fitting::Learn(const Attempt& attempt) const {
  if (job_.online() != nullptr) return LearnOnline(attempt);
  return Complete(LearnAtOnce(attempt), training_.rows(), data_.table.source());
}

Fit Fitting::LearnOnline(const Attempt& attempt) const {
  OnlineRun run(job_, encoders_, training_, training_.rows(), class_weights_, attempt.seed,
                attempt.seconds);
  run.Load(training_, data_.table, rows_);
  std::optional<StopReason> stop;
  if (job_.checkpoints) {
    Fingerprint rows;
    rows.Add(training_);
    rows.AddAll(class_weights_);
    stop = run.Resume(*job_.checkpoints->Begin(rows));
  }
  Fit fit = Complete(run.Finish(stop ? *stop : run.RunOnLoaded()), training_.rows(),
                     data_.table.source());
  // Columns that were chosen on these rows know them beforehand.
  if (!job_.options.select) fit.progressive = run.Progressive(fit.notes);
  return fit;
}

FittedPredictor Fitting::LearnAtOnce(const Attempt& attempt) const {
  const auto folds = [&](std::size_t count) {
    std::vector<std::uint8_t> dealt =
        DealFolds(rows_, count, data_.strata(), data_.groups.get(), job_.options.seed);
    if (attempt.by_folds) SpareFromFolds(rows_, data_.strata(), data_.groups.get(), dealt);
    return dealt;
  };
  const Examples* validation = watched_ ? &*validation_ : nullptr;
  Checkpoint* checkpoint = nullptr;
  if (job_.checkpoints) {
    Fingerprint rows;
    rows.Add(training_);
    if (validation != nullptr) rows.Add(*validation);
    if (attempt.by_folds) rows.AddAll(folds(2));
    checkpoint = job_.checkpoints->Begin(rows);
  }
  std::optional<Trace> trace;
  const TraceSink tracing{
      encoders_.Namer(),
      [&](std::span<const std::string> names) { trace.emplace(job_.options.trace, names, false); },
      [&](int epoch, std::span<const double> values) { trace->Add(epoch, std::nullopt, values); }};
  const Stopwatch clock;
  FittedPredictor fitted =
      dynamic_cast<const BatchLearner&>(attempt.learner != nullptr ? *attempt.learner
                                                                   : *job_.learner)
          .Fit(training_, validation,
               {attempt.seed, attempt.seconds, job_.pool, folds, attempt.by_folds, checkpoint,
                job_.traits.resizable ? job_.members : std::nullopt, attempt.warm_start,
                job_.options.trace.empty() ? nullptr : &tracing});
  fitted.report.seconds = clock.Seconds();
  if (trace) trace->Commit();
  return fitted;
}

Fit Fitting::Complete(FittedPredictor fitted, std::size_t rows, const Source& source) const {
  const TrainOptions& options = job_.options;
  const OutOfFold& out_of_fold = fitted.out_of_fold;
  Fit fit{nullptr, fitted.report};
  Preprocessor preprocessor = encoders_;
  ModelInfo& info = preprocessor.info;
  for (const std::size_t row : fitted.support) fit.support.push_back(rows_.indices[row]);
  info.curves = std::move(fitted.curves);
  info.learner = options.learner;
  info.settings = std::move(fitted.settings);
  info.seed = options.seed;
  info.training_rows += rows - (out_of_fold.learned ? 0 : out_of_fold.rows.size());
  info.stop_reason = Name(fit.report.stop);
  std::shared_ptr<SingleModel> model;
  if (fitted.predictor && encoders_.series) {
    model = std::make_shared<Forecaster>(std::move(preprocessor), std::move(fitted.predictor));
  } else if (fitted.predictor) {
    model = std::make_shared<SingleModel>(std::move(preprocessor), std::move(fitted.predictor));
  }
  fit.model = model;
  if (fit.report.stop == StopReason::kDiverged) {
    throw Diverged(fmt::format("training on {} diverged by epoch {}; try a lower --learning-rate{}",
                               source.name, std::max(fit.report.epochs, 1),
                               options.scale ? "" : ", or --scale auto"),
                   model ? std::optional(Model(fit.model)) : std::nullopt);
  }
  if (!model) throw Interrupted();
  if (out_of_fold.rows.empty()) return fit;
  fit.held_out = {out_of_fold.rows, rows_.weights};
  for (std::uint32_t& row : fit.held_out.indices) row = rows_.indices[row];
  fit.out_of_fold = model->Decode(out_of_fold.outputs, data_.table, fit.held_out);
  return fit;
}

SelectionMetric Fitting::SelectionMetricFor(const Table& table, const Rows& rows) const {
  return {encoders_.targets,
          &table == &data_.table ? data_.values : ReadTargets(table, encoders_.targets, {}),
          rows,
          job_.traits.probabilities,
          std::nullopt,
          class_weights_};
}

}  // namespace lamella
