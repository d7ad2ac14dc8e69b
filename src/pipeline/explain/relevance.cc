#include "pipeline/explain/relevance.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

#include "base/append.h"

namespace lamella {
namespace {

constexpr double kSignificance = 0.01;
constexpr double kRowsInCell = 8;  // of a contingency table, on average
constexpr std::array<std::size_t, 3> kResolutions = {3, 6, 16};
constexpr double kNone = -std::numeric_limits<double>::infinity();

// Returns the value that chi-squared exceeds with a small probability, by Wilson and Hilferty's
// approximation.
double CriticalValue(double degrees, double chance) {
  const double t = -2 * std::log(chance);
  const double z = std::sqrt(t - std::log(2 * std::numbers::pi * t));
  const double ninth = 2 / (9 * degrees);
  return degrees * std::pow(1 - ninth + z * std::sqrt(ninth), 3);
}

// The bin of each row, from 0 to `count` - 1.
struct Bins {
  std::vector<std::uint32_t> of;
  std::size_t count = 0;
};

// An input or a target, reduced to its categories or to the ranks of its numbers.
struct Variable {
  static Variable OfCategories(std::span<const std::uint32_t> codes);
  static Variable OfNumbers(std::span<const float> values);

  [[nodiscard]] Bins Discretize(std::size_t resolution) const {
    if (ranks.empty()) return categories;
    Bins bins{std::vector<std::uint32_t>(ranks.size()), resolution};
    for (std::size_t i = 0; i < ranks.size(); ++i) {
      bins.of[i] = static_cast<std::uint32_t>(ranks[i] * static_cast<double>(resolution));
    }
    return bins;
  }

  Bins categories;
  // For numbers: between 0 and 1. Ties share a rank, and missing values come last.
  std::vector<double> ranks;
};

// Rare categories share one bin.
Variable Variable::OfCategories(std::span<const std::uint32_t> codes) {
  const auto place = [](std::uint32_t code) -> std::size_t {
    return code == kNoCategory ? 0 : code + 1;
  };
  std::vector<std::uint32_t> bins;
  for (const std::uint32_t code : codes) {
    bins.resize(std::max(bins.size(), place(code) + 1));
    ++bins[place(code)];
  }
  Bins categories{std::vector<std::uint32_t>(codes.size()), 1};
  for (std::uint32_t& bin : bins) bin = bin >= kRowsInCell ? categories.count++ : 0;
  for (std::size_t i = 0; i < codes.size(); ++i) categories.of[i] = bins[place(codes[i])];
  return {std::move(categories)};
}

Variable Variable::OfNumbers(std::span<const float> values) {
  std::vector<std::pair<float, std::uint32_t>> sorted(values.size());
  for (std::uint32_t i = 0; i < values.size(); ++i) {
    sorted[i] = {std::isnan(values[i]) ? std::numeric_limits<float>::infinity() : values[i], i};
  }
  std::ranges::sort(sorted);
  Variable variable{.ranks = std::vector<double>(values.size())};
  for (std::size_t first = 0, end = 0; first < sorted.size(); first = end) {
    while (end < sorted.size() && sorted[end].first == sorted[first].first) ++end;
    for (std::size_t i = first; i < end; ++i) {
      variable.ranks[sorted[i].second] =
          static_cast<double>(first + end) / static_cast<double>(2 * sorted.size());
    }
  }
  return variable;
}

// The statistic of a G-test, which is 2 x rows x the estimated mutual information, and its degrees
// of freedom. Under independence it is distributed as chi-squared.
struct GStatistic {
  double statistic = 0;
  double degrees = 0;
};

// Tests a contingency table of weights that has `width` columns, with Williams's correction for
// sparse cells.
GStatistic FromTable(std::span<const double> cells, std::size_t width) {
  std::vector<double> across(cells.size() / width);
  std::vector<double> down(width);
  double total = 0;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    across[i / width] += cells[i];
    down[i % width] += cells[i];
    total += cells[i];
  }
  double statistic = 0;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (cells[i] > 0) {
      statistic += 2 * cells[i] * std::log(cells[i] * total / across[i / width] / down[i % width]);
    }
  }
  double degrees = 1;
  double thinness = 1;
  for (std::vector<double>* margin : {&across, &down}) {
    std::erase_if(*margin, [](double sum) { return sum <= 0; });
    degrees *= static_cast<double>(margin->size()) - 1;
    thinness *= std::accumulate(margin->begin(), margin->end(), -1.0, [&](double sum, double bin) {
      return sum + total / std::max(bin, 1.0);
    });
  }
  if (degrees < 1) return {};
  return {statistic / (1 + thinness / (6 * total * degrees)), degrees};
}

// Measures the information that inputs have about one target.
class Target {
 public:
  Target(const Examples& examples, std::size_t index) : weights_(examples.rows()) {
    std::vector<float> values(examples.rows());
    double squares = 0;
    for (std::size_t row = 0; row < values.size(); ++row) {
      values[row] = examples.TargetsOf(row)[index];
      weights_[row] = examples.RelativeWeight(row);
      squares += weights_[row] * weights_[row];
    }
    // The weights are scaled to add up to Kish's effective sample size.
    for (double& weight : weights_) weight *= static_cast<double>(values.size()) / squares;
    rows_ = std::accumulate(weights_.begin(), weights_.end(), 0.0);
    variable_ = !examples.outputs[index].is_classification()
                    ? Variable::OfNumbers(values)
                    : Variable{{{values.begin(), values.end()}, examples.outputs[index].classes()}};
    binned_ = Mapped(kResolutions, [&](std::size_t bins) { return variable_.Discretize(bins); });
    totals_.resize(binned_[0].count);
    for (std::size_t row = 0; row < values.size(); ++row) {
      totals_[binned_[0].of[row]] += weights_[row];
    }
  }

  // Returns the greatest of several estimates, from a trend test and from a few resolutions of
  // bins, each less its critical value at the significance level `chance`.
  [[nodiscard]] double InformationIn(const Variable& input, double chance) const {
    chance /= kResolutions.size() + 1;
    double most = BeyondChance(Trend(input), chance);
    for (std::size_t i = 0; i < kResolutions.size(); ++i) {
      const Bins own = input.Discretize(kResolutions.at(i));
      const Bins& other = binned_[i];
      if (i > 0 && kRowsInCell * static_cast<double>(own.count * other.count) > rows_) break;
      std::vector<double> cells(own.count * other.count);
      for (std::size_t row = 0; row < weights_.size(); ++row) {
        cells[own.of[row] * other.count + other.of[row]] += weights_[row];
      }
      most = std::max(most, BeyondChance(FromTable(cells, other.count), chance));
    }
    return most;
  }

  // The same for a sparse input, which is zero in all but `rows`.
  [[nodiscard]] double InformationIn(std::span<const std::uint32_t> rows, double chance) const {
    const std::size_t width = totals_.size();
    std::vector<double> cells = totals_;
    cells.resize(2 * width);
    for (const std::size_t row : rows) {
      cells[binned_[0].of[row]] -= weights_[row];
      cells[width + binned_[0].of[row]] += weights_[row];
    }
    return BeyondChance(FromTable(cells, width), chance);
  }

 private:
  [[nodiscard]] double BeyondChance(GStatistic evidence, double chance) const {
    if (evidence.degrees < 1) return kNone;
    return (evidence.statistic - CriticalValue(evidence.degrees, chance)) / (2 * rows_);
  }

  // Binning loses much of a monotonic trend. This returns the information of two Gaussian variables
  // whose R-squared equals that between the input and the target, with numbers taken as ranks.
  [[nodiscard]] GStatistic Trend(const Variable& input) const {
    const Variable& ranked = input.ranks.empty() ? variable_ : input;
    const Variable& other = input.ranks.empty() ? input : variable_;
    if (ranked.ranks.empty()) return {};
    const std::vector<double> y = Centred(ranked.ranks);
    const double all = Product(y, y);
    double explained = 0;
    double degrees = 1;
    if (other.ranks.empty()) {
      std::vector<std::pair<double, double>> sums(other.categories.count);
      for (std::size_t row = 0; row < y.size(); ++row) {
        sums[other.categories.of[row]].first += weights_[row] * y[row];
        sums[other.categories.of[row]].second += weights_[row];
      }
      std::erase_if(sums, [](const auto& sum) { return sum.second == 0; });
      for (const auto& [sum, weight] : sums) explained += sum * sum / weight;
      degrees = static_cast<double>(sums.size()) - 1;
    } else {
      const std::vector<double> x = Centred(other.ranks);
      explained = Product(x, y) * Product(x, y) / Product(x, x);
    }
    if (!(all > 1e-9 && explained >= 0)) return {};
    return {-(rows_ - degrees - 1) * std::log(std::max(1 - explained / all, 1e-9)), degrees};
  }

  [[nodiscard]] std::vector<double> Centred(std::vector<double> values) const {
    const double mean =
        std::inner_product(values.begin(), values.end(), weights_.begin(), 0.0) / rows_;
    for (double& value : values) value -= mean;
    return values;
  }

  [[nodiscard]] double Product(std::span<const double> a, std::span<const double> b) const {
    double sum = 0;
    for (std::size_t row = 0; row < a.size(); ++row) sum += weights_[row] * a[row] * b[row];
    return sum;
  }

  std::vector<double> weights_;
  double rows_ = 0;  // the sum of the weights
  Variable variable_;
  std::vector<Bins> binned_;    // at each resolution
  std::vector<double> totals_;  // the weight of each bin, at the first resolution
};

// The sparse inputs in compressed sparse column form.
struct Transposed {
  explicit Transposed(const Inputs& inputs)
      : starts(inputs.shape.sparse + 2), rows(inputs.sparse_indices.size()), values(rows.size()) {
    for (const std::size_t input : inputs.sparse_indices) ++starts[input + 2];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    for (std::uint32_t row = 0; !rows.empty() && row < inputs.rows; ++row) {
      for (std::size_t i = inputs.sparse_starts[row]; i < inputs.sparse_starts[row + 1]; ++i) {
        const std::size_t at = starts[inputs.sparse_indices[i] + 1]++;
        rows[at] = row;
        values[at] = inputs.sparse_values[i];
      }
    }
  }

  std::vector<std::size_t> starts;
  std::vector<std::uint32_t> rows;
  std::vector<float> values;
};

template <class Cells>
auto ColumnOf(const Cells& cells, std::size_t column, std::size_t width, std::size_t rows) {
  std::vector<std::remove_cvref_t<decltype(cells[0])>> own(rows);
  for (std::size_t row = 0; row < rows; ++row) own[row] = cells[row * width + column];
  return own;
}

// An attribute with several inputs, such as a date or text, is as relevant as the best of them.
double RelevanceOf(const Attribute& attribute, const Inputs& inputs, const Transposed& sparse,
                   std::span<const Target> targets, double chance) {
  const std::size_t count =
      attribute.numbers.size() + attribute.categories.size() + attribute.sparse.size();
  chance /= static_cast<double>(count * targets.size());
  double most = kNone;
  const auto weigh = [&](const auto& input) {
    for (const Target& target : targets) most = std::max(most, target.InformationIn(input, chance));
  };
  for (std::size_t i = attribute.numbers.begin; i < attribute.numbers.end; ++i) {
    weigh(Variable::OfNumbers(ColumnOf(inputs.numbers, i, inputs.shape.numbers, inputs.rows)));
  }
  for (std::size_t i = attribute.categories.begin; i < attribute.categories.end; ++i) {
    weigh(Variable::OfCategories(
        ColumnOf(inputs.codes, i, inputs.shape.category_counts.size(), inputs.rows)));
  }
  for (std::size_t i = attribute.sparse.begin; i < attribute.sparse.end; ++i) {
    const IndexRange own{sparse.starts[i], sparse.starts[i + 1]};
    if (8 * own.size() < inputs.rows) {
      weigh(std::span(sparse.rows).subspan(own.begin, own.size()));
      continue;
    }
    std::vector<float> values(inputs.rows);
    for (std::size_t at = own.begin; at < own.end; ++at) {
      values[sparse.rows[at]] = sparse.values[at];
    }
    weigh(Variable::OfNumbers(values));
  }
  return most;
}

}  // namespace

std::vector<double> Relevance(const Examples& examples, std::span<const Attribute> attributes,
                              ThreadPool& pool) {
  std::vector<Target> targets;
  targets.reserve(examples.outputs.size());
  for (std::size_t i = 0; i < examples.outputs.size(); ++i) targets.emplace_back(examples, i);
  const Transposed sparse(examples.inputs);
  std::vector<double> scores(attributes.size());
  pool.ForEach(attributes.size(), [&](std::size_t i) {
    scores[i] = RelevanceOf(attributes[i], examples.inputs, sparse, targets,
                            kSignificance / static_cast<double>(attributes.size()));
  });
  return scores;
}

std::vector<Attribute> Ranked(std::span<const Attribute> attributes,
                              std::span<const double> scores) {
  std::vector<std::size_t> order(attributes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t i) { return scores[i]; });
  return Gathered(attributes, order);
}

}  // namespace lamella
