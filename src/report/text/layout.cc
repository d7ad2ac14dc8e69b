#include "report/text/layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/append.h"
#include "lamella/base/text.h"
#include "pipeline/train/monotone.h"
#include "report/metric_values.h"
#include "report/wording.h"

namespace lamella::report {
namespace {

std::string Confusion(const ClassScores& scores, const std::vector<std::string>& classes) {
  constexpr std::size_t kMostShown = 20;
  if (scores.confusion.empty()) return "";
  if (classes.size() > kMostShown) return "\n  --json gives the confusion matrix.\n";
  Grid grid(1);
  grid[0].emplace_back("actual \\ predicted");
  Append(grid[0], classes);
  for (std::size_t actual = 0; actual < classes.size(); ++actual) {
    grid.push_back({classes[actual]});
    for (const double weight : scores.confusion[actual]) {
      grid.back().push_back(fmt::format("{:.9g}", weight));
    }
  }
  return "\n" + Layout(grid, 1);
}

// Quotes a word where a shell would need it.
std::string ForShell(const std::string& word) {
  const auto plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '.' || c == '/' || c == '_' || c == '-';
  };
  if (std::ranges::all_of(word, plain)) return word;
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string{c};
  return quoted + "'";
}

}  // namespace

std::string Layout(Grid grid, std::size_t left) {
  std::vector<std::size_t> widths;
  for (auto& row : grid) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) {
      row[i] = Printable(row[i]);
      widths[i] = std::max(widths[i], DisplayWidth(row[i]));
    }
  }
  std::string text;
  for (const auto& row : grid) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - DisplayWidth(row[i]), ' ');
      text += "  " + (i < left ? row[i] + padding : padding + row[i]);
    }
    text.erase(text.find_last_not_of(' ') + 1) += '\n';
  }
  return text;
}

std::string Line(std::string_view label, std::string_view text) {
  return fmt::format("{:<9}{}\n", label, Printable(text));
}

std::string ColumnTable(std::span<const ColumnInfo> columns, std::span<const TargetInfo> targets,
                        std::size_t most) {
  Grid grid;
  std::map<ColumnKind, std::vector<std::string>> by_kind;
  for (const ColumnInfo& column : columns) {
    if (columns.size() > most && column.kind != ColumnKind::kTarget) {
      by_kind[column.kind].push_back(column.name);
    } else {
      grid.push_back({column.name, std::string(Name(column.kind)), Treatment(column, targets)});
    }
  }
  for (const auto& [kind, names] : by_kind) {
    grid.push_back({Count(names.size(), "column"), std::string(Name(kind)), SomeOf(names)});
  }
  return Layout(grid, 3);
}

std::string ReadLine(const Source& source, std::size_t rows) {
  return Line("Read", fmt::format("{} ({}): {}, {}", source.name, source.description,
                                  Count(rows, "row"), Count(source.fields.size(), "column")));
}

std::string MonotoneLines(const ModelInfo& model) {
  const std::vector<std::string>& classes = model.targets[0].classes;
  std::string subject = model.targets.size() == 1 ? "the prediction" : "each prediction";
  if (model.targets.size() == 1 && classes.size() == 2) {
    subject =
        fmt::format("the {} of {}", model.has_probabilities ? "probability" : "score", classes[1]);
  }
  std::string text;
  for (const auto& [name, sign] : MonotoneColumn::Of(model)) {
    text += Line(text.empty() ? "Monotone" : "", fmt::format("{} never {} as {} rises", subject,
                                                             sign > 0 ? "falls" : "rises", name));
  }
  return text;
}

std::string ThresholdLines(const ModelInfo& model) {
  std::string text;
  for (const TargetInfo& target : model.targets) {
    if (target.threshold) {
      text += Line(
          "Decides",
          fmt::format(
              "{} is {} at a probability of {:.4g} or more{}", target.name,
              target.classes[target.threshold->of_class], target.threshold->probability,
              model.preparation.contains("threshold") ? "" : ", as tuned on the validation rows"));
    } else if (!target.costs.empty()) {
      text += Line("Decides", target.name + " is the class with the least expected cost");
    }
  }
  return text;
}

std::string SavedLines(const std::string& path, bool series) {
  if (path.empty()) return "";
  return "\n" + Line("Saved", path) +
         Line("Next", series ? fmt::format("lamella forecast {} DATA --steps 12", ForShell(path))
                             : fmt::format("lamella predict {} NEW_DATA -o predictions.csv",
                                           ForShell(path)));
}

std::string_view BaselineHeading(const TargetInfo& target) {
  if (target.classes.empty()) return "baseline (training mean)";
  return target.costs.empty() ? "baseline (majority class)" : "baseline (cheapest class)";
}

std::string ScoreTables(const ModelInfo& model, const Evaluation& evaluation, bool with_confusion) {
  const std::vector<TargetInfo>& targets = model.targets;
  std::string text;
  for (std::size_t i = 0; i < targets.size(); ++i) {
    const bool naive = model.series && targets[i].classes.empty();
    Grid grid = {{targets[i].name, "model",
                  std::string(naive ? "baseline (last value)" : BaselineHeading(targets[i]))}};
    for (const MetricValue& metric : MetricsOf(evaluation, targets, i)) {
      if (metric.worth_showing) {
        grid.push_back(
            {metric.label, metric.Spelled(metric.value), metric.Spelled(metric.baseline)});
      }
    }
    for (std::size_t row = 0; targets[i].one_class && row < grid.size(); ++row) {
      grid[row].pop_back();
    }
    text += (i > 0 ? "\n" : "") + Layout(grid, 3);
    const auto* scores = std::get_if<Compared<ClassScores>>(&evaluation.targets[i]);
    if (with_confusion && scores != nullptr) text += Confusion(scores->model, targets[i].classes);
  }
  return text;
}

Grid HorizonGrid(std::span<const Backtest::AtHorizon> horizons) {
  Grid grid = {{"steps ahead", "RMSE", "naive", "seasonal naive", "in the 90% interval"}};
  const std::size_t stride = (horizons.size() + 5) / 6;
  for (std::size_t i = 0; const auto& [steps, count, rmse, naive, seasonal, coverage] : horizons) {
    ++i;
    if (i > 2 && i % stride > 0 && i < horizons.size()) continue;
    grid.push_back({std::to_string(steps), Number(rmse), Number(naive),
                    seasonal ? Number(*seasonal) : "", coverage ? Percent(*coverage) : ""});
  }
  return grid;
}

}  // namespace lamella::report
