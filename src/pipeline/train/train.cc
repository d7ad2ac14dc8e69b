// The public Train(), which makes the plan, chooses among the three drivers (a table in memory, a
// time series, or a stream), and adds advice on the result. Inspect() shows how it would understand
// a file.

#include "lamella/pipeline/train.h"

#include <algorithm>
#include <typeinfo>
#include <utility>

#include "base/diagnostics.h"
#include "base/strings.h"
#include "features/encoding_warnings.h"
#include "pipeline/model/registry.h"
#include "pipeline/model/scorer.h"
#include "pipeline/train/column_plan.h"
#include "pipeline/train/decision_rule.h"
#include "pipeline/train/fit_and_score.h"
#include "pipeline/train/online/stream.h"
#include "pipeline/train/options.h"
#include "pipeline/train/series.h"

namespace lamella {
namespace {

bool HasValue(const Settings& settings, const char* name, std::string_view value) {
  const auto found = settings.find(name);
  return found != settings.end() && found->second == value;
}

// Returns a note for each option that was given but had no effect, such as --hash without a column
// of text. They are not refused, because one command may serve many tables, or every cell of a
// grid.
Diagnostics CheckUnusedOptions(const TrainPlan& plan, const ModelInfo& model) {
  Diagnostics notes;
  const auto unused_if = [&](bool unused, std::string_view option, const char* reason) {
    if (!unused) return;
    notes.push_back(Note("unused-option", "--{} had no effect, since {}", option, reason));
  };
  const bool has_text = std::ranges::count(model.columns, ColumnKind::kText, &ColumnInfo::kind) > 0;
  for (const auto& option : ChangedOptions(plan.options().text)) {
    unused_if(!has_text, option.first, "no column was read as text; --text names one");
  }
  unused_if(plan.options().buffer != TrainOptions().buffer && plan.online() == nullptr, "buffer",
            "only an online learner streams its rows");

  // The learner's options as they were given, and as it resolved them for this table.
  const Settings& given = plan.options().settings;
  const Settings& resolved = model.settings;
  const auto turned_on = [&](const char* name) {
    return given.contains(name) && !HasValue(given, name, "0") && !HasValue(given, name, "auto") &&
           !HasValue(given, name, "no");
  };
  const bool has_classes = std::ranges::any_of(
      model.targets, [](const TargetInfo& target) { return !target.classes.empty(); });
  for (const char* name : {"label-smoothing", "calibrate"}) {
    unused_if(turned_on(name) && !has_classes, name, "the target is a regression target");
  }
  unused_if(turned_on("calibrate") && has_classes && model.curves.validation.empty() &&
                !model.curves.training.empty(),
            "calibrate", "no rows were held out; hold some out with --validation");
  unused_if(turned_on("bend") && HasValue(resolved, "embedding", "0"), "bend",
            "the net has no --embedding");
  for (const char* name : {"activation", "dropout"}) {
    unused_if(
        turned_on(name) && HasValue(given, "hidden", "none") && !given.contains("smooth-hidden"),
        name, "the net has no hidden layer");
  }
  return notes;
}

// Completes the options from a continued model and from a resumed checkpoint, and checks them.
TrainPlan MakePlan(TrainOptions options, RunContext& context) {
  if (options.from) InheritFromModel(options);
  if (!options.checkpoint.empty() || !options.resume.empty()) context.checkpoints.emplace(options);
  return TrainPlan(std::move(options));
}

Trained TrainOnTable(const TrainPlan& plan, RunContext& context, const Table& table,
                     SkippedRows skipped = {}) {
  if (IsSeries(plan, table)) return TrainOnSeries(plan, context, table);
  if (plan.continued() != nullptr) plan.continued()->schema().RequireInputs(table.source());
  const Dataset data = Dataset::Load(plan, table, context.diagnostics, std::move(skipped));
  if (plan.is_recurrent() && !data.sequences) {
    context.diagnostics.push_back(
        Warning("recurrent-without-sequences",
                "took each row by itself, so the net has nothing to remember; give --time for a "
                "series, or --sequence"));
  }
  return FitAndScore(plan, context, data);
}

// A file that fits in the buffer is trained on as a table.
Trained TrainOnFeed(const TrainPlan& plan, RunContext& context, Feed& feed) try {
  Table start = feed.ReadStart();
  if (!feed.ended()) return TrainOnStream(plan, context, feed, std::move(start));
  Trained trained = TrainOnTable(plan, context, start, feed.skipped());
  trained.rows = feed.rows();
  return trained;
} catch (const Error& error) {
  // If a bad line cut the rows short, that line is the cause of any other complaint about them.
  if (feed.error() && typeid(error) == typeid(Error)) throw Error(*feed.error());
  throw;
}

Trained TrainOnline(const TrainPlan& plan, RunContext& context, const std::filesystem::path& data) {
  Feed feed(plan, context.pool, plan.Open(data));
  Trained trained = TrainOnFeed(plan, context, feed);
  if (!feed.error() || trained.fit.stop == StopReason::kInterrupted) return trained;
  const std::shared_ptr<ModelImpl> model = trained.model.impl().Clone(nullptr);
  model->info().stop_reason = Name(StopReason::kBadInput);
  throw Unfinished(MakeMessage("{}. It learned from the {} before that", *feed.error(),
                               Count(trained.progressive ? trained.progressive->rows : 0, "row")),
                   Model(model));
}

// What the user could do about a fit that did not converge, or that scored poorly.
Diagnostics AdviceOn(const Trained& trained, const TrainOptions& options) {
  Diagnostics advice;
  if (trained.fit.stop == StopReason::kStepLimit || trained.fit.stop == StopReason::kStalled) {
    advice.push_back(
        HasOption(options.learner, options.settings, "cost")
            ? Note("not-converged", "the solver did not converge; try a lower --cost{}",
                   options.scale ? " or a wider --tolerance" : ", or --scale auto")
            : Note("not-converged", "the solver did not converge; try a wider --tolerance"));
  }
  const auto has_threshold = [](const TargetInfo& target) { return target.threshold.has_value(); };
  if (options.threshold_for && std::ranges::none_of(trained.model.info().targets, has_threshold)) {
    advice.push_back(Warning("no-threshold",
                             "chose no threshold, since that takes probabilities (for svm, "
                             "--probability) for two classes, and held-out rows"));
  }
  std::optional<Evaluation> scores = trained.validation ? trained.validation : trained.training;
  if (!scores && trained.fit.epochs <= 1) scores = trained.progressive;
  if (!scores) return advice;
  const auto* classes = std::get_if<Compared<ClassScores>>(scores->targets.data());
  if (classes != nullptr && classes->model.rarer && classes->model.rarer->recall == 0 &&
      classes->model.log_loss && !options.threshold_for && !HasDecisionRule(options)) {
    advice.push_back(Note("rare-class-missed",
                          "it finds no row of the rarer class; to trade accuracy for those, give "
                          "--threshold-for f1 or --class-weight balanced"));
  }
  if (!BeatsBaseline(*scores)) {
    advice.push_back(Note("no-better-than-baseline",
                          "the model is no better than its baseline; the columns may say little "
                          "about the target, or it may need more rows or other options"));
  }
  return advice;
}

Trained WithAllDiagnostics(const TrainPlan& plan, const RunContext& context, Trained trained) {
  PrependDiagnostics(trained, context.diagnostics);
  PrependDiagnostics(trained, trained.source.diagnostics);
  AddDiagnostics(trained, CheckUnusedOptions(plan, trained.model.info()));
  if (context.checkpoints && context.checkpoints->error()) {
    AddDiagnostic(trained, Note("checkpoint-failed", "went on after a checkpoint failed: {}",
                                *context.checkpoints->error()));
  }
  AddDiagnostics(trained, AdviceOn(trained, plan.options()));
  return trained;
}

}  // namespace

Trained Train(const std::filesystem::path& data, const TrainOptions& options,
              const Control& control) {
  RunContext context(control, options.time_limit);
  const TrainPlan plan = MakePlan(options, context);
  const bool streams = plan.online() != nullptr && !options.select && options.restarts == 1 &&
                       options.series.time.empty();
  return WithAllDiagnostics(
      plan, context,
      streams ? TrainOnline(plan, context, data)
              : TrainOnTable(plan, context, plan.Open(data)->ReadAll(context.pool)));
}

Trained Train(const Table& table, const TrainOptions& options, const Control& control) {
  RunContext context(control, options.time_limit);
  const TrainPlan plan = MakePlan(options, context);
  return WithAllDiagnostics(plan, context, TrainOnTable(plan, context, table));
}

DataInfo Inspect(const std::filesystem::path& data, const ColumnOptions& columns,
                 const ReadOptions& read, const Control& control) {
  ThreadPool pool(control);
  const std::unique_ptr<Reader> reader = Reader::Open(data, read);
  if (!columns.window.empty()) {
    reader->SetLetterWindow({columns.window, static_cast<std::size_t>(columns.window_size)});
  }
  const ColumnPlan plan(reader->source(), {.columns = columns});
  plan.Configure(*reader, std::nullopt);
  const Table table = reader->ReadAll(pool);

  DataInfo info{table.source(), table.rows(), plan.Infer(table, Rows::AllOf(table), pool)};
  AddDiagnostics(info, table.source().diagnostics);
  EncodingWarnings warnings;
  for (const Column& column : table.columns()) {
    if (const auto* numbers = std::get_if<NumberColumn>(&column.cells)) {
      warnings.AddUnparsedCells(table, column.name, *numbers);
    }
  }
  AddDiagnostics(info, plan.Warnings(table, info.columns, pool));
  AddDiagnostics(info, warnings.ToDiagnostics());
  return info;
}

}  // namespace lamella
