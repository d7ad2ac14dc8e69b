// The section on how the model was trained.

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "report/html/sections/sections.h"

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
      {"early_stopping", "stopped early when the loss no longer improved"},
      {"converged", "converged"},
      {"separated", "separated the rows"},
      {"small_error", "reached the error that was asked for"},
      {"no_change", "stopped when the loss no longer changed"},
      {"time_limit", "stopped at the time limit"}};
  const auto found = words.find(stop_reason);
  return found != words.end() ? found->second : fmt::format("fell short ({})", stop_reason);
}

}  // namespace

void AddTraining(const Analysis& analysis, Page& page) {
  constexpr std::size_t kMostMembers = 20;
  const ModelInfo& info = analysis.model.info();
  const std::span<const Model> members = analysis.whole.members();
  const std::string rows = Number(static_cast<double>(info.training_rows));
  page.Section("How the model was trained");
  if (members.empty()) {
    page.Paragraph(fmt::format("{} ({}) learned from {} rows, and {}.", info.learner,
                               analysis.whole.Describe(), rows, InWords(info.stop_reason)));
  } else {
    page.Paragraph(
        fmt::format("The model is the weighted mean of {} models, and learned from {} rows.",
                    members.size(), rows));
    std::vector<Cells> table;
    for (std::size_t i = 0; i < std::min(members.size(), kMostMembers); ++i) {
      table.push_back({{Percent(analysis.whole.shares()[i]), kNumber},
                       {members[i].info().learner},
                       {members[i].Describe()}});
    }
    page.Table("", {{"Weight", kNumber}, {"Learner"}, {"Size"}}, table);
  }
  for (const auto& [single, share] : analysis.model.Components()) {
    const auto& [training, validation, history] = single.info().curves;
    if (training.empty()) continue;
    Chart chart{members.empty() ? "Loss by epoch" : "Loss by epoch, of the first net",
                validation.empty() ? "No rows were held out."
                                   : "A validation loss that rises while the training loss falls "
                                     "shows overfitting. The model keeps the best epoch.",
                {"epoch"},
                {"mean loss"},
                {CurveOf("training", training)}};
    if (!validation.empty()) chart.series.push_back(CurveOf("validation", validation));
    return page.Charts({std::move(chart)});
  }
}

}  // namespace lamella::report
