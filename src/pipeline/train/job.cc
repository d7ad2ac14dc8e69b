#include "pipeline/train/job.h"

#include <algorithm>
#include <utility>

#include "base/bind.h"
#include "base/fail.h"
#include "base/strings.h"
#include "data/bad_row.h"
#include "data/parse/numbers.h"
#include "data/readers/registry.h"
#include "features/categories/spellings.h"
#include "pipeline/explain/slopes.h"
#include "pipeline/model/registry.h"

namespace lamella {
namespace {

// The options with the role that the format implies for its labels, if they give them none.
TrainOptions WithLabels(TrainOptions options, const Source& source, const LearnerTraits& traits) {
  const FormatTraits& format = TraitsOf(source);
  const bool labelled =
      format.implicit_label && std::ranges::count(source.fields, kLabelColumn) > 0;
  if (!traits.IsSupervised()) {
    if (labelled) options.columns.ignore.emplace_back(kLabelColumn);
    return options;
  }
  if (!options.targets.empty()) return options;
  if (!format.implicit_label) {
    Fail<UsageError>("name the column to predict with --target; {} has {}", source.name,
                     QuotedList(source.fields));
  }
  if (!labelled && format.has_label_file)
    Fail<UsageError>("{} has no labels; {}", source.name, format.label_hint);
  if (!labelled) Fail("{} has no labels; {}", source.name, format.label_hint);
  options.targets = {kLabelColumn};
  return options;
}

// A model that goes on keeps its learner and its columns, and the settings that are not given anew.
void Inherit(const ModelInfo& model, TrainOptions& options) {
  TrainOptions plain;
  const auto differs = [](auto& given, auto& usual) {
    return Values(given.Declare()) != Values(usual.Declare());
  };
  std::vector<std::string> targets;
  targets.reserve(model.targets.size());
  for (const TargetInfo& target : model.targets) targets.push_back(target.name);
  if (differs(options.columns, plain.columns) || differs(options.text, plain.text) ||
      options.task || !options.scale || !options.classes.empty() ||
      options.settings.contains("initial-weights") ||
      (!options.targets.empty() && options.targets != targets) ||
      (options.learner != plain.learner && options.learner != model.learner)) {
    Fail<UsageError>(
        "with --continue, the model settles the learner, the targets and their classes, the "
        "columns and the first weights; leave out the options for those");
  }
  // The rule for outliers follows these two, unless it is given anew.
  for (const Option& option : options.Declare()) {
    const bool follows =
        option.name == "scale" || (option.name == "outliers" && !options.keeps_outliers);
    if (follows && model.preparation.contains(option.name)) {
      option.set(model.preparation.at(option.name));
    }
  }
  options.learner = model.learner;
  options.targets = std::move(targets);
  const auto weights = std::ranges::find(model.columns, ColumnKind::kWeight, &ColumnInfo::kind);
  if (options.weight.empty() && weights != model.columns.end()) options.weight = weights->name;
  for (const auto& [name, value] : model.settings) {
    if (name != "epochs" && name != "keep-order") options.settings.try_emplace(name, value);
  }
}

void CheckSelectionAndRestarts(const TrainOptions& options, const LearnerTraits& traits) {
  const bool restarts = options.restarts > 1;
  RefuseIf(options.select_count && !options.select, "--select-count goes with --select");
  RefuseIf(options.select && (!traits.IsSupervised() || traits.TakesKernelMatrix()),
           "--select needs a target, and columns that are not a kernel's values");
  RefuseIf(options.mixes_restarts && !restarts, "--restarts-keep goes with --restarts");
  RefuseIf(restarts && traits.convex,
           "--restarts is for the nets and the online learners; this one reaches the same optimum "
           "from any start");
  RefuseIf((restarts || options.select) && (options.from || options.more_to_come),
           "--select and --restarts need all the rows at once, so they cannot go on from a model");
  RefuseIf(restarts && !options.trace.empty(),
           "--trace follows one run, so it cannot go with --restarts");
}

void CheckColumns(const TrainOptions& options, const Learner& learner) {
  const LearnerTraits traits = learner.traits();
  const ColumnOptions& columns = options.columns;
  Validate(ColumnOptions(columns).Declare());
  const bool slopes = !SlopeItem::Parse(columns.slopes).empty();
  if (slopes) learner.Require<GradientSupervised>();
  RefuseIf(slopes && !traits.IsSupervised(), GradientSupervised::kRefusal);
  RefuseIf(options.select && (slopes || traits.encoding.constants == ConstantInputs::kKept),
           "--slopes and --net count on their columns, so they cannot go with --select");
  RefuseIf(columns.window.empty() && columns.window_size != ColumnOptions().window_size,
           "--window-size goes with --window");
}

bool HasOptionsOfSeries(const SeriesOptions& given) {
  SeriesOptions plain{given.time, given.sequence, given.label_per};
  return Values(SeriesOptions(given).Declare()) != Values(plain.Declare());
}

void CheckSeries(const TrainOptions& options, const Learner& learner) {
  const LearnerTraits traits = learner.traits();
  const SeriesOptions& series = options.series;
  Validate(SeriesOptions(series).Declare());
  RefuseIf(series.time.empty() && HasOptionsOfSeries(series),
           "--ahead, --step, --season, --lags, --horizon and --linear-path go with --time");
  RefuseIf(series.label_per && (series.sequence.empty() || HasOptionsOfSeries(series)),
           "--label-per goes with --sequence, and with none of the options for a forecast");
  if (series.time.empty() && series.sequence.empty()) return;
  if (series.time.empty() || series.label_per) learner.Require<SequenceLearner>();
  RefuseIf(!traits.IsSupervised() || options.from || options.more_to_come || options.select ||
               !options.columns.window.empty() || !options.columns.slopes.empty() ||
               traits.TakesKernelMatrix(),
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

// Those that keep each sequence on one side of a split. `given` may be null.
std::shared_ptr<const TextColumn> GroupsOfSteps(const Table& table, const std::string& sequence,
                                                const TextColumn* given) {
  const auto groups = std::make_shared<TextColumn>();
  std::vector<std::uint32_t> of_sequence;
  for (std::size_t row = 0; const std::size_t owner : SequenceOfRows(table, sequence)) {
    if (owner == of_sequence.size()) {
      of_sequence.push_back(groups->levels.Add(given != nullptr ? std::string((*given)[row])
                                                                : std::to_string(owner)));
    }
    if (given != nullptr && (*given)[row] != groups->levels[of_sequence[owner]]) {
      throw BadRow(
          table, row,
          "the group changes within a sequence here, so a split would cut it; leave out --group");
    }
    groups->codes.push_back(of_sequence[owner]);
    ++row;
  }
  return groups;
}

}  // namespace

TrainOptions ForOneFit(TrainOptions options) {
  options.checkpoint = options.resume = options.trace = options.validation_labels = "";
  options.time_limit.reset();
  if (std::holds_alternative<std::filesystem::path>(options.validation)) {
    options.validation = std::monostate();
    options.threshold_for.reset();
  }
  return options;
}

Job::Job(TrainOptions given, const Control& control) : options(std::move(given)), pool(control) {
  Validate(TrainOptions(options).Declare());
  Validate(TextOptions(options.text).Declare());
  RefuseIf(options.from && options.from->info().series,
           "a model of a series cannot be continued; train it anew");
  if (options.from && from() == nullptr) {
    Fail<UsageError>("a joined model cannot go on learning; go on with its members");
  }
  if (options.from) Inherit(options.from->info(), options);
  if (!options.checkpoint.empty() || !options.resume.empty()) checkpoints.emplace(options);
  learner = MakeLearner(options.learner, options.settings, options.kernel);
  traits = learner->traits();
  if (traits.encoding.numbers == NumberEncoding::kRaw) options.scale = false;
  // A word's letters stay on one side of a split.
  if (options.group.empty() && ValidationFile() == nullptr) options.group = options.columns.window;

  RefuseIf(!traits.IsSupervised() && (!options.targets.empty() || options.task),
           "--one-class and --autoencode take no --target or --task; --ignore leaves labels out");
  if (checkpoints) learner->Require<Resumable>();
  RefuseIf(!options.resume.empty() && !options.trace.empty(),
           "--trace would lack the steps before --resume");
  const double* fraction = std::get_if<double>(&options.validation);
  RefuseIf(options.threshold_for &&
               (fraction != nullptr ? *fraction == 0
                                    : !traits.UsesValidation() && ValidationFile() == nullptr),
           "--threshold-for is tuned on held-out rows; give --validation FRACTION or FILE");
  RefuseIf(!options.validation_labels.empty() && ValidationFile() == nullptr,
           "--validation-labels goes with --validation FILE");
  RefuseIf(!options.group.empty() && ValidationFile() != nullptr,
           "--group shapes a split, and with --validation FILE there is none; use --ignore");
  RefuseIf(options.text.word_ngrams == 0 && options.text.longest_char_ngram == 0,
           "--word-ngrams 0 leaves no terms without --char-ngrams");
  RefuseIf(options.text.hash > 0 && options.text.vocabulary,
           "--hash keeps no vocabulary; give it or --vocabulary");
  RefuseIf(online() == nullptr && (options.from || !options.classes.empty()),
           "--continue and --classes are for the online learners: perceptron, winnow, lms and "
           "logistic --stream");
  if (!options.trace.empty()) learner->Require<Traceable>();
  RefuseIf(online() == nullptr && options.more_to_come,
           "only an online learner can take more rows");
  CheckSelectionAndRestarts(options, traits);
  CheckColumns(options, *learner);
  CheckSeries(options, *learner);
  RefuseIf(!options.labels.empty() && options.labels.size() != options.targets.size(),
           "there must be a list of labels for each target");
  RefuseIf(
      !options.classes.empty() && (options.targets.size() > 1 || options.task == Task::kRegression),
      "--classes needs a single target with classes");
}

std::unique_ptr<Reader> Job::Open(const std::filesystem::path& data) const {
  if (from() != nullptr) {
    std::unique_ptr<Reader> reader =
        OpenLabelled(from()->RequiredColumns(), data, options.read, options.weight);
    reader->ReadAs(ReadMode::kText, {&options.group, options.group.empty() ? 0U : 1U});
    return reader;
  }
  std::unique_ptr<Reader> reader = Reader::Open(data, options.read, {options.targets});
  if (const ColumnOptions& columns = options.columns; !columns.window.empty()) {
    reader->SetLetterWindow(
        {columns.window, static_cast<std::size_t>(columns.window_size), options.targets});
  }
  PlanFor(reader->source()).Instruct(*reader, options.task);
  return reader;
}

ColumnPlan Job::PlanFor(const Source& source) const {
  return {source, WithLabels(options, source, traits), series.get()};
}

std::optional<double> Job::TimeLeft() const {
  if (!options.time_limit) return std::nullopt;
  return *options.time_limit - clock.Seconds();
}

const std::filesystem::path* Job::ValidationFile() const {
  return std::get_if<std::filesystem::path>(&options.validation);
}

std::unique_ptr<Reader> Job::OpenValidationFile(const Preprocessor& model, const Source& training) {
  if (ValidationFile() == nullptr) return nullptr;
  if (std::error_code absent;
      std::filesystem::equivalent(*ValidationFile(), training.name, absent)) {
    notes.emplace_back("the validation file is the training file, so no row was really held out");
  }
  ReadOptions read = options.read;
  read.labels = options.validation_labels;
  return OpenLabelled(model.RequiredColumns(), *ValidationFile(), read, options.weight);
}

const OnlineLearner* Job::online() const { return learner->As<OnlineLearner>(); }

const SingleModel* Job::from() const {
  return options.from ? options.from->impl().As<SingleModel>() : nullptr;
}

// With both --sequence and --time, a recurrent net could be meant for either.
bool IsSeries(const Job& job, const Table& table) {
  const SeriesOptions& series = job.options.series;
  if (series.time.empty() || series.label_per) return false;
  if (job.learner->As<SequenceLearner>() == nullptr || series.sequence.empty() ||
      HasOptionsOfSeries(series))
    return true;
  std::vector<TargetEncoder> targets;
  Rows rows = Rows::AllOf(table);
  for (const ColumnPlan plan = job.PlanFor(table.source());
       const std::string& name : plan.targets()) {
    const Column& column = *table.Find(name);
    const bool dated = Clock::For(table, series.time).unit != Clock::Unit::kNumber;
    const Task guess = dated ? TaskOfSeries(table, column) : GuessTask(table, column, rows);
    if (plan.IsLiteral(name) || job.options.task.value_or(guess) == Task::kClassification) {
      return false;
    }
    targets.push_back({name});
  }
  const std::vector<TargetValues> values = ReadTargets(table, targets, {});
  LeftOut().RemoveGaps(table, values, rows);
  return !HasOneLabelEach(table, series.sequence, values, rows);
}

void RequireLearnable(const Job& job, std::span<const TargetEncoder> targets) {
  bool two_classes = false;
  for (const TargetEncoder& target : targets) {
    two_classes |= target.classes.size() == 2;
    if (job.traits.targets != AcceptedTargets::kClasses || !target.classes.empty()) continue;
    Fail<UsageError>(
        "{} learns classes, and {} is a quantity; use --learner linear-svm or lms, or give --task "
        "classification",
        job.options.learner, Quoted(target.column));
  }
  if (job.options.threshold_for && !two_classes) {
    Fail<UsageError>("--threshold-for needs a target with two classes");
  }
}

Labelled::Labelled(const Job& job, const Table& data, LeftOut& left_out) : table(data) {
  const TrainOptions& options = job.options;
  const ColumnPlan plan = job.PlanFor(table.source());
  if (!options.group.empty()) {
    groups = std::make_shared<TextColumn>(WithMergedSpellings(
        *AsText(table, *table.Find(options.group)), table.source().habits.merge_spellings));
  }
  rows = left_out.WithWeight(table, options.weight);
  if (rows.size() == 0) Fail("{} has no rows with any weight", table.source().name);
  if (job.from() != nullptr) {
    targets = job.from()->targets();
  } else if (!job.traits.IsSupervised()) {
    targets = {TargetEncoder::OneClass()};
  } else {
    for (const std::string& name : plan.targets()) {
      const Column& column = *table.Find(name);
      targets.push_back(
          options.labels.empty()
              ? TargetEncoder::Choose(table, column, rows, options.task, plan.IsLiteral(name),
                                      options.classes)
              : TargetEncoder::Given(table, column, rows, options.labels[targets.size()]));
    }
  }
  RequireLearnable(job, targets);
  values = ReadTargets(table, targets, {});
  left_out.RemoveGaps(table, values, rows);
  if (rows.size() == 0) Fail("{} has no rows with a target", table.source().name);
  if (options.series.sequence.empty() || job.series) return;
  sequences =
      std::make_shared<SequenceEncoder>(SequenceEncoder::Fit(table, options.series, values, rows));
  left_out.KeepAnswered(table, values, sequences.get(), rows);
  if (sequences->label_per == LabelPer::kStep) {
    groups = GroupsOfSteps(table, sequences->column, groups.get());
  }
}

Labelled Labelled::Only(Rows some) const {
  Labelled part = *this;
  part.rows = std::move(some);
  return part;
}

std::vector<TargetInfo> Labelled::Describe() const {
  std::vector<TargetInfo> infos(targets.size());
  std::ranges::transform(targets, infos.begin(), [](const TargetEncoder& target) {
    return TargetInfo{target.column, target.classes};
  });
  return infos;
}

Strata Labelled::strata() const {
  if (targets[0].classes.empty()) return {};
  return {targets[0].classes.size(), [this](std::size_t row) {
            return static_cast<std::size_t>(std::max(values[0][row], 0.0));
          }};
}

std::vector<TargetValues> Labelled::quantities() const {
  std::vector<TargetValues> some;
  for (std::size_t i = 0; i < targets.size(); ++i) {
    if (targets[i].classes.empty()) some.push_back(values[i]);
  }
  return some;
}

std::vector<std::string> Labelled::Doubts() const {
  std::vector<std::string> doubts;
  if (table.source().habits.window) return doubts;  // any symbol is a class
  for (const TargetEncoder& target : targets) Append(doubts, target.Doubts());
  return doubts;
}

}  // namespace lamella
