#include "pipeline/leaks.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/random.h"
#include "base/strings.h"

namespace lamella {
namespace {

// How far a target jumps from row to row, when they are in the order of a column. If the column
// tells the target, by whatever function, it hardly does. This is Chatterjee's coefficient.
class Roughness {
 public:
  using Key = std::pair<float, std::uint32_t>;  // a cell, and a place among the rows

  // The rows are in a random order, which breaks the ties.
  Roughness(const Examples& examples, std::span<const std::uint32_t> rows, std::size_t target)
      : classes_(examples.classes[target] > 0), heights_(rows.size()) {
    std::vector<Key> sorted(rows.size());
    for (std::uint32_t i = 0; i < rows.size(); ++i) {
      sorted[i] = {examples.TargetsOf(rows[i])[target], i};
    }
    std::vector<Key> shuffled = sorted;
    std::ranges::sort(sorted);
    for (std::size_t i = 0, rank = 0; i < sorted.size(); ++i) {
      if (sorted[i].first != sorted[rank].first) rank = i;
      heights_[sorted[i].second] = static_cast<double>(rank) / static_cast<double>(rows.size());
    }
    least_ = Along(sorted, false);
    by_chance_ = Along(shuffled, false);
  }

  // With few rows, or a rare class, some column would do by luck.
  [[nodiscard]] bool CanTell() const { return by_chance_ >= 20 + 4 * least_; }

  // Levels have no order, so only jumps within one count.
  [[nodiscard]] bool IsToldBy(std::vector<Key> keys, bool levels) const {
    constexpr double kShareLeft = 0.03;
    std::ranges::sort(keys);
    return Along(keys, levels) <= (levels ? 0 : least_) + kShareLeft * by_chance_;
  }

 private:
  [[nodiscard]] double Along(std::span<const Key> keys, bool levels) const {
    double sum = 0;
    std::size_t steps = 0;
    for (std::size_t i = 1; i < keys.size(); ++i) {
      if (levels && keys[i].first != keys[i - 1].first) continue;
      const double jump = std::abs(heights_[keys[i].second] - heights_[keys[i - 1].second]);
      sum += classes_ ? std::ceil(jump) : jump;
      ++steps;
    }
    if (2 * steps < keys.size()) return std::numeric_limits<double>::infinity();
    return sum * static_cast<double>(keys.size() - 1) / static_cast<double>(steps);
  }

  bool classes_;
  std::vector<double> heights_;  // of each row: the rank of its target, from 0 to 1
  double least_ = 0;
  double by_chance_ = 0;
};

bool Tells(const Attribute& attribute, const Inputs& inputs, std::span<const std::uint32_t> rows,
           const Roughness& roughness) {
  const bool levels = attribute.numbers.size() == 0;
  if (levels && attribute.categories.size() != 1) return false;
  std::vector<Roughness::Key> keys(rows.size());
  for (std::uint32_t i = 0; i < rows.size(); ++i) {
    const float cell =
        levels
            ? static_cast<float>(
                  inputs.codes[rows[i] * inputs.shape.levels.size() + attribute.categories.begin])
            : inputs.numbers[rows[i] * inputs.shape.numbers + attribute.numbers.begin];
    keys[i] = {std::isnan(cell) ? std::numeric_limits<float>::infinity() : cell, i};
  }
  return roughness.IsToldBy(std::move(keys), levels);
}

}  // namespace

std::vector<std::string> GiveAways(const ModelParts& model, const Examples& examples, Team& team) {
  const std::vector<Attribute> attributes = model.inputs.Attributes(false);
  const bool selected =
      std::ranges::count(model.info.columns, ColumnKind::kUnselected, &ColumnInfo::kind) > 0;
  if (model.inputs.rules.size() < 2 && !selected) return {};  // one alone is meant to tell it
  std::vector<std::uint32_t> rows =
      GlanceAt(Rows::First(examples.rows()), attributes.size() * model.targets.size()).indices;
  Random(0, Purpose::kSample).Shuffle(std::span(rows));
  std::vector<std::string> notes;
  for (std::size_t target = 0; target < model.targets.size(); ++target) {
    const Roughness roughness(examples, rows, target);
    if (!roughness.CanTell()) continue;
    std::vector<std::string> names(attributes.size());
    team.ForEach(attributes.size(), [&](std::size_t i) {
      if (Tells(attributes[i], examples.inputs, rows, roughness)) names[i] = attributes[i].column;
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

std::vector<std::string> Duplicates(std::span<const std::uint64_t> hashes,
                                    std::span<const std::uint32_t> sides, const Inputs& inputs,
                                    Team& team) {
  constexpr double kMany = 0.1;
  constexpr double kFewestRows = 5;
  const double share = ShareWithTwins(hashes, sides);
  const auto held_out = static_cast<double>(sides.size() - std::ranges::count(sides, 0));
  if (share < kMany || share * held_out < kFewestRows ||
      share - RowSketch::Of(HashScrambledRows(inputs, team)).twins < kMany) {
    return {};
  }
  return {fmt::format(
      "{:.0f}% of the held-out rows have the same inputs as a training row, so the score flatters "
      "the model unless new rows repeat as often; remove the copies, or keep them together with "
      "--group",
      100 * share)};
}

}  // namespace lamella
