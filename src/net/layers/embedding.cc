#include "net/layers/embedding.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "base/append.h"
#include "base/fail.h"

namespace lamella::net {
namespace {

constexpr std::size_t kRowsSampled = 1 << 16;

struct WeightedValue {
  float value;
  double weight;
};

std::vector<WeightedValue> DistinctValues(const Examples& examples, std::size_t number) {
  const Inputs& inputs = examples.inputs;
  std::vector<WeightedValue> all;
  for (const std::size_t row : inputs.SampleOfRows(kRowsSampled)) {
    const float value = inputs.numbers[row * inputs.shape.numbers + number];
    if (std::isfinite(value)) all.push_back({value, examples.Weight(row)});
  }
  std::ranges::sort(all, {}, &WeightedValue::value);
  std::vector<WeightedValue> distinct;
  for (const auto& [value, weight] : all) {
    if (distinct.empty() || value != distinct.back().value) distinct.push_back({value, 0});
    distinct.back().weight += weight;
  }
  return distinct;
}

// Returns the edges of about `bins` bins of equal weight. No single value counts for more than one
// bin, so a column that is mostly zero spends its knots on its other values.
std::vector<float> KnotsOf(std::span<const WeightedValue> values, double bins) {
  double bin_weight = 0;
  for (const WeightedValue& each : values) bin_weight += each.weight / bins;
  for (int round = 0; round < 8; ++round) {
    double total = 0;
    for (const WeightedValue& each : values) total += std::min(each.weight, bin_weight);
    bin_weight = total / bins;
  }
  std::vector<float> knots;
  double passed = 0;
  for (const WeightedValue& each : values) {
    passed += each.weight;
    if (passed < bin_weight && &each != &values.front() && &each != &values.back()) continue;
    knots.push_back(each.value);
    passed = 0;
  }
  if (knots.empty()) knots = {0};
  if (knots.size() == 1) knots.push_back(knots[0] + std::max(std::abs(knots[0]), 1.0F));
  return knots;
}

// Finds the knots around a value, by a binary search with no branch to mispredict. A value beyond
// the knots is clamped to the nearest.
kernels::EmbeddingIndex IndexAmong(std::span<const float> knots, float value) {
  if (std::isnan(value)) return {static_cast<std::uint32_t>(knots.size()), 0};
  std::size_t at = 0;
  for (std::size_t left = knots.size() - 1; left > 1; left -= left / 2) {
    at += knots[at + left / 2] <= value ? left / 2 : 0;
  }
  const double fraction = (double{value} - knots[at]) / (double{knots[at + 1]} - knots[at]);
  return {static_cast<std::uint32_t>(at), static_cast<float>(std::clamp(fraction, 0.0, 1.0))};
}

}  // namespace

Knots ChooseKnots(const Examples& examples, ThreadPool& pool) {
  const double total = examples.mean_weight * static_cast<double>(examples.rows());
  const double rows = std::max(total, static_cast<double>(examples.rows()));
  const double bins = std::clamp(0.7 * std::sqrt(rows), 4.0, 256.0);
  Knots knots(examples.inputs.shape.numbers);
  pool.ForEach(knots.size(),
               [&](std::size_t i) { knots[i] = KnotsOf(DistinctValues(examples, i), bins); });
  return knots;
}

Embedding::Embedding(const InputShape& inputs, std::size_t width, Knots knots)
    : width_(width), knots_(std::move(knots)) {
  const auto ascends = [](const std::vector<float>& own) {
    return own.size() >= 2 && std::ranges::adjacent_find(own, std::greater_equal()) == own.end();
  };
  if (knots_.size() != inputs.numbers || !std::ranges::all_of(knots_, ascends)) {
    Fail("the knots of the numbers are not in order");
  }
  const auto add = [&](std::size_t known, bool sparse) {
    columns_.push_back({buffer_size_, known + 2, sparse});
    buffer_size_ += kernels::Padded((known + 2) * width);
  };
  for (const std::vector<float>& own : knots_) add(own.size(), false);
  for (const std::uint32_t categories : inputs.category_counts) {
    add(categories, categories > kMaxDenseCategories);
  }
}

void Embedding::Expand(const Floats& parameters, const Inputs& inputs,
                       std::span<const std::uint32_t> rows, kernels::View out,
                       kernels::EmbeddingIndex* indices, std::size_t stride) const {
  if (empty()) return inputs.Expand(rows, out);
  const InputShape& shape = inputs.shape;
  for (const std::size_t row : rows) {
    if (shape.numbers > 0) __builtin_prefetch(&inputs.numbers[row * shape.numbers]);
    if (!shape.category_counts.empty()) {
      __builtin_prefetch(&inputs.codes[row * shape.category_counts.size()]);
    }
  }
  if (out.cols > outputs()) {
    for (std::size_t col = outputs() / kernels::kPanel * kernels::kPanel; col < out.cols;
         col += kernels::kPanel) {
      std::fill_n(&out(0, col), rows.size() * kernels::kPanel, 0);
    }
    const std::size_t first = shape.Width() - shape.sparse;
    for (std::size_t r = 0; r < rows.size(); ++r) {
      inputs.ForEachSparse(rows[r], [&](std::size_t input, float value) {
        out(r, outputs() + input - first) = value;
      });
    }
  }
  for (std::size_t c = 0; c < columns_.size(); ++c) {
    const std::span<kernels::EmbeddingIndex> own(indices + c * stride, rows.size());
    for (std::size_t r = 0; r < rows.size(); ++r) {
      if (c < shape.numbers) {
        own[r] = IndexAmong(knots_[c], inputs.numbers[rows[r] * shape.numbers + c]);
      } else {
        const std::size_t category = c - shape.numbers;
        own[r] = {std::min(inputs.codes[rows[r] * shape.category_counts.size() + category],
                           shape.category_counts[category]),
                  0};
      }
    }
    kernels::EmbeddingForward(&parameters[columns_[c].table], width_, own, out, c * width_);
  }
}

float Embedding::InputGradient(const float* parameters, std::size_t number, float value,
                               kernels::ConstView deltas) const {
  if (empty()) return deltas(0, number);
  const std::vector<float>& knots = knots_[number];
  if (!(value >= knots.front() && value <= knots.back())) return 0;
  const std::size_t at = IndexAmong(knots, value).entry;
  const float* entry = &parameters[columns_[number].table + at * width_];
  float rise = 0;
  for (std::size_t i = 0; i < width_; ++i) {
    rise += deltas(0, number * width_ + i) * (entry[width_ + i] - entry[i]);
  }
  return rise / (knots[at + 1] - knots[at]);
}

void Embedding::ExpandAgain(const Floats& parameters, kernels::View out,
                            const kernels::EmbeddingIndex* indices, std::size_t stride) const {
  for (std::size_t c = 0; c < columns_.size(); ++c) {
    kernels::EmbeddingForward(&parameters[columns_[c].table], width_,
                              {indices + c * stride, out.rows}, out, c * width_);
  }
}

Embedding::LoweredIndices Embedding::LowerIndices(const ops::Row& row) const {
  const std::size_t most =
      knots_.empty() ? 0 : std::ranges::max(knots_, {}, &std::vector<float>::size).size();
  std::vector<double> firsts;
  std::vector<double> others;  // the entry of a missing value, or of an unknown category
  std::vector<double> all_knots;
  std::vector<double> inner_knots;
  double first = 0;
  for (const auto& [table, entries, sparse] : columns_) {
    if (const std::size_t c = firsts.size(); c < knots_.size()) {
      all_knots.insert(all_knots.end(), knots_[c].begin(), knots_[c].end());
      Append(all_knots, {0, 1});
      inner_knots.insert(inner_knots.end(), knots_[c].begin() + 1, knots_[c].end() - 1);
      inner_knots.resize(most * (c + 1), HUGE_VAL);
    }
    firsts.push_back(std::exchange(first, first + static_cast<double>(entries)));
    others.push_back(static_cast<double>(entries - 2));
  }
  const ops::Value known = Equal(row.numbers, row.numbers);
  const ops::Value x = Select(known, row.numbers, 0.0);
  const ops::Value passed = Sum(1.0 - Less(Repeat(x, most), inner_knots), most);
  const ops::Value own = ops::Concat({Select(known, passed, -1.0), row.codes});
  const ops::Value entries = Select(Less(own, 0.0), others, own) + firsts;
  const ops::Value of_numbers = entries.Slice(0, knots_.size());
  const ops::Value low = Take(all_knots, 1, of_numbers);
  const ops::Value fraction = Clamp((x - low) / (Take(all_knots, 1, of_numbers + 1.0) - low), 0, 1);
  return {entries, Repeat(ops::Concat({fraction, row.codes * 0.0}), width_)};
}

ops::Value Embedding::Lower(const Floats& parameters, const LoweredIndices& indices) const {
  std::vector<double> tables;
  for (const auto& [table, entries, sparse] : columns_) {
    Append(tables, std::span(parameters).subspan(table, entries * width_));
  }
  const ops::Value both =
      Take(tables, width_, ops::Concat({indices.entries, indices.entries + 1.0}));
  const ops::Value from = both.Slice(0, both.width / 2);
  return from + indices.fractions * (both.Slice(from.width, from.width) - from);
}

ParameterTensor Embedding::Tables() const {
  std::vector<std::size_t> starts = {0};  // the first row of each column's table, and the end
  for (const Column& column : columns_) starts.push_back(starts.back() + column.entries);
  const auto offset = [starts, all = columns_, each = width_](std::size_t row, std::size_t col) {
    const std::size_t c = std::ranges::upper_bound(starts, row) - starts.begin() - 1;
    return all[c].table + (row - starts[c]) * each + col;
  };
  return {"embedding.tables", {starts.back(), width_}, offset};
}

}  // namespace lamella::net
