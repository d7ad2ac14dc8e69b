#include "net/train/ensemble_trainer.h"

#include <algorithm>

#include <atomic>
#include <cmath>
#include <deque>
#include <functional>
#include <limits>
#include <numeric>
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

// The multiplications of a forward pass that a member does in one turn. It takes milliseconds: long
// enough to pay for filling the cache, and short enough for the caller to stay in touch.
constexpr double kWorkInTurn = 1e9;
// And those of one thread while all the members have a turn. A shorter time limit has shorter
// rounds.
constexpr double kWorkInRound = 8e9;
constexpr double kLongLimit = 10;

// The loss of predicting 0 for each quantity. Unlike a probe, it misses no rare huge target.
double LossOfZeros(const Examples& examples) {
  double loss = 0;
  for (std::size_t target = 0; target < examples.outputs.size(); ++target) {
    if (examples.outputs[target].is_classification()) continue;
    for (std::size_t row = 0; row < examples.rows(); ++row) {
      loss += examples.RelativeWeight(row) * std::pow(examples.TargetsOf(row)[target], 2) / 2;
    }
  }
  return loss / static_cast<double>(examples.rows());
}

template <class Wanted>
std::vector<std::uint32_t> Select(const Examples& examples, const Wanted& wanted) {
  std::vector<std::uint32_t> rows;
  rows.reserve(examples.rows());  // what it leaves untouched costs nothing
  for (std::uint32_t row = 0; row < examples.rows(); ++row) {
    if (wanted(row)) rows.push_back(row);
  }
  return rows;
}

// The members keep abreast, and so can be judged together after each epoch. Threads take whole
// members, which spares them the barriers of sharing a step, until there are threads to spare.
class Descent {
 public:
  Descent(std::span<const MemberGroup> cohorts, const Examples& training,
          std::span<const std::uint8_t> folds, const Examples* validation,
          const FitContext& context, Tracer* tracer)
      : cohorts_(cohorts),
        options_(cohorts[0].options),
        training_(training),
        context_(context),
        tracer_(tracer),
        by_folds_(!folds.empty()),
        cohort_size_(*options_.members),
        kept_(cohorts.size() * cohort_size_) {
    std::vector<std::vector<std::uint32_t>> held_out;
    for (std::size_t m = 0; m < kept_.size(); ++m) {
      const auto in_fold = [&](std::size_t row) {
        return by_folds_ && folds[row] == m % cohort_size_;
      };
      std::vector<Floats>& given = CohortOf(m).members;
      members_.emplace_back(
          CohortOf(m),
          MemberInit{training, Select(training, std::not_fn(in_fold)),
                     m == 0 ? context.seed : Random(context.seed, Purpose::kMember, m).Bits(),
                     given.empty() ? Floats() : std::move(given[m % cohort_size_])},
          std::max<std::size_t>(context.pool.size() / kept_.size(), 1));
      if (m >= cohort_size_) continue;
      if (by_folds_) held_out.push_back(Select(training, in_fold));
      if (validation != nullptr) {
        held_out.push_back(Select(*validation, [](std::size_t) { return true; }));
      }
    }
    for (const MemberGroup& cohort : cohorts) cohort.members.clear();
    if (!held_out.empty()) {
      held_out_.emplace(cohorts, validation != nullptr ? *validation : training, held_out);
    }
    stopping_.emplace(options_, std::max(ProbeLoss(), LossOfZeros(training)));
    progress_.epochs = static_cast<int>(*options_.epochs);
    set_up_seconds_ = clock_.Seconds();
  }

  TrainingResult Run() {
    Trace();
    if (*options_.epochs == 0) return Untrained();
    std::optional<StopReason> stop = Resume();
    try {
      while (!stop) stop = Epoch();
    } catch (const Interrupted&) {
      stop = StopReason::kInterrupted;
    }
    report_.stop = *stop;
    const bool validated = held_out_ && held_out_->HasKept();
    if (!validated && *stop != StopReason::kDiverged && stepped_ > 0) KeepLast();
    if (report_.kept_epoch == 0) return {report_, curves_};
    for (std::size_t m = 0; m < kept_.size(); ++m) {
      if (Sound(m, kept_[m])) continue;
      report_.stop = StopReason::kDiverged;
      return {report_, curves_};
    }
    const bool recalibrates = validated && options_.calibrate && cohorts_.size() > 1;
    const Sharpness sharpness = recalibrates ? held_out_->CalibrateKept() : Sharpness();
    for (std::size_t m = 0; m < kept_.size(); ++m) {
      CohortOf(m).net.ScaleOutputs(sharpness, kept_[m]);
      CohortOf(m).members.push_back(std::move(kept_[m]));
    }
    if (!by_folds_ || !validated || report_.stop > StopReason::kTimeLimit) {
      return {report_, curves_};
    }
    return {report_, curves_, held_out_->Predictions()};
  }

 private:
  const MemberGroup& CohortOf(std::size_t member) { return cohorts_[member / cohort_size_]; }

  TrainingResult Untrained() {
    for (std::size_t m = 0; m < kept_.size(); ++m) {
      Keep(m);
      CohortOf(m).members.push_back(std::move(kept_[m]));
    }
    return {};
  }

  void Trace() {
    if (tracer_ == nullptr) return;
    tracer_->Add(report_.epochs, progress_.training_loss.value_or(NAN),
                 progress_.validation_loss.value_or(NAN), members_[0].Result(), members_[0].pool());
  }

  // Returns a reason if the run had ended.
  std::optional<StopReason> Resume() {
    if (context_.checkpoint == nullptr) return std::nullopt;
    context_.checkpoint->Resume([this](Archive& archive) { Serialize(archive); });
    Offer(true);
    return stopping_->Reason();
  }

  void Offer(bool last) {
    if (context_.checkpoint == nullptr) return;
    context_.checkpoint->Offer([this](Archive& archive) { Serialize(archive); }, last);
  }

  void Serialize(Archive& archive) {
    std::int64_t planned = *options_.epochs;
    archive.Serialize(planned, report_.epochs, report_.kept_epoch, stepped_);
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
    if (held_out_) held_out_->Serialize(archive);
    for (std::size_t m = 0; m < members_.size(); ++m) {
      members_[m].Serialize(archive, report_.epochs);
      if (report_.kept_epoch == 0) continue;
      if (archive.loading()) Keep(m);
      archive.Serialize(kept_[m]);
    }
  }

  std::optional<StopReason> Epoch() {
    const bool whole = PassOverRows();
    double loss = whole ? 0 : ProbeLoss();
    if (whole) {
      for (MemberTrainer& member : members_) {
        loss += member.EndEpoch() / static_cast<double>(members_.size());
      }
      progress_.training_loss = loss;
    }
    // An epoch that the time limit cut short still competes with the others.
    const std::optional<StopReason> stop = held_out_ ? Validate(loss) : Update(loss);
    if (!whole) return StopReason::kTimeLimit;
    progress_.epoch = ++report_.epochs;
    Trace();
    if (stop != StopReason::kDiverged) {
      Record();
      Offer(stop.has_value());
    }
    Report();
    return stop && hurried_ ? Worse(*stop, StopReason::kTimeLimit) : stop;
  }

  std::optional<StopReason> Update(double training_loss) {
    const auto [best, stop] = stopping_->Update(training_loss, std::nullopt);
    if (best) ForEachMember([&](std::size_t m) { Keep(m); });
    if (best) report_.kept_epoch = stepped_;
    return stop;
  }

  std::optional<StopReason> Validate(double training_loss) {
    ForEachMember([&](std::size_t m) {
      held_out_->Forward(m / cohort_size_, m % cohort_size_, members_[m].Result(),
                         members_[m].pool());
    });
    std::vector<Sharpness> sharpness(cohorts_.size());
    if (options_.calibrate) {
      context_.pool.ForEach(cohorts_.size(), [&](std::size_t cohort) {
        sharpness[cohort] = held_out_->Calibrate(cohort);
      });
    }
    const HeldOut::Choice choice = held_out_->Choose();
    progress_.validation_loss = choice.loss;
    const auto [best, stop] = stopping_->Update(training_loss, choice.loss);
    if (!best) return stop;
    held_out_->Keep(choice);
    ForEachMember([&](std::size_t m) {
      if (!choice.renewed[m / cohort_size_]) return;
      Keep(m);
      CohortOf(m).net.ScaleOutputs(sharpness[m / cohort_size_], kept_[m]);
    });
    report_.kept_epoch = stepped_;
    return stop;
  }

  // Returns false if time ran out. The first step is always taken, so that there is something to
  // return.
  bool PassOverRows() {
    const std::size_t work =
        std::max(members_.front().WorkPerChunk(), members_.back().WorkPerChunk()) + 100'000;
    const double for_round =
        kWorkInRound * std::clamp(context_.seconds.value_or(kLongLimit) / kLongLimit, 0.0, 1.0);
    const double for_turn = for_round * static_cast<double>(context_.pool.size()) /
                            static_cast<double>(members_.size());
    const std::size_t chunks = 1 + static_cast<std::size_t>(std::min(for_turn, kWorkInTurn)) / work;
    while (!std::ranges::all_of(members_, &MemberTrainer::EpochIsDone)) {
      context_.pool.StopIfCancelled();
      if (clock_.Seconds() - progress_.seconds >= kSecondsBetweenReports) Report();
      const double haste = std::min(Haste(), 1.0);
      if (haste == 1 && stepped_ > 0) return false;
      // Until it is clearly behind, a run is exactly as it would be without a limit.
      // A checkpoint is of the whole schedule.
      hurried_ |= context_.checkpoint == nullptr && options_.schedule == Schedule::kDecay &&
                  haste > members_[0].Fraction() + 0.05;
      ForEachMember([&](std::size_t m) {
        members_[m].Advance(chunks, hurried_ ? std::min(haste, 0.99) : 0, stopping_->rate_factor());
      });
      if (std::ranges::all_of(members_, &MemberTrainer::HasStepped)) stepped_ = report_.epochs + 1;
    }
    return true;
  }

  // The share of the time that is gone. The schedule keeps up with it.
  [[nodiscard]] double Haste() const {
    if (!context_.seconds) return 0;
    const double for_steps = *context_.seconds - set_up_seconds_;
    return for_steps > 0 ? (clock_.Seconds() - set_up_seconds_) / for_steps : 1;
  }

  template <class Job>
  void ForEachMember(const Job& job) {
    std::atomic<std::size_t> next = 0;
    context_.pool.Run(std::min(members_.size(), context_.pool.size()), [&](std::size_t /*thread*/) {
      for (std::size_t m = next++; m < members_.size(); m = next++) job(m);
    });
  }

  void Report() {
    progress_.fraction = std::min(std::max(members_[0].Fraction(), Haste()), 1.0);
    progress_.seconds = clock_.Seconds();
    if (const auto& watch = context_.pool.control().on_progress) watch(progress_);
  }

  // A model file holds only finite numbers.
  void Record() {
    const auto finite = [](double loss) {
      return std::fmin(loss, std::numeric_limits<double>::max());
    };
    if (progress_.training_loss) curves_.training.push_back(finite(*progress_.training_loss));
    if (progress_.validation_loss) curves_.validation.push_back(finite(*progress_.validation_loss));
  }

  // A later stage needs the curves too.
  void Keep(std::size_t m) {
    const std::size_t size =
        options_.HasStages() ? members_[m].parameters().size() : CohortOf(m).net.BufferSize();
    if (kept_[m].size() == 0) kept_[m] = Floats::Uninitialized(size);
    std::copy_n(members_[m].Result().begin(), kept_[m].size(), kept_[m].begin());
  }

  // Ruined last weights mean divergence.
  void KeepLast() {
    const auto sound = [&](std::size_t m) { return Sound(m, members_[m].Result()); };
    if (std::ranges::all_of(std::views::iota(std::size_t{0}, members_.size()), sound)) {
      ForEachMember([&](std::size_t m) { Keep(m); });
      report_.kept_epoch = stepped_;
    } else if (report_.stop != StopReason::kInterrupted) {
      report_.stop = StopReason::kDiverged;
    }
  }

  double ProbeLoss() {
    double loss = 0;
    for (MemberTrainer& member : members_) loss += member.ProbeLoss(member.Result());
    return loss / static_cast<double>(members_.size());
  }

  // One huge target can dominate a probe's few rows, so only all the rows can condemn a net.
  bool Sound(std::size_t m, Floats& parameters) {
    if (!std::ranges::all_of(parameters, [](float w) { return std::isfinite(w); })) return false;
    return stopping_->Sound(members_[m].ProbeLoss(parameters)) ||
           stopping_->Sound(members_[m].objective().Loss(parameters, training_.inputs.AllRows()));
  }

  const Stopwatch clock_;
  std::span<const MemberGroup> cohorts_;
  const Options& options_;  // those of the schedule, which all the cohorts share
  const Examples& training_;
  const FitContext& context_;
  Tracer* tracer_;
  const bool by_folds_;
  const std::size_t cohort_size_;
  std::deque<MemberTrainer> members_;  // of one cohort, and then of the other
  std::optional<HeldOut> held_out_;
  std::optional<EarlyStopping> stopping_;
  std::vector<Floats> kept_;
  double set_up_seconds_ = 0;
  int stepped_ = 0;       // the epoch, counted from 1, of the last step
  bool hurried_ = false;  // whether the time limit has changed the schedule
  Progress progress_;
  FitReport report_;
  LossCurves curves_;
};

}  // namespace

TrainingResult TrainEnsemble(std::span<const MemberGroup> cohorts, const Examples& training,
                             std::span<const std::uint8_t> folds, const Examples* validation,
                             const FitContext& context, Tracer* tracer) {
  return Descent(cohorts, training, folds, validation, context, tracer).Run();
}

}  // namespace lamella::net
