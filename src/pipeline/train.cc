#include "lamella/pipeline/train.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/bind.h"
#include "base/fail.h"
#include "base/stopwatch.h"
#include "base/strings.h"
#include "data/names.h"
#include "data/numbers.h"
#include "pipeline/class_weights.h"
#include "pipeline/column_plan.h"
#include "pipeline/model_parts.h"
#include "pipeline/registry.h"
#include "pipeline/scorer.h"
#include "pipeline/split.h"
#include "pipeline/usable_rows.h"

namespace lamella {
namespace {

constexpr std::size_t kFewestRowsToSplit = 30;
constexpr std::size_t kMostTrainingRowsScored = 200'000;

std::size_t RowsToHoldOut(const TrainOptions& options, std::size_t rows) {
  if (const double* fraction = std::get_if<double>(&options.validation)) {
    return std::lround(*fraction * static_cast<double>(rows));
  }
  if (rows < kFewestRowsToSplit) return 0;
  return std::max(rows / 10, std::min<std::size_t>(rows / 5, 200));
}

// The options with the target that the format implies, if they name none.
TrainOptions WithTarget(TrainOptions options, const Source& source) {
  if (!options.targets.empty()) return options;
  if (source.format == Format::kTable) {
    Fail<UsageError>("name the column to predict with --target; {} has {}", source.name,
                     QuotedList(source.fields));
  }
  if (std::ranges::count(source.fields, kLabelColumn) == 0) {
    Fail<UsageError>("{} is an IDX file, so name the file with its labels in --labels",
                     source.name);
  }
  options.targets = {kLabelColumn};
  return options;
}

// One run, from a table to a scored model. Its steps come in the order in which they are declared.
class Training {
 public:
  // Checks the options, before anything is read.
  Training(TrainOptions options, const Control& control)
      : options_(std::move(options)), team_(control) {
    Validate(TrainOptions(options_).Declare());
    learner_ = MakeLearner(options_.learner, options_.settings);
    if (!options_.validation_labels.empty() && ValidationFile() == nullptr) {
      Fail<UsageError>("--validation-labels goes with --validation FILE");
    }
    if (!options_.group.empty() && ValidationFile() != nullptr) {
      Fail<UsageError>(
          "--group shapes a split, and with --validation FILE there is none; use --ignore");
    }
  }

  Table Read(const std::filesystem::path& data) {
    const std::unique_ptr<Reader> reader = Reader::Open(data, options_.read, {options_.targets});
    options_ = WithTarget(options_, reader->source());
    ColumnPlan(reader->source(), options_).Instruct(*reader, options_.task);
    return reader->ReadAll(team_);
  }

  Trained Run(const Table& table) {
    notes_ = table.source().notes;
    model_->habits = table.source().habits;
    const ColumnPlan plan(table.source(), WithTarget(options_, table.source()));
    Split split = FitTargets(table, plan);
    FitInputs(table, plan, split.training);
    const std::optional<Table> other = ReadValidationFile(table.source(), split.validation);
    const Table& held_out = other ? *other : table;
    const FitReport report = Fit(table, held_out, split);

    Trained trained{Model(model_), table.source(), table.rows(), report};
    try {
      if (report.stop != StopReason::kInterrupted) Score(table, held_out, split, trained);
    } catch (const Interrupted&) {
      trained.fit.stop = StopReason::kInterrupted;
    }
    trained.notes = std::move(notes_);
    return trained;
  }

 private:
  [[nodiscard]] const std::filesystem::path* ValidationFile() const {
    return std::get_if<std::filesystem::path>(&options_.validation);
  }

  // Chooses the tasks and the rows, and splits those.
  Split FitTargets(const Table& table, const ColumnPlan& plan) {
    LeftOut left_out;
    Rows rows = left_out.WithWeight(table, options_.weight);
    if (rows.size() == 0) Fail("{} has no rows with any weight", table.source().name);
    for (const std::string& name : plan.targets()) {
      model_->targets.push_back(TargetEncoder::Choose(table, *table.Find(name), rows, options_.task,
                                                      plan.IsLiteral(name)));
      Append(notes_, model_->targets.back().Doubts(rows.size()));
    }
    const std::vector<TargetValues> values = ReadTargets(table, model_->targets, {});
    left_out.RemoveGaps(table, values, rows);
    if (rows.size() == 0) Fail("{} has no rows with a target", table.source().name);
    Append(notes_, left_out.Notes());

    Split split = ValidationFile() != nullptr ? Split{rows, {}} : HoldOut(table, rows, values[0]);
    for (std::size_t i = 0; i < values.size(); ++i) {
      model_->targets[i].Fit(table, values[i], split.training, options_.scale);
      model_->info.targets.push_back({model_->targets[i].column, model_->targets[i].classes});
    }
    if (!options_.class_weight.empty()) {
      if (values.size() > 1 || model_->targets[0].classes.empty()) {
        Fail<UsageError>("--class-weight needs a single target with classes; use --weight instead");
      }
      class_weights_ = ClassWeights(options_.class_weight, model_->targets[0]);
    }
    return split;
  }

  Split HoldOut(const Table& table, const Rows& rows, const TargetValues& first_target) {
    Strata strata;
    if (const std::size_t classes = model_->targets[0].classes.size(); classes > 0) {
      strata = {classes,
                [&](std::size_t row) { return static_cast<std::size_t>(first_target[row]); }};
    }
    const std::size_t wanted = RowsToHoldOut(options_, rows.size());
    const bool grouped = !options_.group.empty();
    Split split = grouped ? SplitGroups(rows, wanted, strata,
                                        *AsText(table, *table.Find(options_.group)), options_.seed)
                          : SplitRows(rows, wanted, strata, options_.seed);
    const double* fraction = std::get_if<double>(&options_.validation);
    if (split.validation.size() == 0 && (fraction == nullptr || *fraction > 0)) {
      notes_.push_back(fmt::format("held nothing out, since there are too few {}",
                                   grouped && wanted > 0 ? "groups" : "rows"));
    }
    return split;
  }

  void FitInputs(const Table& table, const ColumnPlan& plan, const Rows& training) {
    std::vector<ColumnInfo>& columns = model_->info.columns;
    std::vector<TargetValues> quantities;
    for (const TargetEncoder& target : model_->targets) {
      if (target.classes.empty()) quantities.push_back(target.Read(table, {}));
    }
    columns = plan.Survey(table, training, team_, quantities);
    const std::vector<std::string> set_aside = NotesOn(columns);
    std::vector<const ColumnInfo*> inputs;
    for (const ColumnInfo& column : columns) {
      if (IsInput(column.kind)) inputs.push_back(&column);
    }
    if (inputs.empty()) {
      Fail("{} ({}) has no column to learn from{}", table.source().name, table.source().description,
           set_aside.empty() ? "" : ": Lamella " + set_aside[0]);
    }
    Append(notes_, set_aside);
    model_->inputs.rules.resize(inputs.size());
    team_.ForEach(inputs.size(), [&](std::size_t i) {
      model_->inputs.rules[i] =
          FitInputRule(table, *table.Find(inputs[i]->name), *inputs[i], training, options_.scale);
    });
  }

  std::optional<Table> ReadValidationFile(const Source& training, Rows& rows) {
    if (ValidationFile() == nullptr) return std::nullopt;
    ReadOptions read = options_.read;
    read.labels = options_.validation_labels;
    Table table = model_->OpenLabelled(*ValidationFile(), read, options_.weight)->ReadAll(team_);
    LeftOut left_out;
    rows = left_out.WithWeight(table, options_.weight);
    left_out.RemoveGaps(table, ReadTargets(table, model_->targets, {}), rows);
    if (rows.size() == 0) Fail("{} has no rows with a target", table.source().name);
    Append(notes_, table.source().notes);
    if (std::error_code absent;
        std::filesystem::equivalent(*ValidationFile(), training.name, absent)) {
      notes_.emplace_back(
          "the validation file is the training file, so no row was really held out");
    }
    Append(notes_, left_out.Notes());
    return table;
  }

  FitReport Fit(const Table& table, const Table& held_out, const Split& split) {
    Surprises surprises;
    Surprises expected;  // held-out rows of the same table have rare levels of their own
    const Examples training =
        model_->Encode(table, split.training, class_weights_, team_, surprises);
    std::optional<Examples> validation;
    if (split.validation.size() > 0) {
      validation = model_->Encode(held_out, split.validation, class_weights_, team_,
                                  &held_out == &table ? expected : surprises);
    }
    Append(notes_, surprises.Notes());

    FitContext context{static_cast<std::uint64_t>(options_.seed), options_.time_limit, team_};
    if (context.seconds) *context.seconds -= clock_.Seconds();
    const Stopwatch fit_clock;
    Fitted fitted = learner_->Fit(training, validation ? &*validation : nullptr, context);
    fitted.report.seconds = fit_clock.Seconds();

    model_->predictor = std::move(fitted.predictor);
    model_->info.learner = options_.learner;
    model_->info.settings = std::move(fitted.settings);
    model_->info.seed = context.seed;
    model_->info.training_rows = training.rows();
    model_->info.stop_reason = Name(fitted.report.stop);
    if (fitted.report.stop == StopReason::kDiverged) {
      throw Diverged(
          fmt::format("training on {} diverged by epoch {}; try a lower --learning-rate{}",
                      table.source().name, std::max(fitted.report.epochs, 1),
                      options_.scale ? "" : ", or --scale auto"),
          model_->predictor ? std::optional(Model(model_)) : std::nullopt);
    }
    if (!model_->predictor) throw Interrupted();
    return fitted.report;
  }

  void Score(const Table& table, const Table& held_out, const Split& split, Trained& trained) {
    const bool validated = split.validation.size() > 0;
    Scorer scorer(*model_);
    scorer.Add(validated ? held_out : table,
               validated ? split.validation : split.training.Sample(kMostTrainingRowsScored),
               team_);
    Evaluation evaluation = scorer.Finish(held_out.source());
    if (!BeatsBaseline(evaluation)) {
      notes_.emplace_back(
          "the model is no better than its baseline; the columns may say little about the target, "
          "or it may need more rows or other options");
    }
    evaluation.notes.clear();  // encoding these rows for the fit has given them all
    (validated ? trained.validation : trained.training) = std::move(evaluation);
  }

  const Stopwatch clock_;
  TrainOptions options_;
  Team team_;
  std::unique_ptr<Learner> learner_;
  std::shared_ptr<ModelParts> model_ = std::make_shared<ModelParts>();
  std::vector<double> class_weights_;
  std::vector<std::string> notes_;
};

}  // namespace

Trained Train(const std::filesystem::path& data, const TrainOptions& options,
              const Control& control) {
  Training training(options, control);
  return training.Run(training.Read(data));
}

Trained Train(const Table& table, const TrainOptions& options, const Control& control) {
  return Training(options, control).Run(table);
}

}  // namespace lamella
