#include "pipeline/train/online/stream.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "base/append.h"
#include "base/fail.h"
#include "base/strings.h"
#include "data/parse/numbers.h"
#include "data/spool.h"
#include "pipeline/model/scorer.h"
#include "pipeline/train/checks/leaks.h"
#include "pipeline/train/fit_and_score.h"
#include "pipeline/train/monotone.h"
#include "pipeline/train/online/online_run.h"

namespace lamella {
namespace {

// One row for each label that a stream has had. They are added to the sample on which the encoders
// are fitted, so that the sample lacks no class, however rare.
class ClassExemplars {
 public:
  void Add(const Chunk& chunk, std::span<const TargetEncoder> targets) {
    constexpr std::size_t kMostLabels = 10'001;  // enough to show that they cannot be classes
    seen_.resize(targets.size());
    for (std::size_t i = 0; i < targets.size(); ++i) {
      if (!targets[i].Output().is_classification()) continue;
      const auto labels = AsText(chunk.table, *chunk.table.Find(targets[i].column));
      std::vector<bool> in_chunk(labels->levels.size());
      for (const std::size_t row : chunk.rows) {
        if (in_chunk[labels->codes[row]] || seen_[i].size() == kMostLabels) continue;
        in_chunk[labels->codes[row]] = true;
        const std::size_t before = seen_[i].size();
        if (seen_[i].Add((*labels)[row]) == before) RowCodec::Append(chunk.table, row, bytes_);
      }
    }
  }

  [[nodiscard]] std::string_view bytes() const { return bytes_; }  // the rows, in RowCodec's form

 private:
  std::vector<Dictionary> seen_;
  std::string bytes_;
};

// What the first buffer of a stream shows about its columns, and a shuffled sample would not.
struct ColumnsAtStart {
  std::vector<ColumnInfo> ids;     // columns of numbers that only count the rows
  std::vector<std::string> empty;  // columns with no values yet, which are spooled as text

  static ColumnsAtStart Of(const TrainPlan& plan, const Dataset& start, ThreadPool& pool) {
    const Table& table = start.table;
    ColumnsAtStart found;
    for (const ColumnInfo& column : plan.ColumnsOf(table.source()).Infer(table, start.rows, pool)) {
      if (column.kind == ColumnKind::kEmpty) found.empty.push_back(column.name);
      if (column.kind == ColumnKind::kId &&
          std::holds_alternative<NumberColumn>(table.Find(column.name)->cells)) {
        found.ids.push_back(column);
      }
    }
    return found;
  }

  // The plan for a shuffled sample. It ignores the ids, and reads an initially empty column as
  // numbers if that is what the column turned out to hold.
  [[nodiscard]] TrainPlan PlanFor(const TrainPlan& plan, const Table& sample) const {
    ColumnOptions columns = plan.options().columns;
    for (const ColumnInfo& id : ids) columns.ignore.push_back(id.name);
    for (const std::string& name : empty) {
      const CellCounts counts =
          CellCounts::Of(*AsText(sample, *sample.Find(name)), sample.source().habits.style);
      if (counts.numbers.cells > 0 && counts.MostlyNumbers()) columns.numbers.push_back(name);
    }
    return plan.WithColumns(std::move(columns));
  }
};

class StreamTrainer {
 public:
  StreamTrainer(const TrainPlan& plan, RunContext& context, Feed& feed)
      : plan_(plan), context_(context), feed_(feed) {}

  Trained Run(Table start) {
    const double* fraction = plan_.validation_fraction();
    if (fraction != nullptr && *fraction > 0) held_out_.emplace(start, plan_.buffer_bytes());
    const bool single_pass = plan_.online()->keeps_order() && !plan_.online()->repeats();
    RefuseIf(single_pass && context_.checkpoints,
             "a single pass in the file's order has no epochs for --checkpoint or --resume; its "
             "model can go on with --continue");
    const StopReason stop =
        single_pass ? LearnInOnePass(std::move(start)) : LearnFromSpool(std::move(start));
    return Finish(cut_short_ ? Worse(stop, StopReason::kTimeLimit) : stop);
  }

 private:
  StopReason LearnInOnePass(Table start) {
    Dataset sample(plan_, start);
    if (held_out_) sample.rows = SplitChunk(start, sample.rows).training;
    Begin(plan_, sample, std::nullopt);
    feed_.PutBack(std::move(start));
    const std::optional<StopReason> stop = Pass([&] {
      std::optional<Chunk> chunk = feed_.Next(encoders().targets, true);
      if (chunk) HoldOut(*chunk);
      return chunk;
    });
    return stop ? *stop : *run_->EndEpoch();
  }

  StopReason LearnFromSpool(Table start) {
    Spool spool(start, plan_.buffer_bytes());
    SpoolAndBegin(std::move(start), spool);
    std::optional<StopReason> stop;
    if (context_.checkpoints) {
      fingerprint_.Add(examples_);
      fingerprint_.AddAll(preprocessing_.class_weights);
      stop = run_->Resume(*context_.checkpoints->Begin(fingerprint_));
      if (stop) EncodeWithoutLearning(spool);
    }
    for (bool first = true; !stop; first = false) {
      const EncodingWarnings so_far = warnings_;  // later epochs would count the same cells again
      spool.Rewind(run_->Shuffle());
      stop = Pass([&] { return NextOf(spool); });
      if (!stop) stop = run_->EndEpoch();
      if (!first) warnings_ = so_far;
    }
    return *stop;
  }

  // Copies the whole feed to the spool, and then fits the encoders on one buffer of its rows.
  void SpoolAndBegin(Table start, Spool& spool) {
    Chunk first{std::move(start)};
    const Dataset data(plan_, first.table, feed_.skipped());
    first.rows = data.rows;
    feed_.skipped() = data.skipped;
    const ColumnsAtStart columns = plan_.continued() != nullptr
                                       ? ColumnsAtStart()
                                       : ColumnsAtStart::Of(plan_, data, context_.pool);
    Append(context_.diagnostics, NotesOnUnusedColumns(columns.ids));
    const ClassExemplars exemplars = SpoolAll(std::move(first), data.targets, spool);

    spool.Rewind(plan_.online()->keeps_order()
                     ? std::nullopt
                     : std::optional(Random(plan_.seed(), Purpose::kSplit)));
    const auto buffered = spool.Next(SIZE_MAX);
    std::vector<std::string_view> records(buffered.begin(), buffered.end());
    RowCodec::Split(exemplars.bytes(), records);
    const Table table = spool.records().ToTable(records);
    const TrainPlan plan = columns.PlanFor(plan_, table);
    Dataset sample(plan, table);
    if (buffered.empty() || !sample.HasClassTarget()) sample.rows.indices.resize(buffered.size());
    Begin(plan, sample, spool.rows());
  }

  ClassExemplars SpoolAll(Chunk first, std::span<const TargetEncoder> targets, Spool& spool) {
    ClassExemplars exemplars;
    for (std::optional<Chunk> chunk = std::move(first); chunk;
         chunk = feed_.Next(targets, plan_.continued() != nullptr)) {
      exemplars.Add(*chunk, targets);
      HoldOut(*chunk);
      for (const std::size_t row : chunk->rows) spool.Add(chunk->table, row);
      if (context_.checkpoints) AddToFingerprint(*chunk);
      for (const Column& column : chunk->table.columns()) {
        if (const auto* numbers = std::get_if<NumberColumn>(&column.cells)) {
          warnings_.AddUnparsedCells(chunk->table, column.name, *numbers);
        }
      }
      const double seconds = context_.clock.Seconds();
      if (const auto& report = context_.pool.control().on_progress) {
        report({.seconds = seconds, .rows = feed_.rows()});
      }
      cut_short_ = !context_.checkpoints && context_.time_limit &&
                   2 * seconds > *context_.time_limit && !feed_.ended();
      if (!cut_short_) continue;
      context_.diagnostics.push_back(Note(
          "reading-cut-short", "read only {}, so as to leave half of --time-limit for learning",
          Count(feed_.rows(), "row")));
      break;
    }
    context_.pool.StopIfCancelled();
    return exemplars;
  }

  void AddToFingerprint(const Chunk& chunk) {
    std::string bytes;
    for (const std::size_t row : chunk.rows) RowCodec::Append(chunk.table, row, bytes);
    fingerprint_.Add(bytes);
  }

  // The inputs' ranges and the warnings come from encoding each row, and a checkpoint holds
  // neither. A resumed run that had already ended makes no further epoch, so it needs this pass
  // instead.
  void EncodeWithoutLearning(Spool& spool) {
    spool.Rewind(std::nullopt);
    while (const std::optional<Chunk> chunk = NextOf(spool)) {
      EncodeChunk(chunk->table, chunk->rows, context_.pool, warnings_);
    }
  }

  // Fits the encoders on a sample, and starts the learner. `rows` is the length of an epoch, if
  // that is known.
  void Begin(const TrainPlan& plan, const Dataset& sample, std::optional<std::size_t> rows) {
    if (sample.rows.size() == 0) {
      Fail("{} has too few groups to hold some out", feed_.source().name);
    }
    preprocessing_ = FitPreprocessing(plan, sample, sample.rows, context_.pool, true);
    Append(context_.diagnostics, sample.TargetWarnings());
    Append(context_.diagnostics, preprocessing_.diagnostics);
    validation_file_ = plan.OpenValidationFile(encoders(), feed_.source(), context_.diagnostics);
    const std::size_t count =
        std::min<std::size_t>(OnlineSetup::kRowsInSample, 1 + sample.rows.size() / 8);
    examples_ = EncodeChunk(sample.table, sample.rows.Sample(count), context_.pool,
                            EncodingWarnings::Discard());
    examples_.monotone = MonotoneSigns(plan.options().monotone, encoders(), sample.table);
    if (plan.continued() == nullptr) CheckForLeaks(sample);
    run_.emplace(plan_, context_.pool.control(), preprocessing_, examples_, rows,
                 FitRequest{plan.seed(), context_.TimeLeft()});
  }

  void CheckForLeaks(const Dataset& sample) {
    ThreadPool& pool = context_.pool;
    Append(context_.diagnostics, CheckTargetLeakage(encoders(), examples_, pool));
    if (!validation_file_) {
      Append(context_.diagnostics, CheckDependentRows(encoders(), sample, sample.rows, pool));
    }
    if (!held_out_) return;
    const Inputs inputs = encoders().EncodeInputs(sample.table, sample.rows, pool);
    const Folds folds = sample.RandomSplitter(sample.rows, plan_.seed()).LeaveOneOut();
    Append(context_.diagnostics, CheckDuplicates(encoders(), inputs, nullptr, folds.numbers, pool));
  }

  // Scores any held-out rows, then learns from them too, and makes the model.
  Trained Finish(StopReason stop) {
    std::optional<Evaluation> scores;
    std::shared_ptr<ModelImpl> scored;
    bool refitted = false;
    if (held_out_ && stop != StopReason::kInterrupted) {
      scored = MakeModel(plan_, encoders(), run_->Snapshot(stop), 0, feed_.source()).model;
      scores = ScoreHeldOut(*scored, stop);
    }
    if (scores && stop != StopReason::kTimeLimit) {
      held_out_->Rewind(run_->Shuffle());
      const std::optional<StopReason> cut = Pass([&] { return NextOf(*held_out_); });
      stop = cut.value_or(stop);
      refitted = !cut;
    }
    const std::size_t rows = run_->rows() + (refitted ? held_out_->rows() : 0);
    FitResult fit = MakeModel(plan_, encoders(), run_->Finish(stop), rows, feed_.source());
    if (scores) CopyCalibration(scored->info().targets, fit.model->info().targets);

    Append(fit.diagnostics, feed_.skipped().Notes());
    Append(fit.diagnostics, warnings_.ToDiagnostics());
    if (run_->rows() > 0) fit.progressive = run_->Progressive(fit.diagnostics);
    Trained trained = Unscored(fit, feed_.source(), feed_.rows());
    trained.validation = std::move(scores);
    trained.refitted = refitted;
    if (validation_file_ && stop != StopReason::kInterrupted && !feed_.error()) {
      ScoreFile(*fit.model, trained);
    }
    return trained;
  }

  [[nodiscard]] Split SplitChunk(const Table& table, const Rows& rows) const {
    return SplitStreamChunk(table, rows, plan_.options().group, *plan_.validation_fraction(),
                            plan_.seed());
  }

  // Moves the chunk's validation rows, if any, to their own spool.
  void HoldOut(Chunk& chunk) {
    if (!held_out_) return;
    Split split = SplitChunk(chunk.table, chunk.rows);
    for (const std::size_t row : split.validation) held_out_->Add(chunk.table, row);
    chunk.rows = std::move(split.training);
  }

  // Scores a random sample of the held-out rows, small enough for its predictions to fit in memory.
  std::optional<Evaluation> ScoreHeldOut(ModelImpl& model, StopReason& stop) try {
    if (held_out_->rows() == 0) {
      context_.diagnostics.push_back(NoteOnNoHoldOut("groups"));
      return std::nullopt;
    }
    constexpr std::size_t kMostFloats = 1 << 21;
    Scorer scorer(model);
    held_out_->Rewind(Random(plan_.seed(), Purpose::kSplit));
    for (std::size_t floats = 0; floats < kMostFloats;) {
      const std::optional<Chunk> chunk = NextOf(*held_out_);
      if (!chunk) break;
      scorer.Add(chunk->table, chunk->rows, context_.pool);
      floats += chunk->rows.size() * (OutputWidth(encoders().OutputSpecsOfTargets()) + 4);
    }
    scorer.Calibrate(plan_.options().threshold_for, model.info().targets);
    return ScoresOf(scorer, feed_.source());
  } catch (const Interrupted&) {
    stop = StopReason::kInterrupted;
    return std::nullopt;
  }

  void ScoreFile(ModelImpl& model, Trained& trained) const try {
    Scorer scorer(model);
    scorer.AddAll(*validation_file_, plan_.options().weight, context_.pool);
    scorer.Calibrate(plan_.options().threshold_for, model.info().targets);
    trained.validation = scorer.Finish(validation_file_->source());
    AddDiagnostics(trained, TakeDiagnostics(*trained.validation));
  } catch (const Interrupted&) {
    trained.fit.stop = StopReason::kInterrupted;
  } catch (const Error& error) {
    throw Unfinished(error.message(), trained.model);
  }

  [[nodiscard]] std::optional<Chunk> NextOf(Spool& spool) const {
    constexpr std::size_t kChunkBytes = 1 << 20;
    Chunk chunk{spool.records().ToTable(spool.Next(kChunkBytes))};
    if (chunk.table.rows() == 0) return std::nullopt;
    chunk.rows = SkippedRows().WithWeight(chunk.table, plan_.options().weight);
    return chunk;
  }

  // Learns from each chunk that `next` gives, and returns a reason if it stopped before the last.
  // The caller's thread reads a chunk while a second thread learns from the one before.
  std::optional<StopReason> Pass(const std::function<std::optional<Chunk>()>& next) try {
    const std::size_t threads = std::min<std::size_t>(context_.pool.size(), 2);
    std::optional<Chunk> ready;
    do {
      std::optional<Chunk> following;
      context_.pool.Run(threads, [&](std::size_t thread) {
        if (thread == threads - 1 && ready) Learn(std::move(*ready));
        if (thread == 0) following = next();
      });
      if (const std::optional<StopReason> stop = ready ? run_->Poll() : std::nullopt) return stop;
      ready = std::move(following);
    } while (ready);
    return std::nullopt;
  } catch (const Interrupted&) {
    return StopReason::kInterrupted;
  } catch (const Error& error) {
    if (run_->rows() == 0) throw;
    feed_.End(error);
    return StopReason::kBadInput;
  }

  void Learn(Chunk chunk) {
    const Control one_thread{.threads = 1};
    ThreadPool alone(one_thread);
    examples_ = EncodeChunk(chunk.table, chunk.rows, alone, warnings_);
    loaded_ = std::move(chunk);
    run_->Load(examples_, loaded_.table, loaded_.rows);
    run_->Learn(Rows::First(examples_.rows()).indices);
  }

  // Also widens the inputs' ranges to take in these rows.
  Examples EncodeChunk(const Table& table, const Rows& rows, ThreadPool& pool,
                       EncodingWarnings& warnings) {
    const OutlierRows outliers =
        FindOutliers(plan_, encoders(), table, rows, OutlierRows::Search::kColumns, pool, warnings);
    outliers.WidenRanges(preprocessing_.encoders.inputs);
    return outliers.Encode(encoders(), table, rows, {}, pool, warnings);
  }

  [[nodiscard]] const Preprocessor& encoders() const { return preprocessing_.encoders; }

  const TrainPlan& plan_;
  RunContext& context_;
  Feed& feed_;
  Preprocessing preprocessing_;
  std::optional<OnlineRun> run_;
  std::unique_ptr<Reader> validation_file_;
  std::optional<Spool> held_out_;  // present with --validation FRACTION
  bool cut_short_ = false;         // whether the time limit ended the reading early
  Fingerprint fingerprint_;        // of the spooled rows, for a checkpoint
  EncodingWarnings warnings_;
  Chunk loaded_;       // the chunk that the learner has now
  Examples examples_;  // that chunk, encoded
};

}  // namespace

Trained TrainOnStream(const TrainPlan& plan, RunContext& context, Feed& feed, Table start) {
  return StreamTrainer(plan, context, feed).Run(std::move(start));
}

}  // namespace lamella
