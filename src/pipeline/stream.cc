#include "pipeline/stream.h"

#include <functional>
#include <numeric>
#include <utility>

#include "base/fail.h"
#include "data/numbers.h"
#include "data/spool.h"
#include "pipeline/fitting.h"
#include "pipeline/online_run.h"
#include "pipeline/scorer.h"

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
        if (seen_[i].Add((*labels)[row]) == before) Records::Append(chunk.table, row, bytes_);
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
    if (const double* fraction = std::get_if<double>(&job_.options.validation);
        fraction != nullptr && *fraction > 0) {
      held_out_.emplace(start, BufferBytes());
    }
    const bool pure = learner_.keeps_order() && !learner_.repeats();
    Table sample = pure ? std::move(start) : SpoolAll(std::move(start));
    LeftOut counted_before;
    Labelled labelled(job_, sample, pure ? feed_.left_out() : counted_before);
    if (pure) HoldOut(sample, labelled.rows);
    if (labelled.rows.size() == 0 || (spool_ && spool_->rows() == 0)) {
      Fail("{} has too few groups to hold some out", feed_.source().name);
    }
    Fitting fitting(job_, labelled, labelled.rows, true);
    model_ = fitting.model().get();
    Append(job_.notes, labelled.Doubts());
    Append(job_.notes, fitting.notes());
    std::unique_ptr<Reader> validation = OpenValidationFile();

    Surprises again;
    examples_ = model_->Encode(sample, labelled.rows, {}, job_.team, pure ? surprises_ : again);
    const Predictor* from = job_.from() != nullptr ? job_.from()->predictor.get() : nullptr;
    OnlineRun run(learner_, *model_, job_.options, job_.team.control(),
                  {examples_, pure ? std::nullopt : std::optional(spool_->rows()),
                   fitting.class_weights(), from},
                  job_.TimeLeft());
    loaded_ = {std::move(sample), labelled.rows};
    StopReason stop = pure ? PassOnce(run) : PassOverSpool(run);
    if (cut_short_) stop = Worse(stop, StopReason::kTimeLimit);

    std::optional<Evaluation> scores;
    bool refitted = false;
    if (held_out_ && stop != StopReason::kInterrupted) {
      fitting.Complete(run.Snapshot(stop), 0, feed_.source());
      scores = ScoreHeldOut(stop);
      if (scores && stop != StopReason::kTimeLimit) {
        held_out_->Rewind(run.Shuffle());
        const auto cut = Pass(
            run, [&] { return NextOf(*held_out_); }, surprises_);
        stop = cut.value_or(stop);
        refitted = !cut;
      }
    }
    fitting.Complete(run.Finish(stop), run.rows() + (refitted ? held_out_->rows() : 0),
                     feed_.source());

    Append(job_.notes, feed_.left_out().Notes());
    Append(job_.notes, surprises_.Notes());
    Trained trained{.model = Model(fitting.model()),
                    .source = feed_.source(),
                    .rows = feed_.rows(),
                    .fit = fitting.report()};
    trained.refitted = refitted;
    trained.validation = std::move(scores);
    if (run.rows() > 0) trained.progressive = run.Progressive();
    if (validation && stop != StopReason::kInterrupted && !feed_.fault()) {
      Validate(*validation, trained);
    }
    return trained;
  }

 private:
  [[nodiscard]] std::size_t BufferBytes() const {
    return static_cast<std::size_t>(job_.options.buffer * 0x1p20);
  }

  // Moves a row aside by its line, or by its group.
  void HoldOut(const Table& table, Rows& rows) {
    if (!held_out_) return;
    const TrainOptions& options = job_.options;
    const auto groups = options.group.empty() ? nullptr : AsText(table, *table.Find(options.group));
    std::erase_if(rows.indices, [&](std::size_t row) {
      const std::size_t key = groups ? StableHash((*groups)[row]) : table.Line(row);
      const bool held = Random(options.seed, Purpose::kSplit, key).Uniform() <
                        std::get<double>(options.validation);
      if (held) held_out_->Add(table, row);
      return held;
    });
  }

  std::optional<Evaluation> ScoreHeldOut(StopReason& stop) try {
    if (held_out_->rows() == 0) {
      job_.notes.emplace_back("held nothing out, since there are too few groups");
      return std::nullopt;
    }
    spool_.reset();
    constexpr std::size_t kMostRatings = 1 << 21;
    Scorer scorer(*model_);
    held_out_->Rewind(Random(job_.options.seed, Purpose::kSplit));
    for (std::size_t ratings = 0; ratings < kMostRatings;) {
      const std::optional<Chunk> chunk = NextOf(*held_out_);
      if (!chunk) break;
      scorer.Add(chunk->table, chunk->rows, job_.team);
      ratings += chunk->rows.size() * (OutputWidth(model_->ClassCounts()) + 4);
    }
    Evaluation evaluation = scorer.Finish(feed_.source());
    evaluation.notes.clear();
    return evaluation;
  } catch (const Interrupted&) {
    stop = StopReason::kInterrupted;
    return std::nullopt;
  }

  // Returns a sample from all over the stream.
  Table SpoolAll(Table start) {
    const bool closed = job_.from() != nullptr;
    std::optional<Chunk> chunk = Chunk{std::move(start)};
    std::vector<TargetEncoder> targets;
    {
      const Labelled labelled(job_, chunk->table, feed_.left_out());
      if (!closed) SetSerialsAside(labelled);
      chunk->rows = labelled.rows;
      targets = labelled.targets;
    }
    spool_.emplace(chunk->table, BufferBytes());
    Specimens specimens;
    for (; chunk; chunk = feed_.Next(targets, closed)) {
      specimens.Add(*chunk, targets);
      HoldOut(chunk->table, chunk->rows);
      for (const std::size_t row : chunk->rows) spool_->Add(chunk->table, row);
      for (const Column& column : chunk->table.columns()) {
        const auto* numbers = std::get_if<NumberColumn>(&column.cells);
        if (numbers != nullptr) {
          surprises_.Add(Surprises::Kind::kStray, chunk->table, column.name, numbers->strays);
        }
      }
      if (const auto& watch = job_.team.control().on_progress) {
        watch({.seconds = job_.clock.Seconds(), .rows = feed_.rows()});
      }
      cut_short_ = job_.TimeLeft() && *job_.TimeLeft() < job_.clock.Seconds() && !feed_.ended();
      if (!cut_short_) continue;
      job_.notes.push_back(
          fmt::format("read only {}, so as to leave half of --time-limit for learning",
                      Count(feed_.rows(), "row")));
      break;
    }
    job_.team.StopIfCancelled();

    spool_->Rewind(learner_.keeps_order()
                       ? std::nullopt
                       : std::optional(Random(job_.options.seed, Purpose::kSplit)));
    const auto some = spool_->Next(SIZE_MAX);
    std::vector<std::string_view> records(some.begin(), some.end());
    Records::Split(specimens.bytes(), records);
    return spool_->records().ToTable(records);
  }

  // A shuffled sample no longer shows that a column just counts the rows.
  void SetSerialsAside(const Labelled& start) {
    const Table& table = start.table;
    std::vector<ColumnInfo> columns =
        job_.PlanFor(table.source()).Survey(table, start.rows, job_.team, start.quantities());
    std::erase_if(columns, [&](const ColumnInfo& column) {
      return column.kind != ColumnKind::kId ||
             !std::holds_alternative<NumberColumn>(table.Find(column.name)->cells);
    });
    for (const ColumnInfo& column : columns) job_.options.columns.ignore.push_back(column.name);
    Append(job_.notes, NotesOn(columns));
  }

  StopReason PassOnce(OnlineRun& run) {
    Learn(run);
    const auto next = [&] {
      std::optional<Chunk> chunk = feed_.Next(model_->targets, true);
      if (chunk) HoldOut(chunk->table, chunk->rows);
      return chunk;
    };
    const std::optional<StopReason> stop = Pass(run, next, surprises_);
    return stop ? *stop : *run.EndEpoch();
  }

  [[nodiscard]] std::optional<Chunk> NextOf(Spool& spool) const {
    constexpr std::size_t kChunkBytes = 1 << 20;
    Chunk chunk{spool.records().ToTable(spool.Next(kChunkBytes))};
    if (chunk.table.rows() == 0) return std::nullopt;
    chunk.rows = LeftOut().WithWeight(chunk.table, job_.options.weight);
    return chunk;
  }

  StopReason PassOverSpool(OnlineRun& run) {
    const auto next = [&] { return NextOf(*spool_); };
    Surprises again;
    for (Surprises* surprises = &surprises_;; surprises = &again) {
      spool_->Rewind(run.Shuffle());
      if (const std::optional<StopReason> stop = Pass(run, next, *surprises)) return *stop;
      if (const std::optional<StopReason> stop = run.EndEpoch()) return *stop;
    }
  }

  // The caller's thread reads each chunk while another learns from the one before.
  std::optional<StopReason> Pass(OnlineRun& run, const std::function<std::optional<Chunk>()>& next,
                                 Surprises& surprises) {
    const Control alone{.threads = 1};
    Team learners(alone);
    const std::size_t members = std::min<std::size_t>(job_.team.size(), 2);
    std::optional<Chunk> ready;
    do {
      std::optional<Chunk> following;
      bool cancelled = false;
      job_.team.Run(members, [&](std::size_t member) {
        if (member == members - 1 && ready) {
          loaded_ = std::move(*ready);
          examples_ = model_->Encode(loaded_.table, loaded_.rows, {}, learners, surprises);
          Learn(run);
        }
        try {
          if (member == 0) following = next();
        } catch (const Interrupted&) {
          cancelled = true;
        }
      });
      if (cancelled) return StopReason::kInterrupted;
      if (const std::optional<StopReason> stop = ready ? run.Poll() : std::nullopt) return stop;
      ready = std::move(following);
    } while (ready);
    return std::nullopt;
  }

  void Learn(OnlineRun& run) const {
    std::vector<std::uint32_t> order(examples_.rows());
    std::iota(order.begin(), order.end(), 0);
    run.Load(examples_, loaded_.table, loaded_.rows);
    run.Learn(order);
  }

  [[nodiscard]] std::unique_ptr<Reader> OpenValidationFile() const {
    if (job_.ValidationFile() == nullptr) return nullptr;
    ReadOptions read = job_.options.read;
    read.labels = job_.options.validation_labels;
    return model_->OpenLabelled(*job_.ValidationFile(), read, job_.options.weight);
  }

  void Validate(Reader& reader, Trained& trained) const try {
    trained.validation = ScoreAll(*model_, reader, job_.options.weight, job_.team);
    Append(job_.notes, std::exchange(trained.validation->notes, {}));
  } catch (const Interrupted&) {
    trained.fit.stop = StopReason::kInterrupted;
  } catch (const Error& error) {
    throw Unfinished(error.what(), trained.model);
  }

  Job& job_;
  Feed& feed_;
  const OnlineLearner& learner_;
  const ModelParts* model_ = nullptr;
  std::optional<Spool> spool_;
  std::optional<Spool> held_out_;
  bool cut_short_ = false;
  Surprises surprises_;
  Chunk loaded_;
  Examples examples_;  // of that chunk
};

}  // namespace

Trained TrainOnStream(Job& job, Feed& feed, Table start) {
  return Streaming(job, feed).Run(std::move(start));
}

}  // namespace lamella
