#include "net/descent.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "base/random.h"
#include "base/stopwatch.h"
#include "lamella/base/error.h"
#include "net/backprop.h"
#include "net/optimizer.h"
#include "net/stopping.h"

namespace lamella::net {
namespace {

constexpr double kSecondsBetweenReports = 0.1;

// Training rows enough to tell a sound net from a ruined one.
constexpr std::size_t kProbeRows = 256;

std::size_t BatchRows(const Options& options, std::size_t rows) {
  return *options.batch == kFullBatch ? rows : std::min<std::size_t>(*options.batch, rows);
}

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

class Descent {
 public:
  Descent(const Network& network, Floats parameters, const Options& options,
          const Examples& training, const Examples* validation, const FitContext& context)
      : network_(network),
        options_(options),
        training_(training),
        validation_(validation),
        context_(context),
        batch_(BatchRows(options, training.rows())),
        parameters_(std::move(parameters)),
        order_(training.rows()),
        backprop_(network, parameters_, training, context.team, batch_,
                  static_cast<float>(options.dropout), context.seed),
        optimizer_(options, parameters_),
        stopping_(options, std::max(ProbeLoss(parameters_), LossOfZeros(training))) {
    std::iota(order_.begin(), order_.end(), 0);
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
    const bool chosen_by_validation = validation_ != nullptr && kept_.size() > 0;
    if (*stop != StopReason::kDiverged && !chosen_by_validation && stepped_ > 0) {
      if (Sound(optimizer_.result())) {
        Keep();
      } else if (*stop != StopReason::kInterrupted) {
        report_.stop = StopReason::kDiverged;
      }
    }
    if (kept_.size() > 0 && !Sound(kept_)) {
      kept_ = Floats();
      report_.stop = StopReason::kDiverged;
    }
    return {std::move(kept_), report_};
  }

 private:
  std::optional<StopReason> Epoch() {
    if (!options_.keep_order) {
      Random(context_.seed, Purpose::kShuffle, report_.epochs).Shuffle(std::span(order_));
    }
    const std::optional<double> loss = PassOverRows();
    if (loss) progress_.training_loss = loss;
    if (validation_ != nullptr) {
      progress_.validation_loss =
          network_.MeanLoss(optimizer_.result(), *validation_, validation_->rows(), context_.team);
    }
    // An epoch that the time limit cut short still competes with the others.
    const Stopping::Verdict verdict =
        stopping_.Judge(loss ? *loss : ProbeLoss(optimizer_.result()), progress_.validation_loss);
    if (verdict.best) Keep();
    if (!loss) return StopReason::kTimeLimit;
    progress_.epoch = ++report_.epochs;
    Report(0);
    return verdict.stop;
  }

  // Returns the mean loss of the rows as they were met, or nothing if time ran out.
  std::optional<double> PassOverRows() {
    const std::size_t rows = order_.size();
    double loss = 0;
    for (std::size_t first = 0; first < rows && std::isfinite(loss); first += batch_) {
      std::span<const std::uint32_t> batch(&order_[first], std::min(batch_, rows - first));
      const float scale = 1 / static_cast<float>(batch.size());
      optimizer_.NextStep(Fraction(first));
      while (!batch.empty()) {
        if (!MayGoOn(first)) return std::nullopt;
        const auto chunk = batch.first(std::min(batch.size(), backprop_.chunk_rows()));
        batch = batch.subspan(chunk.size());
        loss += backprop_.Add(chunk, scale, batch.empty() ? &optimizer_.sink() : nullptr);
      }
      stepped_ = report_.epochs + 1;
    }
    return loss / static_cast<double>(rows);
  }

  // The first step is always taken, so that there is something to return.
  bool MayGoOn(std::size_t rows_done) {
    context_.team.StopIfCancelled();
    const double now = clock_.Seconds();
    if (now - progress_.seconds >= kSecondsBetweenReports) Report(rows_done);
    return stepped_ == 0 || !context_.seconds || now < *context_.seconds;
  }

  [[nodiscard]] double Fraction(std::size_t rows_done) const {
    return (report_.epochs + static_cast<double>(rows_done) / static_cast<double>(order_.size())) /
           progress_.epochs;
  }

  void Report(std::size_t rows_done) {
    progress_.fraction = Fraction(rows_done);
    progress_.seconds = clock_.Seconds();
    if (const auto& watch = context_.team.control().on_progress) watch(progress_);
  }

  void Keep() {
    if (kept_.size() == 0) kept_ = Floats(parameters_.size());
    std::ranges::copy(optimizer_.result(), kept_.begin());
    report_.kept_epoch = stepped_;
  }

  [[nodiscard]] double ProbeLoss(const Floats& parameters) const {
    const std::size_t rows = std::min(kProbeRows, training_.rows());
    const Control uninterrupted{.threads = 1};
    Team alone(uninterrupted);
    return network_.MeanLoss(parameters, training_, rows, alone);
  }

  [[nodiscard]] bool Sound(const Floats& parameters) const {
    return std::ranges::all_of(parameters, [](float w) { return std::isfinite(w); }) &&
           stopping_.Sound(ProbeLoss(parameters));
  }

  const Stopwatch clock_;
  const Network& network_;
  const Options& options_;
  const Examples& training_;
  const Examples* validation_;
  const FitContext& context_;
  std::size_t batch_;
  Floats parameters_;
  std::vector<std::uint32_t> order_;
  Backprop backprop_;
  Optimizer optimizer_;
  Stopping stopping_;
  Floats kept_;
  int stepped_ = 0;  // the epoch, counted from 1, of the last step
  Progress progress_;
  FitReport report_;
};

}  // namespace

Descended Descend(const Network& network, Floats parameters, const Options& options,
                  const Examples& training, const Examples* validation, const FitContext& context) {
  return Descent(network, std::move(parameters), options, training, validation, context).Run();
}

}  // namespace lamella::net
