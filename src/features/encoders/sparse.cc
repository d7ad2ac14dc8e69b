#include "features/encoders/sparse.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

namespace lamella {
namespace {

// Indices below this are looked up in an array.
constexpr std::uint32_t kLow = 1 << 22;

// Spare inputs may come in any order, and twice. Returns how many entries are left.
std::size_t SortAndMerge(std::uint32_t* inputs, float* values, std::size_t count) {
  std::vector<std::pair<std::uint32_t, float>> entries(count);
  for (std::size_t i = 0; i < count; ++i) entries[i] = {inputs[i], values[i]};
  std::ranges::sort(entries);
  std::size_t kept = 0;
  for (const auto& [input, value] : entries) {
    const bool again = kept > 0 && inputs[kept - 1] == input;
    const float sum = again ? values[--kept] + value : value;
    inputs[kept] = input;
    values[kept] = sum;
    kept += sum != 0 ? 1 : 0;
  }
  return kept;
}

}  // namespace

SparseEncoder::SparseEncoder(std::vector<std::uint32_t> indices, std::vector<float> factors,
                             std::optional<std::size_t> width, bool selected)
    : indices_(std::move(indices)),
      factors_(std::move(factors)),
      width_(width),
      selected_(selected) {
  for (std::uint32_t input = 0; input < indices_.size() && indices_[input] < kLow; ++input) {
    low_uses_.resize(indices_[input]);
    low_uses_.push_back({input, factors_[input]});
  }
}

SparseEncoder SparseEncoder::Fit(const SparseColumn& column, const Rows& rows, bool scale,
                                 bool whole_width, std::size_t spare) {
  std::vector<float> low;
  std::map<std::uint32_t, float> high;
  bool unit_rows = true;
  for (const std::size_t row : rows) {
    double square = 0;
    for (std::size_t i = column.starts[row]; i < column.starts[row + 1]; ++i) {
      const std::uint32_t index = column.indices[i];
      if (index >= low.size() && index < kLow) low.resize(index + 1);
      float& largest = index < kLow ? low[index] : high[index];
      largest = std::max(largest, std::abs(column.values[i]));
      square += double{column.values[i]} * column.values[i];
    }
    unit_rows &= square == 0 || std::abs(square - 1) < 0.01;
  }
  std::vector<std::uint32_t> indices;
  std::vector<float> factors;
  const auto add = [&](std::uint32_t index, float largest) {
    if (largest == 0) return;
    indices.push_back(index);
    factors.push_back(scale && !unit_rows && std::isnormal(largest) ? 1 / largest : 1);
  };
  for (std::uint32_t index = 0; index < low.size(); ++index) add(index, low[index]);
  for (const auto& [index, largest] : high) add(index, largest);

  std::vector<float> ranked = factors.empty() ? std::vector<float>{1} : factors;
  const auto median = ranked.begin() + std::ssize(ranked) / 2;
  std::ranges::nth_element(ranked, median);
  if (!whole_width || column.width.value_or(kLow) >= kLow) {
    factors.resize(factors.size() + std::min(spare, 256 + factors.size() / 2), *median);
    return {std::move(indices), std::move(factors), column.width};
  }
  std::vector<float> all_factors(*column.width, *median);
  for (std::size_t i = 0; i < indices.size(); ++i) all_factors.at(indices[i] - 1) = factors[i];
  indices.resize(all_factors.size());
  std::iota(indices.begin(), indices.end(), 1);
  return {std::move(indices), std::move(all_factors), column.width};
}

inline SparseEncoder::Use SparseEncoder::UseOf(std::uint32_t index) const {
  if (index < low_uses_.size()) return low_uses_[index];
  const auto found = std::ranges::lower_bound(indices_, index);
  if (found == indices_.end() || *found != index) return {};
  const auto input = static_cast<std::uint32_t>(found - indices_.begin());
  return {input, factors_[input]};
}

SparseEncoder SparseEncoder::Only(std::vector<std::uint32_t> indices) const {
  std::ranges::sort(indices);
  std::vector<float> factors(indices.size());
  std::ranges::transform(indices, factors.begin(),
                         [&](std::uint32_t i) { return UseOf(i).factor; });
  return {std::move(indices), std::move(factors), width_, true};
}

SparseColumn SparseEncoder::Encode(const SparseColumn& column, const Rows& rows,
                                   Strays& unknown) const {
  const std::size_t spare = factors_.size() - indices_.size();
  SparseColumn out;
  std::size_t entries = 0;
  for (const std::size_t row : rows) entries += column.starts[row + 1] - column.starts[row];
  out.indices.resize(entries);
  out.values.resize(entries);
  out.starts.reserve(rows.size() + 1);
  for (const std::size_t row : rows) {
    std::uint32_t* const inputs = out.indices.data() + out.starts.back();
    float* const values = out.values.data() + out.starts.back();
    std::size_t count = 0;
    bool ascending = true;
    for (std::size_t i = column.starts[row], end = column.starts[row + 1]; i < end; ++i) {
      const std::uint32_t soon = column.indices[std::min(i + 48, column.indices.size() - 1)];
      if (soon < low_uses_.size()) __builtin_prefetch(&low_uses_[soon]);
      if (column.values[i] == 0) continue;
      auto [input, factor] = UseOf(column.indices[i]);
      if (input == kNoCategory) [[unlikely]] {
        if (spare == 0) {
          if (IsUnexpected(column.indices[i])) unknown.Add(row, std::to_string(column.indices[i]));
          continue;
        }
        input = indices_.size() + column.indices[i] % spare;
        factor = factors_[input];
        ascending = false;
      }
      inputs[count] = input;
      values[count] = column.values[i] * factor;
      if (values[count] == 0) [[unlikely]] {
        continue;
      }
      ++count;
    }
    if (!ascending) count = SortAndMerge(inputs, values, count);
    out.starts.push_back(out.starts.back() + count);
  }
  out.indices.resize(out.starts.back());
  out.values.resize(out.starts.back());
  return out;
}

}  // namespace lamella
