// The summaries of cross-validation and of a search.

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <utility>

#include "lamella/base/text.h"
#include "lamella/report/text.h"
#include "report/metric_values.h"
#include "report/text/layout.h"

namespace lamella {
namespace {

using namespace report;

std::string PlusMinus(const MetricValue& metric) {
  return metric.deviation ? " ± " + metric.Spelled(metric.deviation) : "";
}

// Returns the table for a single contender.
Grid SingleTable(const Contender& contender, std::size_t target) {
  const TargetInfo& info = contender.targets[target];
  Grid grid = {{info.name, "all folds", "mean ± std of the folds",
                info.classes.empty() ? "baseline (mean)" : std::string(BaselineHeading(info))}};
  for (const MetricValue& metric :
       MetricsOf(contender.pooled, contender.targets, target, contender.folds)) {
    if (!metric.worth_showing) continue;
    grid.push_back({metric.label, metric.Spelled(metric.value),
                    metric.mean ? metric.Spelled(metric.mean) + PlusMinus(metric) : "",
                    metric.Spelled(metric.baseline)});
  }
  return grid;
}

// Returns a table with a column for each contender. A cell is the pooled score ± the standard
// deviation of the folds.
Grid ComparisonTable(std::span<const Contender> contenders, std::size_t target) {
  Grid grid = {{contenders[0].targets[target].name}};
  for (const Contender& contender : contenders) grid[0].push_back(contender.name);
  grid[0].emplace_back("baseline");
  for (std::size_t column = 1; const Contender& contender : contenders) {
    for (const MetricValue& metric :
         MetricsOf(contender.pooled, contender.targets, target, contender.folds)) {
      auto row = std::find_if(grid.begin() + 1, grid.end(),
                              [&](const auto& own) { return own[0] == metric.label; });
      if (row == grid.end()) {
        row = grid.emplace(row, grid[0].size(), "n/a");
        row->front() = metric.label;
        row->back().clear();
      }
      (*row)[column] = metric.Spelled(metric.value) + PlusMinus(metric);
      if (metric.worth_showing) row->back() = metric.Spelled(metric.baseline);
    }
    ++column;
  }
  std::erase_if(grid, [](const std::vector<std::string>& row) { return row.back().empty(); });
  return grid;
}

std::string Score(std::optional<double> score) {
  return score ? fmt::format("{:.5g}", *score) : "n/a";
}

// Spells settings as on the command line, such as "--cost 10 --gamma 0.5".
std::string AsArguments(const Settings& settings) {
  std::string text;
  for (const auto& [name, value] : settings) {
    text += fmt::format("{}--{} {}", text.empty() ? "" : " ", name, value);
  }
  return text;
}

// Lists the trials that the final model is made of.
std::string TrialTable(const Searched& search) {
  std::vector<Trial> chosen;
  std::ranges::copy_if(search.trials, std::back_inserter(chosen),
                       [](const Trial& trial) { return trial.share > 0; });
  if (chosen.empty()) return "";
  std::ranges::stable_sort(chosen, std::greater(), &Trial::share);
  Grid grid = {{"weight", "learner", search.metric, "options"}};
  for (const Trial& trial : chosen) {
    grid.push_back({fmt::format("{:.2f}", trial.share), trial.learner, Score(trial.score),
                    trial.settings.empty() ? "its defaults" : AsArguments(trial.settings)});
  }
  std::string text = fmt::format("by {} on those folds (an optimistic score): {}", search.metric,
                                 Score(search.score));
  if (search.default_score) {
    text += fmt::format(", against {} for the defaults of {}", Score(search.default_score),
                        search.trials[0].learner);
  }
  return Line("Chose", text) + Layout(grid, 4);
}

}  // namespace

std::string Summary(const CrossValidated& validated) {
  const std::vector<Contender>& contenders = validated.contenders;
  const Contender& best = contenders[validated.best];
  std::string text = ReadLine(validated.source, validated.rows);
  text +=
      Line("Scored",
           fmt::format(
               "{} on {} in {}{}, each predicted out of fold",
               contenders.size() > 1 ? Count(contenders.size(), "learner") : best.name,
               Count(best.pooled.rows, "row"), validated.method,
               validated.repeats > 1 ? fmt::format(", repeated {} times", validated.repeats) : ""));
  for (std::size_t i = 0; i < best.targets.size(); ++i) {
    text += (i > 0 ? "\n" : "") +
            Layout(contenders.size() > 1 ? ComparisonTable(contenders, i) : SingleTable(best, i),
                   SIZE_MAX);
  }
  if (contenders.size() > 1) {
    text += "  Scores are pooled over all folds, ± the standard deviation between folds.\n\n";
  }
  for (std::string_view label = "Compared";
       const auto& [other, lead, p_value, clear] : validated.comparisons) {
    text += Line(std::exchange(label, ""),
                 fmt::format("{} leads {} by {:.3g} in {}, which is {} (p = {:.2g})", best.name,
                             contenders[other].name, lead, validated.metric,
                             clear ? "significant" : "not significant", p_value));
  }
  return text;
}

std::string Summary(const Tuned& tuned, const std::string& saved) {
  const ModelInfo& model = tuned.model.info();
  const Searched& search = tuned.search;
  std::map<std::string, std::size_t> counts;
  for (const Trial& trial : search.trials) {
    counts[trial.learner] += trial.folds > 0 || !trial.fault.empty() ? 1 : 0;
  }
  std::string tried;
  for (const auto& [name, count] : counts) tried += Count(count, "trial") + " of " + name + ", ";

  std::string text =
      ReadLine(tuned.source, tuned.rows) + Line("Columns", "as seen in the training rows");
  text += ColumnTable(model.columns, model.targets) + "\n";
  text += Line("Searched",
               fmt::format("{}on {} of {}", tried, search.method, Count(search.rows, "row")));
  text += TrialTable(search);
  text += Line("Trained",
               fmt::format("{} ({}) on {}; {:.1f} s in all{}", model.learner,
                           tuned.model.Describe(), Count(model.training_rows, "row"), tuned.seconds,
                           tuned.interrupted ? ", until it was interrupted" : ""));
  text += MonotoneLines(model) + ThresholdLines(model);
  if (tuned.validation) {
    text += Line("Scored",
                 fmt::format("on {} that the search never saw{}",
                             Count(tuned.validation->rows, "validation row"),
                             tuned.refitted ? "; the model was then refitted to all rows" : ""));
    text += ScoreTables(model, *tuned.validation);
  }
  return text + SavedLines(saved);
}

}  // namespace lamella
