#include "pipeline/train/feature_selection.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <utility>

#include "base/append.h"
#include "base/fail.h"
#include "base/strings.h"
#include "pipeline/explain/importance.h"
#include "pipeline/explain/relevance.h"
#include "pipeline/train/parallel_fits.h"
#include "pipeline/train/trainer.h"

namespace lamella {
namespace {

constexpr std::size_t kMostRowsForWrapper = 10'000;

// A step tries every candidate if there are at most this many, and otherwise the likeliest ones.
constexpr std::size_t kCandidatesPerStep = 10;

// A search ends after this many steps in a row that do not change its choice.
constexpr std::size_t kPatience = 2;

using Attributes = std::vector<Attribute>;

// The attributes to choose among. An exposure is not one of them, since it is always kept.
Attributes Candidates(const InputEncoder& inputs) {
  Attributes all = inputs.Attributes();
  if (const FeatureColumn* exposure = inputs.Exposure()) {
    std::erase_if(all, [&](const Attribute& own) { return own.column == exposure->column; });
  }
  return all;
}

// Some attributes, and how well the learner did with them.
struct Subset {
  Attributes attributes;
  std::vector<std::shared_ptr<ModelImpl>> models;  // for each fold
  Predicted predicted;                             // for the validation rows of all folds in turn
  std::vector<double> losses;                      // of each of those rows

  [[nodiscard]] double Loss() const { return std::accumulate(losses.begin(), losses.end(), 0.0); }
};

// Wrapper selection, like scikit-learn's SequentialFeatureSelector. It adds or removes one
// attribute at a time, and scores each candidate subset by cross-validating the learner itself on
// the training rows. A subset must beat a smaller one by more than its standard error to be chosen.
class SequentialSelector {
 public:
  SequentialSelector(const TrainPlan& plan, RunContext& context, const Dataset& data,
                     const Rows& rows, const Preprocessing& preprocessing,
                     std::optional<double> seconds)
      : plan_(plan.ForInnerFit(1)),
        context_(context),
        data_(data),
        preprocessing_(preprocessing),
        all_(Candidates(preprocessing.encoders.inputs)),
        seconds_(seconds),
        // The best of more candidates is luckier, so it must clear a wider margin.
        margin_(std::max(1.0, 0.55 * std::sqrt(2 * std::log(all_.size())))) {
    const Rows sample = rows.Sample(kMostRowsForWrapper);
    const Folds folds =
        data.RandomSplitter(sample, plan.seed()).KFold(sample.size() < 2000 ? 5 : 3);
    if (folds.count < 2) {
      Fail("{} has too few {} for --select to try the learner on folds", data.table.source().name,
           data.groups ? "groups" : "rows");
    }
    rows_.weights = sample.weights;
    for (std::size_t fold = 0; fold < folds.count; ++fold) {
      Append(rows_.indices, splits_.emplace_back(folds[fold]).validation.indices);
    }
    examples_ = preprocessing.encoders.Encode(data.table, rows_, {}, context.pool);
    if (const auto count = plan.options().select_count) {
      wanted_ = std::min<std::size_t>(*count, all_.size());
    }
  }

  Attributes Forward() {
    Attributes left = Ranked(all_, Relevance(examples_, all_, context_.pool));
    Subset last;
    Subset chosen;
    while (!left.empty() &&
           last.attributes.size() < wanted_.value_or(chosen.attributes.size() + kPatience)) {
      if (!last.attributes.empty() && OutOfTime()) break;
      if (!last.attributes.empty() && left.size() > kCandidatesPerStep) {
        left = RankByResiduals(left, last);
      }
      std::vector<Attributes> candidates(std::min(left.size(), kCandidatesPerStep),
                                         last.attributes);
      for (std::size_t i = 0; i < candidates.size(); ++i) candidates[i].push_back(left[i]);
      const std::size_t best = BestOf(candidates, last);
      left.erase(left.begin() + static_cast<std::ptrdiff_t>(best));
      if (chosen.attributes.empty() || IsClearlyBetter(last, chosen)) chosen = last;
    }
    if (!wanted_) return chosen.attributes;
    Append(last.attributes, std::span(left).first(*wanted_ - last.attributes.size()));
    return last.attributes;
  }

  Attributes Backward() {
    Attributes start = Ranked(all_, Relevance(examples_, all_, context_.pool));
    start.resize(std::min(start.size(), std::max(kMostShuffled, wanted_.value_or(0))));
    std::vector<Subset> path(1);
    BestOf({start}, path[0]);
    std::size_t idle = 0;
    while (idle < kPatience && path.back().attributes.size() > wanted_.value_or(1) &&
           !OutOfTime()) {
      Subset next;
      BestOf(SmallerSubsets(path.back()), next);
      path.back().models.clear();
      path.push_back(std::move(next));
      if (!wanted_) idle = &Choice(path) == &path.back() ? 0 : idle + 1;
    }
    if (!wanted_) return Choice(path).attributes;
    path.back().attributes.resize(*wanted_);
    return path.back().attributes;
  }

  // False if the time limit ended the search early.
  [[nodiscard]] bool in_time() const { return in_time_; }

 private:
  bool OutOfTime() {
    in_time_ = !seconds_ || clock_.Seconds() < *seconds_;
    return !in_time_;
  }

  // A paired test on the rows' losses. The margin grows with the number of added attributes.
  [[nodiscard]] bool IsClearlyBetter(const Subset& larger, const Subset& smaller) const {
    const auto rows = static_cast<double>(rows_.size());
    const double gain = smaller.Loss() - larger.Loss();
    double squares = 0;
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      squares += std::pow(smaller.losses[i] - larger.losses[i] - gain / rows, 2);
    }
    const auto added = static_cast<double>(larger.attributes.size() - smaller.attributes.size());
    return gain > margin_ * std::sqrt(squares * added);
  }

  // `path` has ever smaller subsets. Returns the smallest that no larger one clearly beats.
  [[nodiscard]] const Subset& Choice(std::span<const Subset> path) const {
    const Subset* chosen = &path.back();
    for (auto larger = path.rbegin() + 1; larger != path.rend(); ++larger) {
      if (IsClearlyBetter(*larger, *chosen)) chosen = &*larger;
    }
    return *chosen;
  }

  // Ranks candidates by their mutual information with the residuals that a subset leaves. The
  // residual of a class is its indicator less its probability, for the first few classes.
  Attributes RankByResiduals(const Attributes& candidates, const Subset& subset) {
    constexpr std::size_t kMostClasses = 8;
    OutputSpecs outputs = std::exchange(examples_.outputs, {});
    std::vector<float> targets = std::exchange(examples_.targets, {});
    for (std::size_t row = 0; row < rows_.size(); ++row) {
      for (std::size_t i = 0; i < outputs.size(); ++i) {
        const TargetPredictions& own = subset.predicted[i];
        const float actual = targets[row * outputs.size() + i];
        const std::size_t classes = outputs[i].classes();
        if (!outputs[i].is_classification()) {
          examples_.targets.push_back(actual -
                                      preprocessing_.encoders.targets[i].Encode(own.values[row]));
        }
        for (std::size_t k = classes == 2 ? 1 : 0; k < std::min(classes, kMostClasses); ++k) {
          const float probability = own.probabilities.empty()
                                        ? static_cast<float>(own.labels[row] == k)
                                        : own.probabilities[row * classes + k];
          examples_.targets.push_back(static_cast<float>(actual == static_cast<float>(k)) -
                                      probability);
        }
      }
    }
    examples_.outputs.resize(examples_.targets.size() / rows_.size(), OutputSpec::Point());
    const std::vector<double> scores = Relevance(examples_, candidates, context_.pool);
    examples_.outputs = std::move(outputs);
    examples_.targets = std::move(targets);
    return Ranked(candidates, scores);
  }

  // The candidates for a backward step, each of which lacks one attribute. A large subset instead
  // loses at once the quarter with the lowest permutation importance.
  std::vector<Attributes> SmallerSubsets(const Subset& subset) {
    const Attributes& own = subset.attributes;
    if (own.size() <= kCandidatesPerStep) {
      std::vector<Attributes> candidates(own.size(), own);
      for (std::size_t i = 0; i < own.size(); ++i) {
        candidates[i].erase(candidates[i].end() - static_cast<std::ptrdiff_t>(i) - 1);
      }
      return candidates;
    }
    std::vector<double> importances(own.size());
    for (std::size_t fold = 0; fold < splits_.size(); ++fold) {
      const Rows rows = splits_[fold].validation.Sample(RowsToShuffle(own.size()) / splits_.size());
      const auto each =
          PermutationLosses(*subset.models[fold], data_.table, rows, own,
                            preprocessing_.MetricFor(plan_, data_.values, rows), 1, context_.pool);
      for (std::size_t i = 0; i < own.size(); ++i) importances[i] += each[i].mean;
    }
    Attributes kept = Ranked(own, importances);
    kept.resize(std::max({own.size() * 3 / 4, kCandidatesPerStep, wanted_.value_or(0)}));
    return {kept};
  }

  // Cross-validates each candidate. The one with the least loss goes to `best`, and its index is
  // returned.
  std::size_t BestOf(const std::vector<Attributes>& candidates, Subset& best) {
    const std::size_t folds = splits_.size();
    const std::size_t fits = candidates.size() * folds;
    const std::size_t workers = LanesFor(context_.pool, data_.table, rows_.size());
    std::optional<double> seconds = seconds_;  // for each fit, so that one step cannot overrun much
    const double rounds = std::ceil(static_cast<double>(fits) / static_cast<double>(workers));
    if (seconds) *seconds /= 2 * rounds;
    std::vector<std::shared_ptr<ModelImpl>> models(fits);
    std::vector<Predicted> predictions(fits);
    ParallelFits(
        context_.pool, workers, fits,
        [&](std::size_t i, const Control& control) {
          RunContext context(control, seconds);
          const Split& split = splits_[i % folds];
          const Trainer trainer(
              plan_, context, data_, split,
              {.preprocessing = Narrowed(candidates[i / folds], split.training, context.pool)});
          models[i] = trainer.Fit({plan_.seed(), seconds}).model;
          context.pool.StopIfCancelled();
          predictions[i] = trainer.PredictValidation(*models[i]);
        },
        [&] {
          return Progress{.seconds = context_.clock.Seconds(),
                          .stage = "trying " + Count(candidates[0].size(), "column")};
        });
    const SelectionMetric metric = preprocessing_.MetricFor(plan_, data_.values, rows_);
    std::size_t index = 0;
    for (std::size_t i = 0; i < candidates.size(); ++i) {
      Subset subset{candidates[i]};
      for (std::size_t fit = i * folds; fit < (i + 1) * folds; ++fit) {
        subset.models.push_back(models[fit]);
        AppendRows(subset.predicted, predictions[fit]);
      }
      subset.losses = metric.RowLosses(subset.predicted);
      if (i > 0 && subset.Loss() >= best.Loss()) continue;
      best = std::move(subset);
      index = i;
    }
    return index;
  }

  // The preprocessing for a few attributes. It avoids a copy of the encoders of all the others.
  Preprocessing Narrowed(const Attributes& attributes, const Rows& rows, ThreadPool& pool) const {
    const Preprocessor& all = preprocessing_.encoders;
    return {{{.habits = all.habits, .targets = all.targets},
             KeepAttributes(plan_, all.inputs, attributes, data_.table, rows, pool)},
            preprocessing_.class_weights,
            preprocessing_.outliers};
  }

  const Stopwatch clock_;
  const TrainPlan plan_;  // for the fits on the folds
  RunContext& context_;
  const Dataset& data_;
  const Preprocessing& preprocessing_;
  Attributes all_;
  std::optional<double> seconds_;
  double margin_;                      // in standard errors
  std::optional<std::size_t> wanted_;  // the number of attributes, if --select-count fixes it
  std::vector<Split> splits_;
  Rows rows_;          // the validation rows of those splits in turn
  Examples examples_;  // the same rows, encoded with all the attributes
  bool in_time_ = true;
};

// Keeps the `count` most informative attributes, or else all that tell more than chance would.
std::vector<Attribute> FilterByInformation(const Preprocessor& encoders, const Table& table,
                                           const Rows& rows, std::span<const Attribute> attributes,
                                           std::optional<std::int64_t> count, ThreadPool& pool) {
  constexpr std::size_t kMostCells = 50'000'000;
  const Rows sample = rows.Sample(
      std::clamp<std::size_t>(kMostCells / encoders.inputs.features.size(), 2000, 100'000));
  const std::vector<double> scores =
      Relevance(encoders.Encode(table, sample, {}, pool), attributes, pool);
  std::vector<Attribute> ranked = Ranked(attributes, scores);
  const std::int64_t significant =
      std::ranges::count_if(scores, [](double score) { return score > 0; });
  ranked.resize(std::clamp<std::size_t>(count.value_or(significant), 1, ranked.size()));
  return ranked;
}

}  // namespace

void SelectFeatures(const TrainPlan& plan, RunContext& context, const Dataset& data,
                    const Rows& rows, double time_share, Preprocessing& preprocessing) {
  const TrainOptions& options = plan.options();
  Preprocessor& encoders = preprocessing.encoders;
  RefuseIf(encoders.inputs.Shape().pixels,
           "--select chooses among columns, and the pixels of an image are not those");
  const std::vector<Attribute> all = Candidates(encoders.inputs);
  std::optional<double> seconds = context.TimeLeft();
  if (seconds) *seconds *= time_share;
  std::vector<Attribute> chosen;
  bool in_time = true;
  if (options.select == Select::kFilter) {
    chosen =
        FilterByInformation(encoders, data.table, rows, all, options.select_count, context.pool);
  } else {
    SequentialSelector selector(plan, context, data, rows, preprocessing, seconds);
    chosen = options.select == Select::kForward ? selector.Forward() : selector.Backward();
    in_time = selector.in_time();
  }

  encoders.inputs = KeepAttributes(plan, encoders.inputs, chosen, data.table, rows, context.pool);
  std::set<std::string_view> kept;
  for (const FeatureColumn& feature : encoders.inputs.features) kept.insert(feature.column);
  for (ColumnInfo& column : encoders.info.columns) {
    if (!IsInput(column.kind) || kept.contains(column.name)) continue;
    column.kind = ColumnKind::kUnselected;
    column.detail.clear();
  }
  const std::vector<std::string> names = Mapped(chosen, &Attribute::Name);
  preprocessing.diagnostics.push_back(Note(
      "selected-features", "selected {} of {}{}: {}", names.size(), Count(all.size(), "column"),
      in_time ? "" : " before its share of --time-limit ran out", QuotedList(names)));
}

}  // namespace lamella
