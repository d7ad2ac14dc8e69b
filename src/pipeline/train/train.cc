#include "lamella/pipeline/train.h"

#include <algorithm>

#include <typeinfo>
#include <utility>

#include "base/fail.h"

#include "base/strings.h"
#include "pipeline/model/scorer.h"
#include "pipeline/train/checks/unused_options.h"
#include "pipeline/train/online/stream.h"
#include "pipeline/train/series.h"
#include "pipeline/train/training.h"

namespace lamella {
namespace {

Trained TrainOnTable(Job& job, const Table& table, LeftOut left_out = {}) {
  if (IsSeries(job, table)) return TrainOnSeries(job, table);
  if (job.from() != nullptr) job.from()->schema().RequireInputs(table.source());
  const Labelled data(job, table, left_out);
  job.doubts = data.Doubts();
  if (job.learner->As<SequenceLearner>() != nullptr && !data.sequences) {
    job.doubts.emplace_back(
        "took each row by itself, so the net has nothing to remember; give --time for a series, or "
        "--sequence");
  }
  Append(job.notes, job.doubts);
  Append(job.notes, left_out.Notes());
  return TrainOnRows(job, data);
}

Trained WithNotes(const Job& job, Trained trained) {
  std::vector<std::string>& notes = trained.notes = trained.source.notes;
  Append(notes, job.notes);
  Append(notes, NotesOnUnusedOptions(job, trained.model.info()));
  trained.doubts = job.doubts;
  if (job.checkpoints && job.checkpoints->fault()) {
    notes.push_back("went on after a checkpoint failed: " + *job.checkpoints->fault());
  }
  if (trained.fit.stop == StopReason::kStepLimit || trained.fit.stop == StopReason::kStalled) {
    notes.push_back(
        fmt::format("the solver did not converge; try a lower --cost{}",
                    job.options.scale ? " or a wider --tolerance" : ", or --scale auto"));
  }
  std::optional<Evaluation> scores = trained.validation ? trained.validation : trained.training;
  if (!scores && trained.fit.epochs <= 1) scores = trained.progressive;
  const auto has_threshold = [](const TargetInfo& target) { return target.threshold.has_value(); };
  if (job.options.threshold_for &&
      std::ranges::none_of(trained.model.info().targets, has_threshold)) {
    notes.emplace_back(
        "chose no threshold, since that takes probabilities (for svm, --probability) for two "
        "classes, and held-out rows");
    trained.doubts.push_back(notes.back());
  }
  const auto* classes =
      scores ? std::get_if<Compared<ClassScores>>(scores->targets.data()) : nullptr;
  if (classes != nullptr && classes->model.rarer && classes->model.rarer->recall == 0 &&
      classes->model.log_loss && !job.options.threshold_for) {
    notes.emplace_back(
        "it finds no row of the rarer class; to trade accuracy for those, give --threshold-for f1 "
        "or --class-weight balanced");
  }
  if (scores && !BeatsBaseline(*scores)) {
    notes.emplace_back(
        "the model is no better than its baseline; the columns may say little about the target, "
        "or it may need more rows or other options");
  }
  return trained;
}

Trained TrainOnFeed(Job& job, Feed& feed) try {
  Table start = feed.ReadStart();
  if (!feed.ended()) return TrainOnStream(job, feed, std::move(start));
  Trained trained = TrainOnTable(job, start, feed.left_out());
  trained.rows = feed.rows();
  return trained;
} catch (const Error& error) {
  // Rows that a bad line cut short may be unfit for other reasons, but that line is the cause.
  if (feed.fault() && typeid(error) == typeid(Error)) throw Error(*feed.fault());
  throw;
}

Trained TrainOnline(Job& job, Feed feed) {
  Trained trained = TrainOnFeed(job, feed);
  if (!feed.fault() || trained.fit.stop == StopReason::kInterrupted) return trained;
  const auto model = trained.model.impl().Clone(nullptr);
  model->info().stop_reason = Name(StopReason::kBadInput);
  throw Unfinished(fmt::format("{}. It learned from the {} before that", *feed.fault(),
                               Count(trained.progressive ? trained.progressive->rows : 0, "row")),
                   Model(model));
}

}  // namespace

Trained Train(const std::filesystem::path& data, const TrainOptions& options,
              const Control& control) {
  Job job(options, control);
  const bool streams = job.online() != nullptr && !options.select && options.restarts == 1 &&
                       options.series.time.empty();
  if (streams) return WithNotes(job, TrainOnline(job, Feed(job, job.Open(data))));
  return WithNotes(job, TrainOnTable(job, job.Open(data)->ReadAll(job.pool)));
}

Trained Train(const Table& table, const TrainOptions& options, const Control& control) {
  Job job(options, control);
  return WithNotes(job, TrainOnTable(job, table));
}

}  // namespace lamella
