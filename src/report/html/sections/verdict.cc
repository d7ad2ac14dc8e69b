// The section that opens the report: the score with its confidence interval, a comparison with the
// baseline, and whether the rows were seen in training.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/distributions.h"
#include "base/strings.h"
#include "report/html/mean.h"
#include "report/html/sections/sections.h"
#include "report/metric_values.h"

namespace lamella::report {
namespace {

struct Verdict {
  std::vector<Card> cards;
  std::vector<std::string> sentences;
};

// Returns a function that gives 1 for a row whose predicted class is right, and otherwise 0.
auto HitsOf(const Analysis& analysis) {
  return [&analysis](std::size_t row) {
    return analysis.predicted().labels[row] == analysis.actual().values[row] ? 1.0 : 0.0;
  };
}

std::size_t MajorityClass(const Analysis& analysis) {
  const std::vector<double>& shares = analysis.encoder().baseline;
  return std::ranges::max_element(shares) - shares.begin();
}

Verdict OnOutliers(const Analysis& analysis) {
  const Mean outliers(analysis.actual().weights,
                      [&](std::size_t row) { return 1 - HitsOf(analysis)(row); });
  return {{ShareCard("Outliers", outliers)},
          {fmt::format("The model flags {} of these rows as outliers.", Percent(outliers.value))}};
}

Verdict ByAccuracy(const Analysis& analysis) {
  const GroundTruth actual = analysis.actual();
  const std::size_t majority = MajorityClass(analysis);
  const Mean accuracy(actual.weights, HitsOf(analysis));
  const auto lead_in = [&](std::size_t row) {
    return HitsOf(analysis)(row) - (actual.values[row] == static_cast<double>(majority) ? 1 : 0);
  };
  const Mean lead(actual.weights, lead_in);
  // McNemar's exact test: only the rows on which the model and the baseline differ count, and those
  // may be too few for a t-test.
  std::array<std::size_t, 3> counts{};
  for (std::size_t row = 0; row < actual.values.size(); ++row) {
    ++counts.at(static_cast<std::size_t>(lead_in(row) + 1));
  }
  const std::size_t differing = counts[0] + counts[2];
  const bool clear =
      lead.IsClearlyNotZero() &&
      (differing > 100 || BinomialTail(std::max(counts[0], counts[2]), differing, 0.5) < 0.025);
  const bool better = clear && lead.value > 0;
  const auto& [model, baseline] = analysis.scores<ClassScores>();
  const std::string guess = Quoted(analysis.info().classes[majority]);
  const auto [low, high] = accuracy.Interval();
  Verdict verdict{
      {ShareCard("Accuracy", accuracy),
       {"Baseline", Percent(baseline.accuracy), "always guessing " + guess, !better}},
      {fmt::format(
           "The model is right on {} of these rows; on more rows like them, expect {} to {}.",
           Percent(accuracy.value), Percent(low), Percent(high)),
       fmt::format("That is {} always guessing {}, which is right on {}.",
                   Comparison(lead.value, clear), guess, Percent(baseline.accuracy))}};
  if (!better && AucAboveChance(model, accuracy.rows) > kZ) {
    verdict.sentences.push_back(fmt::format(
        "It does rank the rows of each class above the others, with an AUC of {:.2f}, so it can "
        "still help to find them.",
        *model.auc));
  }
  return verdict;
}

// Returns Wilson's interval for a proportion with the same standard error as DeLong's estimate for
// the AUC. That estimate is too small when few rows are out of order, so the effective number of
// trials is capped at what a model with random scores would get.
Point IntervalOfAuc(const Analysis& analysis) {
  const GroundTruth actual = analysis.actual();
  const std::size_t classes = analysis.info().classes.size();
  const std::vector<double> by_row = AucByRow({ClassScoresIn(analysis.predicted()).data(), classes,
                                               classes, analysis.model.info().has_probabilities},
                                              actual);
  Mean auc(actual.weights, [&](std::size_t row) { return by_row[row]; });
  const double most_trials =
      std::pow(0.5 / AucErrorByChance(analysis.scores<ClassScores>().model, auc.rows), 2);
  const double trials = auc.value * (1 - auc.value) / (auc.error * auc.error);
  auc.rows = auc.error > 1e-9 ? std::clamp(trials, 1.0, std::max(most_trials, 1.0)) : most_trials;
  return auc.Interval();
}

Verdict ByAuc(const Analysis& analysis) {
  const auto& [model, baseline] = analysis.scores<ClassScores>();
  const Mean accuracy(analysis.actual().weights, HitsOf(analysis));
  if (!model.auc || std::isinf(AucErrorByChance(model, accuracy.rows))) {
    return {
        {ShareCard("Accuracy", accuracy)},
        {fmt::format(
            "The model is right on {} of these rows. They have only one of its classes, so they "
            "cannot show how well it tells the classes apart.",
            Percent(accuracy.value))}};
  }
  const double lead = AucAboveChance(model, accuracy.rows);
  const auto [low, high] = IntervalOfAuc(analysis);
  const std::string guess = Quoted(analysis.info().classes[MajorityClass(analysis)]);
  Verdict verdict{
      {{"AUC", fmt::format("{:.3f}", *model.auc),
        fmt::format("95% interval: {:.3f} to {:.3f}", low, high)},
       {"Baseline", "0.500", "always guessing " + guess, lead <= kZ}},
      {fmt::format("The model ranks these rows with an AUC of {:.3f}; on more rows like them, "
                   "expect {:.3f} to {:.3f}.",
                   *model.auc, low, high),
       fmt::format("That is {} always guessing {}, whose AUC is 0.5.",
                   Comparison(*model.auc - 0.5, std::abs(lead) > kZ), guess)}};
  if (const std::optional<RarerClass>& rarer = model.rarer) {
    verdict.sentences.push_back(
        fmt::format("Its recall is {} for {}, with a precision of {} and an F1 of {:.2f}.",
                    Percent(rarer->recall), Quoted(analysis.info().classes[rarer->index]),
                    Percent(rarer->precision), rarer->f1));
  }
  verdict.sentences.push_back(
      fmt::format("Accuracy says little here: the model is right on {}, and that guess on {}.",
                  Percent(model.accuracy), Percent(baseline.accuracy)));
  return verdict;
}

// Accuracy misleads if a class is rare, in training or in these rows, or if the model was trained
// to give up accuracy for another metric.
bool AccuracyMisleads(const Analysis& analysis) {
  return HasRareClass(analysis.class_weights) || HasRareClass(analysis.encoder().baseline) ||
         analysis.info().threshold || !analysis.info().costs.empty() ||
         analysis.model.info().preparation.contains("class-weight");
}

Verdict OnClasses(const Analysis& analysis) {
  if (analysis.info().one_class) return OnOutliers(analysis);
  const bool ranks =
      AccuracyMisleads(analysis) && !analysis.scores<ClassScores>().model.confusion.empty();
  Verdict verdict = ranks ? ByAuc(analysis) : ByAccuracy(analysis);
  const GroundTruth actual = analysis.actual();
  if (const Mean unknown(actual.weights,
                         [&](std::size_t row) { return actual.values[row] < 0 ? 1.0 : 0.0; });
      unknown.value > 0) {
    verdict.sentences.push_back(
        fmt::format("{} of the rows have a class that the model does not know. They count as "
                    "errors, and are not in the confusion matrix.",
                    Percent(unknown.value)));
  }
  return verdict;
}

Verdict OnRegression(const Analysis& analysis) {
  const GroundTruth actual = analysis.actual();
  const auto& [model, baseline] = analysis.scores<RegressionScores>();
  const std::span<const double> guesses = analysis.scorer.baseline(analysis.target);
  const bool naive = analysis.model.info().series.has_value();
  const std::string guessing = naive ? "repeating the last value" : "always guessing the mean";
  const double unit = std::max({model.rmse, baseline.rmse, 1e-300});
  const auto square = [&](double prediction, std::size_t row) {
    return std::pow((prediction - actual.values[row]) / unit, 2);
  };
  const Mean own(actual.weights,
                 [&](std::size_t row) { return square(analysis.predicted().values[row], row); });
  const Mean lead(actual.weights, [&](std::size_t row) {
    return square(guesses[naive ? row : 0], row) - square(analysis.predicted().values[row], row);
  });
  // The interval is symmetric in the logarithm, since a mean square is skewed and never negative.
  const double factor = own.value > 0 ? std::exp(kZ * own.error / own.value / 2) : 1;
  const bool enough = own.rows >= kFewestRows;
  const bool clear = lead.IsClearlyNotZero();
  const std::string interval =
      fmt::format("{} to {}", Number(model.rmse / factor, 3), Number(model.rmse * factor, 3));
  return {{{"Error (RMSE)", Number(model.rmse, 3),
            enough ? "95% interval: " + interval : "too few rows for an interval"},
           {"Baseline", Number(baseline.rmse, 3),
            naive ? guessing : guessing + ", " + NumberTo(guesses[0], baseline.rmse / 100),
            !clear || lead.value < 0}},
          {fmt::format("The model's root mean square error is {} on these rows; {}.",
                       Number(model.rmse, 3),
                       enough ? "on more rows like them, expect " + interval
                              : "they are too few to say what to expect"),
           fmt::format("That is {} {}, whose error is {}.", Comparison(lead.value, clear), guessing,
                       Number(baseline.rmse, 3))}};
}

void AddTrainingOverlap(const Analysis& analysis, Verdict& verdict) {
  const auto say = [&](std::string figure, std::string detail, bool warns, std::string sentence) {
    verdict.cards.push_back({"Seen in training", std::move(figure), std::move(detail), warns});
    verdict.sentences.push_back(std::move(sentence));
  };
  const std::optional<Seen>& seen = analysis.seen;
  if (!seen || (!seen->overlap.clear && seen->overlap.unnoticed > 0.5)) {
    const bool recorded = !analysis.model.Components()[0].model.preprocessor.seen.bits.empty();
    return say("Unknown", recorded ? "too few rows to tell" : "the model has no record of its rows",
               true,
               "It cannot be told whether these rows were seen in training. If they were, the "
               "model looks too good.");
  }
  const auto [share, unnoticed, clear] = seen->overlap;
  const std::string about =
      share > 0.995 ? "All" : fmt::format("About {:.0f}%", std::max(100 * share, 1.0));
  const double by_repeats = seen->ByRepeats();
  if (!clear) {
    const std::string bound = fmt::format("{:.0f}%", std::ceil(100 * unnoticed));
    say(unnoticed <= 0.15 ? "No" : "None found", fmt::format("up to {} could go unnoticed", bound),
        false,
        fmt::format("There is no sign that these rows were seen in training, though exact copies "
                    "could make up {} of them unnoticed.",
                    bound));
  } else if (!seen->BeyondRepeats()) {
    say(by_repeats < 0.95 ? "Only repeats" : "Unknown", about + " match a training row",
        by_repeats >= 0.95,
        fmt::format("{} of these rows have the same inputs as a training row, but {:.0f}% of the "
                    "training rows repeat one another too. {}",
                    about, 100 * seen->duplicate_fraction,
                    by_repeats < 0.95 ? "That does no harm if future rows repeat as often."
                                      : "So it cannot be told whether they are new."));
  } else {
    say(share > 0.9 ? "Yes" : "Partly", about + " of these rows", true,
        fmt::format("{} of these rows were seen in training, so the model looks too good. Report "
                    "on other rows, or cross-validate.",
                    about));
  }
}

}  // namespace

std::vector<std::string> AddVerdict(const Analysis& analysis, Page& page) {
  using enum Cell::Look;
  Verdict verdict = analysis.info().classes.empty() ? OnRegression(analysis) : OnClasses(analysis);
  AddTrainingOverlap(analysis, verdict);
  if (const std::vector<std::string> drifted = Drifted(analysis.drifts); !drifted.empty()) {
    verdict.sentences.push_back(
        fmt::format("{} {} drifted from training.",
                    drifted.size() > 4 ? Count(drifted.size(), "column") : QuotedList(drifted),
                    drifted.size() > 1 ? "have" : "has"));
  }
  page.Section("Verdict");
  page.Paragraph(fmt::to_string(fmt::join(verdict.sentences, " ")), true);
  page.Cards(verdict.cards);
  if (!analysis.options.weight.empty()) {
    page.Paragraph(
        "The scores are weighted. For the intervals, a heavy row is still only one observation.");
  }
  if (analysis.info().one_class) return verdict.sentences;

  std::vector<Cells> rows;
  for (const MetricValue& metric :
       MetricsOf(analysis.evaluation, analysis.model.info().targets, analysis.target)) {
    const auto cell = [&](std::optional<double> value) {
      return Cell{value && metric.kind == MetricValue::Kind::kInTargetUnits ? Number(*value)
                                                                            : metric.Spelled(value),
                  kNumber};
    };
    if (metric.worth_showing) {
      rows.push_back({{Brief(metric.label), kHeading}, cell(metric.value), cell(metric.baseline)});
    }
  }
  page.Table("", {{"Score"}, {"Model", kNumber}, {"Baseline", kNumber}}, rows);
  return verdict.sentences;
}

}  // namespace lamella::report
