#include "net/train/ensemble_trainer.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <deque>
#include <limits>
#include <optional>
#include <ranges>
#include <utility>
#include <vector>

#include "base/fail.h"
#include "base/random.h"
#include "base/stopwatch.h"
#include "net/train/early_stopping.h"
#include "net/train/member_trainer.h"
#include "net/train/validation_logits.h"

namespace lamella::net {
namespace {

constexpr double kSecondsBetweenReports = 0.1;

// Members take turns, and a round is one turn of each. Work is counted in the multiplications of
// the forward pass. A turn takes milliseconds: long enough to pay for filling the cache, and short
// enough to notice a cancellation.
constexpr double kWorkPerTurn = 1e9;
// The work of one thread in a round. Time limits under kLongLimitSeconds shorten it in proportion.
constexpr double kWorkPerRound = 8e9;
constexpr double kLongLimitSeconds = 10;

// Returns the loss of predicting 0 for each regression target. Unlike the loss on a sample of the
// rows, it misses no rare huge target.
double LossOfPredictingZero(const Examples& examples) {
  double loss = 0;
  for (std::size_t target = 0; target < examples.outputs.size(); ++target) {
    if (examples.outputs[target].is_classification()) continue;
    for (std::size_t row = 0; row < examples.rows(); ++row) {
      loss += examples.RelativeWeight(row) * std::pow(examples.TargetsOf(row)[target], 2) / 2;
    }
  }
  return loss / static_cast<double>(examples.rows());
}

// The members stay at the same epoch, so that they can be validated together. Each thread takes
// whole members, which needs no barriers. Threads share a member only if there are more threads
// than members.
class EnsembleTrainer {
 public:
  EnsembleTrainer(std::span<const MemberGroup> groups, const Examples& training,
                  std::span<const std::uint8_t> folds, const Examples* validation,
                  const FitContext& context, Tracer* tracer)
      : groups_(groups),
        options_(groups[0].options),
        training_(training),
        context_(context),
        tracer_(tracer),
        by_folds_(!folds.empty()),
        group_size_(*options_.members),
        kept_(groups.size() * group_size_) {
    std::vector<std::vector<std::uint32_t>> held_out(group_size_);
    for (std::size_t m = 0; m < kept_.size(); ++m) {
      const std::size_t fold = m % group_size_;
      std::vector<std::uint32_t> rows;
      rows.reserve(training.rows());
      held_out[fold] = validation != nullptr ? validation->inputs.AllRows() : rows;
      for (std::uint32_t row = 0; row < training.rows(); ++row) {
        (by_folds_ && folds[row] == fold ? held_out[fold] : rows).push_back(row);
      }
      std::vector<Floats>& starts = GroupOf(m).members;
      members_.emplace_back(
          GroupOf(m),
          MemberInit{training, std::move(rows),
                     m == 0 ? context.seed : Random(context.seed, Purpose::kMember, m).Bits(),
                     starts.empty() ? Floats() : std::move(starts[fold])},
          std::max<std::size_t>(context.pool.size() / kept_.size(), 1));
    }
    for (const MemberGroup& group : groups) group.members.clear();
    if (by_folds_ || validation != nullptr) {
      validation_.emplace(groups, by_folds_ ? training : *validation, held_out, by_folds_);
    }
    stopping_.emplace(options_, std::max(SampleLoss(), LossOfPredictingZero(training)));
    progress_.epochs = static_cast<int>(*options_.epochs);
    setup_seconds_ = clock_.Seconds();
  }

  FittedPredictor Run() {
    Trace();
    if (*options_.epochs == 0) {
      ForEachMember([&](std::size_t m) { Keep(m); });
      ReturnMembers({});
      return {};
    }
    std::optional<StopReason> stop = Resume();
    try {
      while (!stop) stop = RunEpoch();
    } catch (const Interrupted&) {
      stop = StopReason::kInterrupted;
    }
    report_.stop = *stop;
    const bool validated = validation_ && report_.kept_epoch > 0;
    if (!validated && *stop != StopReason::kDiverged && last_step_epoch_ > 0) KeepLastEpoch();
    if (report_.kept_epoch == 0) return {.report = report_, .curves = curves_};
    if (!AllMembers([&](std::size_t m) { return IsUsable(m, kept_[m]); })) {
      report_.stop = StopReason::kDiverged;
      return {.report = report_, .curves = curves_};
    }
    // Each group is calibrated already, but the mean of several is not. Mixtures have no mean.
    const bool recalibrate = validated && options_.calibrate && groups_.size() > 1 &&
                             !groups_[0].net.outputs().AreMixtures();
    ReturnMembers(recalibrate ? validation_->CalibrateKept() : InverseTemperatures());
    const bool predicts = by_folds_ && validated && !WasAborted(report_.stop);
    return {.report = report_,
            .out_of_fold = predicts ? validation_->Predictions() : OutOfFold(),
            .curves = curves_};
  }

 private:
  const MemberGroup& GroupOf(std::size_t member) { return groups_[member / group_size_]; }

  // Moves the kept parameters into the groups.
  void ReturnMembers(const InverseTemperatures& factors) {
    for (std::size_t m = 0; m < kept_.size(); ++m) {
      GroupOf(m).net.ScaleOutputs(factors, kept_[m]);
      GroupOf(m).members.push_back(std::move(kept_[m]));
    }
  }

  void Trace() {
    if (tracer_ == nullptr) return;
    tracer_->Add(report_.epochs, progress_.training_loss.value_or(NAN),
                 progress_.validation_loss.value_or(NAN), members_[0].Result(), members_[0].pool());
  }

  // Loads the checkpoint, if there is one. Returns a reason if the saved run had already ended.
  std::optional<StopReason> Resume() {
    if (context_.checkpoint == nullptr) return std::nullopt;
    context_.checkpoint->Resume([this](Archive& archive) { Serialize(archive); });
    SaveCheckpoint(true);
    return stopping_->Reason();
  }

  void SaveCheckpoint(bool force) {
    if (context_.checkpoint == nullptr) return;
    context_.checkpoint->Offer([this](Archive& archive) { Serialize(archive); }, force);
  }

  void Serialize(Archive& archive) {
    std::int64_t planned = *options_.epochs;
    archive.Serialize(planned, report_.epochs, report_.kept_epoch, last_step_epoch_);
    Archive::Require(report_.epochs >= 0 && report_.epochs <= planned);
    if (options_.schedule == Schedule::kDecay ? planned != *options_.epochs
                                              : planned > *options_.epochs) {
      Fail<UsageError>(
          "the checkpoint is of a run of {} epochs; --schedule decay cannot go on to more, "
          "and none to fewer",
          planned);
    }
    archive.SerializeList(curves_.training);
    archive.SerializeList(curves_.validation);
    stopping_->Serialize(archive);
    if (validation_) validation_->Serialize(archive, report_.kept_epoch > 0);
    for (std::size_t m = 0; m < members_.size(); ++m) {
      members_[m].Serialize(archive, report_.epochs);
      if (report_.kept_epoch == 0) continue;
      if (archive.loading()) Keep(m);  // to give the buffer its size
      archive.Serialize(kept_[m]);
    }
  }

  // Returns a reason if this epoch was the last.
  std::optional<StopReason> RunEpoch() {
    const bool finished = TrainOnAllRows();
    double loss = finished ? 0 : SampleLoss();
    if (finished) {
      for (MemberTrainer& member : members_) {
        loss += member.EndEpoch() / static_cast<double>(members_.size());
      }
      progress_.training_loss = loss;
    }
    KeepIfBest(loss);  // even an epoch that the time limit cut short
    if (!finished) return StopReason::kTimeLimit;
    const std::optional<StopReason> stop = stopping_->Reason();
    progress_.epoch = ++report_.epochs;
    Trace();
    if (stop != StopReason::kDiverged) {
      RecordLosses();
      SaveCheckpoint(stop.has_value());
    }
    ReportProgress();
    return stop && compressed_ ? Worse(*stop, StopReason::kTimeLimit) : stop;
  }

  // Validates the current parameters, if rows are held out, and keeps them if they are the best
  // yet.
  void KeepIfBest(double training_loss) {
    std::vector<InverseTemperatures> factors(groups_.size());
    ValidationLogits::Choice choice{{0, groups_.size()}};
    if (validation_) {
      ForEachMember([&](std::size_t m) {
        validation_->Forward(m / group_size_, m % group_size_, members_[m].Result(),
                             members_[m].pool());
      });
      if (options_.calibrate) {
        context_.pool.ForEach(groups_.size(),
                              [&](std::size_t g) { factors[g] = validation_->Calibrate(g); });
      }
      choice = validation_->Choose();
      progress_.validation_loss = choice.loss;
    }
    if (!stopping_->Update(training_loss, progress_.validation_loss)) return;
    if (validation_) validation_->Keep(choice);
    ForEachMember([&](std::size_t m) {
      const std::size_t group = m / group_size_;
      if (group < choice.groups.begin || group >= choice.groups.end) return;
      Keep(m);
      GroupOf(m).net.ScaleOutputs(factors[group], kept_[m]);
    });
    report_.kept_epoch = last_step_epoch_;
  }

  // Returns false if time ran out before the end of the epoch. The first step of a run is always
  // taken, so that there is a model to return.
  bool TrainOnAllRows() {
    constexpr std::size_t kChunkOverhead = 100'000;
    std::size_t chunk_work = 0;
    for (MemberTrainer& member : members_) {
      chunk_work = std::max(chunk_work, member.objective().WorkPerChunk() + kChunkOverhead);
    }
    const double round_work =
        kWorkPerRound *
        std::clamp(context_.seconds.value_or(kLongLimitSeconds) / kLongLimitSeconds, 0.0, 1.0);
    const double turn_work = round_work * static_cast<double>(context_.pool.size()) /
                             static_cast<double>(members_.size());
    const std::size_t chunks =
        1 + static_cast<std::size_t>(std::min(turn_work, kWorkPerTurn)) / chunk_work;
    while (!std::ranges::all_of(members_, &MemberTrainer::EpochIsDone)) {
      context_.pool.StopIfCancelled();
      if (clock_.Seconds() - progress_.seconds >= kSecondsBetweenReports) ReportProgress();
      const double time_used = TimeUsed();
      if (time_used == 1 && last_step_epoch_ > 0) return false;
      // Once a run is clearly behind its time limit, a decaying learning rate follows the clock
      // instead of the steps. A checkpointed run keeps its schedule, since it may be resumed.
      compressed_ |= context_.checkpoint == nullptr && options_.schedule == Schedule::kDecay &&
                     time_used > members_[0].Progress() + 0.05;
      ForEachMember([&](std::size_t m) {
        members_[m].Advance(chunks, compressed_ ? std::min(time_used, 0.99) : 0,
                            stopping_->rate_factor());
      });
      if (std::ranges::all_of(members_, &MemberTrainer::HasStepped)) {
        last_step_epoch_ = report_.epochs + 1;
      }
    }
    return true;
  }

  // Returns the fraction of the time limit that is used up, from 0 to 1.
  [[nodiscard]] double TimeUsed() const {
    if (!context_.seconds) return 0;
    const double budget = *context_.seconds - setup_seconds_;
    return budget > 0 ? std::min((clock_.Seconds() - setup_seconds_) / budget, 1.0) : 1;
  }

  template <class Job>
  void ForEachMember(const Job& job) {
    WorkQueue queue(members_.size());
    context_.pool.Run(std::min(members_.size(), context_.pool.size()),
                      [&](std::size_t /*thread*/) { queue.Drain(job); });
  }

  template <class Test>
  bool AllMembers(const Test& test) {
    return std::ranges::all_of(std::views::iota(std::size_t{0}, members_.size()), test);
  }

  void ReportProgress() {
    progress_.fraction = std::min(std::max(members_[0].Progress(), TimeUsed()), 1.0);
    progress_.seconds = clock_.Seconds();
    if (const auto& callback = context_.pool.control().on_progress) callback(progress_);
  }

  // Extends the loss curves. They go into the model file, which holds only finite numbers.
  void RecordLosses() {
    constexpr double kLargest = std::numeric_limits<double>::max();
    curves_.training.push_back(std::fmin(*progress_.training_loss, kLargest));
    if (validation_) curves_.validation.push_back(std::fmin(*progress_.validation_loss, kLargest));
  }

  // Copies a member's current parameters. Those that only training has are left out, unless a later
  // stage of growing or pruning will continue from the copy.
  void Keep(std::size_t m) {
    const Floats& result = members_[m].Result();
    if (kept_[m].size() == 0) {
      kept_[m] =
          Floats::Uninitialized(options_.HasStages() ? result.size() : GroupOf(m).net.BufferSize());
    }
    std::copy_n(result.begin(), kept_[m].size(), kept_[m].begin());
  }

  // Keeps the current parameters if they are usable. If they are not, the run has diverged.
  void KeepLastEpoch() {
    if (AllMembers([&](std::size_t m) { return IsUsable(m, members_[m].Result()); })) {
      ForEachMember([&](std::size_t m) { Keep(m); });
      report_.kept_epoch = last_step_epoch_;
    } else if (report_.stop != StopReason::kInterrupted) {
      report_.stop = StopReason::kDiverged;
    }
  }

  double SampleLoss() {
    double loss = 0;
    for (MemberTrainer& member : members_) loss += member.SampleLoss(member.Result());
    return loss / static_cast<double>(members_.size());
  }

  // One huge target can dominate the loss of a sample, so only the loss of all rows can reject a
  // net.
  bool IsUsable(std::size_t m, Floats& parameters) {
    if (!std::ranges::all_of(parameters, [](float w) { return std::isfinite(w); })) return false;
    return stopping_->IsAcceptable(members_[m].SampleLoss(parameters)) ||
           stopping_->IsAcceptable(
               members_[m].objective().Loss(parameters, training_.inputs.AllRows()));
  }

  const Stopwatch clock_;
  std::span<const MemberGroup> groups_;
  const Options& options_;  // of the first group; all groups share the schedule
  const Examples& training_;
  const FitContext& context_;
  Tracer* tracer_;
  const bool by_folds_;
  const std::size_t group_size_;
  std::deque<MemberTrainer> members_;  // one group after another
  std::optional<ValidationLogits> validation_;
  std::optional<EarlyStopping> stopping_;
  std::vector<Floats> kept_;  // each member's parameters at its best epoch
  double setup_seconds_ = 0;
  int last_step_epoch_ = 0;  // the epoch of the latest step, counted from 1
  bool compressed_ = false;  // whether the time limit has sped up the learning-rate schedule
  Progress progress_;
  FitReport report_;
  LossCurves curves_;
};

}  // namespace

FittedPredictor TrainEnsemble(std::span<const MemberGroup> groups, const Examples& training,
                              std::span<const std::uint8_t> folds, const Examples* validation,
                              const FitContext& context, Tracer* tracer) {
  return EnsembleTrainer(groups, training, folds, validation, context, tracer).Run();
}

}  // namespace lamella::net
