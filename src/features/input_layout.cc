// Where the inputs of each rule lie, and what they are called.

#include <fmt/core.h>

#include <array>
#include <map>
#include <string_view>

#include "base/overloaded.h"
#include "features/categories/spellings.h"
#include "features/input_encoder.h"

namespace lamella {
namespace {

constexpr const char* kPoolName = "any text";

// Each adds a rule's inputs to a shape.

void AddTo(InputShape& shape, const NumberEncoder& rule) {
  if (rule.missing_indicator) shape.missing_indicators.push_back(shape.numbers);
  ++shape.numbers;
}

void AddTo(InputShape& shape, const DenseEncoder& rule) {
  shape.numbers += rule.width;
  shape.pixels = true;
}

void AddTo(InputShape& shape, const ImageEncoder& rule) {
  AddTo(shape, DenseEncoder{rule.shape.size()});
}

void AddTo(InputShape& shape, const BinsEncoder& rule) {
  shape.category_counts.push_back(rule.bins());
}

void AddTo(InputShape& shape, const CategoryEncoder& rule) {
  shape.category_counts.push_back(rule.levels.size() + rule.spare);
}

void AddTo(InputShape& shape, const DateEncoder& rule) {
  std::visit([&](const auto& moment) { AddTo(shape, moment); }, rule.moment);
  for (const Cycle cycle : rule.cycles) shape.category_counts.push_back(InfoOf(cycle).steps);
}

void AddTo(InputShape& shape, const SymbolsEncoder& rule) {
  shape.category_counts.insert(shape.category_counts.end(), rule.length, rule.alphabet.size());
}

void AddTo(InputShape& shape, const TextEncoder& rule) { shape.sparse += rule.factors.size(); }

void AddTo(InputShape& shape, const SparseEncoder& rule) { shape.sparse += rule.factors().size(); }

// The four parts of an InputShape.
enum Part : std::size_t { kNumbers, kFlags, kLevels, kEntries };

std::size_t CountIn(Part part, const FeatureColumn& input) {
  InputShape own;
  std::visit([&](const auto& rule) { AddTo(own, rule); }, input.rule);
  const std::size_t levels = own.Width() - own.numbers - own.missing_indicators.size() - own.sparse;
  return std::array{own.numbers, own.missing_indicators.size(), levels, own.sparse}.at(part);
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

std::string NameOfTerm(const std::string& column, const TextEncoder& rule, std::size_t i) {
  return i < rule.terms.size() ? fmt::format("{}: {}", column, rule.terms[i])
                               : NameOfHash(column, i - rule.terms.size());
}

// Months and weekdays count from 1.
std::string NameOfStep(const std::string& column, const DateEncoder& rule, std::size_t i) {
  if (const auto* bins = std::get_if<BinsEncoder>(&rule.moment)) {
    if (i < bins->bins()) {
      return i > bins->edges.size() ? column + " is missing"
                                    : fmt::format("{} in period {}", column, i + 1);
    }
    i -= bins->bins();
  }
  auto cycle = rule.cycles.begin();
  while (i >= InfoOf(*cycle).steps) i -= InfoOf(*cycle++).steps;
  return fmt::format("{} {}={}", column, InfoOf(*cycle).name, *cycle == Cycle::kHour ? i : i + 1);
}

std::string NameWithin(const FeatureColumn& input, Part part, std::size_t i) {
  const std::string& column = input.column;
  return std::visit(
      Overloaded{
          [&](const NumberEncoder&) { return column; },
          [&](const DenseEncoder&) { return fmt::format("{}[{}]", column, i); },
          [&](const ImageEncoder&) { return fmt::format("{}[{}]", column, i); },
          [&](const BinsEncoder& rule) { return NameOfBin(column, rule.edges, i); },
          [&](const CategoryEncoder& rule) {
            return i < rule.levels.size() ? column + "=" + rule.levels[i]
                                          : NameOfHash(column, i - rule.levels.size());
          },
          [&](const DateEncoder& rule) {
            return part == kNumbers ? column : NameOfStep(column, rule, i);
          },
          [&](const SymbolsEncoder& rule) {
            const std::size_t symbols = rule.alphabet.size();
            return fmt::format("{}[{}]={}", column, i / symbols + 1, rule.alphabet[i % symbols]);
          },
          [&](const TextEncoder& rule) { return NameOfTerm(column, rule, i); },
          [&](const SparseEncoder& rule) {
            return i < rule.indices().size() ? fmt::format("{}[{}]", column, rule.indices()[i])
                                             : NameOfHash(column, i - rule.indices().size());
          }},
      input.rule);
}

InputInfo DescribeWithin(const FeatureColumn& input, Part part, std::size_t i) {
  if (part == kFlags) return {input.column + " is missing", input.column};
  InputInfo info{NameWithin(input, part, i), input.column};
  const auto scaled = [&](std::size_t place, const Scaler& scaler) {
    info = {info.name, info.column, place, scaler.centre, scaler.scale / scaler.gain};
  };
  std::visit(Overloaded{[&](const NumberEncoder& rule) { scaled(0, rule.scaler); },
                        [&](const DenseEncoder& rule) { scaled(i, rule.scaler); },
                        [&](const SparseEncoder& rule) {
                          if (i >= rule.indices().size()) return;
                          scaled(rule.indices()[i] - rule.FirstIndex(),
                                 {.gain = rule.factors()[i]});
                        },
                        [&](const CategoryEncoder& rule) {
                          if (rule.levels.size() != 2 || rule.spare > 0) return;
                          const auto truths = TruthsOf(rule.levels);
                          if (truths.empty() || !truths[0] || !truths[1]) return;
                          scaled(0, *truths[i] ? Scaler() : Scaler{1, -1});
                        },
                        [](const auto&) {}},
             input.rule);
  return info;
}

}  // namespace

InputShape InputEncoder::Shape() const {
  InputShape shape;
  for (const FeatureColumn& input : features) {
    std::visit([&](const auto& rule) { AddTo(shape, rule); }, input.rule);
  }
  if (shared_text) shape.sparse += shared_text->factors.size();
  return shape;
}

std::vector<InputColumn> InputEncoder::Columns() const {
  const Overloaded map_of{[](const ImageEncoder& rule) { return rule.shape; },
                          [](const DenseEncoder& rule) { return rule.map.value_or(MapShape()); },
                          [](const SymbolsEncoder& rule) { return MapShape{rule.length}; },
                          [](const auto&) { return MapShape(); }};
  std::vector<InputColumn> columns;
  columns.reserve(features.size());
  InputShape shape;
  for (const FeatureColumn& input : features) {
    const std::size_t number = shape.numbers;
    const std::size_t category = shape.category_counts.size();
    const std::size_t entry = shape.sparse;
    std::visit([&](const auto& rule) { AddTo(shape, rule); }, input.rule);
    columns.push_back({input.column,
                       {number, shape.numbers},
                       {category, shape.category_counts.size()},
                       {entry, shape.sparse},
                       std::visit(map_of, input.rule)});
  }
  return columns;
}

InputShape InputEncoder::ShapeWithColumns() const {
  InputShape shape = Shape();
  shape.columns = std::make_shared<const std::vector<InputColumn>>(Columns());
  return shape;
}

std::size_t InputEncoder::Pixels() const {
  std::size_t pixels = 0;
  for (const FeatureColumn& input : features) {
    if (const auto* image = std::get_if<ImageEncoder>(&input.rule)) pixels += image->shape.size();
  }
  return pixels;
}

std::vector<Attribute> InputEncoder::Attributes(bool by_index) const {
  std::vector<Attribute> attributes;
  const std::vector<InputColumn> columns = Columns();
  for (std::size_t place = 0; const FeatureColumn& input : features) {
    const InputColumn& column = columns[place++];
    const std::size_t number = column.numbers.begin;
    const std::size_t entry = column.sparse.begin;
    if (const auto* dense = std::get_if<DenseEncoder>(&input.rule)) {
      for (std::uint32_t i = 0; by_index && i < dense->width; ++i) {
        attributes.push_back({input.column, i, {number + i, number + i + 1}});
      }
    } else if (const auto* sparse = std::get_if<SparseEncoder>(&input.rule)) {
      for (std::size_t i = 0; by_index && i < sparse->indices().size(); ++i) {
        attributes.push_back({.column = input.column,
                              .index = sparse->indices()[i],
                              .sparse = {entry + i, entry + i + 1}});
      }
    } else {
      attributes.push_back(
          {input.column, std::nullopt, column.numbers, column.categories, column.sparse});
    }
  }
  return attributes;
}

InputEncoder InputEncoder::Only(std::span<const Attribute> attributes) const {
  std::map<std::string_view, std::vector<std::uint32_t>> indices;
  for (const Attribute& attribute : attributes) {
    indices[attribute.column].push_back(attribute.index.value_or(0));
  }
  InputEncoder narrow;
  for (const FeatureColumn& input : features) {
    const auto own = indices.find(input.column);
    if (own == indices.end()) continue;
    const auto* sparse = std::get_if<SparseEncoder>(&input.rule);
    narrow.features.push_back(
        sparse != nullptr ? FeatureColumn{input.column, sparse->Only(own->second)} : input);
  }
  return narrow;
}

std::string InputEncoder::NameOf(std::size_t input) const {
  for (const Part part : {kNumbers, kFlags, kLevels, kEntries}) {
    for (const FeatureColumn& rule : features) {
      const std::size_t count = CountIn(part, rule);
      if (input < count) return DescribeWithin(rule, part, input).name;
      input -= count;
    }
  }
  return shared_text && input < shared_text->factors.size()
             ? NameOfTerm(kPoolName, *shared_text, input)
             : "?";
}

std::vector<InputInfo> InputEncoder::Describe() const {
  std::vector<InputInfo> inputs;
  for (const Part part : {kNumbers, kFlags, kLevels, kEntries}) {
    for (const FeatureColumn& rule : features) {
      const std::size_t count = CountIn(part, rule);
      for (std::size_t i = 0; i < count; ++i) inputs.push_back(DescribeWithin(rule, part, i));
    }
  }
  for (std::size_t i = 0; shared_text && i < shared_text->factors.size(); ++i) {
    inputs.push_back({NameOfTerm(kPoolName, *shared_text, i)});
  }
  return inputs;
}

}  // namespace lamella
