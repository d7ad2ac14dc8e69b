#include "features/temporal/sequences.h"

#include <algorithm>
#include <utility>

#include "base/append.h"
#include "data/column_lookup.h"
#include "data/parse/numbers.h"
#include "features/categories/spellings.h"

namespace lamella {

std::vector<std::uint32_t> SequenceOfRows(const Table& table, const std::string& column) {
  constexpr std::uint32_t kNotMet = UINT32_MAX;
  std::vector<std::uint32_t> sequence_ids(table.rows());
  if (column.empty()) return sequence_ids;
  const auto names = AsText(table, RequireColumn(table, column, "which tells the sequences apart"));
  std::vector<std::uint32_t> of_code(names->levels.size(), kNotMet);
  const std::vector<std::uint32_t> firsts =
      FirstSpellings(names->levels, table.source().habits.merge_spellings);
  for (std::uint32_t row = 0, met = 0; row < sequence_ids.size(); ++row) {
    std::uint32_t& id = of_code[firsts[names->codes[row]]];
    if (id == kNotMet) id = met++;
    sequence_ids[row] = id;
  }
  return sequence_ids;
}

Sequences::Sequences(std::vector<std::uint32_t> sequence_ids, std::span<const double> times,
                     Ties ties)
    : sequence_ids_(std::move(sequence_ids)), steps_(sequence_ids_.size()) {
  const auto key = [&](std::size_t row) {
    return std::pair(sequence_ids_[row], times.empty() ? 0 : times[row]);
  };
  std::vector<std::uint32_t> order = Rows::First(sequence_ids_.size()).indices;
  if (!std::ranges::is_sorted(order, {}, key)) std::ranges::stable_sort(order, {}, key);
  for (const std::uint32_t row : order) {
    if (sequence_ids_[row] == starts_.size()) starts_.push_back(rows_.size());
    const bool tied = !times.empty() && !rows_.empty() && key(rows_.back()) == key(row);
    if (tied) ties_.Add(row, "");
    if (tied && ties == Ties::kOneStep) rows_.pop_back();
    rows_.push_back(row);
    steps_[row] = rows_.size() - 1;
  }
  starts_.push_back(rows_.size());
}

Sequences::History Sequences::HistoryOf(const Rows& rows, bool at_end) const {
  const auto length_for = [&](std::size_t row) {
    return (at_end ? starts_[sequence_ids_[row] + 1] : steps_[row] + 1) -
           starts_[sequence_ids_[row]];
  };
  std::vector<std::uint32_t> lengths(size());
  for (const std::size_t row : rows) {
    lengths[sequence_ids_[row]] = std::max(lengths[sequence_ids_[row]], length_for(row));
  }
  History history{{{}, rows.weights}};
  std::vector<std::uint32_t>& steps = history.steps.indices;
  std::vector<std::uint32_t> firsts(size());
  for (std::size_t i = 0; i < size(); ++i) {
    firsts[i] = steps.size();
    Append(steps, std::span(rows_).subspan(starts_[i], lengths[i]));
  }
  for (const std::size_t row : rows) {
    history.spans.push_back(
        {firsts[sequence_ids_[row]], firsts[sequence_ids_[row]] + length_for(row) - 1});
  }
  return history;
}

Rows Sequences::LastOfEach(Rows rows) const {
  std::vector<std::uint32_t> last(size());
  for (const std::size_t row : rows) {
    last[sequence_ids_[row]] = std::max(last[sequence_ids_[row]], steps_[row]);
  }
  std::erase_if(rows.indices,
                [&](std::size_t row) { return steps_[row] != last[sequence_ids_[row]]; });
  return rows;
}

}  // namespace lamella
