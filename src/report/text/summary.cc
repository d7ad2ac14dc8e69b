// The summaries of training, of an evaluation, of a model and of a data file.

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "base/overloaded.h"
#include "lamella/base/text.h"
#include "lamella/report/text.h"
#include "report/text/layout.h"
#include "report/wording.h"

namespace lamella {
namespace {

using namespace report;

std::string WhyItStopped(const Trained& trained) {
  using enum StopReason;
  const FitReport& fit = trained.fit;
  if (fit.stop == kEpochs && fit.epochs == 0) return "at once, with the initial weights";
  const bool validated = trained.validation && fit.kept_epoch > 0;
  const std::map<StopReason, std::string_view> reasons = {
      {kEpochs, "as planned"},
      {kEarlyStopping, validated ? "when the validation loss stopped improving"
                                 : "when the training loss stopped improving"},
      {kSmallError, "when the training loss fell below --stop-error"},
      {kNoChange, "when the training loss stopped changing"},
      {kSeparated, "when an epoch had no mistakes"},
      {kConverged, "when the solver converged"},
      {kStepLimit, "at the iteration limit"},
      {kStalled, "when rounding errors stalled the solver"},
      {kTimeLimit, "at the time limit"},
      {kInterrupted, "when interrupted"}};
  std::string text;
  if (fit.kept_epoch > fit.epochs) {
    text = fmt::format("during epoch {}, ", fit.kept_epoch);
  } else if (fit.epochs > 0) {
    text = fmt::format("after {}, ", Count(fit.epochs, "epoch"));
  }
  text += reasons.at(fit.stop);
  if (fit.kept_epoch > 0) {
    return text + fmt::format("; kept the weights of epoch {}", fit.kept_epoch);
  }
  return FellShort(fit.stop) ? text + ", before convergence" : text;
}

void AddRows(const Fact& fact, const std::vector<std::string>& classes, Grid& grid) {
  std::string name = fact.name;
  std::ranges::replace(name, '_', ' ');
  const auto add_counts = [&](const Fact::ByClass& counts) {
    grid.push_back({name, ""});
    for (std::size_t k = 0; k < counts.size(); ++k) {
      grid.back()[1] += fmt::format("{}{}: {}", k > 0 ? ", " : "", classes[k], counts[k]);
    }
  };
  const auto add_rankings = [&](const Fact::Rankings& rankings) {
    for (std::size_t k = 0; k < rankings.size(); ++k) {
      std::string label = classes.empty() ? name : fmt::format("{} for {}", name, classes[k]);
      for (const auto& [input, weight] : rankings[k]) {
        grid.push_back({std::exchange(label, ""), fmt::format("{:<10.4g} {}", weight, input)});
      }
    }
  };
  const auto add_inputs = [&](const Fact::ByInput& inputs) {
    for (const auto& [input, value] : inputs) {
      grid.push_back({std::exchange(name, ""), fmt::format("{:<10.4g} {}", value, input)});
    }
  };
  const auto add_number = [&](double x) { grid.push_back({name, fmt::format("{:.7g}", x)}); };
  const auto add_other = [&](const auto& value) { grid.push_back({name, fmt::to_string(value)}); };
  std::visit(Overloaded{add_counts, add_rankings, add_inputs, add_number, add_other}, fact.value);
}

std::string Facts(const ModelInfo& model) {
  std::string text;
  for (const TargetInfo& target : model.targets) {
    Grid grid;
    for (const Fact& fact : target.facts) AddRows(fact, target.classes, grid);
    if (grid.empty()) continue;
    text += "\n" + Printable(target.one_class ? "Fit" : "Fit to " + target.name) + "\n" +
            Layout(grid, 2);
  }
  return text;
}

// Returns the number of training mistakes, if the learner counts them.
std::string Mistakes(const ModelInfo& model) {
  std::optional<std::size_t> count;
  for (const TargetInfo& target : model.targets) {
    const auto fact = std::ranges::find(target.facts, "mistakes", &Fact::name);
    if (fact != target.facts.end()) count = count.value_or(0) + std::get<std::size_t>(fact->value);
  }
  return count ? fmt::format("; {} in all", Count(*count, "mistake")) : "";
}

std::string RoleOfValidation(const Trained& trained) {
  const std::string_view chosen =
      trained.restarts && trained.restarts->kept ? "the epoch and the run" : "the epoch";
  if (trained.out_of_fold && !trained.fit.steps.empty()) {
    return "by leave-one-out; the same rows chose any fitted widths";
  }
  if (trained.out_of_fold) return fmt::format("out of fold; the same rows chose {}", chosen);
  if (trained.refitted) return "held out of a first fit; the model was then refitted to all rows";
  return trained.fit.kept_epoch > 0
             ? fmt::format("held out of the fit but used to choose {}", chosen)
             : "held out of the fit";
}

std::string RestartsLine(const std::optional<Restarts>& restarts) {
  if (!restarts || restarts->scores.empty()) return "";
  const auto [least, most] = std::ranges::minmax(restarts->scores);
  return Line("Restarts",
              fmt::format("{}, with {} from {:.4g} to {:.4g}; {}",
                          Count(restarts->scores.size(), "run"), restarts->metric, least, most,
                          restarts->kept ? fmt::format("kept run {}", *restarts->kept + 1)
                                         : "averaged them"));
}

std::string ImportanceTable(const std::optional<Importance>& importance) {
  constexpr std::size_t kMostShown = 30;
  if (!importance) return "";
  Grid grid = {{"column", importance->metric + " worse by", "standard error"}};
  for (const auto& [name, loss, error] : importance->columns) {
    if (grid.size() <= kMostShown) {
      grid.push_back({name, fmt::format("{:.4g}", loss), fmt::format("{:.2g}", error)});
    }
  }
  return "\n" +
         Line("Shuffled",
              fmt::format("each column (permutation importance) among {}, on which {} is {:.4g}",
                          Count(importance->rows, "row"), importance->metric, importance->score)) +
         Layout(grid, 3) +
         (importance->columns.size() > kMostShown ? "  --json gives the others.\n" : "") +
         (importance->unmeasured > 0
              ? fmt::format("  The {} columns least related to the target were not measured.\n",
                            importance->unmeasured)
              : "");
}

std::string SeriesLine(const ModelInfo& model) {
  if (const auto& sequences = model.sequences) {
    return Line(
        "Steps",
        fmt::format(
            "of sequences by {}, in the order of {}, with a target for each {}", sequences->column,
            sequences->time.empty() ? "the rows" : fmt::to_string(fmt::join(sequences->time, ", ")),
            sequences->label_per == LabelPer::kStep ? "step" : "sequence"));
  }
  if (!model.series) return "";
  const SeriesInfo& series = *model.series;
  return Line(
      "Series",
      fmt::format("in steps of {}, with {} and {}{}{}", series.step,
                  series.season > 1 ? fmt::format("a season of {}", series.season) : "no season",
                  Count(series.lags, "lag"),
                  series.relative ? "; each series is divided by its scale" : "",
                  series.linear_path ? "; a linear autoregression comes first" : ""));
}

std::string BacktestTables(const ModelInfo& model, const std::optional<Backtest>& backtest) {
  std::string text;
  for (std::size_t i = 0; backtest && i < backtest->targets.size(); ++i) {
    text += "\n" +
            Line("Backtest", fmt::format("of {}, from {}", model.targets[i].name,
                                         Count(backtest->origins, "origin"))) +
            Layout(HorizonGrid(backtest->targets[i]), 0);
  }
  return text;
}

std::string LayerTable(const Model& model) {
  Grid grid;
  for (const LayerInfo& layer :
       model.members().empty() ? model.Layers() : std::vector<LayerInfo>()) {
    grid.push_back(
        {layer.name, layer.shape.Text(), layer.activation,
         layer.from.empty() ? "" : fmt::format("{} of {}", layer.kind, fmt::join(layer.from, ", ")),
         (layer.tie.empty() ? "" : "tied to " + layer.tie + " ") + (layer.frozen ? "frozen" : "")});
  }
  return grid.empty() ? "" : "\nLayers\n" + Layout(grid, 5);
}

std::string MemberTable(const Model& model) {
  if (model.members().empty()) return "";
  Grid grid;
  for (std::size_t i = 0; const Model& member : model.members()) {
    grid.push_back(
        {fmt::format("{:.3f}", model.shares()[i++]), member.info().learner, member.Describe()});
  }
  return "\nMembers\n" + Layout(grid, 3);
}

}  // namespace

std::string Summary(const Trained& trained, const std::string& saved) {
  const ModelInfo& model = trained.model.info();
  std::string text = ReadLine(trained.source, trained.rows) + SeriesLine(model);
  text += Line("Columns", "as seen in the training rows");
  text += ColumnTable(model.columns, model.targets) + "\n";
  text += Line("Trained",
               fmt::format("{} ({}) on {} in {:.2f} s", model.learner, trained.model.Describe(),
                           Count(model.training_rows, UnitOf(model)), trained.fit.seconds));
  text += MonotoneLines(model);
  text += Line("Stopped", WhyItStopped(trained) + Mistakes(model)) +
          RestartsLine(trained.restarts) + ThresholdLines(model);
  if (trained.progressive) {
    text += Line("Scored",
                 fmt::format("progressively on {}, each predicted before it was first trained on",
                             Count(trained.progressive->rows, "row")));
    text += ScoreTables(model, *trained.progressive);
  }
  if (trained.validation) {
    text +=
        Line("Scored", fmt::format("on {}, {}",
                                   Count(trained.validation->rows, "validation " + UnitOf(model)),
                                   RoleOfValidation(trained)));
    text += ScoreTables(model, *trained.validation);
  } else if (trained.training) {
    text += Line("Scored", fmt::format("on {}; none were held out, so expect worse on new rows",
                                       Count(trained.training->rows, "training " + UnitOf(model))));
    text += ScoreTables(model, *trained.training);
  }
  return text + SavedLines(saved, model.series && model.targets[0].classes.empty());
}

std::string Summary(const Model& model, const Evaluation& evaluation, const std::string& data) {
  return Line("Scored",
              fmt::format("on {} of {}", Count(evaluation.rows, UnitOf(model.info())), data)) +
         ScoreTables(model.info(), evaluation, true) +
         BacktestTables(model.info(), evaluation.backtest) + ImportanceTable(evaluation.importance);
}

std::string Summary(const Model& model) {
  const ModelInfo& info = model.info();
  Grid options;
  for (const auto& [name, value] : info.settings) {
    if (value != "auto" && name != "net") options.push_back({name, value});
  }
  return Line("Model", fmt::format("{} ({})", info.learner, model.Describe())) +
         Line("Trained",
              fmt::format("on {} with seed {}; stop reason: {}",
                          Count(info.training_rows, UnitOf(info)), info.seed, info.stop_reason)) +
         SeriesLine(info) + MonotoneLines(info) + ThresholdLines(info) + MemberTable(model) +
         LayerTable(model) + Facts(info) + "\nColumns\n" +
         ColumnTable(info.columns, info.targets, SIZE_MAX) + "\nOptions\n" + Layout(options, 2);
}

std::string Summary(const DataInfo& data) {
  return ReadLine(data.source, data.rows) + ColumnTable(data.columns, {}, SIZE_MAX);
}

}  // namespace lamella
