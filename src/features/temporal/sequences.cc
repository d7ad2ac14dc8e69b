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
  std::vector<std::uint32_t> owners(table.rows());
  if (column.empty()) return owners;
  const auto names = AsText(table, RequireColumn(table, column, "which tells the sequences apart"));
  std::vector<std::uint32_t> of_code(names->levels.size(), kNotMet);
  const std::vector<std::uint32_t> firsts =
      FirstSpellings(names->levels, table.source().habits.merge_spellings);
  for (std::uint32_t row = 0, met = 0; row < owners.size(); ++row) {
    std::uint32_t& owner = of_code[firsts[names->codes[row]]];
    if (owner == kNotMet) owner = met++;
    owners[row] = owner;
  }
  return owners;
}

Sequences::Sequences(std::vector<std::uint32_t> owners, std::span<const double> times, Ties ties)
    : owners_(std::move(owners)), steps_(owners_.size()) {
  const auto key = [&](std::size_t row) {
    return std::pair(owners_[row], times.empty() ? 0 : times[row]);
  };
  std::vector<std::uint32_t> order = Rows::First(owners_.size()).indices;
  if (!std::ranges::is_sorted(order, {}, key)) std::ranges::stable_sort(order, {}, key);
  for (const std::uint32_t row : order) {
    if (owners_[row] == starts_.size()) starts_.push_back(rows_.size());
    const bool tied = !times.empty() && !rows_.empty() && key(rows_.back()) == key(row);
    if (tied) ties_.Add(row, "");
    if (tied && ties == Ties::kOneStep) rows_.pop_back();
    rows_.push_back(row);
    steps_[row] = rows_.size() - 1;
  }
  starts_.push_back(rows_.size());
}

Sequences::Reach Sequences::UpTo(const Rows& rows, bool at_end) const {
  const auto length_for = [&](std::size_t row) {
    return (at_end ? starts_[owners_[row] + 1] : steps_[row] + 1) - starts_[owners_[row]];
  };
  std::vector<std::uint32_t> lengths(size());
  for (const std::size_t row : rows) {
    lengths[owners_[row]] = std::max(lengths[owners_[row]], length_for(row));
  }
  Reach reach{{{}, rows.weights}};
  std::vector<std::uint32_t>& steps = reach.steps.indices;
  std::vector<std::uint32_t> firsts(size());
  for (std::size_t i = 0; i < size(); ++i) {
    firsts[i] = steps.size();
    Append(steps, std::span(rows_).subspan(starts_[i], lengths[i]));
  }
  for (const std::size_t row : rows) {
    reach.spans.push_back({firsts[owners_[row]], firsts[owners_[row]] + length_for(row) - 1});
  }
  return reach;
}

Rows Sequences::LastOfEach(Rows rows) const {
  std::vector<std::uint32_t> last(size());
  for (const std::size_t row : rows) last[owners_[row]] = std::max(last[owners_[row]], steps_[row]);
  std::erase_if(rows.indices, [&](std::size_t row) { return steps_[row] != last[owners_[row]]; });
  return rows;
}

}  // namespace lamella
