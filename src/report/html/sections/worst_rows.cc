// The section that lists the rows with the worst predictions.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/append.h"
#include "pipeline/explain/probe.h"
#include "report/html/sections/sections.h"

namespace lamella::report {
namespace {

using enum Cell::Look;

Cell CellOf(const Table& table, const Attribute& attribute, std::size_t row) {
  const Column& column = *table.Find(attribute.column);
  if (attribute.index) return {Number(ValuesAt(column, *attribute.index)[row]), kNumber};
  const auto* numbers = std::get_if<NumberColumn>(&column.cells);
  if (numbers == nullptr) return {Brief(std::get<TextColumn>(column.cells)[row], 80)};
  return {std::isnan(numbers->values[row]) ? "" : fmt::format("{:.12g}", numbers->values[row]),
          kNumber};
}

// Returns the actual value, the prediction, and the residual or the confidence.
Cells OutcomeOf(const TargetInfo& target, const TargetValues& actual, std::size_t row,
                const TargetPredictions& predicted, std::size_t place) {
  if (target.classes.empty()) {
    const double residual = actual[row] - predicted.values[place];
    const auto cell = [&](double value) {
      return Cell{NumberTo(value, std::abs(residual) / 30), kNumber};
    };
    return {cell(actual[row]), cell(predicted.values[place]), cell(residual)};
  }
  const float score =
      ClassScoresIn(predicted)[place * target.classes.size() + predicted.labels[place]];
  return {{target.one_class ? "" : Brief(actual.Label(row))},
          {Brief(target.classes[predicted.labels[place]])},
          {predicted.scores.empty() ? Percent(score) : Number(score, 3), kNumber}};
}

}  // namespace

void AddWorstRows(const Analysis& analysis, Page& page) {
  constexpr std::size_t kMostColumns = 5;
  const Table& table = analysis.worst;
  const TargetInfo& target = analysis.info();
  page.Section(target.one_class ? "The most anomalous rows" : "The worst rows");
  if (table.rows() == 0) {
    return page.Paragraph(target.one_class ? "The model finds no outlier."
                                           : "The model gets no row wrong.");
  }
  page.Paragraph(target.one_class ? "These are the clearest outliers."
                 : target.classes.empty()
                     ? "These have the largest errors. Some may be faults in the data."
                     : "These are the most confident errors. Some may be wrong labels.");
  const auto attributes =
      std::span(analysis.attributes)
          .first(analysis.kernel_matrix ? 0 : std::min(analysis.attributes.size(), kMostColumns));
  const Cell::Look look = target.classes.empty() ? kNumber : kText;
  Cells header = {{table.source().IsFile() && table.source().HasLines() ? "Line" : "Row", kNumber},
                  {"Actual", look},
                  {"Predicted", look},
                  {target.classes.empty()                    ? "Residual"
                   : analysis.model.info().has_probabilities ? "Probability"
                                                             : "Score",
                   kNumber}};
  for (const Attribute& attribute : attributes) {
    header.push_back({Brief(attribute.Name()), CellOf(table, attribute, 0).look});
  }

  const TargetValues actual = analysis.encoder().Read(table, analysis.missing());
  std::vector<Cells> rows;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    Cells& cells = rows.emplace_back(1, Cell{std::to_string(table.Line(row)), kNumber});
    Append(cells,
           OutcomeOf(target, actual, row, analysis.predicted(), analysis.worst_rows[row].place));
    for (const Attribute& attribute : attributes) cells.push_back(CellOf(table, attribute, row));
    if (target.one_class) cells.erase(cells.begin() + 1, cells.begin() + 3);
  }
  if (target.one_class) header.erase(header.begin() + 1, header.begin() + 3);
  page.Table("", header, rows);
}

}  // namespace lamella::report
