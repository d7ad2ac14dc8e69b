#include "features/temporal/sequence_encoder.h"

#include <algorithm>
#include <utility>

#include "base/strings.h"
#include "data/bad_row.h"
#include "data/column_lookup.h"
#include "data/parse/numbers.h"

namespace lamella {
namespace {

// Counts how the targets change from each row to the next row of the same sequence, in file order.
struct Changes {
  Changes(std::span<const std::uint32_t> sequence_ids, std::span<const TargetValues> targets,
          const Rows& rows) {
    std::vector<std::optional<std::size_t>> last(sequence_ids.size());
    std::vector<bool> changed(sequence_ids.size());
    std::optional<std::size_t> previous;
    for (const std::size_t row : rows) {
      const std::optional<std::size_t> before = std::exchange(last[sequence_ids[row]], row);
      const bool adjacent = std::exchange(previous, row) == before && before;
      sequences += before ? 0 : 1;
      runs += adjacent ? 0 : 1;
      const auto differs = [&](const TargetValues& own) { return own[row] != own[*before]; };
      if (!before || std::ranges::none_of(targets, differs)) continue;
      if (changing == 0) first = row;
      changing += changed[sequence_ids[row]] ? 0 : 1;
      changed[sequence_ids[row]] = true;
      within_runs |= adjacent;
    }
  }

  std::size_t sequences = 0;
  std::size_t changing = 0;  // the sequences in which a target changes
  std::size_t runs = 0;      // stretches of adjacent rows that belong to one sequence
  bool within_runs = false;  // whether a target changes inside such a stretch
  std::size_t first = 0;     // the row of the first change
};

}  // namespace

SequenceEncoder SequenceEncoder::Fit(const Table& table, const SeriesOptions& options,
                                     std::span<const TargetValues> targets, const Rows& rows) {
  SequenceEncoder encoder{RequireColumn(table, options.sequence, "which --sequence names").name};
  if (!options.time.empty()) encoder.clock = Clock::For(table, options.time);
  const Sequences sequences = encoder.In(table);
  if (const Strays& ties = sequences.ties(); 5 * ties.count > table.rows()) {
    throw BadRow(table, ties.first_row,
                 "the time comes again within a sequence here, as it does in {}; give each "
                 "sequence a name of its own, or leave out --time if the rows are in order",
                 Count(ties.count, "row"));
  }
  const Changes changes(sequences.ids(), targets, rows);
  encoder.label_per =
      options.label_per.value_or(changes.changing > 0 ? LabelPer::kStep : LabelPer::kSequence);
  if (options.label_per || changes.changing == 0) return encoder;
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
                 Quoted(encoder.column));
  }
  return encoder;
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

Rows LastLabelledSteps(const Table& table, const Sequences& sequences,
                       std::span<const TargetValues> targets, Rows rows) {
  if (const Changes changes(sequences.ids(), targets, rows); changes.changing > 0) {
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
