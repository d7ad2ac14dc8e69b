// The section on how each column was read, and how far it has drifted from training.

#include <fmt/core.h>

#include <algorithm>

#include "base/strings.h"
#include "report/html/sections/sections.h"

namespace lamella::report {

void AddColumns(const Analysis& analysis, Page& page) {
  using enum Cell::Look;
  constexpr std::size_t kMostListed = 150;
  constexpr std::size_t kMostTold = 10;
  const Drifts& drifts = analysis.drifts;
  std::vector<std::string> drifted = Drifted(drifts);
  page.Section("How each column was read");
  if (!drifts.empty()) {
    page.Paragraph(
        std::string(drifted.empty() ? "No column has clearly drifted from training. " : "") +
        "Drift is the fraction of the values that would have to change to match training; small "
        "samples show some by chance.");
  }
  drifted.resize(std::min(drifted.size(), kMostTold));
  for (const std::string& column : drifted) {
    page.Paragraph(fmt::format("{} has drifted: {}.", Quoted(column), drifts.at(column).how));
  }

  std::vector<ColumnInfo> columns = analysis.model.info().columns;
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
                                {Brief(Treatment(column, analysis.model.info().targets), 200)}});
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
