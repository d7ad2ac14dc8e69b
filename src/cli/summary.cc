#include "cli/summary.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>
#include <optional>
#include <utility>
#include <vector>

namespace lamella::cli {
namespace {

using Grid = std::vector<std::vector<std::string>>;

// Indented columns. The first `left` are aligned to the left, and the others to the right.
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

std::string SomeOf(std::span<const std::string> names) {
  constexpr std::size_t kShown = 8;
  const auto shown = names.first(std::min(names.size(), kShown));
  return fmt::format("{}{}", fmt::join(shown, ", "), names.size() > kShown ? ", ..." : "");
}

std::string Treatment(const ColumnInfo& column, std::span<const TargetInfo> targets) {
  const auto target = std::ranges::find(targets, column.name, &TargetInfo::name);
  if (column.kind == ColumnKind::kTarget && target != targets.end()) {
    if (target->classes.empty()) return "regression";
    return fmt::format("classification, {}: {}", Count(target->classes.size(), "class"),
                       SomeOf(target->classes));
  }
  if (column.kind > ColumnKind::kTarget) return "";
  if (!IsInput(column.kind)) {
    return column.detail.empty() ? "set aside" : "set aside: " + column.detail;
  }
  return column.gaps == 0 ? column.detail
                          : fmt::format("{}, {}", column.detail, Count(column.gaps, "gap"));
}

// Beyond `most` columns, those of one kind share a line.
std::string Columns(std::span<const ColumnInfo> columns, std::span<const TargetInfo> targets,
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

std::string Read(const Source& source, std::size_t rows) {
  return Line("Read", fmt::format("{} ({}): {}, {}", source.name, source.description,
                                  Count(rows, "row"), Count(source.fields.size(), "column")));
}

std::string Fraction(std::optional<double> score) {
  return score ? fmt::format("{:.4f}", std::abs(*score) < 5e-5 ? 0 : *score) : "n/a";
}

Grid ScoreRows(const Compared<ClassScores>& scores) {
  const auto& [model, baseline] = scores;
  Grid grid = {{"", "model", "baseline (commonest class)"},
               {"accuracy", Fraction(model.accuracy), Fraction(baseline.accuracy)},
               {"balanced accuracy", Fraction(model.balanced_accuracy),
                Fraction(baseline.balanced_accuracy)}};
  if (model.log_loss) {
    grid.push_back({"log-loss", Fraction(model.log_loss), Fraction(baseline.log_loss)});
  }
  if (model.auc) grid.push_back({"AUC", Fraction(model.auc), Fraction(baseline.auc)});
  return grid;
}

Grid ScoreRows(const OutlierScores& scores) {
  return {{"", "model"}, {"share of outliers", Fraction(scores.outliers)}};
}

Grid ScoreRows(const Compared<RegressionScores>& scores) {
  const auto& [model, baseline] = scores;
  const auto size = [](double error) { return fmt::format("{:.6g}", error); };
  return {{"", "model", "baseline (training mean)"},
          {"RMSE", size(model.rmse), size(baseline.rmse)},
          {"MAE", size(model.mae), size(baseline.mae)},
          {"R²", Fraction(model.r2), Fraction(baseline.r2)}};
}

// Accuracy says little when a class is rare.
Grid RarerRows(const Compared<ClassScores>& scores, const TargetInfo& target) {
  const auto& model = scores.model.rarer;
  const auto& baseline = scores.baseline.rarer;
  if (!model || !baseline || (model->share > 0.3 && !target.threshold)) return {};
  const std::string& name = target.classes[model->index];
  Grid grid = {{"precision for " + name, Fraction(model->precision), Fraction(baseline->precision)},
               {"recall", Fraction(model->recall), Fraction(baseline->recall)},
               {"F1", Fraction(model->f1), Fraction(baseline->f1)}};
  if (model->average_precision) {
    grid.push_back({"average precision", Fraction(model->average_precision),
                    Fraction(baseline->average_precision)});
  }
  return grid;
}

std::string Thresholds(const ModelInfo& model) {
  std::string text;
  for (const TargetInfo& target : model.targets) {
    if (!target.threshold) continue;
    text +=
        Line("Decides",
             fmt::format("{} is {} from a probability of {:.4g}, as chosen on the validation rows",
                         target.name, target.classes[target.threshold->of_class],
                         target.threshold->probability));
  }
  return text;
}

std::string Confusion(const ClassScores& scores, const std::vector<std::string>& classes) {
  constexpr std::size_t kMostShown = 20;
  if (scores.confusion.empty()) return "";
  if (classes.size() > kMostShown) return "\n  --json gives the confusion matrix.\n";
  Grid grid = {classes};
  grid[0].insert(grid[0].begin(), "actual \\ predicted");
  for (std::size_t actual = 0; actual < classes.size(); ++actual) {
    grid.push_back({classes[actual]});
    for (const double weight : scores.confusion[actual]) {
      grid.back().push_back(fmt::format("{:.9g}", weight));
    }
  }
  return "\n" + Layout(grid, 1);
}

std::string Scores(const ModelInfo& model, const Evaluation& evaluation, bool with_confusion) {
  std::string text;
  for (std::size_t i = 0; i < model.targets.size(); ++i) {
    Grid grid =
        std::visit([](const auto& scores) { return ScoreRows(scores); }, evaluation.targets[i]);
    grid[0][0] = model.targets[i].name;
    const auto* scores = std::get_if<Compared<ClassScores>>(&evaluation.targets[i]);
    if (scores != nullptr) {
      std::ranges::move(RarerRows(*scores, model.targets[i]), std::back_inserter(grid));
    }
    text += (i > 0 ? "\n" : "") + Layout(grid, 3);
    if (with_confusion && scores != nullptr) {
      text += Confusion(scores->model, model.targets[i].classes);
    }
  }
  return text;
}

std::string WhyItStopped(const FitReport& fit) {
  const std::map<StopReason, std::string_view> reasons = {
      {StopReason::kEpochs, "all that were planned"},
      {StopReason::kEarlyStopping, "as the validation loss no longer improved"},
      {StopReason::kSmallError, "as the training loss was below --stop-error"},
      {StopReason::kNoChange, "as the training loss no longer changed"},
      {StopReason::kSeparated, "as it had separated the rows: the last had no mistake"},
      {StopReason::kConverged, "as it had converged"},
      {StopReason::kStepLimit, "at the limit on steps"},
      {StopReason::kStalled, "as rounding left nothing to gain"},
      {StopReason::kTimeLimit, "at the time limit"},
      {StopReason::kInterrupted, "when interrupted"},
  };
  const std::string_view reason = reasons.at(fit.stop);
  const bool short_of_it = fit.stop > StopReason::kConverged && fit.kept_epoch == 0;
  return fmt::format("{}{}{}",
                     fit.kept_epoch > fit.epochs ? fmt::format("during epoch {}, ", fit.kept_epoch)
                     : fit.epochs > 0 ? fmt::format("after {}, ", Count(fit.epochs, "epoch"))
                                      : "",
                     reason,
                     fit.kept_epoch > 0
                         ? fmt::format("; kept the weights of epoch {}", fit.kept_epoch)
                     : short_of_it ? ", before it had converged"
                                   : "");
}

std::string Words(const std::string& text, const TargetInfo& /*target*/) { return text; }
std::string Words(std::size_t count, const TargetInfo& /*target*/) { return std::to_string(count); }
std::string Words(double number, const TargetInfo& /*target*/) {
  return fmt::format("{:.7g}", number);
}
std::string Words(const Fact::ByClass& counts, const TargetInfo& target) {
  std::vector<std::string> items(counts.size());
  for (std::size_t k = 0; k < counts.size(); ++k) {
    items[k] = fmt::format("{}: {}", target.classes[k], counts[k]);
  }
  return fmt::to_string(fmt::join(items, ", "));
}

template <class T>
Grid RowsOf(const std::string& name, const T& value, const TargetInfo& target) {
  return {{name, Words(value, target)}};
}

Grid RowsOf(const std::string& name, const Fact::Rankings& rankings, const TargetInfo& target) {
  Grid grid;
  for (std::size_t k = 0; k < rankings.size(); ++k) {
    std::string label =
        target.classes.empty() ? name : fmt::format("{} for {}", name, target.classes[k]);
    for (const auto& [input, weight] : rankings[k]) {
      grid.push_back({std::exchange(label, ""), fmt::format("{:<10.4g} {}", weight, input)});
    }
  }
  return grid;
}

std::string Facts(const ModelInfo& model) {
  std::string text;
  for (const TargetInfo& target : model.targets) {
    Grid grid;
    for (const Fact& fact : target.facts) {
      std::string name = fact.name;
      std::ranges::replace(name, '_', ' ');
      const Grid rows =
          std::visit([&](const auto& value) { return RowsOf(name, value, target); }, fact.value);
      grid.insert(grid.end(), rows.begin(), rows.end());
    }
    if (grid.empty()) continue;
    text += "\n" + Printable(target.one_class ? "Fit" : "Fit to " + target.name) + "\n" +
            Layout(grid, 2);
  }
  return text;
}

// Of a learner that counts them.
std::string Mistakes(const ModelInfo& model) {
  std::optional<std::size_t> count;
  for (const TargetInfo& target : model.targets) {
    const auto fact = std::ranges::find(target.facts, "mistakes", &Fact::name);
    if (fact != target.facts.end()) count = count.value_or(0) + std::get<std::size_t>(fact->value);
  }
  return count ? fmt::format("; {} in all", Count(*count, "mistake")) : "";
}

std::string_view RoleOfValidation(const Trained& trained) {
  if (trained.out_of_fold) return "each by the nets that held it out; they also chose the epoch";
  if (trained.refitted) return "held out of a first fit; the model was then fitted to all rows";
  return trained.fit.kept_epoch > 0 ? "held out of the fit but used to choose the epoch"
                                    : "held out of the fit";
}

// A word that a shell reads back as itself.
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

std::string Summary(const Trained& trained, const std::string& saved) {
  constexpr std::size_t kMostColumnsListed = 25;
  const ModelInfo& model = trained.model.info();
  std::string text = Read(trained.source, trained.rows);
  text += Line("Columns", "as they are in the training rows");
  text += Columns(model.columns, model.targets, kMostColumnsListed) + "\n";
  text += Line("Trained",
               fmt::format("{} ({}) on {} in {:.2f} s", model.learner, trained.model.Describe(),
                           Count(model.training_rows, "row"), trained.fit.seconds));
  text += Line("Stopped", WhyItStopped(trained.fit) + Mistakes(model)) + Thresholds(model);
  if (trained.progressive) {
    text += Line("Scored",
                 fmt::format("progressively on {}, each just before it was first learned from",
                             Count(trained.progressive->rows, "row")));
    text += Scores(model, *trained.progressive, false);
  }
  if (trained.validation) {
    text +=
        Line("Scored", fmt::format("on {}, {}", Count(trained.validation->rows, "validation row"),
                                   RoleOfValidation(trained)));
    text += Scores(model, *trained.validation, false);
  } else if (trained.training) {
    text += Line("Scored", fmt::format("on {}; with none held out, expect worse on new rows",
                                       Count(trained.training->rows, "training row")));
    text += Scores(model, *trained.training, false);
  }
  return text + "\n" + Line("Saved", saved) +
         Line("Next",
              fmt::format("lamella predict {} NEW_DATA -o predictions.csv", ForShell(saved)));
}

std::string Summary(const Model& model, const Evaluation& evaluation, const std::string& data) {
  return Line("Scored", fmt::format("on {} of {}", Count(evaluation.rows, "row"), data)) +
         Scores(model.info(), evaluation, true);
}

std::string Summary(const Model& model) {
  const ModelInfo& info = model.info();
  Grid options;
  for (const auto& [name, value] : info.settings) {
    if (value != "auto") options.push_back({name, value});
  }
  return Line("Model", fmt::format("{} ({})", info.learner, model.Describe())) +
         Line("Trained",
              fmt::format("on {} with seed {}; stop reason: {}", Count(info.training_rows, "row"),
                          info.seed, info.stop_reason)) +
         Thresholds(info) + Facts(info) + "\nColumns\n" +
         Columns(info.columns, info.targets, SIZE_MAX) + "\nOptions\n" + Layout(options, 2);
}

std::string Summary(const DataInfo& data) {
  return Read(data.source, data.rows) + Columns(data.columns, {}, SIZE_MAX);
}

}  // namespace lamella::cli
