#include "pipeline/train/online/online_run.h"

#include <algorithm>
#include <numeric>

#include "base/append.h"
#include "base/fail.h"

namespace lamella {
namespace {

constexpr std::size_t kMostWeightsTraced = 1000;
constexpr std::size_t kFewestRowsToDetectOrder = 200;
constexpr double kSecondsBetweenReports = 0.1;

// The baseline predicts the class frequencies of all the rows, as known in hindsight.
Compared<ClassScores> WithBaseline(const RunningClassScores& tally, const RunningAuc& sample,
                                   bool of_probabilities, std::span<const double> costs) {
  const auto weights = tally.weights().first(tally.weights().size() - 1);
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  const auto shares = Mapped(weights, [&](double own) { return static_cast<float>(own / total); });
  RunningClassScores baseline(shares.size(), of_probabilities, {}, costs);
  for (std::size_t k = 0; k < shares.size(); ++k) {
    baseline.Add(shares, static_cast<double>(k), weights[k]);
  }
  Compared<ClassScores> scores{tally.Scores(), baseline.Scores()};
  scores.model.auc = sample.Auc();
  if (scores.model.auc) scores.baseline.auc = 0.5;
  return scores;
}

}  // namespace

OnlineRun::OnlineRun(const TrainPlan& plan, const Control& control,
                     const Preprocessing& preprocessing, const Examples& sample,
                     std::optional<std::size_t> rows, const FitRequest& request)
    : learner_(*plan.online()),
      encoders_(preprocessing.encoders),
      control_(control),
      seed_(request.seed),
      seconds_(request.seconds),
      rows_in_epoch_(rows) {
  const TrainOptions& options = plan.options();
  OnlineSetup setup{sample, rows, preprocessing.class_weights,
                    plan.continued() != nullptr ? plan.continued()->predictor.get() : nullptr};
  setup.scaled = options.scale;
  if (!options.trace.empty()) {
    const std::size_t count = setup.sample.inputs.shape.Width();
    if (encoders_.targets.size() > 1 || count > kMostWeightsTraced) {
      Fail<UsageError>("--trace is for a single target and at most {} inputs, and there are {}",
                       kMostWeightsTraced, count);
    }
    setup.trace = [this](const Update& update) {
      const auto line =
          update.row ? std::optional(table_->Line(rows_->indices[*update.row])) : std::nullopt;
      trace_->Add(report_.epochs + 1, line, update.weights);
    };
  }
  fit_ = learner_.Start(setup);
  if (setup.trace) {
    trace_.emplace(options.trace,
                   fit_->WeightNames(encoders_.Namer(), encoders_.targets[0].classes));
  }
  progress_.epochs = fit_->epochs();
  const bool probable = fit_->HasProbabilities();
  for (const OutputSpec& output : sample.outputs) {
    if (output.is_classification()) {
      const TargetInfo& info = encoders_.info.targets[tallies_.size()];
      tallies_.emplace_back(ClassTallies{{output.classes(), probable, info.threshold, info.costs},
                                         {output.classes(), probable}});
    } else {
      tallies_.emplace_back(NumberTallies());
    }
  }
}

void OnlineRun::Load(const Examples& examples, const Table& table, const Rows& rows) {
  examples_ = &examples;
  table_ = &table;
  rows_ = &rows;
  divergence_checked_ = false;
  fit_->Load(examples);
}

void OnlineRun::Learn(std::span<const std::uint32_t> order) {
  const std::size_t width = OutputWidth(examples_->outputs);
  const std::size_t most = std::max<std::size_t>((1 << 16) / width, 1);
  for (std::size_t first = 0; first < order.size(); first += most) {
    const auto rows = order.subspan(first, std::min(most, order.size() - first));
    predictions_.resize(report_.epochs == 0 ? rows.size() * width : 0);
    const Stopwatch clock;
    fit_->Learn(rows, predictions_);
    report_.seconds += clock.Seconds();
    if (report_.epochs == 0) Tally(rows);
  }
  steps_ += order.size();
}

void OnlineRun::Tally(std::span<const std::uint32_t> order) {
  const bool is_regression = !examples_->outputs[0].is_classification();
  const float* prediction = predictions_.data();
  for (const std::size_t row : order) {
    const double change =
        *examples_->TargetsOf(row) - std::exchange(last_target_, *examples_->TargetsOf(row));
    persistence_error_ += is_regression ? change * change : static_cast<double>(change != 0);
    for (std::size_t i = 0; i < tallies_.size(); ++i) {
      const TargetEncoder& target = encoders_.targets[i];
      const double actual = examples_->TargetsOf(row)[i];
      const double weight = rows_->Weight(rows_->indices[row]);
      if (auto* numbers = std::get_if<NumberTallies>(&tallies_[i])) {
        const std::vector<float>& exposures = examples_->inputs.exposures;
        const double exposure = exposures.empty() ? 1 : exposures[row];
        numbers->model.Add(*prediction++ * exposure, actual, weight);
        numbers->baseline.Add(target.Encode(target.baseline[0]), actual, weight);
      } else {
        auto& [tally, sample] = std::get<ClassTallies>(tallies_[i]);
        const std::span scores(prediction, target.classes.size());
        tally.Add(scores, actual, weight);
        sample.Add(scores, static_cast<std::size_t>(actual), weight);
        prediction += scores.size();
      }
    }
  }
  rows_seen_ += order.size();
}

std::optional<StopReason> OnlineRun::Poll() {
  if (control_.Cancelled()) return StopReason::kInterrupted;
  if (!std::exchange(divergence_checked_, true) && fit_->HasDiverged()) {
    return StopReason::kDiverged;
  }
  const double now = clock_.Seconds();
  if (control_.on_progress &&
      (now >= progress_.seconds + kSecondsBetweenReports || progress_.epoch < report_.epochs)) {
    progress_.epoch = report_.epochs;
    progress_.seconds = now;
    progress_.rows = steps_;
    if (rows_in_epoch_) {
      progress_.fraction =
          static_cast<double>(steps_) / static_cast<double>(*rows_in_epoch_) / progress_.epochs;
    }
    control_.on_progress(progress_);
  }
  if (seconds_ && now >= *seconds_) return StopReason::kTimeLimit;
  return std::nullopt;
}

std::optional<StopReason> OnlineRun::EndEpoch() {
  settled_ = fit_->EndEpoch();
  ++report_.epochs;
  const std::optional<StopReason> stop = Ending();
  divergence_checked_ = false;
  const std::optional<StopReason> polled = Poll();
  if (checkpoint_ != nullptr && polled != StopReason::kDiverged) {
    checkpoint_->Offer([this](Archive& archive) { Serialize(archive); }, stop || polled);
  }
  const bool done_in_time = stop && polled == StopReason::kTimeLimit;
  return polled && !done_in_time ? polled : stop;
}

std::optional<StopReason> OnlineRun::Ending() const {
  return !settled_ && report_.epochs == progress_.epochs ? StopReason::kEpochs : settled_;
}

std::optional<StopReason> OnlineRun::Resume(Checkpoint& checkpoint) {
  checkpoint_ = &checkpoint;
  const auto state = [this](Archive& archive) { Serialize(archive); };
  checkpoint.Resume(state);
  checkpoint.Offer(state, true);
  return Ending();
}

void OnlineRun::Serialize(Archive& archive) {
  int settled = settled_ ? static_cast<int>(*settled_) : -1;
  archive.Serialize(report_.epochs, settled, last_target_, persistence_error_, rows_seen_, steps_);
  Archive::Require(report_.epochs >= 0 && settled <= static_cast<int>(StopReason::kConverged));
  if (report_.epochs > progress_.epochs) {
    Fail<UsageError>("the checkpoint is already past --epochs, at {}", report_.epochs);
  }
  if (settled >= 0) settled_ = static_cast<StopReason>(settled);
  for (auto& tally : tallies_) {
    if (auto* numbers = std::get_if<NumberTallies>(&tally)) {
      numbers->model.Serialize(archive);
      numbers->baseline.Serialize(archive);
    } else {
      std::get<ClassTallies>(tally).tally.Serialize(archive);
      std::get<ClassTallies>(tally).sample.Serialize(archive);
    }
  }
  fit_->Serialize(archive);
}

std::optional<Random> OnlineRun::Shuffle() const {
  if (learner_.keeps_order()) return std::nullopt;
  return Random(seed_, Purpose::kShuffle, report_.epochs);
}

StopReason OnlineRun::RunOnLoaded() {
  constexpr std::size_t kRowsBetweenPolls = 512;
  std::vector<std::uint32_t> order = Rows::First(examples_->rows()).indices;
  // Each epoch shuffles the order of the one before, so a resumed run repeats the earlier shuffles.
  for (int epoch = 0; epoch < report_.epochs && !learner_.keeps_order(); ++epoch) {
    Random(seed_, Purpose::kShuffle, epoch).Shuffle(std::span(order));
  }
  while (true) {
    if (std::optional<Random> random = Shuffle()) random->Shuffle(std::span(order));
    for (std::size_t first = 0; first < order.size(); first += kRowsBetweenPolls) {
      if (const auto stop = first > 0 ? Poll() : std::nullopt) return *stop;
      Learn(std::span(order).subspan(first, std::min(kRowsBetweenPolls, order.size() - first)));
    }
    if (const std::optional<StopReason> stop = EndEpoch()) return *stop;
  }
}

FittedPredictor OnlineRun::Finish(StopReason stop) {
  FittedPredictor fitted = Snapshot(stop);
  if (trace_) trace_->Commit();
  return fitted;
}

FittedPredictor OnlineRun::Snapshot(StopReason stop) {
  FittedPredictor fitted = fit_->Snapshot();
  fitted.report = report_;
  fitted.report.stop = fitted.predictor ? stop : StopReason::kDiverged;
  return fitted;
}

Evaluation OnlineRun::Progressive(Diagnostics& diagnostics) const {
  Evaluation evaluation{.rows = rows_seen_};
  for (std::size_t i = 0; i < tallies_.size(); ++i) {
    if (const auto* numbers = std::get_if<NumberTallies>(&tallies_[i])) {
      const double unit = encoders_.targets[i].scaler.scale;
      evaluation.targets.emplace_back(
          Compared<RegressionScores>{numbers->model.Scores(unit), numbers->baseline.Scores(unit)});
    } else {
      const auto& [tally, sample] = std::get<ClassTallies>(tallies_[i]);
      evaluation.targets.emplace_back(
          WithBaseline(tally, sample, fit_->HasProbabilities(), encoders_.info.targets[i].costs));
    }
  }
  if (learner_.keeps_order() && rows_seen_ >= kFewestRowsToDetectOrder &&
      persistence_error_ < 0.7 * static_cast<double>(rows_seen_) * PersistenceErrorByChance()) {
    diagnostics.push_back(Note(
        "ordered-rows",
        "rows that follow each other have like targets, as in a sorted file, so the progressive "
        "score flatters the model; leave out --keep-order, or evaluate it on other rows"));
  }
  return evaluation;
}

// The mean persistence error that the same rows would have in a random order.
double OnlineRun::PersistenceErrorByChance() const {
  if (const auto* numbers = std::get_if<NumberTallies>(tallies_.data())) {
    const RegressionScores scores = numbers->baseline.Scores(1);
    return scores.r2 ? 2 * scores.rmse * scores.rmse / (1 - *scores.r2) : 0;  // twice the variance
  }
  const std::span<const double> weights = std::get<ClassTallies>(tallies_[0]).tally.weights();
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  return 1 -
         std::inner_product(weights.begin(), weights.end(), weights.begin(), 0.0) / (total * total);
}

}  // namespace lamella
