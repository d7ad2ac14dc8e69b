// Saves trained SVMs as the tensors of a model file, and loads them back.

#include <algorithm>
#include <functional>
#include <numeric>

#include "base/append.h"
#include "base/tensors.h"
#include "svm/inputs.h"
#include "svm/predictor.h"

namespace lamella::svm {
namespace {

using Indices = std::vector<std::uint32_t>;

constexpr const char* kVectors = "svm.vectors";

auto NamesOf(std::size_t head) {
  return [head](std::string_view part) { return fmt::format("svm.{}.{}", head, part); };
}

void Require(bool sound) {
  if (!sound) Fail("its support vectors and coefficients do not fit together");
}

// Whether each of some concatenated lists is strictly ascending and below `limit`.
bool AreAscendingLists(const Indices& ends, const Indices& items, std::size_t limit) {
  if (!std::ranges::is_sorted(ends) || (ends.empty() ? 0 : ends.back()) != items.size()) {
    return false;
  }
  std::uint32_t begin = 0;
  for (const std::uint32_t end : ends) {
    const auto list = std::span(items).subspan(begin, end - begin);
    if (std::ranges::adjacent_find(list, std::greater_equal()) != list.end()) return false;
    if (!list.empty() && list.back() >= limit) return false;
    begin = end;
  }
  return true;
}

void PutHead(const Head& head, std::size_t index, Tensors& tensors) {
  const SvmModel& model = head.model;
  KernelExpansion all;
  Indices ends;
  for (const auto& [terms, rho] : model.boundaries) {
    Append(all.rows, terms.rows);
    Append(all.coefficients, terms.coefficients);
    ends.push_back(static_cast<std::uint32_t>(all.size()));
  }
  std::vector<double> sigmoids;
  for (const auto& [a, b] : model.sigmoids) sigmoids.insert(sigmoids.end(), {a, b});

  const auto name = NamesOf(index);
  tensors[name("support")] = VectorTensor(head.support);
  tensors[name("counts")] =
      VectorTensor(Indices(model.support_counts.begin(), model.support_counts.end()));
  tensors[name("ends")] = VectorTensor(std::move(ends));
  tensors[name("terms")] = VectorTensor(std::move(all.rows));
  tensors[name("coefficients")] = VectorTensor(std::move(all.coefficients));
  tensors[name("rho")] = VectorTensor(Mapped(model.boundaries, &DecisionBoundary::rho));
  tensors[name("sigmoids")] = {{model.sigmoids.size(), 2}, std::move(sigmoids)};
  tensors[name("gap")] = VectorTensor(std::vector{head.gap});
  tensors[name("objectives")] = VectorTensor(head.objectives);
}

void GetHead(const Tensors& tensors, std::size_t index, std::size_t vectors, Head& head) {
  const auto name = NamesOf(index);
  SvmModel& model = head.model;
  head.support = ValuesOf<std::uint32_t>(tensors, name("support"));
  Require(std::ranges::all_of(head.support, [&](std::size_t row) { return row < vectors; }));
  const auto& counts = ValuesOf<std::uint32_t>(tensors, name("counts"), {model.classes()});
  Require(std::accumulate(counts.begin(), counts.end(), std::size_t{0}) == head.support.size());
  model.support_counts.assign(counts.begin(), counts.end());

  const std::size_t pairs = std::max<std::size_t>(PairsOf(model.classes()), 1);
  const auto& ends = ValuesOf<std::uint32_t>(tensors, name("ends"), {pairs});
  const auto& rows = ValuesOf<std::uint32_t>(tensors, name("terms"));
  const auto& coefficients = ValuesOf<double>(tensors, name("coefficients"), {rows.size()});
  const auto& rhos = ValuesOf<double>(tensors, name("rho"), {pairs});
  Require(AreAscendingLists(ends, rows, head.support.size()));
  for (std::uint32_t pair = 0, begin = 0; pair < pairs; begin = ends[pair++]) {
    model.boundaries.push_back({{{rows.begin() + begin, rows.begin() + ends[pair]},
                                 {coefficients.begin() + begin, coefficients.begin() + ends[pair]}},
                                rhos[pair]});
  }
  const auto& sigmoids = ValuesOf<double>(tensors, name("sigmoids"), {model.sigmoids.size(), 2});
  for (std::size_t pair = 0; pair < model.sigmoids.size(); ++pair) {
    model.sigmoids[pair] = {sigmoids[2 * pair], sigmoids[2 * pair + 1]};
  }
  head.gap = ValuesOf<double>(tensors, name("gap"), {1})[0];
  head.objectives = ValuesOf<double>(tensors, name("objectives"));
  Require(head.objectives.empty() || head.objectives.size() == pairs);
}

}  // namespace

void PutRows(const Inputs& rows, const std::string& name, Tensors& tensors) {
  tensors[name + ".dense"] = {{rows.rows, rows.shape.numbers},
                              std::vector(rows.numbers.begin(), rows.numbers.end())};
  tensors[name + ".ends"] =
      VectorTensor(Indices(rows.sparse_starts.begin() + 1, rows.sparse_starts.end()));
  tensors[name + ".indices"] = VectorTensor(rows.sparse_indices);
  tensors[name + ".values"] = VectorTensor(rows.sparse_values);
}

Inputs GetRows(const Tensors& tensors, const std::string& name, std::size_t numbers,
               std::size_t width) {
  const auto& ends = ValuesOf<std::uint32_t>(tensors, name + ".ends");
  Inputs rows{.shape = {.numbers = numbers, .sparse = width - numbers},
              .rows = ends.size(),
              .sparse_starts = {0}};
  rows.numbers = Floats(ValuesOf<float>(tensors, name + ".dense", {ends.size(), numbers}));
  rows.sparse_starts.insert(rows.sparse_starts.end(), ends.begin(), ends.end());
  rows.sparse_indices = ValuesOf<std::uint32_t>(tensors, name + ".indices");
  rows.sparse_values = ValuesOf<float>(tensors, name + ".values", {rows.sparse_indices.size()});
  if (!AreAscendingLists(ends, rows.sparse_indices, rows.shape.sparse)) {
    Fail("the tensors of {} do not fit together", Quoted(name));
  }
  return rows;
}

Tensors TensorsOf(std::span<const Head> heads, const Inputs& vectors) {
  Tensors tensors;
  PutRows(vectors, kVectors, tensors);
  for (std::size_t i = 0; i < heads.size(); ++i) PutHead(heads[i], i, tensors);
  return tensors;
}

Inputs ReadTensors(const Tensors& tensors, const InputShape& inputs, std::span<Head> heads) {
  const bool precomputed = heads[0].model.kernel.kind == KernelKind::kPrecomputed;
  Inputs vectors = precomputed ? GetRows(tensors, kVectors, 1, 1)
                               : GetRows(tensors, kVectors, inputs.numbers, inputs.Width());
  const auto is_column = [last = static_cast<double>(inputs.Width() + 1)](double column) {
    return column >= 1 && column <= last;
  };
  Require(!precomputed || std::ranges::all_of(vectors.numbers, is_column));
  for (std::size_t i = 0; i < heads.size(); ++i) GetHead(tensors, i, vectors.rows, heads[i]);
  return vectors;
}

}  // namespace lamella::svm
