#include "pipeline/model/usable_rows.h"

#include <algorithm>
#include <cmath>

#include "base/append.h"
#include "base/strings.h"
#include "data/bad_row.h"
#include "data/column_lookup.h"
#include "data/parse/numbers.h"

namespace lamella {

Rows SkippedRows::WithWeight(const Table& table, const std::string& weight) {
  constexpr double kHeaviest = 1e100;  // so that sums and their products stay finite
  Rows rows = Rows::AllOf(table);
  if (weight.empty()) return rows;
  rows.weights = AsNumbers(table, RequireColumn(table, weight, "which --weight names"));
  weightless_ += std::erase_if(rows.indices, [&](std::size_t row) {
    const double value = rows.Weight(row);
    if (value >= 0 && value <= kHeaviest) return value == 0;
    throw BadRow(table, row, "the weight in column {} is {}; it must be a number from 0 to {}",
                 Quoted(weight), std::isnan(value) ? "missing" : fmt::format("{}", value),
                 kHeaviest);
  });
  return rows;
}

void SkippedRows::KeepLabelled(const Table& table, std::span<const TargetValues> targets,
                               const SequenceEncoder* sequences, Rows& rows) {
  DropMissingTargets(table, targets, rows);
  if (sequences == nullptr || sequences->label_per == LabelPer::kStep) return;
  const Sequences all = sequences->In(table);
  rows = LastLabelledSteps(table, all, targets, std::move(rows));
  // The other rows of a sequence need no label, so only whole sequences count as skipped.
  weightless_ = unlabelled_ = 0;
  sequences_ = all.size() - rows.size();
}

void SkippedRows::CountUnlabelled(const Table& table) {
  if (unlabelled_ == 0) first_unlabelled_ = table.Where(0);
  unlabelled_ += table.rows();
}

void SkippedRows::DropMissingTargets(const Table& table, std::span<const TargetValues> targets,
                                     Rows& rows) {
  std::erase_if(rows.indices, [&](std::size_t row) {
    const auto has_value = [&](const TargetValues& target) { return std::isfinite(target[row]); };
    if (std::ranges::all_of(targets, has_value)) return false;
    if (unlabelled_++ == 0) first_unlabelled_ = table.Where(row);
    return true;
  });
}

Diagnostics SkippedRows::Notes() const {
  Diagnostics notes;
  if (sequences_ > 0) {
    notes.push_back(Note("skipped-sequences", "left out {} with no target or no weight",
                         Count(sequences_, "sequence")));
  }
  if (weightless_ > 0) {
    notes.push_back(Note("zero-weight", "left out {} of weight 0", Count(weightless_, "row")));
  }
  if (unlabelled_ > 0) {
    notes.push_back(Note("missing-target",
                         "left out {} whose target is missing; the first is in {}",
                         Count(unlabelled_, "row"), first_unlabelled_));
  }
  return notes;
}

void RequireKnownClasses(const Table& table, const Rows& rows,
                         std::span<const TargetEncoder> targets,
                         std::span<const TargetValues> values) {
  for (std::size_t i = 0; i < targets.size(); ++i) {
    if (!targets[i].Output().is_classification()) continue;
    for (const std::size_t row : rows) {
      if (values[i][row] != TargetValues::kUnknownClass) continue;
      throw BadRow(
          table, row,
          "no training row so far has the class {}; the classes are {}. A new model can be told of "
          "more in --classes, or take numbers as a regression target with --task regression",
          Quoted(values[i].Label(row)), QuotedList(targets[i].classes));
    }
  }
}

std::vector<TargetValues> ReadTargets(const Table& table, std::span<const TargetEncoder> targets,
                                      std::span<const std::string> missing) {
  return Mapped(targets, [&](const TargetEncoder& target) { return target.Read(table, missing); });
}

}  // namespace lamella
