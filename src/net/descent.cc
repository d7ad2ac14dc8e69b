#include "net/descent.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <deque>
#include <functional>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "base/random.h"
#include "base/stopwatch.h"
#include "lamella/base/error.h"
#include "net/held_out.h"
#include "net/member.h"
#include "net/stopping.h"

namespace lamella::net {
namespace {

constexpr double kSecondsBetweenReports = 0.1;

// One twin keeps its curves smooth, and the other follows the data closely.
constexpr std::array kBoldnessOfTwins = {0.25, 4.0};

// The multiplications of a forward pass that a member does in one turn. It takes milliseconds: long
// enough to pay for filling the cache, and short enough for the caller to stay in touch.
constexpr std::size_t kWorkInTurn = 1'000'000'000;

// The squared loss of predicting 0 for each quantity. Unlike a probe, it misses no rare huge
// target.
double LossOfZeros(const Examples& examples) {
  double loss = 0;
  for (std::size_t target = 0; target < examples.classes.size(); ++target) {
    if (examples.classes[target] > 0) continue;
    for (std::size_t row = 0; row < examples.rows(); ++row) {
      const double value = examples.TargetsOf(row)[target];
      loss += examples.RelativeWeight(row) * value * value / 2;
    }
  }
  return loss / static_cast<double>(examples.rows());
}

template <class Wanted>
Selection Select(const Examples& examples, const Wanted& wanted) {
  Selection selection{&examples};
  selection.rows.reserve(examples.rows());  // what it leaves untouched costs nothing

  for (std::uint32_t row = 0; row < examples.rows(); ++row) {
    if (wanted(row)) selection.rows.push_back(row);
  }
  return selection;
}

// The members keep abreast, and so can be judged together after each epoch. Threads take whole
// members, which spares them the barriers of sharing a step, until there are threads to spare.
class Descent {
 public:
  Descent(const Network& network, const Options& options, const Examples& training,
          std::span<const std::uint8_t> folds, const Examples* validation,
          const FitContext& context)
      : network_(network), options_(options), context_(context), by_folds_(!folds.empty()) {
    const auto count = static_cast<std::size_t>(*options.members);
    std::vector<Selection> held_out;
    const std::size_t twins = TwinsOf(options);
    for (std::size_t m = 0; m < count; ++m) {
      const auto in_fold = [&](std::size_t row) { return by_folds_ && folds[row] == m / twins; };
      members_.emplace_back(
          network, options, Select(training, std::not_fn(in_fold)),
          m == 0 ? context.seed : Random(context.seed, Purpose::kMember, m).Bits(),
          std::max<std::size_t>(context.team.size() / count, 1),
          twins == 1 ? 1 : kBoldnessOfTwins.at(m % 2));
      if (m % twins > 0) continue;
      if (by_folds_) held_out.push_back(Select(training, in_fold));
      if (validation != nullptr) {
        held_out.push_back(Select(*validation, [](std::size_t) { return true; }));
      }
    }
    if (!held_out.empty()) held_out_.emplace(network, std::move(held_out), twins);
    stopping_.emplace(options, std::max(ProbeLoss(), LossOfZeros(training)));
    progress_.epochs = static_cast<int>(*options.epochs);
  }

  Descended Run() {
    std::optional<StopReason> stop;
    try {
      while (!stop) stop = Epoch();
    } catch (const Interrupted&) {
      stop = StopReason::kInterrupted;
    }
    report_.stop = *stop;
    // Ruined last weights mean divergence, unless validation had already found better ones.
    const bool chosen_by_validation = held_out_ && !kept_.empty();
    if (*stop != StopReason::kDiverged && !chosen_by_validation && stepped_ > 0) {
      const auto sound = [&](Member& member) { return Sound(member, member.Result()); };
      if (std::ranges::all_of(members_, sound)) {
        Keep({});
      } else if (*stop != StopReason::kInterrupted) {
        report_.stop = StopReason::kDiverged;
      }
    }
    for (std::size_t m = 0; m < kept_.size(); ++m) {
      if (Sound(members_[m], kept_[m])) continue;
      kept_.clear();
      report_.stop = StopReason::kDiverged;
    }
    if (!by_folds_ || kept_.empty() || report_.stop > StopReason::kTimeLimit) {
      return {std::move(kept_), report_};
    }
    ForEachMember([&](std::size_t m) { held_out_->Forward(m, kept_[m], members_[m].team()); });
    held_out_->Pool();
    return {std::move(kept_), report_, held_out_->Predictions()};
  }

 private:
  std::optional<StopReason> Epoch() {
    const bool whole = PassOverRows();
    double loss = whole ? 0 : ProbeLoss();
    if (whole) {
      for (Member& member : members_) {
        loss += member.EndEpoch() / static_cast<double>(members_.size());
      }
      progress_.training_loss = loss;
    }
    std::vector<float> sharpness;
    if (held_out_) {
      ForEachMember(
          [&](std::size_t m) { held_out_->Forward(m, members_[m].Result(), members_[m].team()); });
      held_out_->Pool();
      sharpness = options_.calibrate ? held_out_->FitSharpness()
                                     : std::vector<float>(network_.outputs().Units(), 1);
      progress_.validation_loss = held_out_->MeanLoss(sharpness);
    }
    // An epoch that the time limit cut short still competes with the others.
    const Stopping::Verdict verdict = stopping_->Judge(loss, progress_.validation_loss);
    if (verdict.best) Keep(sharpness);
    if (!whole) return StopReason::kTimeLimit;
    progress_.epoch = ++report_.epochs;
    Report();
    return verdict.stop && hurried_ ? Worse(*verdict.stop, StopReason::kTimeLimit) : verdict.stop;
  }

  // Returns false if time ran out. The first step is always taken, so that there is something to
  // return.
  bool PassOverRows() {
    const std::size_t work = members_[0].chunk_rows() * network_.WorkForRow() + 100'000;
    const std::size_t chunks = std::max<std::size_t>(kWorkInTurn / work, 1);
    while (!std::ranges::all_of(members_, &Member::EpochIsDone)) {
      context_.team.StopIfCancelled();
      if (clock_.Seconds() - progress_.seconds >= kSecondsBetweenReports) Report();
      const double haste = std::min(Haste(), 1.0);
      if (haste == 1 && stepped_ > 0) return false;
      // Until it is clearly behind, a run is exactly as it would be without a limit.
      hurried_ |= options_.schedule == Schedule::kDecay && haste > members_[0].Fraction() + 0.05;
      ForEachMember([&](std::size_t m) {
        members_[m].Advance(chunks, hurried_ ? std::min(haste, 0.99) : 0);
      });
      if (std::ranges::all_of(members_, &Member::HasStepped)) stepped_ = report_.epochs + 1;
    }
    return true;
  }

  // The share of the time that is gone. The schedule keeps up with it.
  [[nodiscard]] double Haste() const {
    if (!context_.seconds) return 0;
    return *context_.seconds > 0 ? clock_.Seconds() / *context_.seconds : 1;
  }

  template <class Job>
  void ForEachMember(const Job& job) {
    std::atomic<std::size_t> next = 0;
    context_.team.Run(std::min(members_.size(), context_.team.size()), [&](std::size_t /*thread*/) {
      for (std::size_t m = next++; m < members_.size(); m = next++) job(m);
    });
  }

  void Report() {
    progress_.fraction = std::min(std::max(members_[0].Fraction(), Haste()), 1.0);
    progress_.seconds = clock_.Seconds();
    if (const auto& watch = context_.team.control().on_progress) watch(progress_);
  }

  // The sharpness goes into the last layer.
  void Keep(std::span<const float> sharpness) {
    while (kept_.size() < members_.size()) kept_.emplace_back(network_.BufferSize());
    ForEachMember([&](std::size_t m) {
      std::copy_n(members_[m].Result().begin(), kept_[m].size(), kept_[m].begin());
      const std::size_t last = network_.layers().size() - 1;
      for (std::size_t unit = 0; unit < sharpness.size(); ++unit) {
        if (sharpness[unit] == 1) continue;
        kept_[m][network_.layers()[last].biases + unit] *= sharpness[unit];
        for (std::size_t input = 0; input < network_.InputsOf(last); ++input) {
          kept_[m][network_.OffsetOf(last, input, unit)] *= sharpness[unit];
        }
      }
    });
    report_.kept_epoch = stepped_;
  }

  double ProbeLoss() {
    double loss = 0;
    for (Member& member : members_) loss += member.ProbeLoss(member.Result());
    return loss / static_cast<double>(members_.size());
  }

  bool Sound(Member& member, const Floats& parameters) const {
    return std::ranges::all_of(parameters, [](float w) { return std::isfinite(w); }) &&
           stopping_->Sound(member.ProbeLoss(parameters));
  }

  const Stopwatch clock_;
  const Network& network_;
  const Options& options_;
  const FitContext& context_;
  const bool by_folds_;
  std::deque<Member> members_;
  std::optional<HeldOut> held_out_;
  std::optional<Stopping> stopping_;
  std::vector<Floats> kept_;
  int stepped_ = 0;       // the epoch, counted from 1, of the last step
  bool hurried_ = false;  // whether the time limit has changed the schedule
  Progress progress_;
  FitReport report_;
};

}  // namespace

Descended Descend(const Network& network, const Options& options, const Examples& training,
                  std::span<const std::uint8_t> folds, const Examples* validation,
                  const FitContext& context) {
  return Descent(network, options, training, folds, validation, context).Run();
}

}  // namespace lamella::net
