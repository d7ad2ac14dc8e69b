#include "pipeline/train/feature_selection/wrapper.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/fail.h"
#include "pipeline/explain/importance.h"
#include "pipeline/explain/relevance.h"
#include "pipeline/train/parallel_fits.h"

namespace lamella {
namespace {

constexpr std::size_t kMostRows = 10'000;

// A step tries each candidate if there are at most so many, and otherwise the likeliest.
constexpr std::size_t kTries = 10;

// A search ends after so many steps in a row that the choice would not take.
constexpr std::size_t kPatience = 2;

using Attributes = std::vector<Attribute>;

// Some attributes, and how the learner fared with them.
struct Subset {
  Attributes attributes;
  std::vector<Fit> fits;       // for each fold
  Predicted predicted;         // for the rows of all folds in turn
  std::vector<double> losses;  // of those rows

  [[nodiscard]] double Loss() const { return std::accumulate(losses.begin(), losses.end(), 0.0); }
};

class Wrapper {
 public:
  Wrapper(const Fitting& fitting, std::span<const Attribute> attributes,
          std::optional<double> seconds)
      : fitting_(fitting),
        job_(fitting.job()),
        table_(fitting.data().table),
        all_(attributes.begin(), attributes.end()),
        seconds_(seconds),
        // The more candidates, the luckier the luckiest.
        margin_(std::max(1.0, 0.55 * std::sqrt(2 * std::log(all_.size())))) {
    const Labelled& data = fitting.data();
    const Rows sample = fitting.rows().Sample(kMostRows);
    splits_ = SplitsOf(sample, DealFolds(sample, sample.size() < 2000 ? 5 : 3, data.strata(),
                                         data.groups.get(), job_.options.seed));
    if (splits_.empty()) {
      Fail("{} has too few {} for --select to try the learner on folds", table_.source().name,
           data.groups ? "groups" : "rows");
    }
    rows_.weights = sample.weights;
    for (const Split& split : splits_) Append(rows_.indices, split.validation.indices);
    EncodingWarnings met_again;
    examples_ = fitting.encoders().Encode(table_, rows_, {}, job_.pool, met_again);
    if (job_.options.select_count) {
      wanted_ = std::min<std::size_t>(*job_.options.select_count, all_.size());
    }
  }

  Wrapped Forward() {
    Attributes left = Ranked(all_, Relevance(examples_, all_, job_.pool));
    Subset last;
    Subset chosen;
    while (!left.empty() &&
           (wanted_ ? last.attributes.size() < *wanted_
                    : last.attributes.size() < chosen.attributes.size() + kPatience)) {
      if (!last.attributes.empty() && OutOfTime()) break;
      if (!last.attributes.empty() && left.size() > kTries) left = ByWhatIsUnexplained(left, last);
      std::vector<Attributes> candidates(std::min(left.size(), kTries), last.attributes);
      for (std::size_t i = 0; i < candidates.size(); ++i) candidates[i].push_back(left[i]);
      const std::size_t best = BestOf(candidates, last);
      left.erase(left.begin() + static_cast<std::ptrdiff_t>(best));
      if (chosen.attributes.empty() || Earns(last, chosen)) chosen = last;
    }
    if (!wanted_) return {chosen.attributes, in_time_};
    Append(last.attributes, std::span(left).first(*wanted_ - last.attributes.size()));
    return {last.attributes, in_time_};
  }

  Wrapped Backward() {
    Attributes start = Ranked(all_, Relevance(examples_, all_, job_.pool));
    start.resize(std::min(start.size(), std::max(kMostShuffled, wanted_.value_or(0))));
    std::vector<Subset> path(1);
    BestOf({start}, path[0]);
    std::size_t idle = 0;
    while (idle < kPatience && path.back().attributes.size() > wanted_.value_or(1) &&
           !OutOfTime()) {
      Subset next;
      BestOf(Smaller(path.back()), next);
      path.back().fits.clear();
      path.push_back(std::move(next));
      if (!wanted_) idle = &Choice(path) == &path.back() ? 0 : idle + 1;
    }
    if (!wanted_) return {Choice(path).attributes, in_time_};
    path.back().attributes.resize(*wanted_);
    return {path.back().attributes, in_time_};
  }

 private:
  bool OutOfTime() {
    in_time_ = !seconds_ || clock_.Seconds() < *seconds_;
    return !in_time_;
  }

  // Whether the larger is better by more than luck, for each attribute that it adds.
  [[nodiscard]] bool Earns(const Subset& larger, const Subset& smaller) const {
    const auto rows = static_cast<double>(rows_.size());
    const double gain = smaller.Loss() - larger.Loss();
    double squares = 0;
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      squares += std::pow(smaller.losses[i] - larger.losses[i] - gain / rows, 2);
    }
    const auto added = static_cast<double>(larger.attributes.size() - smaller.attributes.size());
    return gain > margin_ * std::sqrt(squares * added);
  }

  // Of ever smaller subsets, the smallest that no larger one earns its place against.
  [[nodiscard]] const Subset& Choice(std::span<const Subset> path) const {
    const Subset* chosen = &path.back();
    for (auto larger = path.rbegin() + 1; larger != path.rend(); ++larger) {
      if (Earns(*larger, *chosen)) chosen = &*larger;
    }
    return *chosen;
  }

  // By what each says of the errors that are left. For classes, those are the shortfalls in the
  // commonest few.
  Attributes ByWhatIsUnexplained(const Attributes& candidates, const Subset& subset) {
    constexpr std::size_t kMostClasses = 8;
    OutputSpecs outputs = std::exchange(examples_.outputs, {});
    std::vector<float> targets = std::exchange(examples_.targets, {});
    for (std::size_t row = 0; row < rows_.size(); ++row) {
      for (std::size_t i = 0; i < outputs.size(); ++i) {
        const TargetPredictions& own = subset.predicted[i];
        const float actual = targets[row * outputs.size() + i];
        if (!outputs[i].is_classification()) {
          examples_.targets.push_back(actual -
                                      fitting_.encoders().targets[i].Encode(own.values[row]));
        }
        for (std::size_t k = outputs[i].classes() == 2 ? 1 : 0;
             k < std::min(outputs[i].classes(), kMostClasses); ++k) {
          const float said = own.probabilities.empty()
                                 ? static_cast<float>(own.labels[row] == k)
                                 : own.probabilities[row * outputs[i].classes() + k];
          examples_.targets.push_back(static_cast<float>(actual == static_cast<float>(k)) - said);
        }
      }
    }
    examples_.outputs.resize(examples_.targets.size() / rows_.size(), OutputSpec::Point());
    const std::vector<double> scores = Relevance(examples_, candidates, job_.pool);
    examples_.outputs = std::move(outputs);
    examples_.targets = std::move(targets);
    return Ranked(candidates, scores);
  }

  // Each without one attribute. Of many, the quarter that its fits miss least goes at once.
  std::vector<Attributes> Smaller(const Subset& subset) {
    const Attributes& own = subset.attributes;
    if (own.size() <= kTries) {
      std::vector<Attributes> candidates(own.size(), own);
      for (std::size_t i = 0; i < own.size(); ++i) {
        candidates[i].erase(candidates[i].end() - static_cast<std::ptrdiff_t>(i) - 1);
      }
      return candidates;
    }
    std::vector<double> harms(own.size());
    for (std::size_t fold = 0; fold < splits_.size(); ++fold) {
      const Rows rows = splits_[fold].validation.Sample(RowsToShuffle(own.size()) / splits_.size());
      const SelectionMetric judge = fitting_.SelectionMetricFor(table_, rows);
      const std::vector<Harm> each =
          HarmOfShuffling(*subset.fits[fold].model, table_, rows, own, judge, 1, job_.pool);
      for (std::size_t i = 0; i < own.size(); ++i) harms[i] += each[i].mean;
    }
    Attributes kept = Ranked(own, harms);
    kept.resize(std::max({own.size() * 3 / 4, kTries, wanted_.value_or(0)}));
    return {kept};
  }

  // Tries each on every fold. Returns the place of the one with the least loss, which goes to
  // `best`.
  std::size_t BestOf(const std::vector<Attributes>& candidates, Subset& best) {
    const std::size_t folds = splits_.size();
    std::vector<Fit> fits(candidates.size() * folds);
    std::optional<double> each;  // so that even one step cannot overrun by much
    const std::size_t lanes = LanesFor(job_.pool, table_, rows_.size());
    if (seconds_) {
      each =
          *seconds_ / 2 / std::ceil(static_cast<double>(fits.size()) / static_cast<double>(lanes));
    }
    ParallelFits(
        job_.pool, lanes, fits.size(),
        [&](std::size_t i, const Control& control) {
          fits[i] = Try(candidates[i / folds], splits_[i % folds], each, control);
        },
        [&] {
          return Progress{.seconds = job_.clock.Seconds(),
                          .stage = "trying " + Count(candidates[0].size(), "column")};
        });
    const SelectionMetric judge = fitting_.SelectionMetricFor(table_, rows_);
    std::size_t place = 0;
    for (std::size_t i = 0; i < candidates.size(); ++i) {
      const auto own = std::span(fits).subspan(i * folds, folds);
      Subset subset{candidates[i], {own.begin(), own.end()}};
      for (const Fit& fit : own) AppendRows(subset.predicted, fit.out_of_fold);
      subset.losses = judge.RowLosses(subset.predicted);
      if (i > 0 && subset.Loss() >= best.Loss()) continue;
      best = std::move(subset);
      place = i;
    }
    return place;
  }

  [[nodiscard]] Fit Try(const Attributes& attributes, const Split& split,
                        std::optional<double> seconds, const Control& control) const {
    Job job(ForOneFit(job_.options), control);
    job.members = 1;
    Fitting fitting(job, fitting_, split.training, attributes);
    fitting.Encode(table_, job.traits.UsesValidation() ? split.validation : Rows(), true);
    Fit fit = fitting.Learn({static_cast<std::uint64_t>(job.options.seed), seconds});
    job.pool.StopIfCancelled();
    EncodingWarnings expected;
    fit.out_of_fold = fit.model->Predict(table_, split.validation, job.pool, expected);
    return fit;
  }

  const Stopwatch clock_;
  const Fitting& fitting_;
  Job& job_;
  const Table& table_;
  Attributes all_;
  std::optional<double> seconds_;
  double margin_;  // in standard errors
  std::optional<std::size_t> wanted_;
  std::vector<Split> splits_;
  Rows rows_;          // of those folds in turn
  Examples examples_;  // the same, with all the attributes
  bool in_time_ = true;
};

}  // namespace

Wrapped Wrap(const Fitting& fitting, std::span<const Attribute> attributes,
             std::optional<double> seconds) {
  Wrapper wrapper(fitting, attributes, seconds);
  return fitting.job().options.select == Select::kForward ? wrapper.Forward() : wrapper.Backward();
}

}  // namespace lamella
