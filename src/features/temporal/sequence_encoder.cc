#include "features/temporal/sequence_encoder.h"

#include <algorithm>
#include <utility>

#include "base/strings.h"
#include "data/bad_row.h"
#include "data/column_lookup.h"
#include "data/parse/numbers.h"

namespace lamella {
namespace {

// How the targets change from one row of a sequence to its next in the table.
struct Changes {
  Changes(std::span<const std::uint32_t> owners, std::span<const TargetValues> targets,
          const Rows& rows) {
    std::vector<std::optional<std::size_t>> last(owners.size());
    std::vector<bool> changed(owners.size());
    std::optional<std::size_t> previous;
    for (const std::size_t row : rows) {
      const std::optional<std::size_t> before = std::exchange(last[owners[row]], row);
      const bool adjacent = std::exchange(previous, row) == before && before;
      sequences += before ? 0 : 1;
      runs += adjacent ? 0 : 1;
      const auto differs = [&](const TargetValues& own) { return own[row] != own[*before]; };
      if (!before || std::ranges::none_of(targets, differs)) continue;
      if (changing == 0) first = row;
      changing += changed[owners[row]] ? 0 : 1;
      changed[owners[row]] = true;
      within_runs |= adjacent;
    }
  }

  std::size_t sequences = 0;
  std::size_t changing = 0;  // of those
  std::size_t runs = 0;      // of adjacent rows of one sequence
  bool within_runs = false;
  std::size_t first = 0;  // the row of the first change
};

}  // namespace

SequenceEncoder SequenceEncoder::Fit(const Table& table, const SeriesOptions& options,
                                     std::span<const TargetValues> targets, const Rows& rows) {
  SequenceEncoder rule{RequireColumn(table, options.sequence, "which --sequence names").name};
  if (!options.time.empty()) rule.clock = Clock::For(table, options.time);
  if (const Strays ties = rule.clock ? rule.In(table).ties() : Strays();
      5 * ties.count > table.rows()) {
    throw BadRow(table, ties.first_row,
                 "the time comes again within a sequence here, as it does in {}; give each "
                 "sequence a name of its own, or leave out --time if the rows are in order",
                 Count(ties.count, "row"));
  }
  const Changes changes(SequenceOfRows(table, rule.column), targets, rows);
  rule.label_per =
      options.label_per.value_or(changes.changing > 0 ? LabelPer::kStep : LabelPer::kSequence);
  if (options.label_per || changes.changing == 0) return rule;
  if (20 * changes.changing < changes.sequences) {
    throw BadRow(table, changes.first,
                 "the target changes within a sequence here, as it does in only {} of {}; mend "
                 "those, or give --label-per step",
                 changes.changing, changes.sequences);
  }
  if (!changes.within_runs && 3 * changes.runs <= rows.size()) {
    throw BadRow(table, changes.first,
                 "an earlier value of {} comes back here with another target; give each sequence "
                 "a name of its own, or give --label-per step",
                 Quoted(rule.column));
  }
  return rule;
}

Sequences SequenceEncoder::In(const Table& table) const {
  const auto names = AsText(table, RequireColumn(table, column, "which tells the sequences apart"));
  for (std::size_t row = 0; row < table.rows(); ++row) {
    if (!Trim((*names)[row]).empty()) continue;
    throw BadRow(table, row, "{} is blank, so the row is of no sequence; fill it in on every row",
                 Quoted(column));
  }
  return {SequenceOfRows(table, column), clock ? clock->TimesIn(table) : std::vector<double>(),
          Sequences::Ties::kInFileOrder};
}

Rows SequenceEncoder::LastLabelled(const Table& table, std::span<const TargetValues> targets,
                                   Rows rows) const {
  const Sequences sequences = In(table);
  if (const Changes changes(SequenceOfRows(table, column), targets, rows); changes.changing > 0) {
    throw BadRow(table, changes.first,
                 "the target changes within a sequence here, and each should have just one");
  }
  return sequences.LastOfEach(std::move(rows));
}

bool HasOneLabelEach(const Table& table, const std::string& column,
                     std::span<const TargetValues> targets, const Rows& rows) {
  const Changes changes(SequenceOfRows(table, column), targets, rows);
  return changes.sequences > 1 && changes.changing == 0;
}

}  // namespace lamella
