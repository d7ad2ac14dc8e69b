#include "pipeline/train/online/stream.h"

#include <functional>
#include <numeric>
#include <utility>

#include "base/fail.h"
#include "data/parse/numbers.h"
#include "data/spool.h"
#include "features/categories/matcher.h"
#include "pipeline/model/scorer.h"
#include "pipeline/train/checks/dependent_rows.h"
#include "pipeline/train/checks/leaks.h"
#include "pipeline/train/fitting.h"
#include "pipeline/train/online/online_run.h"

namespace lamella {
namespace {

// A row for each label that a stream has had, so that a sample lacks no class, however rare.
class Specimens {
 public:
  void Add(const Chunk& chunk, std::span<const TargetEncoder> targets) {
    constexpr std::size_t kEnough = 10'001;  // to tell that they cannot be classes
    seen_.resize(targets.size());
    for (std::size_t i = 0; i < targets.size(); ++i) {
      if (targets[i].classes.empty()) continue;
      const auto labels = AsText(chunk.table, *chunk.table.Find(targets[i].column));
      std::vector<bool> met(labels->levels.size());
      for (const std::size_t row : chunk.rows) {
        if (met[labels->codes[row]] || seen_[i].size() == kEnough) continue;
        met[labels->codes[row]] = true;
        const std::size_t before = seen_[i].size();
        if (seen_[i].Add((*labels)[row]) == before) RowCodec::Append(chunk.table, row, bytes_);
      }
    }
  }

  [[nodiscard]] std::string_view bytes() const { return bytes_; }

 private:
  std::vector<Dictionary> seen_;
  std::string bytes_;
};

class Streaming {
 public:
  Streaming(Job& job, Feed& feed) : job_(job), feed_(feed), learner_(*job.online()) {}

  Trained Run(Table start) {
    const double* fraction = std::get_if<double>(&job_.options.validation);
    if (fraction != nullptr && *fraction > 0) held_out_.emplace(start, job_.BufferBytes());
    const bool pure = learner_.keeps_order() && !learner_.repeats();
    if (pure && job_.checkpoints) {
      Fail<UsageError>(
          "a single pass in the file's order has no epochs for --checkpoint or --resume; its model "
          "can go on with --continue");
    }
    const StopReason stop =
        pure ? LearnAsTheyCome(std::move(start)) : LearnFromSpool(std::move(start));
    return Finish(cut_short_ ? Worse(stop, StopReason::kTimeLimit) : stop);
  }

 private:
  using Next = std::function<std::optional<Chunk>()>;

  StopReason LearnAsTheyCome(Table start) {
    sample_ = std::move(start);
    LeftOut uncounted;
    Labelled labelled(job_, sample_, uncounted);
    std::erase_if(labelled.rows.indices, HeldOutIn(sample_));
    Begin(labelled, std::nullopt);
    feed_.PutBack(std::move(sample_));
    const std::optional<StopReason> stop = Pass([&] {
      std::optional<Chunk> chunk = feed_.Next(model_->targets, true);
      if (chunk) HoldOut(*chunk);
      return chunk;
    });
    return stop ? *stop : *run_->EndEpoch();
  }

  StopReason LearnFromSpool(Table start) {
    const Specimens specimens = SpoolAll(std::move(start));
    spool_->Rewind(learner_.keeps_order()
                       ? std::nullopt
                       : std::optional(Random(job_.options.seed, Purpose::kSplit)));
    const auto some = spool_->Next(SIZE_MAX);
    std::vector<std::string_view> records(some.begin(), some.end());
    RowCodec::Split(specimens.bytes(), records);
    sample_ = spool_->records().ToTable(records);
    ReadTextAsNumbers();
    LeftOut counted_before;
    Labelled labelled(job_, sample_, counted_before);
    if (some.empty() || labelled.quantities().size() == labelled.targets.size()) {
      labelled.rows.indices.resize(some.size());
    }
    Begin(labelled, spool_->rows());
    sample_ = Table();

    std::optional<StopReason> stop;
    if (job_.checkpoints) {
      fingerprint_.Add(examples_);
      fingerprint_.AddAll(fitting_->class_weights());
      stop = run_->Resume(*job_.checkpoints->Begin(fingerprint_));
      if (stop) EncodeWithoutLearning();
    }
    for (bool first = true; !stop; first = false) {
      const EncodingWarnings so_far = encoding_warnings_;
      spool_->Rewind(run_->Shuffle());
      stop = Pass([&] { return NextOf(*spool_); });
      if (!stop) stop = run_->EndEpoch();
      if (!first) encoding_warnings_ = so_far;
    }
    spool_.reset();
    return *stop;
  }

  // The model's ranges and the notes come from encoding each row, and no checkpoint holds them. A
  // run that had ended makes no pass that would find them again.
  void EncodeWithoutLearning() {
    spool_->Rewind(std::nullopt);
    while (const std::optional<Chunk> chunk = NextOf(*spool_)) {
      fitting_->EncodeChunk(chunk->table, chunk->rows, job_.pool, encoding_warnings_);
    }
  }

  // Fits the encoders, and starts the run.
  void Begin(const Labelled& sample, std::optional<std::size_t> rows) {
    if (sample.rows.size() == 0) {
      Fail("{} has too few groups to hold some out", feed_.source().name);
    }
    fitting_.emplace(job_, sample, sample.rows, Fitting::Rest::kToCome);
    model_ = &fitting_->encoders();
    Append(job_.notes, sample.Doubts());
    Append(job_.notes, fitting_->notes());
    job_.doubts = sample.Doubts();
    Append(job_.doubts, fitting_->doubts());
    validation_ = job_.OpenValidationFile(*model_, feed_.source());
    EncodingWarnings met_again;
    const std::size_t count =
        std::min<std::size_t>(OnlineSetup::kRowsInSample, 1 + sample.rows.size() / 8);
    examples_ =
        fitting_->EncodeChunk(sample.table, sample.rows.Sample(count), job_.pool, met_again);
    if (job_.from() == nullptr) WarnOfLeaks(sample);
    run_.emplace(job_, *model_, examples_, rows, fitting_->class_weights(), job_.options.seed,
                 job_.TimeLeft());
  }

  // As Fitting::Screen does for a table in memory, from the rows that the encoders were fitted on.
  void WarnOfLeaks(const Labelled& sample) {
    std::vector<std::string> warnings = GiveAways(*model_, examples_, job_.pool);
    if (!validation_) Append(warnings, DependentRows(*model_, sample, sample.rows, job_.pool));
    if (held_out_) {
      EncodingWarnings met_again;
      const Inputs inputs = model_->EncodeInputs(sample.table, sample.rows, job_.pool, met_again);
      std::vector<std::uint32_t> sides;
      for (const std::uint32_t row : sample.rows) {
        sides.push_back(1 + (sample.groups ? sample.groups->codes[row] : row));
      }
      Append(warnings, Duplicates(*model_, HashRows(inputs, job_.pool), sides, inputs, job_.pool));
    }
    Append(job_.notes, warnings);
    Append(job_.doubts, warnings);
  }

  Trained Finish(StopReason stop) {
    std::optional<Evaluation> scores;
    std::shared_ptr<ModelImpl> scored;
    bool refitted = false;
    if (held_out_ && stop != StopReason::kInterrupted) {
      scored = fitting_->Complete(run_->Snapshot(stop), 0, feed_.source()).model;
      scores = ScoreHeldOut(*scored, stop);
    }
    if (scores && stop != StopReason::kTimeLimit) {
      held_out_->Rewind(run_->Shuffle());
      const std::optional<StopReason> cut = Pass([&] { return NextOf(*held_out_); });
      stop = cut.value_or(stop);
      refitted = !cut;
    }
    const std::size_t rows = run_->rows() + (refitted ? held_out_->rows() : 0);
    const Fit fit = fitting_->Complete(run_->Finish(stop), rows, feed_.source());
    if (scores) CopyCalibration(scored->info().targets, fit.model->info().targets);

    Append(job_.notes, feed_.left_out().Notes());
    Append(job_.notes, encoding_warnings_.Notes());
    Trained trained{.model = Model(fit.model),
                    .source = feed_.source(),
                    .rows = feed_.rows(),
                    .fit = fit.report,
                    .validation = std::move(scores),
                    .refitted = refitted};
    if (run_->rows() > 0) trained.progressive = run_->Progressive(job_.notes);
    if (validation_ && stop != StopReason::kInterrupted && !feed_.fault()) {
      Validate(*validation_, *fit.model, trained);
    }
    return trained;
  }

  // A row is held out by its line, or by its group in any spelling.
  [[nodiscard]] std::function<bool(std::size_t row)> HeldOutIn(const Table& table) const {
    const TrainOptions& options = job_.options;
    if (!held_out_) return [](std::size_t) { return false; };
    return [&, groups = options.group.empty()
                            ? nullptr
                            : AsText(table, *table.Find(options.group))](std::size_t row) {
      const std::size_t key = groups ? StableHash(LooseForm((*groups)[row])) : table.Line(row);
      return Random(options.seed, Purpose::kSplit, key).Uniform() <
             std::get<double>(options.validation);
    };
  }

  void HoldOut(Chunk& chunk) {
    // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): std::function owns it
    std::erase_if(chunk.rows.indices, [&, is_held_out = HeldOutIn(chunk.table)](std::size_t row) {
      if (!is_held_out(row)) return false;
      held_out_->Add(chunk.table, row);
      return true;
    });
  }

  std::optional<Evaluation> ScoreHeldOut(ModelImpl& model, StopReason& stop) try {
    if (held_out_->rows() == 0) {
      job_.notes.emplace_back("held nothing out, since there are too few groups");
      return std::nullopt;
    }
    constexpr std::size_t kMostRatings = 1 << 21;
    Scorer scorer(model);
    held_out_->Rewind(Random(job_.options.seed, Purpose::kSplit));
    for (std::size_t ratings = 0; ratings < kMostRatings;) {
      const std::optional<Chunk> chunk = NextOf(*held_out_);
      if (!chunk) break;
      scorer.Add(chunk->table, chunk->rows, job_.pool);
      ratings += chunk->rows.size() * (OutputWidth(model_->OutputSpecsOfTargets()) + 4);
    }
    scorer.Calibrate(job_.options.threshold_for, model.info().targets);
    Evaluation evaluation = scorer.Finish(feed_.source());
    evaluation.notes.clear();
    return evaluation;
  } catch (const Interrupted&) {
    stop = StopReason::kInterrupted;
    return std::nullopt;
  }

  Specimens SpoolAll(Table start) {
    const bool closed = job_.from() != nullptr;
    std::optional<Chunk> chunk = Chunk{std::move(start)};
    std::vector<TargetEncoder> targets;
    {
      const Labelled labelled(job_, chunk->table, feed_.left_out());
      if (!closed) SurveyStart(labelled);
      chunk->rows = labelled.rows;
      targets = labelled.targets;
    }
    spool_.emplace(chunk->table, job_.BufferBytes());
    Specimens specimens;
    for (; chunk; chunk = feed_.Next(targets, closed)) {
      specimens.Add(*chunk, targets);
      HoldOut(*chunk);
      for (const std::size_t row : chunk->rows) spool_->Add(chunk->table, row);
      if (job_.checkpoints) AddToFingerprint(*chunk);
      for (const Column& column : chunk->table.columns()) {
        const auto* numbers = std::get_if<NumberColumn>(&column.cells);
        if (numbers != nullptr) {
          encoding_warnings_.AddUnparsedCells(chunk->table, column.name, *numbers);
        }
      }
      if (const auto& watch = job_.pool.control().on_progress) {
        watch({.seconds = job_.clock.Seconds(), .rows = feed_.rows()});
      }
      cut_short_ = !job_.checkpoints && job_.TimeLeft() &&
                   *job_.TimeLeft() < job_.clock.Seconds() && !feed_.ended();
      if (!cut_short_) continue;
      job_.notes.push_back(
          fmt::format("read only {}, so as to leave half of --time-limit for learning",
                      Count(feed_.rows(), "row")));
      break;
    }
    job_.pool.StopIfCancelled();
    return specimens;
  }

  void AddToFingerprint(const Chunk& chunk) {
    std::string bytes;
    for (const std::size_t row : chunk.rows) RowCodec::Append(chunk.table, row, bytes);
    fingerprint_.Add(bytes);
  }

  // A column that the first buffer left empty was spooled as text.
  void ReadTextAsNumbers() {
    for (const std::string& name : empty_at_first_) {
      const CellCounts census =
          CellCounts::Of(*AsText(sample_, *sample_.Find(name)), sample_.source().habits.style);
      if (census.numbers.cells > 0 && census.MostlyNumbers()) {
        job_.options.columns.numbers.push_back(name);
      }
    }
  }

  // A shuffled sample no longer shows that a column just counts the rows.
  void SurveyStart(const Labelled& start) {
    const Table& table = start.table;
    std::vector<ColumnInfo> columns =
        job_.PlanFor(table.source()).Survey(table, start.rows, job_.pool);
    for (const ColumnInfo& column : columns) {
      if (column.kind == ColumnKind::kEmpty) empty_at_first_.push_back(column.name);
    }
    std::erase_if(columns, [&](const ColumnInfo& column) {
      return column.kind != ColumnKind::kId ||
             !std::holds_alternative<NumberColumn>(table.Find(column.name)->cells);
    });
    for (const ColumnInfo& column : columns) job_.options.columns.ignore.push_back(column.name);
    Append(job_.notes, NotesOn(columns));
  }

  [[nodiscard]] std::optional<Chunk> NextOf(Spool& spool) const {
    constexpr std::size_t kChunkBytes = 1 << 20;
    Chunk chunk{spool.records().ToTable(spool.Next(kChunkBytes))};
    if (chunk.table.rows() == 0) return std::nullopt;
    chunk.rows = LeftOut().WithWeight(chunk.table, job_.options.weight);
    return chunk;
  }

  // The caller's thread reads each chunk while another learns from the one before.
  std::optional<StopReason> Pass(const Next& next) try {
    const std::size_t members = std::min<std::size_t>(job_.pool.size(), 2);
    std::optional<Chunk> ready;
    do {
      std::optional<Chunk> following;
      job_.pool.Run(members, [&](std::size_t member) {
        if (member == members - 1 && ready) Learn(std::move(*ready));
        if (member == 0) following = next();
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
    examples_ = fitting_->EncodeChunk(chunk.table, chunk.rows, alone, encoding_warnings_);
    loaded_ = std::move(chunk);
    std::vector<std::uint32_t> order(examples_.rows());
    std::iota(order.begin(), order.end(), 0);
    run_->Load(examples_, loaded_.table, loaded_.rows);
    run_->Learn(order);
  }

  void Validate(Reader& reader, ModelImpl& model, Trained& trained) const try {
    Scorer scorer(model);
    scorer.AddAll(reader, job_.options.weight, job_.pool);
    scorer.Calibrate(job_.options.threshold_for, model.info().targets);
    trained.validation = scorer.Finish(reader.source());
    Append(job_.notes, std::exchange(trained.validation->notes, {}));
  } catch (const Interrupted&) {
    trained.fit.stop = StopReason::kInterrupted;
  } catch (const Error& error) {
    throw Unfinished(error.what(), trained.model);
  }

  Job& job_;
  Feed& feed_;
  const OnlineLearner& learner_;
  Table sample_;  // the rows that the encoders are fitted on
  std::vector<std::string> empty_at_first_;
  std::optional<Fitting> fitting_;
  const Preprocessor* model_ = nullptr;
  std::optional<OnlineRun> run_;
  std::unique_ptr<Reader> validation_;
  std::optional<Spool> spool_;
  std::optional<Spool> held_out_;
  bool cut_short_ = false;
  Fingerprint fingerprint_;
  EncodingWarnings encoding_warnings_;
  Chunk loaded_;
  Examples examples_;  // of that chunk
};

}  // namespace

Trained TrainOnStream(Job& job, Feed& feed, Table start) {
  return Streaming(job, feed).Run(std::move(start));
}

}  // namespace lamella
