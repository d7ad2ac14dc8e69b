#include "pipeline/train/dataset.h"

#include <algorithm>
#include <utility>

#include "base/append.h"
#include "base/fail.h"
#include "data/bad_row.h"
#include "data/parse/numbers.h"
#include "features/categories/spellings.h"
#include "pipeline/train/decision_rule.h"

namespace lamella {
namespace {

// Groups that keep the steps of each sequence on one side of a split. They are the user's own, if
// `given` is not null, and otherwise one for each sequence.
std::shared_ptr<const TextColumn> GroupsOfSteps(const Table& table, const std::string& sequence,
                                                const TextColumn* given) {
  const auto groups = std::make_shared<TextColumn>();
  std::vector<std::uint32_t> of_sequence;
  for (std::size_t row = 0; const std::size_t owner : SequenceOfRows(table, sequence)) {
    if (owner == of_sequence.size()) {
      of_sequence.push_back(groups->levels.Add(given != nullptr ? std::string((*given)[row])
                                                                : std::to_string(owner)));
    }
    if (given != nullptr && (*given)[row] != groups->levels[of_sequence[owner]]) {
      throw BadRow(
          table, row,
          "the group changes within a sequence here, so a split would cut it; leave out --group");
    }
    groups->codes.push_back(of_sequence[owner]);
    ++row;
  }
  return groups;
}

}  // namespace

Dataset::Dataset(const TrainPlan& plan, const Table& data, SkippedRows earlier)
    : table(data), skipped(std::move(earlier)) {
  const TrainOptions& options = plan.options();
  const ColumnPlan columns = plan.ColumnsOf(table.source());
  if (!options.group.empty()) {
    groups = std::make_shared<TextColumn>(WithMergedSpellings(
        *AsText(table, *table.Find(options.group)), table.source().habits.merge_spellings));
  }
  rows = skipped.WithWeight(table, options.weight);
  if (rows.size() == 0) Fail("{} has no rows with any weight", table.source().name);
  if (plan.continued() != nullptr) {
    targets = plan.continued()->targets();
  } else if (!plan.traits().IsSupervised()) {
    targets = {TargetEncoder::OneClass()};
  } else {
    for (const std::string& name : columns.targets()) {
      const Column& column = *table.Find(name);
      targets.push_back(
          options.labels.empty()
              ? TargetEncoder::Choose(table, column, rows, options.task, columns.IsLiteral(name),
                                      options.classes)
              : TargetEncoder::Given(table, column, rows, options.labels[targets.size()]));
      if (targets.back().classes.empty()) {
        targets.back().regression = plan.traits().encoding.regression;
      }
    }
  }
  plan.RequireLearnable(targets);
  SetDecisionRule(options, targets);
  values = ReadTargets(table, targets, {});
  skipped.DropMissingTargets(table, values, rows);
  if (rows.size() == 0) Fail("{} has no rows with a target", table.source().name);
  if (options.series.sequence.empty() || plan.series()) return;
  sequences =
      std::make_shared<SequenceEncoder>(SequenceEncoder::Fit(table, options.series, values, rows));
  skipped.KeepLabelled(table, values, sequences.get(), rows);
  if (sequences->label_per == LabelPer::kStep) {
    groups = GroupsOfSteps(table, sequences->column, groups.get());
  }
}

Dataset Dataset::Load(const TrainPlan& plan, const Table& table, Diagnostics& diagnostics,
                      SkippedRows earlier) {
  Dataset data(plan, table, std::move(earlier));
  Append(diagnostics, data.TargetWarnings());
  Append(diagnostics, data.skipped.Notes());
  return data;
}

Dataset Dataset::Subset(Rows some) const {
  Dataset subset = *this;
  subset.rows = std::move(some);
  return subset;
}

std::vector<TargetInfo> Dataset::DescribeTargets() const {
  return Mapped(targets, [](const TargetEncoder& own) {
    return TargetInfo{
        .name = own.column, .classes = own.classes, .threshold = own.threshold, .costs = own.costs};
  });
}

bool Dataset::HasClassTarget() const {
  return std::ranges::any_of(targets, &OutputSpec::is_classification, &TargetEncoder::Output);
}

Diagnostics Dataset::TargetWarnings() const {
  Diagnostics warnings;
  if (table.source().habits.window) return warnings;  // with --window, any symbol is a class
  for (const TargetEncoder& target : targets) Append(warnings, target.Warnings());
  return warnings;
}

Strata Dataset::strata() const {
  if (!targets[0].Output().is_classification()) return {};
  return {targets[0].classes.size(), [this](std::size_t row) {
            return static_cast<std::size_t>(std::max(values[0][row], 0.0));
          }};
}

}  // namespace lamella
