#include "pipeline/train/checks/leaks.h"

#include <algorithm>

#include "base/random.h"
#include "base/strings.h"
#include "pipeline/train/checks/ranked_column.h"

namespace lamella {
namespace {

RankedColumn RankTarget(const Examples& examples, std::span<const std::uint32_t> rows,
                        std::size_t target) {
  std::vector<double> values(rows.size());
  std::ranges::transform(rows, values.begin(),
                         [&](std::size_t row) { return examples.TargetsOf(row)[target]; });
  return {values, examples.outputs[target].is_classification()};
}

// If a column tells the target, by whatever function, the target hardly differs between rows that
// are neighbours in that column. This is Chatterjee's coefficient. `least` is the difference
// between neighbours in the target itself.
bool Tells(const Attribute& attribute, const Inputs& inputs, std::span<const std::uint32_t> rows,
           const RankedColumn& target, double least) {
  constexpr double kShareLeft = 0.03;
  const bool levels = attribute.numbers.size() == 0;
  if (levels && attribute.categories.size() != 1) return false;
  std::vector<double> cells(rows.size());
  std::ranges::transform(rows, cells.begin(), [&](std::size_t row) -> double {
    if (levels)
      return inputs.codes[row * inputs.shape.category_counts.size() + attribute.categories.begin];
    return inputs.numbers[row * inputs.shape.numbers + attribute.numbers.begin];
  });
  const RankedColumn column(cells, levels);
  // Levels have no order, so only rows of one level are neighbours.
  const RowPairs pairs = levels ? column.EqualNeighbours() : column.Neighbours();
  return 2 * pairs.size() >= rows.size() &&
         target.MeanDifference(pairs) <= (levels ? 0 : least) + kShareLeft * target.by_chance();
}

}  // namespace

std::vector<std::string> GiveAways(const Preprocessor& model, const Examples& examples,
                                   ThreadPool& pool) {
  const std::vector<Attribute> attributes = model.inputs.Attributes(false);
  const bool selected =
      std::ranges::count(model.info.columns, ColumnKind::kUnselected, &ColumnInfo::kind) > 0;
  if (model.inputs.features.size() < 2 && !selected) return {};  // one alone is meant to tell it
  std::vector<std::uint32_t> rows =
      SampleForStatistics(Rows::First(examples.rows()), attributes.size() * model.targets.size())
          .indices;
  Random(0, Purpose::kSample).Shuffle(std::span(rows));
  std::vector<std::string> notes;
  for (std::size_t target = 0; target < model.targets.size(); ++target) {
    const RankedColumn ranked = RankTarget(examples, rows, target);
    const double least = ranked.MeanDifference(ranked.Neighbours());
    // With few rows, or a rare class, some column would do by luck.
    if ((ranked.by_chance() - 4 * least) * static_cast<double>(rows.size()) < 20) continue;
    std::vector<std::string> names(attributes.size());
    pool.ForEach(attributes.size(), [&](std::size_t i) {
      if (Tells(attributes[i], examples.inputs, rows, ranked, least)) {
        names[i] = attributes[i].column;
      }
    });
    std::erase(names, "");
    if (names.empty()) continue;
    notes.push_back(fmt::format(
        "{} {} {} away; if that is known only after the fact, leave it out with --ignore",
        QuotedList(names), names.size() > 1 ? "each give" : "alone gives",
        Quoted(model.targets[target].column)));
  }
  return notes;
}

std::vector<std::string> Duplicates(const Preprocessor& model,
                                    std::span<const std::uint64_t> hashes,
                                    std::span<const std::uint32_t> sides, const Inputs& inputs,
                                    ThreadPool& pool) {
  constexpr double kMany = 0.1;
  constexpr double kFewestRows = 5;
  // Different words share windows, as new ones will, and so do different times.
  if (model.habits.window || model.series) return {};
  const double share = DuplicateFraction(hashes, sides);
  const auto held_out = static_cast<double>(sides.size() - std::ranges::count(sides, 0));
  if (share < kMany || share * held_out < kFewestRows ||
      share - RowSketch::Of(HashScrambledRows(inputs, pool)).duplicate_fraction < kMany) {
    return {};
  }
  return {fmt::format(
      "{:.0f}% of the held-out rows have the same inputs as a training row, so the score flatters "
      "the model unless new rows repeat as often; remove the copies, or keep them together with "
      "--group",
      100 * share)};
}

}  // namespace lamella
