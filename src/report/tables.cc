// How the model was trained, its worst rows, and its columns.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/strings.h"
#include "data/numbers.h"
#include "pipeline/probe.h"
#include "report/figures.h"
#include "report/numbers.h"

namespace lamella::report {
namespace {

using enum Cell::Look;

Series CurveOf(std::string name, std::span<const double> losses) {
  constexpr std::size_t kMostPoints = 500;
  Series series{std::move(name),
                losses.size() < 3 ? Series::Mark::kLineAndDots : Series::Mark::kLine};
  for (const std::size_t i : Rows::First(losses.size()).Sample(kMostPoints))
    series.points.push_back({static_cast<double>(i + 1), losses[i]});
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
  return {std::isnan(numbers->values[row]) ? "" : fmt::format("{:.8g}", numbers->values[row]),
          kNumber};
}

struct Drift {
  double distance = 0;
  bool clear = false;
  std::string how;
};

std::string NameOfPart(const InputRule& input, std::size_t part) {
  if (part == Profile::kGaps) return "gaps";
  const auto& levels = std::get<CategoryRule>(input.rule).levels;
  if (part == Profile::kOthers)
    return levels.size() > Profile::kParts ? "rare or new levels" : "new levels";
  return Quoted(levels.at(part));
}

// For numbers it tells of the medians, unless the gaps changed most.
std::string HowItMoved(const Study& study, const InputRule& input, const Profile& now) {
  const Profile& then = *input.profile;
  const auto change = [&](std::size_t part) {
    return std::abs(now.shares.at(part) - then.shares.at(part));
  };
  std::size_t most = Profile::kGaps;
  const auto* category = std::get_if<CategoryRule>(&input.rule);
  for (std::size_t part = 0; category != nullptr && part <= Profile::kOthers; ++part) {
    if ((part < category->levels.size() || part == Profile::kOthers) && change(part) > change(most))
      most = part;
  }
  if (category != nullptr || 2 * change(most) > now.DistanceTo(then)) {
    return fmt::format("{}: from {:.0f}% to {:.0f}%", NameOfPart(input, most),
                       100 * then.shares.at(most), 100 * now.shares.at(most));
  }
  const auto* date = std::get_if<DateRule>(&input.rule);
  const auto middle = [&](const Profile& profile) {
    const auto spelled = [&](std::size_t i) {
      return date != nullptr ? SpelledMoment(profile.deciles.at(i), date->form.has_dates)
                             : Number(profile.deciles.at(i));
    };
    return spelled(0) + " to " + spelled(8);
  };
  return fmt::format(
      "most were {}, and now are {}", middle(then),
      middle(Profile::OfNumbers(*input.NumbersIn(study.sample, study.missing()), study.rows)));
}

std::optional<Drift> DriftOf(const Study& study, const InputRule& input) {
  constexpr double kWorthTelling = 0.05;
  if (!input.profile) return std::nullopt;
  const Profile now = *input.ProfileOf(study.sample, study.rows, study.missing());
  const ModelParts& first = *study.model.Singles()[0];
  const std::size_t glanced =
      GlanceAt(Rows::First(std::clamp<std::size_t>(first.info.training_rows, 1, 10'000)),
               first.inputs.rules.size())
          .size();
  // Twice the distance that two samples of these sizes would have by chance.
  const double variance =
      1 / static_cast<double>(glanced) + 1 / static_cast<double>(study.rows.size());
  double noise = 0;
  for (const double share : input.profile->shares)
    noise += 0.8 * std::sqrt(share * (1 - share) * variance);
  Drift drift{now.DistanceTo(*input.profile)};
  drift.clear = drift.distance > kWorthTelling + noise;
  if (drift.clear) drift.how = HowItMoved(study, input, now);
  return drift;
}

}  // namespace

void AddTraining(const Study& study, Page& page) {
  constexpr std::size_t kMostMembers = 20;
  const ModelInfo& info = study.model.info;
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
  for (const ModelParts* single : study.model.Singles()) {
    const auto& [training, validation] = single->info.curves;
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
  if (table.rows() == 0)
    return page.Paragraph(target.one_class ? "It finds no outlier." : "It gets no row wrong.");
  page.Paragraph(target.one_class ? "These are the surest outliers."
                 : target.classes.empty()
                     ? "These have the largest errors. Some may be faults in the data."
                     : "These are the errors that it was surest of. Some may be wrong labels.");
  const auto attributes =
      std::span(study.attributes)
          .first(study.model.kernel_matrix ? 0 : std::min(study.attributes.size(), kMostColumns));
  const Cell::Look look = target.classes.empty() ? kNumber : kText;
  Cells header = {
      {table.source().IsFile() && table.source().format != Format::kIdx ? "Line" : "Row", kNumber},
      {"Actual", look},
      {"Predicted", look},
      {target.classes.empty()               ? "Residual"
       : study.model.info.has_probabilities ? "Probability"
                                            : "Score",
       kNumber}};
  for (const Attribute& attribute : attributes)
    header.push_back({Brief(attribute.Name(), 30), CellOf(table, attribute, 0).look});

  Surprises met_before;
  const TargetPredictions predicted =
      study.model.Predict(table, Rows::AllOf(table), study.team, met_before)[study.target];
  const TargetValues actual = study.model.targets[study.target].Read(table, study.missing());
  std::vector<Cells> rows;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    Cells& cells = rows.emplace_back(1, Cell{std::to_string(table.Line(row)), kNumber});
    if (target.classes.empty()) {
      for (const double value :
           {actual[row], predicted.values[row], actual[row] - predicted.values[row]})
        cells.push_back({Number(value), kNumber});
    } else {
      const float rating =
          RatingsOf(predicted)[row * target.classes.size() + predicted.labels[row]];
      Append(cells, {{target.one_class ? "" : Brief(actual.Label(row), 30)},
                     {Brief(target.classes[predicted.labels[row]], 30)},
                     {predicted.scores.empty() ? Percent(rating) : Number(rating, 3), kNumber}});
    }
    for (const Attribute& attribute : attributes) cells.push_back(CellOf(table, attribute, row));
    if (target.one_class) cells.erase(cells.begin() + 1, cells.begin() + 3);
  }
  if (target.one_class) header.erase(header.begin() + 1, header.begin() + 3);
  page.Table("", header, rows);
}

void AddColumns(const Study& study, Page& page) {
  constexpr std::size_t kMostListed = 150;
  std::map<std::string_view, std::optional<Drift>> drifts;
  std::vector<std::string> drifted;
  for (const InputRule* input : study.model.AllRules()) {
    if (drifts.contains(input->column)) continue;
    study.team.StopIfCancelled();
    const std::optional<Drift>& drift = drifts[input->column] = DriftOf(study, *input);
    if (drift && drift->clear) drifted.push_back(input->column);
  }
  const bool measured =
      std::ranges::any_of(drifts, [](const auto& entry) { return entry.second.has_value(); });
  std::vector<ColumnInfo> columns = study.model.info.columns;
  const std::size_t all = columns.size();
  if (all > kMostListed) {
    std::ranges::stable_sort(columns, std::greater(), [&](const ColumnInfo& column) {
      const auto drift = drifts.find(column.name);
      return drift == drifts.end() ? (column.kind == ColumnKind::kTarget ? 2 : -1)
                                   : drift->second.value_or(Drift()).distance;
    });
    columns.resize(kMostListed);
  }
  std::vector<Cells> rows;
  for (const ColumnInfo& column : columns) {
    Cells& cells =
        rows.emplace_back(Cells{{Brief(column.name), kHeading},
                                {std::string(Name(column.kind))},
                                {Brief(Treatment(column, study.model.info.targets), 120)}});
    if (!measured) continue;
    const auto found = drifts.find(column.name);
    const std::optional<Drift> drift = found != drifts.end() ? found->second : std::nullopt;
    cells.push_back({drift ? fmt::format("{:.0f}%", 100 * drift->distance) : "", kNumber});
    if (!drifted.empty())
      cells.push_back(drift && drift->clear ? Cell{"Drifted: " + drift->how, kWarning} : Cell());
  }
  page.Section("How each column was read");
  if (measured) {
    page.Paragraph(
        (drifted.empty()
             ? std::string("No column has clearly drifted from training.")
             : fmt::format("{} {} drifted from training, so trust the model less on such rows.",
                           QuotedList(drifted), drifted.size() > 1 ? "have" : "has")) +
        " Drift is the share of these cells that would have to change to match training; small "
        "samples show some by chance.");
  }
  if (all > kMostListed)
    page.Paragraph(fmt::format("These are {} of {} columns, by falling drift.", kMostListed,
                               Number(static_cast<double>(all))));
  Cells header = {{"Column"}, {"Read as"}, {"In training"}, {"Drift", kNumber}, {""}};
  header.resize(rows[0].size());
  page.Table("", header, rows);
}

}  // namespace lamella::report
