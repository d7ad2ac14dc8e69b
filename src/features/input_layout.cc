// Where the inputs of each rule lie, and what they are called.

#include <fmt/core.h>

#include <array>

#include "base/overloaded.h"
#include "features/input_encoder.h"

namespace lamella {
namespace {

// How many inputs a rule has in each of the four parts of an InputShape.
using Counts = std::array<std::size_t, 4>;
constexpr std::size_t kFlags = 1;

Counts CountsOf(const InputRule& input) {
  return std::visit(Overloaded{[](const NumberRule& rule) {
                                 return Counts{1, rule.flag_gaps ? 1U : 0U};
                               },
                               [](const DenseRule& rule) { return Counts{rule.width}; },
                               [](const BinsRule& rule) {
                                 return Counts{0, 0, rule.bins()};
                               },
                               [](const CategoryRule& rule) {
                                 return Counts{0, 0, rule.levels.size() + rule.spare};
                               },
                               [](const TextRule& rule) {
                                 return Counts{0, 0, 0, rule.factors.size()};
                               },
                               [](const SparseRule& rule) {
                                 return Counts{0, 0, 0, rule.factors().size()};
                               }},
                    input.rule);
}

std::string NameOfBin(const std::string& column, const std::vector<double>& edges,
                      std::size_t bin) {
  if (bin > edges.size()) return column + " is missing";
  if (edges.empty()) return column + " is present";
  if (bin == 0) return fmt::format("{} <= {:g}", column, edges[0]);
  if (bin == edges.size()) return fmt::format("{} > {:g}", column, edges.back());
  return fmt::format("{:g} < {} <= {:g}", edges[bin - 1], column, edges[bin]);
}

std::string NameOfHash(const std::string& column, std::size_t hash) {
  return fmt::format("{} (hash {})", column, hash);
}

std::string NameOfTerm(const std::string& column, const TextRule& rule, std::size_t i) {
  return i < rule.terms.size() ? fmt::format("{}: {}", column, rule.terms[i])
                               : NameOfHash(column, i - rule.terms.size());
}

std::string NameWithin(const InputRule& input, std::size_t i) {
  const std::string& column = input.column;
  return std::visit(
      Overloaded{[&](const NumberRule&) { return column; },
                 [&](const DenseRule&) { return fmt::format("{}[{}]", column, i); },
                 [&](const BinsRule& rule) { return NameOfBin(column, rule.edges, i); },
                 [&](const CategoryRule& rule) {
                   return i < rule.levels.size() ? column + "=" + rule.levels[i]
                                                 : NameOfHash(column, i - rule.levels.size());
                 },
                 [&](const TextRule& rule) { return NameOfTerm(column, rule, i); },
                 [&](const SparseRule& rule) {
                   return i < rule.indices().size()
                              ? fmt::format("{}[{}]", column, rule.indices()[i])
                              : NameOfHash(column, i - rule.indices().size());
                 }},
      input.rule);
}

}  // namespace

InputShape InputEncoder::Shape() const {
  InputShape shape;
  for (const InputRule& input : rules) {
    const auto [numbers, flags, levels, sparse] = CountsOf(input);
    if (flags > 0) shape.flagged.push_back(shape.numbers);
    shape.numbers += numbers;
    if (levels > 0) shape.levels.push_back(levels);
    shape.sparse += sparse;
    shape.pixels |= std::holds_alternative<DenseRule>(input.rule);
  }
  if (pool) shape.sparse += pool->factors.size();
  return shape;
}

std::string InputEncoder::NameOf(std::size_t input) const {
  for (std::size_t part = 0; part < Counts().size(); ++part) {
    for (const InputRule& rule : rules) {
      const std::size_t count = CountsOf(rule)[part];
      if (input < count) {
        return part == kFlags ? rule.column + " is missing" : NameWithin(rule, input);
      }
      input -= count;
    }
  }
  return pool && input < pool->factors.size() ? NameOfTerm("any text", *pool, input) : "?";
}

}  // namespace lamella
