#include "pnn/training_set.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "base/append.h"
#include "base/fail.h"
#include "svm/inputs.h"

namespace lamella::pnn {
namespace {

using Indices = std::vector<std::uint32_t>;

std::uint64_t HashOf(svm::SparseRow row) {
  std::uint64_t hash = 0;
  for (std::size_t i = 0; i < row.indices.size(); ++i) {
    hash = Random::Mix(Random::Mix(hash + row.indices[i]) +
                       std::bit_cast<std::uint64_t>(row.values[i]));
  }
  return hash;
}

// Whether rows with the same inputs are separate observations of a common combination of discrete
// values, and not copies. New rows will then have those inputs too, and leaving them all out would
// hide the best evidence from the fit.
bool AreObservations(const TrainingSet& set, svm::RowList same) {
  constexpr std::size_t kMostCopies = 5;
  constexpr std::size_t kFewestCombinations = 50;
  const auto differs = [&](std::size_t row) { return set.TargetOf(row) != set.TargetOf(same[0]); };
  return same.size() > kMostCopies && (same.size() * kFewestCombinations > set.examples().rows() ||
                                       std::ranges::any_of(same, differs));
}

Indices FindOriginals(const TrainingSet& set) {
  const std::size_t count = set.examples().rows();
  std::vector<std::pair<std::uint64_t, std::uint32_t>> hashed(count);
  svm::RowBuffer buffer;
  for (std::uint32_t row = 0; row < count; ++row) {
    hashed[row] = {HashOf(set.vectors().get(row, buffer)), row};
  }
  std::ranges::sort(hashed);
  const Indices order = Mapped(hashed, [](const auto& pair) { return pair.second; });
  Indices originals(count);
  for (std::size_t begin = 0, end = 0; begin < count; begin = end) {
    while (end < count && hashed[end].first == hashed[begin].first) ++end;
    const auto same = svm::RowList(order).subspan(begin, end - begin);
    const bool separate = AreObservations(set, same);
    for (const std::uint32_t row : same) originals[row] = separate ? row : same[0];
  }
  return originals;
}

double TotalWeight(const Examples& examples, svm::RowList rows) {
  double total = 0;
  for (const std::size_t row : rows) total += examples.Weight(row);
  return total;
}

}  // namespace

TrainingSet::TrainingSet(const Examples& examples, std::size_t target,
                         std::span<const std::uint32_t> groups)
    : examples_(examples),
      target_(target),
      vectors_(svm::RowsOf(examples.inputs)),
      rows_(examples.inputs.AllRows()),
      floors_(classes()) {
  std::erase_if(rows_, [&](std::size_t row) { return examples.Weight(row) <= 0; });
  if (rows_.empty()) Fail("no training row has a weight; see --class-weight");
  original_of_ = FindOriginals(*this);
  // Leaving out the only group would leave nothing.
  if (std::ranges::adjacent_find(groups, std::not_equal_to()) != groups.end()) groups_ = groups;

  // The floors add one imaginary row, which is divided among the classes by their priors.
  if (classes() == 0) return;
  const double total = TotalWeight(examples, rows_);
  const auto observations = static_cast<double>(CountDistinct(rows_) + 1);
  for (const std::size_t row : rows_) {
    floors_[LabelOf(row)] += examples.Weight(row) / total / observations;
  }
}

std::size_t TrainingSet::CountDistinct(svm::RowList some) const {
  std::vector<bool> seen(examples_.rows());
  for (const std::size_t row : some) seen[original_of_[row]] = true;
  return static_cast<std::size_t>(std::count(seen.begin(), seen.end(), true));
}

std::vector<Exclusion> TrainingSet::Exclusions(svm::RowList predicted, svm::RowList centres) const {
  const auto by = [&](std::span<const std::uint32_t> keys) {
    const auto key_of = [&](std::size_t row) -> double { return keys[row]; };
    return Exclusion{Mapped(predicted, key_of), Mapped(centres, key_of)};
  };
  std::vector<Exclusion> exclusions = {by(original_of_)};
  if (!groups_.empty()) exclusions.push_back(by(groups_));
  return exclusions;
}

TrainingSet::Division TrainingSet::HoldOut(std::size_t count, Random& random) const {
  const std::span<const std::uint32_t> unit_of = groups_.empty() ? original_of_ : groups_;
  std::vector<std::size_t> sizes(std::ranges::max(unit_of) + std::size_t{1});
  for (const std::uint32_t unit : unit_of) ++sizes[unit];
  Indices units(sizes.size());
  std::iota(units.begin(), units.end(), 0);
  random.Shuffle(std::span(units));
  std::vector<bool> chosen(units.size());
  for (std::size_t size = 0; const std::uint32_t unit : units) {
    if (size >= count) break;
    if (2 * (size + sizes[unit]) > examples_.rows()) continue;  // most rows must remain
    chosen[unit] = true;
    size += sizes[unit];
  }

  Division division;
  std::vector<bool> is_held_out(examples_.rows());  // by original
  for (std::uint32_t row = 0; row < examples_.rows(); ++row) {
    if (!chosen[unit_of[row]]) continue;
    division.held_out.push_back(row);
    is_held_out[original_of_[row]] = true;
  }
  std::ranges::copy_if(rows_, std::back_inserter(division.kept),
                       [&](std::size_t row) { return !is_held_out[original_of_[row]]; });
  return division;
}

// The classes share the rows in proportion to the roots of their sizes. The smallest choose first,
// and what they cannot use goes to the others.
Sample TrainingSet::Draw(svm::RowList from, std::size_t most, Random& random) const {
  std::vector<Indices> members(std::max<std::size_t>(classes(), 1));
  for (const std::uint32_t row : from) {
    if (examples_.Weight(row) > 0) members[LabelOf(row)].push_back(row);
  }
  const auto root_of = [](const Indices& rows) {
    return std::sqrt(static_cast<double>(rows.size()));
  };
  std::vector<Indices*> by_size;
  double roots = 0;
  for (Indices& rows : members) {
    if (!rows.empty()) by_size.push_back(&rows);
    roots += root_of(rows);
  }
  std::ranges::stable_sort(by_size, {}, [](const Indices* rows) { return rows->size(); });
  const std::vector<double> totals =
      Mapped(members, [&](const Indices& rows) { return TotalWeight(examples_, rows); });
  auto left = static_cast<double>(most);
  for (Indices* rows : by_size) {
    const double root = root_of(*rows);
    const auto quota = static_cast<std::size_t>(std::max(std::round(left * root / roots), 1.0));
    if (from.size() > most && quota < rows->size()) {
      random.Shuffle(std::span(*rows));
      rows->resize(quota);
      std::ranges::sort(*rows);
    }
    left -= static_cast<double>(rows->size());
    roots -= root;
  }

  Sample sample;
  for (std::size_t label = 0; label < members.size(); ++label) {
    if (members[label].empty()) continue;
    const double factor = totals[label] / TotalWeight(examples_, members[label]);
    Append(sample.rows, members[label]);
    for (const std::size_t row : members[label]) {
      sample.weights.push_back(examples_.Weight(row) * factor);
    }
  }
  return sample;
}

Centres TrainingSet::CentresAt(const Sample& sample) const {
  return {svm::CopyOf(vectors_.Only(sample.rows), examples_.inputs.shape.numbers),
          Mapped(sample.rows, [&](std::size_t row) { return TargetOf(row); }), sample.weights,
          floors_};
}

Centres TrainingSet::MeansOf(svm::RowList members,
                             std::span<const std::uint32_t> cluster_of) const {
  std::vector<Indices> clusters(std::ranges::max(cluster_of) + std::size_t{1});
  for (const std::uint32_t row : members) clusters[cluster_of[row]].push_back(row);
  std::erase_if(clusters, [](const Indices& rows) { return rows.empty(); });

  Centres centres{.floors = floors_};
  for (const Indices& rows : clusters) {
    const double total = centres.weights.emplace_back(TotalWeight(examples_, rows));
    double mean = 0;
    for (const std::size_t row : rows) mean += examples_.Weight(row) / total * TargetOf(row);
    centres.targets.push_back(classes() == 0 ? mean : TargetOf(rows[0]));
  }
  std::vector<double> sums(vectors_.width);
  const auto mean_of = [&](std::size_t cluster, svm::RowBuffer& buffer) {
    Indices used;
    for (const std::size_t row : clusters[cluster]) {
      const double share = examples_.Weight(row) / centres.weights[cluster];
      const auto [indices, values] = vectors_.get(row, buffer);
      for (std::size_t i = 0; i < indices.size(); ++i) {
        if (sums[indices[i]] == 0) used.push_back(indices[i]);
        sums[indices[i]] += share * values[i];
      }
    }
    SortUnique(used);
    buffer.Clear();
    for (const std::size_t input : used) buffer.Add(input, std::exchange(sums[input], 0));
    return buffer.entries();
  };
  centres.inputs =
      svm::CopyOf({clusters.size(), vectors_.width, mean_of}, examples_.inputs.shape.numbers);
  return centres;
}

}  // namespace lamella::pnn
