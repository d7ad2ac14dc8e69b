#include "pipeline/train/checks/leaks.h"

#include <algorithm>

#include "base/append.h"
#include "base/diagnostics.h"
#include "base/random.h"
#include "base/strings.h"
#include "pipeline/train/checks/ranked_column.h"

namespace lamella {
namespace {

// If a column determines the target, by whatever function, the target hardly differs between rows
// that are neighbours in that column. This is Chatterjee's correlation coefficient. `least` is the
// difference between rows that are neighbours in the target itself.
bool DeterminesTarget(const Attribute& attribute, const Inputs& inputs,
                      std::span<const std::uint32_t> rows, const RankedColumn& target,
                      double least) {
  constexpr double kShareLeft = 0.03;
  const bool categorical = attribute.numbers.size() == 0;
  if (categorical && attribute.categories.size() != 1) return false;
  const auto cell_of = [&](std::size_t row) -> double {
    if (!categorical) return inputs.numbers[row * inputs.shape.numbers + attribute.numbers.begin];
    return inputs.codes[row * inputs.shape.category_counts.size() + attribute.categories.begin];
  };
  const RankedColumn column(Mapped(rows, cell_of), categorical);
  // Categories have no order, so only rows of the same category are neighbours.
  const RowPairs pairs = categorical ? column.EqualNeighbours() : column.Neighbours();
  return 2 * pairs.size() >= rows.size() &&
         target.MeanDifference(pairs) <=
             (categorical ? 0 : least) + kShareLeft * target.by_chance();
}

}  // namespace

Diagnostics CheckTargetLeakage(const Preprocessor& encoders, const Examples& examples,
                               ThreadPool& pool) {
  // Kernel values are not columns of data, and the past of a series is always known in time.
  if (encoders.kernel_matrix || encoders.series) return {};
  const std::vector<Attribute> attributes = encoders.inputs.Attributes(false);
  const bool selected =
      std::ranges::count(encoders.info.columns, ColumnKind::kUnselected, &ColumnInfo::kind) > 0;
  // A sole input column is meant to determine the target.
  const std::size_t exposures = encoders.inputs.Exposure() != nullptr ? 1 : 0;
  if (encoders.inputs.features.size() - exposures < 2 && !selected) return {};
  std::vector<std::uint32_t> rows =
      SampleForStatistics(Rows::First(examples.rows()), attributes.size() * encoders.targets.size())
          .indices;
  Random(0, Purpose::kSample).Shuffle(std::span(rows));
  Diagnostics warnings;
  for (std::size_t target = 0; target < encoders.targets.size(); ++target) {
    const auto value_of = [&](std::size_t row) -> double {
      return examples.TargetsOf(row)[target];
    };
    const RankedColumn ranked(Mapped(rows, value_of), examples.outputs[target].is_classification());
    const double least = ranked.MeanDifference(ranked.Neighbours());
    // With few rows, or a rare class, some column would pass the test by luck.
    if ((ranked.by_chance() - 4 * least) * static_cast<double>(rows.size()) < 20) continue;
    std::vector<std::string> names(attributes.size());
    pool.ForEach(attributes.size(), [&](std::size_t i) {
      if (DeterminesTarget(attributes[i], examples.inputs, rows, ranked, least)) {
        names[i] = attributes[i].column;
      }
    });
    std::erase(names, "");
    if (names.empty()) continue;
    warnings.push_back(
        Warning("target-leak",
                "{} {} {} away; if that is known only after the fact, leave it out with --ignore",
                QuotedList(names), names.size() > 1 ? "each give" : "alone gives",
                Quoted(encoders.targets[target].column)));
  }
  return warnings;
}

Diagnostics CheckDuplicates(const Preprocessor& encoders, const Inputs& inputs,
                            const Inputs* validation, std::vector<std::uint32_t> folds,
                            ThreadPool& pool) {
  constexpr double kMany = 0.1;
  constexpr double kFewestRows = 5;
  // New words will repeat letter windows just as often, and later times will repeat lags.
  if (encoders.habits.window || encoders.series) return {};
  RowHashes hashes = HashRows(inputs, pool);
  if (validation != nullptr) {
    folds.assign(hashes.size(), 0);
    Append(hashes, HashRows(*validation, pool));
    folds.resize(hashes.size(), 1);
  }
  const double share = DuplicateFraction(hashes, folds);
  const auto held_out = static_cast<double>(folds.size() - std::ranges::count(folds, 0));
  if (share < kMany || share * held_out < kFewestRows ||
      share - RowSketch::Of(HashScrambledRows(inputs, pool)).duplicate_fraction < kMany) {
    return {};
  }
  return {Warning(
      "duplicate-rows",
      "{:.0f}% of the held-out rows have the same inputs as a training row, so the score flatters "
      "the model unless new rows repeat as often; remove the copies, or keep them together with "
      "--group",
      100 * share)};
}

}  // namespace lamella
