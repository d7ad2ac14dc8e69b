#include "pnn/trainer.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/append.h"
#include "learner/lbfgs.h"
#include "pnn/objective.h"

namespace lamella::pnn {
namespace {

using Indices = std::vector<std::uint32_t>;

constexpr std::size_t kMostRowsInLoss = 4096;
constexpr std::size_t kRowsBeforeClustering = 2048;
constexpr std::size_t kMostHeldOut = 20'000;
constexpr std::size_t kFewestRowsToScore = 10;
constexpr std::size_t kRowsScoredAfterTimeLimit = 256;

class Trainer {
 public:
  Trainer(const TrainingSet& set, const WidthLayout& layout, const Options& options,
          std::uint64_t seed, ThreadPool& pool, FitMonitor& monitor)
      : set_(set),
        layout_(layout),
        options_(options),
        seed_(seed),
        monitor_(monitor),
        workers_(pool, pool.size(), [&monitor] { return monitor.ShouldStop(); }),
        start_(options.sigma ? std::vector(layout.size(), std::log(*options.sigma))
                             : layout.StartingLogWidths(set.examples())),
        log_widths_(start_) {}

  TrainResult Run() && {
    const auto most = static_cast<std::size_t>(options_.MostCentres());
    const Sample sample = Draw(set_.rows(), most, Stream::kCentres);
    Centres& centres = result_.head.centres = set_.CentresAt(sample);
    const Inputs& inputs = set_.examples().inputs;
    try {
      if (set_.rows().size() <= most || !FitClusters(sample)) {
        const Sample predicted = Draw(set_.rows(), kMostRowsInLoss, Stream::kLoss);
        FitWidths(predicted, centres, set_.Exclusions(predicted.rows, sample.rows));
        const Indices rows = inputs.SampleOfRows(std::max(most, kMostHeldOut));
        Score(rows, centres, set_.Exclusions(rows, sample.rows));
      }
    } catch (const Interrupted&) {
      result_.stop = monitor_.cancelled() ? StopReason::kInterrupted : StopReason::kTimeLimit;
      if (!monitor_.cancelled()) {
        const svm::Workers::Uninterruptible uninterruptible(workers_);
        const Indices rows = inputs.SampleOfRows(kRowsScoredAfterTimeLimit);
        Score(rows, centres, set_.Exclusions(rows, sample.rows));
      }
    }
    result_.head.sigmas = layout_.Sigmas(log_widths_);
    return std::move(result_);
  }

 private:
  enum class Stream : std::uint64_t { kCentres, kLoss, kBeforeClustering, kHoldOut };

  [[nodiscard]] Random RandomFor(Stream stream) const {
    return {seed_, Purpose::kSample, static_cast<std::uint64_t>(stream)};
  }

  [[nodiscard]] Sample Draw(svm::RowList from, std::size_t most, Stream stream) const {
    Random random = RandomFor(stream);
    return set_.Draw(from, most, random);
  }

  // The penalty is a normal prior on each log width, so it fades as the rows grow in number.
  void FitWidths(const Sample& predicted, const Centres& centres,
                 std::vector<Exclusion> exclusions) {
    if (options_.sigma || predicted.rows.empty()) return;
    HeldOutLoss loss(set_, predicted, centres, std::move(exclusions), layout_, workers_);
    const double penalty =
        options_.sigma_penalty / static_cast<double>(set_.CountDistinct(predicted.rows));
    const auto penalised = [&](std::span<const double> log_widths, std::span<double> gradient) {
      double value = loss(log_widths, gradient);
      for (std::size_t i = 0; i < gradient.size(); ++i) {
        const double distance = log_widths[i] - start_[i];
        value += penalty * distance * distance / 2;
        gradient[i] += penalty * distance;
      }
      return value;
    };
    result_.stop = MinimiseByLbfgs(
        penalised, {.tolerance = options_.tolerance, .max_move = 1, .max_steps = 1000}, log_widths_,
        result_.steps);
  }

  // Clusters the rows around the seeds, in the metric of widths that were fitted to a small sample.
  // A row cannot be left out of its cluster, so the final widths are fitted on held-out rows, with
  // clusters of the others. Returns false if no rows can be held out.
  bool FitClusters(const Sample& seeds) {
    Random random = RandomFor(Stream::kHoldOut);
    const auto [kept, held_out] =
        set_.HoldOut(std::min(set_.examples().rows() / 5, kMostHeldOut), random);
    if (kept.empty() || held_out.empty()) return false;

    const Sample few = Draw(set_.rows(), kRowsBeforeClustering, Stream::kBeforeClustering);
    FitWidths(few, set_.CentresAt(few), set_.Exclusions(few.rows, few.rows));
    const Indices cluster_of = NearestSeeds(seeds);
    const Centres others = set_.MeansOf(kept, cluster_of);
    FitWidths(Draw(held_out, kMostRowsInLoss, Stream::kLoss), others, {});
    Score(held_out, others, {});
    result_.head.centres = set_.MeansOf(set_.rows(), cluster_of);
    return true;
  }

  // Returns the nearest seed of its own class for each row that has a weight.
  Indices NearestSeeds(const Sample& seeds) {
    const std::vector<double> sigmas = layout_.Sigmas(log_widths_);
    std::vector<Indices> members(std::max<std::size_t>(set_.classes(), 1));
    for (const std::uint32_t row : set_.rows()) members[set_.LabelOf(row)].push_back(row);
    Indices cluster_of(set_.examples().rows());
    for (std::size_t first = 0; first < seeds.rows.size();) {
      const std::size_t label = set_.LabelOf(seeds.rows[first]);
      Sample own;
      for (std::size_t i = first; i < seeds.rows.size() && set_.LabelOf(seeds.rows[i]) == label;
           ++i) {
        own.rows.push_back(seeds.rows[i]);
        own.weights.push_back(1);
      }
      const Centres centres = set_.CentresAt(own);
      const Indices nearest =
          PatternLayer(centres, sigmas).Nearest(set_.vectors().Only(members[label]), workers_);
      for (std::size_t i = 0; i < nearest.size(); ++i) {
        cluster_of[members[label][i]] = static_cast<std::uint32_t>(first + nearest[i]);
      }
      first += own.rows.size();
    }
    return cluster_of;
  }

  // Records the predictions for those of `rows` that have a centre left to predict them from.
  void Score(const Indices& rows, const Centres& centres,
             const std::vector<Exclusion>& exclusions) {
    if (set_.CountDistinct(rows) < kFewestRowsToScore) return;
    const PatternLayer layer(centres, layout_.Sigmas(log_widths_));
    const std::vector<float> outputs =
        layer.Predict(set_.vectors().Only(rows), workers_, exclusions);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const auto own = std::span(outputs).subspan(i * layer.outputs(), layer.outputs());
      if (std::isnan(own[0])) continue;
      result_.out_of_fold.rows.push_back(rows[i]);
      Append(result_.out_of_fold.outputs, own);
    }
  }

  const TrainingSet& set_;
  const WidthLayout& layout_;
  const Options& options_;
  std::uint64_t seed_;
  FitMonitor& monitor_;
  svm::Workers workers_;
  std::vector<double> start_;
  std::vector<double> log_widths_;
  TrainResult result_;
};

}  // namespace

TrainResult Train(const TrainingSet& set, const WidthLayout& layout, const Options& options,
                  std::uint64_t seed, ThreadPool& pool, FitMonitor& monitor) {
  return Trainer(set, layout, options, seed, pool, monitor).Run();
}

}  // namespace lamella::pnn
