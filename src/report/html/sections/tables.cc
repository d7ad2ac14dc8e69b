// How the model was trained, its worst rows, and its columns.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/strings.h"

#include "pipeline/explain/probe.h"
#include "report/figures.h"
#include "report/html/study.h"

namespace lamella::report {
namespace {

using enum Cell::Look;

Series CurveOf(std::string name, std::span<const double> losses) {
  constexpr std::size_t kMostPoints = 500;
  Series series{std::move(name),
                losses.size() < 3 ? Series::Mark::kLineAndDots : Series::Mark::kLine};
  for (const std::size_t i : Rows::First(losses.size()).Sample(kMostPoints)) {
    series.points.push_back({static_cast<double>(i + 1), losses[i]});
  }
  return series;
}

std::string InWords(std::string_view stop_reason) {
  const std::map<std::string_view, std::string> words = {
      {"epochs", "ran all its epochs"},
      {"early_stopping", "stopped when held-out rows no longer gained"},
      {"converged", "converged"},
      {"separated", "separated the rows"},
      {"small_error", "reached the error that was asked for"},
      {"no_change", "stopped when the loss no longer changed"},
      {"time_limit", "kept to a time limit"}};
  const auto found = words.find(stop_reason);
  return found != words.end() ? found->second : fmt::format("fell short ({})", stop_reason);
}

Cell CellOf(const Table& table, const Attribute& attribute, std::size_t row) {
  const Column& column = *table.Find(attribute.column);
  if (attribute.index) return {Number(ValuesAt(column, *attribute.index)[row]), kNumber};
  const auto* numbers = std::get_if<NumberColumn>(&column.cells);
  if (numbers == nullptr) return {Brief(std::get<TextColumn>(column.cells)[row], 80)};
  return {std::isnan(numbers->values[row]) ? "" : fmt::format("{:.12g}", numbers->values[row]),
          kNumber};
}

// The actual value, the prediction, and how far off or how sure that was.
Cells OutcomeOf(const TargetInfo& target, const TargetValues& actual, std::size_t row,
                const TargetPredictions& predicted, std::size_t place) {
  if (target.classes.empty()) {
    const double residual = actual[row] - predicted.values[place];
    const auto cell = [&](double value) {
      return Cell{NumberTo(value, std::abs(residual) / 30), kNumber};
    };
    return {cell(actual[row]), cell(predicted.values[place]), cell(residual)};
  }
  const float rating =
      RatingsOf(predicted)[place * target.classes.size() + predicted.labels[place]];
  return {{target.one_class ? "" : Brief(actual.Label(row))},
          {Brief(target.classes[predicted.labels[place]])},
          {predicted.scores.empty() ? Percent(rating) : Number(rating, 3), kNumber}};
}

}  // namespace

void AddTraining(const Study& study, Page& page) {
  constexpr std::size_t kMostMembers = 20;
  const ModelInfo& info = study.model.info();
  const std::span<const Model> members = study.whole.members();
  const std::string rows = Number(static_cast<double>(info.training_rows));
  page.Section("How it was trained");
  if (members.empty()) {
    page.Paragraph(fmt::format("{} ({}) learned from {} rows, and {}.", info.learner,
                               study.whole.Describe(), rows, InWords(info.stop_reason)));
  } else {
    page.Paragraph(fmt::format("It is the weighted mean of {} models, and learned from {} rows.",
                               members.size(), rows));
    std::vector<Cells> table;
    for (std::size_t i = 0; i < std::min(members.size(), kMostMembers); ++i) {
      table.push_back({{Percent(study.whole.shares()[i]), kNumber},
                       {members[i].info().learner},
                       {members[i].Describe()}});
    }
    page.Table("", {{"Share", kNumber}, {"Learner"}, {"Size"}}, table);
  }
  for (const auto& [single, share] : study.model.Components()) {
    const auto& [training, validation, history] = single.info().curves;
    if (training.empty()) continue;
    Chart chart{members.empty() ? "Loss by epoch" : "Loss by epoch, of the first net",
                validation.empty() ? "No rows were held out."
                                   : "Where validation rises while training falls, it is learning "
                                     "noise. The model is that of the best epoch.",
                {"epoch"},
                {"mean loss"},
                {CurveOf("training", training)}};
    if (!validation.empty()) chart.series.push_back(CurveOf("validation", validation));
    return page.Charts({std::move(chart)});
  }
}

void AddWorstRows(const Study& study, Page& page) {
  constexpr std::size_t kMostColumns = 5;
  const Table& table = study.worst;
  const TargetInfo& target = study.info();
  page.Section(target.one_class ? "The oddest rows" : "The worst rows");
  if (table.rows() == 0) {
    return page.Paragraph(target.one_class ? "It finds no outlier." : "It gets no row wrong.");
  }
  page.Paragraph(target.one_class ? "These are the surest outliers."
                 : target.classes.empty()
                     ? "These have the largest errors. Some may be faults in the data."
                     : "These are the errors that it was surest of. Some may be wrong labels.");
  const auto attributes =
      std::span(study.attributes)
          .first(study.kernel_matrix ? 0 : std::min(study.attributes.size(), kMostColumns));
  const Cell::Look look = target.classes.empty() ? kNumber : kText;
  Cells header = {{table.source().IsFile() && table.source().HasLines() ? "Line" : "Row", kNumber},
                  {"Actual", look},
                  {"Predicted", look},
                  {target.classes.empty()                 ? "Residual"
                   : study.model.info().has_probabilities ? "Probability"
                                                          : "Score",
                   kNumber}};
  for (const Attribute& attribute : attributes) {
    header.push_back({Brief(attribute.Name()), CellOf(table, attribute, 0).look});
  }

  const TargetValues actual = study.model.targets()[study.target].Read(table, study.missing());
  std::vector<Cells> rows;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    Cells& cells = rows.emplace_back(1, Cell{std::to_string(table.Line(row)), kNumber});
    Append(cells, OutcomeOf(target, actual, row, study.predicted(), study.misses[row].place));
    for (const Attribute& attribute : attributes) cells.push_back(CellOf(table, attribute, row));
    if (target.one_class) cells.erase(cells.begin() + 1, cells.begin() + 3);
  }
  if (target.one_class) header.erase(header.begin() + 1, header.begin() + 3);
  page.Table("", header, rows);
}

void AddColumns(const Study& study, Page& page) {
  constexpr std::size_t kMostListed = 150;
  constexpr std::size_t kMostTold = 10;
  const Drifts& drifts = study.drifts;
  std::vector<std::string> drifted = Drifted(drifts);
  page.Section("How each column was read");
  if (!drifts.empty()) {
    page.Paragraph(
        std::string(drifted.empty() ? "No column has clearly drifted from training. " : "") +
        "Drift is the share of these cells that would have to change to match training; small "
        "samples show some by chance.");
  }
  drifted.resize(std::min(drifted.size(), kMostTold));
  for (const std::string& column : drifted) {
    page.Paragraph(fmt::format("{} has drifted: {}.", Quoted(column), drifts.at(column).how));
  }

  std::vector<ColumnInfo> columns = study.model.info().columns;
  if (columns.size() > kMostListed) {
    page.Paragraph(fmt::format("These are {} of {} columns, by falling drift.", kMostListed,
                               Number(static_cast<double>(columns.size()))));
    std::ranges::stable_sort(columns, std::greater(), [&](const ColumnInfo& column) {
      const auto drift = drifts.find(column.name);
      return drift != drifts.end()                ? drift->second.distance
             : column.kind == ColumnKind::kTarget ? 2
                                                  : -1;
    });
    columns.resize(kMostListed);
  }
  std::vector<Cells> rows;
  for (const ColumnInfo& column : columns) {
    Cells& cells =
        rows.emplace_back(Cells{{Brief(column.name, 200), kHeading},
                                {std::string(Name(column.kind))},
                                {Brief(Treatment(column, study.model.info().targets), 200)}});
    if (const auto drift = drifts.find(column.name); drift != drifts.end()) {
      const bool clear = !drift->second.how.empty();
      cells.push_back({fmt::format("{}{:.0f}%", clear ? "▲ " : "", 100 * drift->second.distance),
                       clear ? kWarning : kNumber});
    } else if (!drifts.empty()) {
      cells.emplace_back();
    }
  }
  Cells header = {{"Column"}, {"Kind"}, {"In training"}, {"Drift", kNumber}};
  header.resize(rows[0].size());
  page.Table("", header, rows);
}

}  // namespace lamella::report
